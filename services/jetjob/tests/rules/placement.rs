use jetjob_api::{CanaryComparison, Named, Page, Status};
use jetjob_job::Pool;
use jetjob_messages::Code;
use jetjob_testkit::{eventually, json};

use crate::shop::{Shop, assert_says, why};

#[tokio::test]
async fn labelled_work_waits_for_its_executor_and_a_canary_is_compared() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("east", "mark ran", json!({"labels": {"region": "east"}})).await;
    let run = shop.run("east").await;
    assert_says(
        why(&shop.until_reason(&run, Status::Waiting, Code::NoLabel).await),
        &["a comes closest", "region=east"],
    );
    let _b = shop.executor("shop", "b").args(&["--label", "region=east", "--reserved"]).start();
    shop.until(&run, Status::Succeeded).await;
    let script = r#"mark ran; [ "$JETJOB_EXECUTOR" = a ]"#;
    shop.save_script("new", script, json!({})).await;
    shop.run_until("new", Status::Succeeded).await;
    shop.save_script("new", script, json!({"canary": {"labels": {"region": "east"}, "percent": 100}})).await;
    shop.run_until("new", Status::Failed).await;
    assert_eq!([shop.places("east"), shop.places("new")], ["b", "ab"]);
    let compared: Page<CanaryComparison> = shop.api().get("/api/v1/apps/shop/jobs/new/canary").await.success().parse();
    let CanaryComparison { canary, rest, .. } = compared.items[0];
    assert_eq!([canary.attempts, canary.failed, rest.attempts, rest.failed], [1, 1, 1, 0]);
}

#[tokio::test]
async fn a_pool_holds_across_partitions_and_a_crash_of_the_admin() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    shop.jetjob("pool set warehouse --limit 2").await.success();
    let (script, mut runs) = ("echo + >> pool.log; hold go; sleep 0.1; echo - >> pool.log", Vec::new());
    for number in 0..8 {
        shop.save_script(&format!("load-{number}"), script, json!({"pool": "warehouse"})).await;
        runs.push(shop.run(&format!("load-{number}")).await);
    }
    shop.wait_for_lines("pool.log", 2).await;
    let waiting = shop.until_reason(&runs[7], Status::Waiting, Code::Pool).await;
    assert_says(why(&waiting), &["pool warehouse", "held by shop/load-0"]);
    shop.admin.kill();
    shop.admin.restart().await;
    eventually("all to ask again", async || {
        let state = shop.api().get("/api/v1/pools/warehouse").await.parse::<Named<Pool>>().state?;
        (state.holding == 2 && state.waiting == 6).then_some(())
    })
    .await;
    assert_says(&shop.jetjob("pool show warehouse").await.success().stdout, &["holds", &runs[7]]);
    shop.open_gate("go");
    let steps = shop.wait_for_lines("pool.log", 16).await.into_iter().map(|line| if line == "+" { 1 } else { -1 });
    let most = steps.fold((0, 0), |(now, most), step| (now + step, most.max(now + step))).1;
    assert_eq!(most, 2);
}

#[tokio::test]
async fn priority_decides_across_partitions_who_gets_the_only_slot() {
    let shop = Shop::open().await;
    let _executor = shop.executor("shop", "a").args(&["--concurrency", "1"]).start();
    let names = [("first", 0), ("low", -9), ("plain-a", 0), ("plain-b", 0), ("high", 9)];
    for (name, priority) in names {
        shop.save_script(name, &format!("echo {name} >> order.log; hold go"), json!({"priority": priority})).await;
    }
    shop.run_until("first", Status::Running).await;
    for (name, _) in &names[1..] {
        shop.until_reason(&shop.run(name).await, Status::Waiting, Code::ExecutorsBusy).await;
    }
    shop.open_gate("go");
    assert_eq!(shop.wait_for_lines("order.log", 5).await, ["first", "high", "plain-a", "plain-b", "low"]);
}
