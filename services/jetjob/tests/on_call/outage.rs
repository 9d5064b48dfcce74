//! The console while NATS is away.

use jetjob_testkit::{Method, Response, eventually, json};

use crate::shop::*;

fn cookies(response: Response) -> String {
    let headers = response.success().headers;
    Vec::from_iter(headers.get_all("set-cookie").iter().map(|it| it.to_str().unwrap().split(';').next().unwrap()))
        .join("; ")
}

#[tokio::test]
async fn the_root_token_logs_in_and_reads_without_nats_and_only_then() {
    let shop = Shop::open().await;
    shop.save("sync", json!({"handler": "sync"})).await;
    let browser = shop.api().with_token(None);
    let send = async |method, route: &str, cookies: &str, token: &str| {
        let request = browser.request(method, &format!("/api/v1/{route}")).header("x-requested-with", "test");
        let answer = browser.try_send(request.header("cookie", cookies).json(&json!({"token": token}))).await;
        answer.ok()
    };
    let log_in = async |token| eventually("an answer", async || send(Method::POST, "login", "", token).await).await;
    let get = async |route, cookies: &str| send(Method::GET, route, cookies, "").await.unwrap();
    let before = cookies(log_in(shop.token()).await);
    assert_says(&get("jobs", &before).await.text, &["sync"]);

    shop.nats().kill();
    eventually("the outage", async || (browser.get("/readyz").await.status == 503).then_some(())).await;
    let during = cookies(log_in(shop.token()).await);
    for cookies in [&before, &during] {
        assert_eq!(get("me", cookies).await.body["name"], "root");
        assert_says(&get("doctor", cookies).await.success().text, &["store_unavailable"]);
    }
    assert_says(&get("jobs", &during).await.success().text, &["sync"]);
    get("cluster", &during).await.success();
    assert_eq!(get("me", &format!("{during}0")).await.status, 401);
    assert_eq!(send(Method::POST, "apps/shop/pause", &during, "").await.unwrap().status, 503);
    assert_eq!(log_in("wrong").await.status, 503);
    assert!(cookies(send(Method::POST, "logout", &during, "").await.unwrap()).split("; ").all(|it| it.ends_with('=')));

    shop.admin.respawn();
    assert_eq!(get("me", &cookies(log_in(shop.token()).await)).await.body["name"], "root");
    assert_eq!(shop.api().get("/api/v1/me").await.body["name"], "root");

    shop.nats().restart().await;
    shop.admin.wait_until_ready().await;
    assert_eq!(get("me", &during).await.status, 401);
    send(Method::POST, "logout", &before, "").await.unwrap().success();
    assert_eq!(get("me", &before).await.status, 401);
}
