//! What depends on a channel or a job, and what a channel keeps through a change.

use jetjob_api::{Stage, Status};
use jetjob_testkit::{Api, eventually, json};

use crate::receiver::{Receiver, Reply, mail_server};
use crate::shop::*;

const CHAT: &str = "/api/v1/channels/chat";
const TEST: &str = "/api/v1/channels/chat/test";

#[tokio::test]
async fn a_signing_key_follows_to_a_new_url_and_a_password_does_not() {
    let shop = Shop::open().await;
    let (api, old, new) = (shop.api(), Receiver::start().await, Receiver::start().await);
    api.put(CHAT, json!({"kind": "webhook", "url": old.url, "secret": "the-key"})).await.success();
    old.answer(Reply::With(500, "broken".into()));
    assert_eq!(api.post(TEST, json!({})).await.status, 502);
    assert_says(api.get(CHAT).await.body["last_test"]["error"].as_str().unwrap(), &["broken"]);

    let moved = api.put(CHAT, json!({"kind": "webhook", "url": new.url})).await.success().body;
    assert_eq!((&moved["has_secret"], &moved["last_test"]), (&json!(true), &json!(null)));
    api.post(TEST, json!({})).await.success();
    assert!(new.received()[0].headers.contains_key("jetjob-signature"));
    assert_says(&shop.jetjob("channel list").await.stdout, &["test passed at"]);
    shop.jetjob("channel set chat --remove-secret").await.success();
    api.post(TEST, json!({})).await.success();
    assert!(!new.received()[1].headers.contains_key("jetjob-signature"));

    let (port, server) = mail_server().await;
    let (url, to) = (format!("smtp://me@127.0.0.1:{port}"), ["Ann Lee <ann@example.com>"]);
    let mut mail = json!({"kind": "email", "url": url, "secret": "pass", "from": "jobs@example.com", "to": to});
    api.put(CHAT, mail.clone()).await.success();
    api.post(TEST, json!({})).await.success();
    assert_eq!(server.lock().unwrap().mails[0].to, ["ann"]);
    (mail["url"], mail["secret"]) = (json!("smtp://me@127.0.0.1:1"), json!(null));
    assert_says(&api.put(CHAT, mail).await.text, &["secret: is missing"]);
}

#[tokio::test]
async fn a_channel_names_its_users_and_a_successor_gets_none_of_its_notices() {
    let (shop, _) = Shop::with(["one"]).await;
    let (api, old) = (shop.api(), Receiver::channel(&shop.api(), "chat").await);
    api.put("/api/v1/apps/mail/settings", json!({"alerts": ["chat"]})).await.success();
    shop.save_script("early", "exit 1", json!({"alerts": ["chat"], "children": ["late", "gone"]})).await;
    shop.save_script("late", "exit 1", json!({"alerts": ["other", "chat"]})).await;
    shop.save_script("apart", "exit 1", json!({"alerts": ["chatter"]})).await;
    let users = json!({"apps": ["mail"], "jobs": ["shop/early", "shop/late"], "has_more": false});
    assert_eq!(api.get(&format!("{CHAT}/users")).await.body, users);
    let link = |child, missing| json!({"parent": "shop/early", "child": child, "missing": missing});
    let family = api.get(&format!("{}/family", Api::job_path("shop/early"))).await;
    assert_eq!(family.body["items"], json!([link("shop/gone", true), link("shop/late", false)]));

    old.answer(Reply::With(500, "broken".into()));
    shop.run_until("early", Status::Failed).await;
    eventually("the channel to fail", async || api.get(CHAT).await.body["error"].as_str().map(drop)).await;
    api.delete(CHAT).await.success();
    let new = Receiver::channel(&api, "chat").await;
    shop.run_until("late", Status::Failed).await;
    new.until("late", 1, Stage::First).await;
    assert_eq!(new.notices("early"), []);
}
