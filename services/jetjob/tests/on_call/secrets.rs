//! Channels' secrets are encrypted in NATS, and whichever admin is left can still send.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jetjob_api::Stage;
use jetjob_testkit::{Admin, Api, Cluster, eventually, json};
use serde_json::Value;

use crate::doctor::{codes, finding};
use crate::receiver::Receiver;
use crate::shop::*;

const SECRET: &str = "SEC-correct-horse";
const IN_URL: &str = "battery-staple";

fn has_a_secret(bytes: &[u8]) -> bool {
    [SECRET, IN_URL].iter().any(|secret| String::from_utf8_lossy(bytes).contains(secret))
}

/// The payloads of all messages in all streams.
async fn stored(cluster: &Cluster) -> Vec<u8> {
    let (nats, mut payloads) = (cluster.nats().client().await, Vec::new());
    let ask = async |endpoint: String, request: Value| {
        let reply = nats.request(format!("$JS.API.STREAM.{endpoint}"), request.to_string().into()).await.unwrap();
        serde_json::from_slice::<Value>(&reply.payload).unwrap()
    };
    for stream in ask("NAMES".into(), json!({})).await["streams"].as_array().unwrap() {
        let (endpoint, mut next) = (format!("MSG.GET.{}", stream.as_str().unwrap()), 1);
        while let Some(found) = ask(endpoint.clone(), json!({"seq": next, "next_by_subj": ">"})).await.get("message") {
            payloads.extend(STANDARD.decode(found["data"].as_str().unwrap_or_default()).unwrap());
            next = found["seq"].as_u64().unwrap() + 1;
        }
    }
    payloads
}

fn webhook(receiver: &Receiver) -> Value {
    json!({"kind": "webhook", "url": format!("{}/{IN_URL}", receiver.url), "secret": SECRET})
}

async fn can_send(api: &Api) -> Option<()> {
    (api.post("/api/v1/channels/on-call/test", json!({})).await.status == 204).then_some(())
}

fn with_own_token(admin: &Admin) -> Api {
    admin.api().with_token(Some(fs::read_to_string(admin.data_dir().join("root-token")).unwrap().trim()))
}

#[tokio::test]
async fn old_and_new_channels_are_in_no_stream_or_backup_and_a_restore_says_which_key_it_needs() {
    let (shop, receiver) = (Shop::open().await, Receiver::start().await);
    let mut of_format_1 = webhook(&receiver);
    of_format_1["format"] = json!(1);
    let nats = shop.nats().client().await;
    nats.request("$KV.jetjob_meta.channel.on-call", of_format_1.to_string().into()).await.unwrap();
    shop.api().put("/api/v1/channels/new", webhook(&receiver)).await.success();
    eventually("no plain secret", async || (!has_a_secret(&stored(&shop).await)).then_some(())).await;
    assert!(String::from_utf8_lossy(&stored(&shop).await).contains("channel.create"), "the audit trail was read");
    let with_file =
        async |command| shop.jetjob(&format!("{command} backup --nats {}", shop.nats_url())).await.success();
    with_file("backup").await;
    assert!(!has_a_secret(&fs::read(shop.path("backup")).unwrap()));

    shop.admin.wipe();
    shop.nats().wipe();
    shop.nats().restart().await;
    with_file("restore").await;
    let stranger = shop.admin().without_env("JETJOB_ROOT_TOKEN").start().await;
    let api = with_own_token(&stranger);
    finding(&api, "channel_locked", &["channel on-call", "root token"]).await;
    assert_says(&api.get("/api/v1/channels/on-call").await.text, &["none of this admin's keys"]);
    assert_says(&api.get("/metrics").await.text, &["jetjob_channels_failing 2"]);
    assert_eq!(api.put("/api/v1/channels/new", json!({"kind": "webhook"})).await.body["errors"][0]["field"], "url");
    api.put("/api/v1/channels/new", webhook(&receiver)).await.success();
    api.put("/api/v1/apps/shop/settings", json!({"alerts": ["on-call"], "min_executors": 1})).await.success();
    let is_told = async || stranger.output().contains("channel on-call fails").then_some(());
    eventually("the admin to log that it cannot send", is_told).await;

    // The old token, on a machine that has nothing else.
    shop.admin.restart().await;
    receiver.until("", 1, Stage::First).await;
    shop.admin.stop().await;
    can_send(&api).await.unwrap();
    assert!(codes(&api).await.iter().all(|code| !code.starts_with("channel_")));
    let sent = receiver.received().remove(0);
    assert!(sent.path == format!("/{IN_URL}") && sent.headers.contains_key("jetjob-signature"));
    assert!(!has_a_secret(&stored(&shop).await));
}

#[tokio::test]
async fn an_admin_with_a_token_of_its_own_can_send_also_after_that_token_is_changed() {
    let (shop, receiver) = (Shop::open().await, Receiver::start().await);
    shop.api().put("/api/v1/channels/on-call", webhook(&receiver)).await.success();
    let second = shop.admin().without_env("JETJOB_ROOT_TOKEN").start().await;
    eventually("the second admin to get the channel", async || can_send(&with_own_token(&second)).await).await;
    shop.admin.wipe();

    fs::remove_file(second.data_dir().join("root-token")).unwrap();
    second.restart().await;
    let settings = json!({"alerts": ["on-call"], "min_executors": 1});
    with_own_token(&second).put("/api/v1/apps/shop/settings", settings).await.success();
    let is_alerted = async || receiver.notices("").into_iter().find(|notice| notice.app == "shop");
    assert_says(&eventually("an alert", is_alerted).await.why, &["online: 0"]);
}
