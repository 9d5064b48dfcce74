//! Search, tags, and what the overview lists.

use jetjob_api::{Stage, Status};
use jetjob_testkit::{Api, eventually, json};

use crate::receiver::Receiver;
use crate::shop::*;

/// One field of each item.
async fn listed(api: &Api, route: &str, field: &str) -> String {
    let page = api.get(&format!("/api/v1/{route}")).await.success().body;
    Vec::from_iter(page["items"].as_array().unwrap().iter().map(|it| it[field].to_string().replace('"', ""))).join(" ")
}

#[tokio::test]
async fn words_and_tags_find_jobs_and_their_runs() {
    let (shop, _) = Shop::with(["one"]).await;
    let api = &shop.api();
    let hourly = |about, tags| json!({"description": about, "tags": tags, "schedule": {"every": "1h"}});
    shop.save_script("east", "exit 1", hourly("每月客户对账单生成（华东区）", ["财务", "Monthly"])).await;
    shop.save_script("sync", "exit 1", hourly("对账（华南区）", ["财务部", "Monthly"])).await;
    for (words, found) in
        [("对账 华东", "east"), ("华东\u{3000}对账", "east"), ("monthly SHOP", "east sync"), ("华东 sync", "")]
    {
        assert_eq!(listed(api, &format!("jobs?q={words}"), "name").await, found, "{words}");
    }
    assert_eq!(listed(api, "audit?q=SYNC create", "target").await, "shop/sync");
    assert_eq!(listed(api, "audit?target=sync", "target").await, "");

    for name in ["east", "east", "sync"] {
        shop.run_until(name, Status::Failed).await;
    }
    assert_eq!(listed(api, "failing", "job").await, "shop/sync shop/east");
    assert_eq!(listed(api, "failing", "count").await, "1 2");
    shop.jetjob("job rename shop/east west").await.success();
    assert_eq!(listed(api, "jobs?tag=财务", "name").await, "west");
    assert_eq!(listed(api, "upcoming?tag=财务", "job").await, "shop/west");
    assert_eq!(listed(api, "runs?tag=财务", "job").await, "west west");
    assert_eq!(listed(api, "runs?tag=财务部&unresolved=true", "job").await, "sync");
    for command in ["job", "run"] {
        let output = shop.jetjob(&format!("{command} list --tag 财务部")).await.success().stdout;
        assert!(output.contains("sync") && !output.contains("west"), "{output}");
    }
    shop.save_script("west", "exit 1", json!({})).await;
    api.delete(&Api::job_path("shop/sync")).await.success();
    assert_eq!(listed(api, "runs?tag=Monthly", "job").await, "");
    assert_eq!(listed(api, "failing", "job").await, "shop/west");
}

#[tokio::test]
async fn an_alert_that_only_waits_for_calm_says_so() {
    let (shop, _) = Shop::with(["one"]).await;
    let (api, receiver) = (&shop.api(), Receiver::channel(&shop.api(), "chat").await);
    shop.save_script("flaky", "exit $JETJOB_PARAMS", json!({"alerts": ["chat"], "params": "1"})).await;
    for round in 1..=3 {
        shop.run_until("flaky", Status::Failed).await;
        receiver.until("flaky", round, Stage::First).await;
        assert_eq!(listed(api, "alerts", "awaits_calm").await, "false");
        shop.until(&api.run_now_with("shop/flaky", json!({"params": "0"})).await, Status::Succeeded).await;
        receiver.until("flaky", round.min(2), Stage::AllClear).await;
    }
    eventually("calm", async || (listed(api, "alerts", "awaits_calm").await == "true").then_some(())).await;
}
