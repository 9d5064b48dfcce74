//! What a form can be refused with comes in Chinese on request.

use jetjob_testkit::{Method, json};

use crate::shop::*;

#[tokio::test]
async fn a_refusal_is_in_the_language_asked_for() {
    let shop = Shop::open().await;
    let api = shop.api();
    shop.save("sync", json!({"handler": "sync"})).await;
    shop.save("taken", json!({"handler": "sync"})).await;
    let run = shop.run("sync").await;
    let (early, late, job) = ("2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z", "apps/shop/jobs/sync");
    let cases = [
        (
            format!("PUT {job}"),
            json!({"timeout": 5, "retires": 1, "tags": ["a b"], "schedule": {"cron": "0 25 * * *"}}),
        ),
        (format!("PUT {job}"), json!({"handler": "sync", "schedule": {"at": early}})),
        (format!("PUT {job}"), json!({"needs": ["sync"], "steps": {"a": {"after": "bb"}, "b": {"when": "failed"}}})),
        (format!("PUT {job}"), json!({"handler": "sync", "steps": {"a": {"after": "b"}, "b": {"after": "a"}}})),
        (format!("PUT {job}"), json!({"handler": "sync", "secrets": "A", "steps": {"a": {"secrets": ["a=b"]}}})),
        (format!("PUT {job}"), json!({"handler": "sync", "secrets": vec!["A"; 51]})),
        (format!("POST runs/{run}/resume"), json!({})),
        (format!("POST {job}/rename"), json!({"to": "shop/taken"})),
        (format!("POST {job}/rename"), json!({"to": "shop/a b"})),
        (format!("POST {job}/backfill"), json!({"from": late, "to": early})),
        (format!("POST {job}/backfill"), json!({"from": "soon", "to": early})),
        (format!("POST {job}/runs"), json!({"executor": "absent"})),
        (format!("POST runs/{run}/rerun"), json!({})),
        (format!("POST runs/{run}/dismiss"), json!({"note": ""})),
        ("POST apps/shop/jobs/synk/pause".into(), json!({})),
        ("POST preview".into(), json!({"schedule": {"cron": "@daily", "tz": "Asia/Shangai"}})),
        ("PUT users/ann".into(), json!({"password": "short"})),
        ("PUT users/ann".into(), json!({"password": "correct horse", "roles": {"a b": "viewer"}})),
        ("PUT users/ann".into(), json!({"password": "correct horse", "roles": {"a": "boss"}})),
        ("PUT users/root".into(), json!({})),
        ("POST me/password".into(), json!({})),
        ("POST tokens".into(), json!({"name": "ci", "roles": {}})),
        ("POST tokens".into(), json!({"name": "ci", "roles": {"*": "viewer"}, "expires_in": "long"})),
        ("PUT channels/chat".into(), json!({"kind": "email", "url": "smtp://me@mail.invalid", "to": ["ann"]})),
        ("PUT channels/chat".into(), json!({"kind": "slack", "url": "nowhere", "secret": ""})),
        ("PUT apps/shop/settings".into(), json!({"alerts": ["chat"]})),
        ("PUT apps/shop/settings".into(), json!({"min_executors": -1})),
        ("PUT apps/shop/settings".into(), json!({"min_executors": "two"})),
    ];
    let is_chinese = |text: &str| {
        let has_english = [" is ", " the ", " and ", " has ", "must "].iter().any(|word| text.contains(word));
        text.contains(|c| ('一'..='龥').contains(&c)) && !has_english
    };
    let mut wrong = Vec::new();
    for (route, body) in cases {
        let (method, path) = route.split_once(' ').unwrap();
        for lang in ["zh-CN", "en"] {
            let request = api.request(method.parse().unwrap(), &format!("/api/v1/{path}"));
            let problem = api.send(request.header("accept-language", lang).json(&body)).await.body;
            let errors = problem["errors"].as_array().into_iter().flatten().map(|error| &error["message"]);
            let mut texts = errors.chain([&problem["detail"]]).map(|text| text.as_str().expect(&route));
            wrong.extend(texts.any(|text| is_chinese(text) == (lang == "en")).then(|| format!("{route}: {problem}")));
        }
    }
    assert_eq!(wrong, [""; 0]);

    let stale = api.request(Method::DELETE, &format!("/api/v1/{job}")).header("if-match", "99");
    let answer = api.send(stale.header("accept-language", "zh")).await;
    assert_eq!((answer.status, &answer.body["detail"]), (412, &json!("shop/sync 已被他人修改，请重新读取")));
}
