//! Users, tokens, channels, settings and the audit trail, as format 1 stores them. These texts must stay as they are.

use jetjob_testkit::json;

use crate::logins::log_in;
use crate::shop::*;

const TOKEN: &str = "jetjob.ci.0eb5b3f1c38c4ad7b244c4f9aef2cbc9f4b491efc41a4c488a4b6ee98bf3f8f0";
const FORMAT_1: [(&str, &str); 5] = [
    (
        "$KV.jetjob_meta.user.mei",
        r#"{"format":1,"roles":{"shop":"operator"},"created_at":"2026-12-26T12:20:07.101Z","password_hash":
        "$argon2id$v=19$m=19456,t=2,p=1$LiB9JZ3+JL7sUezpD7BNLg$VXk/xanBKElq5ozU6K+C5KLERf6/ZxhAo7/94MoXxtE"}"#,
    ),
    (
        "$KV.jetjob_meta.token.ci",
        r#"{"format":1,"sha256":"16e5235e01e00bfbaaffb882f941aea93705735f9a8af0003f6e7fd6bd906474",
        "roles":{"shop":"viewer"},"created_at":"2026-12-26T12:20:07.117Z","expires_at":null}"#,
    ),
    ("$KV.jetjob_meta.channel.on-call", r#"{"format":1,"kind":"webhook","url":"http://127.0.0.1:9/hook"}"#),
    ("$KV.jetjob_meta.settings.demo", r#"{"format":1,"alerts":[],"min_executors":1}"#),
    (
        "jetjob.audit",
        r#"{"format":1,"entries":[{"at":"2026-12-26T12:20:07.152Z","by":"root","action":"app.settings","app":"demo",
        "target":"demo","run_id":null,"differences":[{"field":"min_executors","before":0,"after":1}]}]}"#,
    ),
];

#[tokio::test]
async fn they_open_and_come_back_from_a_backup() {
    let shop = Shop::open().await;
    let nats = shop.nats().client().await;
    for (subject, text) in FORMAT_1 {
        nats.request(subject, text.into()).await.unwrap();
    }
    let with_file =
        async |command| shop.jetjob(&format!("{command} backup --nats {}", shop.nats_url())).await.success();
    with_file("backup").await;
    shop.admin.kill();
    shop.nats().wipe();
    shop.nats().restart().await;
    with_file("restore").await;
    shop.admin.restart().await;

    let api = shop.api();
    let login = log_in(&api, json!({"user": "mei", "password": "correct horse battery"})).await;
    assert_eq!(login.body["roles"], json!({"shop": "operator"}));
    assert_eq!(api.with_token(Some(TOKEN)).get("/api/v1/me").await.body["roles"], json!({"shop": "viewer"}));
    assert_eq!(api.get("/api/v1/channels/on-call").await.body["host"], "127.0.0.1");
    assert_eq!(api.get("/api/v1/apps/demo/settings").await.body["min_executors"], 1);
    assert_eq!(api.get("/api/v1/audit?app=demo").await.body["items"][0]["differences"][0]["after"], 1);
}
