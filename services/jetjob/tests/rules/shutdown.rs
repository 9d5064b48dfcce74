//! Executors that leave in good order.

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_says, attempts};

#[tokio::test]
async fn on_sigterm_an_executor_finishes_its_run_and_takes_no_other() {
    let shop = Shop::open().await;
    let a = shop.executor("shop", "a").args(&["--grace", "5m"]).start();
    shop.executor("shop", "b").start();
    shop.online(2).await;
    shop.save_script("long", "mark start; hold go; echo last words", json!({"route": "first"})).await;
    for route in ["first", "queue"] {
        shop.save_script(route, "mark ran", json!({"route": route, "schedule": {"delay": "200ms"}})).await;
    }
    let id = shop.run("long").await;
    shop.wait_for_marks("long", 1).await;
    shop.wait_for_marks("first", 1).await;

    a.terminate();
    shop.online(1).await;
    let leaving = Timestamp::now();
    for route in ["first", "queue"] {
        let marks = shop.wait_for_tick_after(route, leaving + 1000).await;
        assert!(marks.iter().all(|mark| mark.due <= Some(leaving) || mark.executor == "b"), "{marks:#?}");
    }
    assert!(a.is_running());
    shop.open_gate("go");
    assert!(a.wait_for_exit().await.success());

    assert_eq!(shop.until(&id, Status::Succeeded).await.attempts[0].executor, "a");
    assert_eq!(shop.jetjob(&format!("run logs {id}")).await.success().stdout, "last words\n");
    for route in ["first", "queue"] {
        let runs = shop.runs(route, |_| true).await;
        assert!(runs.iter().all(|run| run.status == Status::Succeeded || !run.status.has_ended()), "{runs:#?}");
    }
}

#[tokio::test]
async fn a_run_that_outlasts_the_grace_period_is_interrupted_and_may_be_retried() {
    let (shop, _b) = Shop::with(["b"]).await;
    let a = shop.executor("shop", "a").args(&["--grace", "500ms"]).start();
    shop.online(2).await;
    let source = "trap 'mark stop; exit 0' TERM; mark start; hold $JETJOB_EXECUTOR";
    shop.save_script("work", source, json!({"route": "first", "retries": 1, "retry_backoff": "0s"})).await;
    shop.open_gate("b");
    let id = shop.run("work").await;
    shop.wait_for_marks("work", 1).await;
    assert!(a.stop().await.success());

    let run = shop.until(&id, Status::Succeeded).await;
    assert_eq!(attempts(&run), [(Status::Failed, Some(Code::Interrupted)), (Status::Succeeded, None)]);
    assert_eq!(shop.story("work"), ["start a", "stop a", "start b"]);
}

#[tokio::test]
async fn a_drained_executor_finishes_what_it_holds_and_gets_no_more_until_undrained() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    shop.save_script("long", "mark start; hold go", json!({"route": "first"})).await;
    let long = shop.run("long").await;
    shop.wait_for_marks("long", 1).await;
    assert_says(&shop.jetjob("executor drain shop/a").await.success().stdout, &["shop/a", "draining"]);

    for route in ["queue", "first", "round", "round", "sharding_broadcast"] {
        shop.save_script("work", "mark ran", json!({"route": route})).await;
        let run = shop.run_until("work", Status::Succeeded).await;
        assert_eq!(run.attempts[0].routing.passed_over, ["a: draining"]);
    }
    assert_eq!(shop.places("work"), "bbbbb");
    shop.open_gate("go");
    assert_eq!(shop.until(&long, Status::Succeeded).await.attempts[0].executor, "a");

    shop.jetjob("executor undrain shop/a").await.success();
    shop.run_until("long", Status::Succeeded).await;
    assert_eq!(shop.places("long"), "aa");
}
