//! Passwords, cookies and API tokens, across two admins.

use jetjob_testkit::{Api, Method, Response, eventually, json};
use serde_json::Value;

use crate::shop::*;

const PASSWORD: &str = "correct horse 账本";

pub async fn log_in(api: &Api, login: Value) -> Response {
    let api = api.with_token(None);
    api.send(api.request(Method::POST, "/api/v1/login").header("X-Requested-With", "test").json(&login)).await
}

fn cookie(response: Response) -> String {
    response.success().headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
}

async fn with_cookie(api: &Api, cookie: &str, method: Method, route: &str, body: Value) -> Response {
    let request = api.with_token(None).request(method, &format!("/api/v1/{route}")).json(&body);
    api.send(request.header("Cookie", format!("other=1; {cookie}")).header("X-Requested-With", "test")).await
}

async fn me(api: &Api, cookie: &str) -> Response {
    with_cookie(api, cookie, Method::GET, "me", json!({})).await
}

#[tokio::test]
async fn a_login_holds_on_every_admin_until_its_password_its_user_or_itself_ends() {
    let shop = Shop::open().await;
    let (one, other) = (&shop.api(), &shop.admin().start().await.api().clone());
    for password in ["", "admin", "123456"] {
        assert_eq!(log_in(one, json!({"user": "admin", "password": password})).await.status, 401);
    }
    let root = cookie(log_in(one, json!({"token": shop.token()})).await);
    let user = json!({"password": PASSWORD, "roles": {"shop": "operator"}});
    assert_eq!(with_cookie(other, &root, Method::PUT, "users/mei", user).await.status, 201);
    assert_eq!(one.put("/api/v1/users/bo", json!({"password": "short", "roles": {"*": "viewer"}})).await.status, 422);

    assert_says(&one.put("/api/v1/users/Mei", json!({})).await.text, &["only in letter case"]);
    let login = json!({"user": "mei", "password": PASSWORD});
    let answer = log_in(one, login.clone()).await;
    assert_says(answer.headers["set-cookie"].to_str().unwrap(), &["HttpOnly", "SameSite=Strict"]);
    let (first, second) = (cookie(answer), cookie(log_in(other, login.clone()).await));
    assert_eq!(me(other, &first).await.body, json!({"name": "mei", "is_user": true, "roles": {"shop": "operator"}}));

    // What a form on another site could send.
    let anonymous = one.with_token(None);
    for request in [anonymous.request(Method::POST, "/api/v1/logout"), anonymous.request(Method::POST, "/api/v1/login")]
    {
        assert_eq!(anonymous.send(request.header("Cookie", &first).body(login.to_string())).await.status, 403);
    }
    with_cookie(one, &first, Method::POST, "logout", json!({})).await.success();
    assert_eq!((me(other, &first).await.status, me(one, &second).await.status), (401, 200));

    let change = async |old| {
        with_cookie(one, &second, Method::POST, "me/password", json!({"old": old, "new": "battery staple"})).await
    };
    assert_eq!(change("a wrong one").await.body["errors"][0]["field"], "old");
    let third = cookie(change(PASSWORD).await);
    assert_eq!((me(other, &second).await.status, me(other, &third).await.status), (401, 200));
    one.put("/api/v1/users/mei", json!({"roles": {"*": "viewer"}})).await.success();
    assert_eq!(me(other, &third).await.body["roles"], json!({"*": "viewer"}));

    let store = async_nats::jetstream::new(shop.nats().client().await).get_key_value("jetjob_meta").await.unwrap();
    let stored = String::from_utf8(store.get("user.mei").await.unwrap().unwrap().into()).unwrap();
    assert!(stored.contains("$argon2id$") && !stored.contains("battery"), "{stored}");
    one.delete("/api/v1/users/mei").await.success();
    assert_eq!(me(other, &third).await.status, 401);
    let shown = one.get("/api/v1/audit").await.text + &shop.admin.output();
    assert!(!shown.contains("horse") && !shown.contains("battery") && !shown.contains("argon2"), "{shown}");
}

#[tokio::test]
async fn guesses_are_slowed_on_all_admins_alike_and_do_not_tell_who_exists() {
    let shop = Shop::open().await;
    let apis = [shop.api(), shop.admin().start().await.api().clone()];
    apis[0].put("/api/v1/users/mei", json!({"password": PASSWORD, "roles": {"*": "viewer"}})).await.success();
    for user in ["mei", "nobody"] {
        let guesses = (0..16).map(|turn| log_in(&apis[turn % 2], json!({"user": user, "password": "a wrong guess"})));
        let answers = futures_util::future::join_all(guesses).await;
        let (checked, slowed): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 401);
        assert!((5..=9).contains(&checked.len()), "{user}: {} guesses were checked", checked.len());
        assert!(slowed.iter().all(|answer| answer.status == 429 && answer.headers.contains_key("retry-after")));
    }
    let login = json!({"user": "mei", "password": PASSWORD});
    eventually("the wait to end", async || (log_in(&apis[1], login.clone()).await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn a_token_is_shown_once_stored_hashed_and_ends_everywhere_when_revoked_or_expired() {
    let shop = Shop::open().await;
    let (api, other) = (shop.api(), shop.admin().start().await.api().clone());
    let create = async |name, expires_in: Option<&str>| {
        api.post("/api/v1/tokens", json!({"name": name, "roles": {"*": "viewer"}, "expires_in": expires_in})).await
    };
    let token = create("ci", None).await.success().body["token"].as_str().unwrap().to_owned();
    assert_eq!(create("ci", None).await.status, 409);
    let status = async |token: &str| other.with_token(Some(token)).get("/api/v1/jobs").await.status;
    let session = cookie(log_in(&api, json!({"token": token})).await);
    assert_eq!(
        [status(&token).await, status(&token[..token.len() - 1]).await, status("jetjob.*.x").await],
        [200, 401, 401]
    );

    let store = async_nats::jetstream::new(shop.nats().client().await).get_key_value("jetjob_meta").await.unwrap();
    let mut shown = String::from_utf8(store.get("token.ci").await.unwrap().unwrap().into()).unwrap();
    shown += &(api.get("/api/v1/tokens").await.text + &api.get("/api/v1/audit").await.text);
    assert!(!shown.contains(token.rsplit('.').next().unwrap()), "{shown}");

    api.delete("/api/v1/tokens/ci").await.success();
    assert_eq!((status(&token).await, me(&other, &session).await.status), (401, 401));
    let brief = create("ci", Some("1s")).await.success().body["token"].as_str().unwrap().to_owned();
    assert_eq!(me(&other, &session).await.status, 401, "a new token of the name revives nothing");
    eventually("the token to expire", async || (status(&brief).await == 401).then_some(())).await;
}

#[tokio::test]
async fn a_flood_of_logins_ends_only_its_own_and_a_large_one_is_not_read() {
    let shop = Shop::open().await;
    let api = shop.api();
    let root = cookie(log_in(&api, json!({"token": shop.token()})).await);
    let made = api.post("/api/v1/tokens", json!({"name": "busy", "roles": {"*": "viewer"}})).await;
    let mut sessions = Vec::new();
    for _ in 0..101 {
        sessions.push(cookie(log_in(&api, json!({"token": made.body["token"]})).await));
    }
    for (session, status) in [(&root, 200), (&sessions[0], 401), (&sessions[1], 200)] {
        assert_eq!(me(&api, session).await.status, status);
    }
    assert_eq!(log_in(&api, json!({"user": "mei", "password": "x".repeat(20_000)})).await.status, 413);
}
