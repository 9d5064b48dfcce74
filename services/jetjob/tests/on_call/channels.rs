//! What each kind of channel sends, and what a receiver's trouble does.

use std::sync::Mutex;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, Mac};
use jetjob_api::{Stage, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, Response, eventually, json};
use serde_json::Value;

use crate::doctor::{codes, finding};
use crate::receiver::{Mail, MailState, Receiver, Reply, mail_server};
use crate::shop::*;

const SECRET: &str = "SEC-correct-horse";
const IN_URL: &str = "battery-staple";

fn mac(key: &str, message: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(message).finalize().into_bytes().to_vec()
}

async fn put(api: &Api, name: &str, channel: Value) -> Response {
    api.put(&format!("/api/v1/channels/{name}"), channel).await
}

async fn test(api: &Api, name: &str) -> Response {
    api.post(&format!("/api/v1/channels/{name}/test"), json!({})).await
}

#[tokio::test]
async fn each_provider_gets_its_own_format_signature_and_pace_and_text_stays_text() {
    let shop = Shop::open().await;
    let (api, kinds) = (shop.api(), ["webhook", "dingtalk", "wecom", "feishu", "slack"]);
    let mut receivers = Vec::new();
    for kind in kinds {
        let receiver = Receiver::start().await;
        let secret = (!matches!(kind, "wecom" | "slack")).then_some(SECRET);
        let (url, lang) = (format!("{}/send?key={IN_URL}", receiver.url), if kind == "dingtalk" { "zh" } else { "en" });
        put(&api, kind, json!({"kind": kind, "url": url, "secret": secret, "lang": lang})).await.success();
        receivers.push(receiver);
    }
    let said = "<!channel> <@all> <at user_id=\"all\"></at> & 账";
    let _served = serve(
        shop.embedded("one").handler("fail", move |_| async move { Err::<(), _>(jetjob_sdk::Failure::new(said)) }),
    );
    shop.save("loud", json!({"handler": "fail", "alerts": kinds})).await;
    shop.run_until("loud", Status::Failed).await;
    let [webhook, dingtalk, wecom, feishu, slack] = &receivers[..] else { unreachable!() };
    let is_now = |millis: i64| (Timestamp::now().0 - millis).abs() < 120_000;

    let sent = webhook.wait_for(1).await.remove(0);
    let time = sent.headers["jetjob-timestamp"].to_str().unwrap();
    assert!(is_now(time.parse::<i64>().unwrap() * 1000));
    assert_eq!(
        sent.headers["jetjob-signature"],
        format!("sha256={}", hex::encode(mac(SECRET, &format!("{time}.{}", sent.text))))
    );
    assert_says(&webhook.notices("loud")[0].why, &[said]);

    let sent = dingtalk.wait_for(1).await.remove(0);
    assert!(is_now(sent.query["timestamp"].parse().unwrap()) && sent.query["key"] == IN_URL && sent.path == "/send");
    assert_eq!(sent.query["sign"], STANDARD.encode(mac(SECRET, &format!("{}\n{SECRET}", sent.query["timestamp"]))));
    assert_eq!(sent.body["msgtype"], "text");
    assert_says(sent.body["text"]["content"].as_str().unwrap(), &["shop/loud 运行失败", "/#/runs/"]);

    let sent = feishu.wait_for(1).await.remove(0);
    let time = sent.body["timestamp"].as_str().unwrap();
    assert!(is_now(time.parse::<i64>().unwrap() * 1000) && sent.body["msg_type"] == "text");
    assert_eq!(sent.body["sign"], STANDARD.encode(mac(&format!("{time}\n{SECRET}"), "")));
    let chats = [(wecom, "/text/content"), (feishu, "/content/text"), (slack, "/text")];
    for (receiver, place) in chats {
        let body = receiver.wait_for(1).await.remove(0).body;
        let text = body.pointer(place).unwrap().as_str().unwrap();
        assert!(text.contains("shop/loud is failing") && text.contains("@all") && !text.contains('<'), "{text}");
    }

    // A storm is a few messages, within the size and the 20 a minute that WeCom takes.
    let storm = (0..40)
        .map(|number| job(&format!("storm-{number}"), json!({"handler": "fail", "alerts": ["wecom", "webhook"]})));
    api.post("/api/v1/apply", json!({"jobs": Vec::from_iter(storm)})).await.success();
    futures_util::future::join_all((0..40).map(async |number| shop.run(&format!("storm-{number}")).await)).await;
    for number in 0..40 {
        assert_eq!(webhook.until(&format!("storm-{number}"), 1, Stage::First).await.len(), 1);
    }
    let sent = wecom.wait_for(2).await;
    assert!(sent.iter().all(|sent| sent.body["text"]["content"].as_str().unwrap().len() <= 2048));
    assert!(sent.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_secs(3)));

    for (receiver, kind, status, refusal) in [
        (dingtalk, "dingtalk", 200, r#"{"errcode":310000,"errmsg":"sign not match"}"#),
        (wecom, "wecom", 200, r#"{"errcode":45009,"errmsg":"api freq out of limit"}"#),
        (wecom, "wecom", 200, "<html>a proxy's login page</html>"),
        (feishu, "feishu", 200, r#"{"code":19021,"msg":"sign match fail"}"#),
        (slack, "slack", 410, "channel_is_archived"),
    ] {
        receiver.answer(Reply::With(status, refusal.into()));
        let answer = test(&api, kind).await;
        assert_eq!((answer.status, &answer.body["code"]), (502, &json!("delivery_failed")));
        assert_says(answer.body["detail"].as_str().unwrap(), &[refusal]);
    }
}

#[tokio::test]
async fn a_failing_receiver_holds_up_nobody_is_retried_in_order_and_gives_no_secret_away() {
    let cluster = jetjob_testkit::Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await;
    let admin = cluster.admin().args(&["--partitions", "2", "--log-level", "debug"]).start().await;
    cluster.executor("shop", "one").start();
    let api = admin.api();
    let (good, silent, busy) = (
        Receiver::channel(api, "good").await,
        Receiver::channel(api, "silent").await,
        Receiver::channel(api, "busy").await,
    );
    let broken = Receiver::start().await;
    put(api, "broken", json!({"kind": "webhook", "url": format!("{}/hook/{IN_URL}", broken.url), "secret": SECRET}))
        .await
        .success();
    silent.answer(Reply::Never);
    busy.answer(Reply::SlowDown(4));
    broken.answer(Reply::With(404, format!("Cannot POST /hook/{IN_URL}")));
    let settings = json!({"script": shell("[ -e mended.gate ]"), "alerts": ["silent", "busy", "broken", "good"]});
    api.put_job(job("flaky", settings)).await;
    api.wait_for_status(api.run_now("shop/flaky").await, Status::Failed).await;
    good.until("flaky", 1, Stage::First).await;
    std::fs::write(cluster.path("mended.gate"), "").unwrap();
    api.run_now("shop/flaky").await;
    let notices = good.until("flaky", 1, Stage::AllClear).await;

    let tries = busy.wait_for(2).await;
    assert!(tries[1].at - tries[0].at >= Duration::from_secs(4));
    finding(api, "channel_failing", &["channel broken", "404", "Cannot POST"]).await;
    finding(api, "channel_failing", &["channel silent", "no answer within 10s"]).await;
    // A change that leaves the URL out keeps it.
    put(api, "broken", json!({"kind": "webhook", "lang": "en"})).await.success();
    let refusals =
        [json!({"kind": "webhook", "url": format!("ftp://{IN_URL}")}), json!({"kind": "webhook", "to": SECRET})];
    let mut shown = test(api, "broken").await.text;
    for refused in refusals {
        let answer = put(api, "wrong", refused).await;
        assert_eq!(answer.status, 422, "{}", answer.text);
        shown += &answer.text;
    }
    for route in ["doctor", "channels", "channels/broken", "audit", "alerts"] {
        shown += &api.get(&format!("/api/v1/{route}")).await.success().text;
    }
    shown += &admin.output();
    assert!(shown.contains("[hidden]") && !shown.contains(SECRET) && !shown.contains(IN_URL), "{shown}");

    [&broken, &busy].iter().for_each(|receiver| receiver.answer(Reply::With(204, String::new())));
    api.delete("/api/v1/channels/silent").await.success();
    eventually("the channels to work", async || (!codes(api).await.contains(&"channel_failing".into())).then_some(()))
        .await;
    for receiver in [broken, busy] {
        assert_eq!(receiver.received().pop().unwrap().body["notices"], json!(notices));
    }
}

#[tokio::test]
async fn mail_goes_to_every_address_with_its_login_and_a_refusal_is_told() {
    let (shop, (port, server)) = (Shop::open().await, mail_server().await);
    let api = shop.api();
    let mail = |url: &str, to: &[&str]| json!({"kind": "email", "url": url, "secret": "100%/:@", "from": "Jobs <jobs@example.com>", "to": to});
    let url = format!("smtp://jobs%40example.com@127.0.0.1:{port}");
    put(&api, "mail", mail(&url, &["a@example.com", "b@example.com"])).await.success();
    test(&api, "mail").await.success();
    let login = format!("AUTH PLAIN {}", STANDARD.encode("\x00jobs@example.com\x00100%/:@"));
    let said = server.lock().unwrap().heard.join("\n");
    assert_says(
        &said,
        &[&login, "RCPT TO:<a@example.com>", "RCPT TO:<b@example.com>", "Subject: [jetjob] A test", "Nothing is wrong"],
    );

    for (url, to, cause) in
        [(&url, "gone@example.com", "no such mailbox"), (&format!("{url}?tls=required"), "a@example.com", "STARTTLS")]
    {
        put(&api, "mail", mail(url, &[to])).await.success();
        assert_says(&test(&api, "mail").await.text, &["delivery_failed", cause]);
    }
    // Saving a channel sends nothing.
    let unencrypted = "smtp://jobs@mail.invalid".to_string();
    for (url, to, field) in [
        (&url, "a@example.com\r\nBcc: c@example.com", "to"),
        (&format!("{url}?tls=requird"), "a@example.com", "url"),
        (&unencrypted, "a@example.com", "url"),
    ] {
        assert_eq!(put(&api, "mail", mail(url, &[to])).await.body["errors"][0]["field"], field);
    }
    put(&api, "mail", mail(&format!("{unencrypted}?tls=none"), &["a@example.com"])).await.success();
}

async fn default_mail(shop: &Shop, port: u16, to: &[&str]) {
    let (url, to) =
        (format!("smtp://127.0.0.1:{port}"), Vec::from_iter(to.iter().map(|it| format!("{it}@example.com"))));
    let channel = json!({"kind": "email", "url": url, "from": "jobs@example.com", "to": to, "default": true});
    put(&shop.api(), "mail", channel).await.success();
}

async fn fail(shop: &Shop, name: &str, saying: &str) {
    shop.save_script(name, &format!("echo {saying} >&2; exit 1"), json!({})).await;
    shop.run_until(name, Status::Failed).await;
}

/// Waits for a mail about the job, and returns all such that this mailbox has.
async fn mail_about(server: &Mutex<MailState>, mailbox: &str, job: &str) -> Vec<Mail> {
    let is_wanted = |mail: &&Mail| mail.to.contains(&mailbox.into()) && mail.text.contains(&format!("shop/{job} is"));
    let found = async || Some(Vec::from_iter(server.lock().unwrap().mails.iter().filter(is_wanted).cloned()));
    eventually(&format!("mail to {mailbox} about {job}"), async || found().await.filter(|it| !it.is_empty())).await
}

#[tokio::test]
async fn a_refused_address_or_mail_costs_only_itself_and_a_deferred_address_catches_up() {
    let ((shop, _), (port, server)) = (Shop::with(["one"]).await, mail_server().await);
    let api = shop.api();
    server.lock().unwrap().is_full = true;
    default_mail(&shop, port, &["gone", "full", "mei"]).await;
    fail(&shop, "first", "oops").await;
    mail_about(&server, "mei", "first").await;
    fail(&shop, "second", "contraband").await;
    assert_says(&mail_about(&server, "mei", "second").await[0].text, &["refused the full text"]);
    finding(&api, "channel_address_refused", &["gone@example.com", "550"]).await;
    finding(&api, "channel_address_refused", &["full@example.com", "452"]).await;
    finding(&api, "channel_lost_notice", &["shop/second", "spam"]).await;
    assert_says(&api.get("/api/v1/channels/mail").await.body["error"].to_string(), &["gone@example.com"]);

    server.lock().unwrap().is_full = false;
    default_mail(&shop, port, &["full", "mei"]).await;
    for job in ["first", "second"] {
        let (late, timely) = (mail_about(&server, "full", job).await, mail_about(&server, "mei", job).await);
        assert_eq!((late.len(), timely.len()), (1, 1));
        assert_eq!(late[0].header("Message-ID"), timely[0].header("Message-ID"));
    }
    default_mail(&shop, port, &["gone", "mei"]).await;
    assert_says(
        &test(&api, "mail").await.text,
        &["delivery_failed", "gone@example.com", "the other addresses have it"],
    );
}

#[tokio::test]
async fn a_slow_mail_server_gets_one_copy_and_a_resend_is_the_same_mail() {
    let ((shop, _), (port, server)) = (Shop::with(["one"]).await, mail_server().await);
    server.lock().unwrap().hangs_up = true;
    default_mail(&shop, port, &["mei"]).await;
    fail(&shop, "first", "oops").await;
    mail_about(&server, "mei", "first").await;
    fail(&shop, "second", "oops").await;
    eventually("both alerts", async || shop.api().get("/api/v1/alerts").await.body["items"].get(1).map(drop)).await;
    server.lock().unwrap().hangs_up = false;
    mail_about(&server, "mei", "second").await;
    let copies = mail_about(&server, "mei", "first").await;
    assert!(copies.len() > 1 && copies.iter().all(|it| it.header("Message-ID") == copies[0].header("Message-ID")));

    server.lock().unwrap().scan = Duration::from_secs(11);
    fail(&shop, "slow", "oops").await;
    mail_about(&server, "mei", "slow").await;
    server.lock().unwrap().scan = Duration::ZERO;
    fail(&shop, "last", "oops").await;
    let last = mail_about(&server, "mei", "last").await;
    assert_eq!(mail_about(&server, "mei", "slow").await.len(), 1);
    assert_ne!(last[0].header("Message-ID"), copies[0].header("Message-ID"));
}

#[tokio::test]
async fn a_message_that_is_refused_for_its_content_holds_up_no_other() {
    let ((shop, _), mut receivers) = (Shop::with(["one"]).await, Vec::new());
    let api = shop.api();
    for (kind, status, objection) in [
        ("dingtalk", 200, r#"{"errcode":430102}"#),
        ("wecom", 200, r#"{"errcode":40058}"#),
        ("feishu", 200, r#"{"code":9499}"#),
        ("slack", 400, "invalid_payload"),
        ("webhook", 422, "unwelcome"),
    ] {
        let receiver = Receiver::start().await;
        receiver.answer(Reply::Objecting("contraband", status, objection));
        put(&api, kind, json!({"kind": kind, "url": receiver.url, "default": true})).await.success();
        receivers.push((kind, objection, receiver));
    }
    // This one objects to everything, so the fault is its own, and no notice may be given up.
    let broken = Receiver::start().await;
    broken.answer(Reply::Objecting("jetjob", 200, r#"{"code":19021}"#));
    put(&api, "broken", json!({"kind": "feishu", "url": broken.url, "default": true})).await.success();
    for (name, saying) in [("a-wordy", "contraband"), ("contraband", "oops"), ("plain", "the ledger is locked")] {
        fail(&shop, name, saying).await;
    }

    let taken = async |receiver: &Receiver| {
        let texts = || receiver.received().into_iter().map(|it| it.text).filter(|text| !text.contains("contraband"));
        eventually("the last notice", async || texts().find(|text| text.contains("the ledger is locked"))).await;
        texts().collect::<String>()
    };
    for (kind, objection, receiver) in receivers {
        assert_says(&taken(&receiver).await, &["shop/a-wordy is failing", "A notice could not be shown here"]);
        finding(&api, "channel_lost_notice", &[&format!("channel {kind}"), "shop/contraband", objection]).await;
    }
    finding(&api, "channel_failing", &["channel broken", "19021"]).await;
    let findings = codes(&api).await;
    assert_eq!(findings.iter().filter(|code| *code == "channel_lost_notice").count(), 5, "{findings:?}");
}

#[tokio::test]
async fn the_ping_stops_while_scheduling_does() {
    let (shop, monitor) = (Shop::open().await, Receiver::start().await);
    put(&shop.api(), "pulse", json!({"kind": "ping", "url": monitor.url, "every": "1s"})).await.success();
    let pings = monitor.wait_for(3).await;
    assert!(pings[2].at - pings[0].at >= Duration::from_secs(2));

    shop.nats().kill();
    finding(&shop.api(), "store_unavailable", &["not connected to NATS"]).await;
    let (before, since) = (monitor.received().len(), Timestamp::now());
    eventually("three periods to pass", async || (Timestamp::now() - since > 3000).then_some(())).await;
    assert!(monitor.received().len() <= before + 1, "one may have been under way");
    shop.nats().restart().await;
    monitor.wait_for(before + 3).await;
}
