//! Nobody's change to a user, a channel or an app's settings is lost, and roles are checked.

use jetjob_testkit::{Api, Method, Response, json};
use serde_json::Value;

use crate::shop::*;

async fn only_if(api: &Api, method: Method, path: &str, (header, tag): (&str, &str), body: &Value) -> Response {
    api.send(api.request(method, path).header(header, tag).json(body)).await
}

#[track_caller]
fn assert_mismatch(answer: Response, detail: &str) {
    assert_eq!(answer.status, 412, "{}", answer.text);
    assert_says(&answer.text, &["revision_mismatch", detail]);
}

#[tokio::test]
async fn a_change_to_what_someone_else_has_changed_is_refused() {
    let shop = Shop::open().await;
    let api = &shop.api();
    let hook = json!({"kind": "webhook", "url": "http://127.0.0.1:1/", "secret": "key"});
    let cases = [
        ("users/ann", json!({"password": "correct horse", "roles": {"*": "editor"}}), "roles", json!({"*": "viewer"})),
        ("channels/chat", hook, "lang", json!("zh")),
        ("apps/shop/settings", json!({"min_executors": 1}), "min_executors", json!(2)),
        ("apps/shop/jobs/sync", json!({"handler": "sync"}), "owner", json!("bo")),
    ];
    for (route, first, field, value) in cases {
        let (path, is_new) = (&format!("/api/v1/{route}"), ("if-none-match", "*"));
        only_if(api, Method::PUT, path, is_new, &first).await.success();
        assert_mismatch(only_if(api, Method::PUT, path, is_new, &first).await, "exists already");

        let read = api.get(path).await.success();
        let stale = ("if-match", read.headers["etag"].to_str().unwrap());
        assert_eq!(stale.1, format!("\"{}\"", read.body["revision"]));
        let mut changed = read.body.clone();
        changed[field] = value.clone();
        let saved = only_if(api, Method::PUT, path, stale, &changed).await.success();
        assert_mismatch(only_if(api, Method::PUT, path, stale, &read.body).await, "was changed by someone else");
        assert_eq!(api.get(path).await.body[field], value);

        if !route.ends_with("settings") {
            let current = ("if-match", saved.headers["etag"].to_str().unwrap());
            assert_mismatch(only_if(api, Method::DELETE, path, stale, &json!({})).await, "was changed");
            only_if(api, Method::DELETE, path, current, &json!({})).await.success();
            assert_mismatch(only_if(api, Method::PUT, path, current, &first).await, "was deleted");
        }
    }
    assert_eq!(api.put("/api/v1/users/ann", json!({"password": "battery staple"})).await.status, 422);
    assert_eq!(api.get("/api/v1/users/ann").await.status, 404);

    shop.jetjob("app set fresh --min-executors 1").await.success();
    shop.jetjob("app set fresh --min-executors 3").await.success();
    assert_eq!(api.get("/api/v1/apps/fresh/settings").await.body["min_executors"], 3);
}

#[tokio::test]
async fn roles_are_checked_and_the_last_administrator_cannot_step_down() {
    let shop = Shop::open().await;
    let (api, ann) = (shop.api(), "/api/v1/users/ann");
    shop.save("sync", json!({"handler": "sync"})).await;
    let user = |roles| json!({"password": "correct horse", "roles": roles});
    assert_says(&api.put(ann, user(json!({}))).await.text, &["is empty, so ann could do nothing"]);
    assert_says(&api.post("/api/v1/tokens", json!({"name": "ci", "roles": {}})).await.text, &["so ci could do"]);
    let token = shop.jetjob("token create ci --role shpo=viewer").await.success();
    assert_says(&token.stderr, &["no app shpo yet; did you mean shop?"]);

    let roles = json!({"*": "admin", "shop": "viewer", "shpo": "viewer"});
    let made = api.put(ann, user(roles.clone())).await.success().body;
    assert_eq!(made["warnings"], json!(["there is no app shpo yet; did you mean shop?"]));
    let kept = api.put(ann, json!({"password": "battery staple"})).await.success().body;
    assert_eq!((&kept["roles"], &kept["is_last_admin"]), (&roles, &json!(true)));

    let nobody = api.with_token(None);
    let send = |method, path, cookie: &str, body: Value| {
        nobody.send(nobody.request(method, path).header("x-requested-with", "t").header("cookie", cookie).json(&body))
    };
    let login = send(Method::POST, "/api/v1/login", "", json!({"user": "ann", "password": "battery staple"})).await;
    let cookie = login.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let lower = json!({"roles": {"*": "viewer"}});
    for method in [Method::PUT, Method::DELETE] {
        assert_says(&send(method, ann, cookie, lower.clone()).await.text, &["last_administrator"]);
    }
    api.put("/api/v1/users/bo", user(json!({"*": "admin"}))).await.success();
    send(Method::PUT, ann, cookie, lower.clone()).await.success();
    assert_says(&api.put("/api/v1/users/bo", lower).await.success().text, &["only a token can manage users"]);
}
