//! Reasons follow `Accept-Language`.

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_testkit::json;
use reqwest::Method;
use serde_json::Value;

use crate::shop::Shop;

/// The answer with no `Accept-Language`, and the one with `zh`.
async fn in_both(shop: &Shop, method: Method, path: &str, body: Option<Value>) -> [Value; 2] {
    let api = shop.api();
    let request = || body.iter().fold(api.request(method.clone(), path), |request, body| request.json(body));
    [api.send(request()).await.body, api.send(request().header("Accept-Language", "zh")).await.body]
}

#[tokio::test]
async fn a_failed_run_a_waiting_run_and_a_refusal_are_explained_in_the_language_asked_for() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("broken", "exit 3", json!({})).await;
    let failed = shop.run_until("broken", Status::Failed).await;
    let said = &failed.attempts[0].message;
    let [english, chinese] = in_both(&shop, Method::GET, &format!("/api/v1/runs/{}", failed.id), None).await;
    assert_eq!(english["reason"], json!({"code": "handler_failed", "message": said}));
    assert_eq!(chinese["reason"], json!({"code": "handler_failed", "message": format!("处理器报告失败：{said}")}));
    assert_eq!(english["attempts"][0]["routing"], json!({"route": "queue", "why": "asked first", "considered": ["a"]}));
    assert_eq!(chinese["attempts"][0]["routing"]["why"], "最先领取");

    shop.save("stuck", json!({"handler": "refunds"})).await;
    let waiting = shop.until_reason(&shop.run("stuck").await, Status::Waiting, Code::NoHandler).await;
    let reasons =
        ["no online executor of app shop has the handler refunds", "应用 shop 的在线执行器都没有处理器 refunds"]
            .map(|message| json!({"code": "no_handler", "message": message}));
    let runs = in_both(&shop, Method::GET, &format!("/api/v1/runs/{}", waiting.id), None).await;
    assert_eq!(runs.map(|run| run["reason"].clone()), reasons);
    let jobs = in_both(&shop, Method::GET, "/api/v1/apps/shop/jobs/stuck", None).await;
    assert_eq!(jobs.map(|job| job["state"]["waiting_reason"].clone()), reasons);

    let range = json!({"from": "2020-01-01T00:00:00Z", "to": "2020-01-02T00:00:00Z"});
    let [english, chinese] = in_both(&shop, Method::POST, "/api/v1/apps/shop/jobs/broken/backfill", Some(range)).await;
    assert_eq!([&english["code"], &chinese["code"]], ["not_a_tick"; 2]);
    assert_eq!(english["detail"], "shop/broken has no fixed due times to fill in");
    assert_eq!(chinese["detail"], "shop/broken 没有可补跑的固定触发时间");
}
