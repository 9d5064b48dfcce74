//! Runs for which there is no fitting executor.

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{eventually, json};

use crate::shop::{Shop, assert_every_tick_is_on_record, assert_says, code, shell, why};

#[tokio::test]
async fn a_misspelt_app_is_warned_of_and_its_runs_wait_with_that_reason() {
    let shop = Shop::open().await;
    shop.executor("order-job-executor", "a").start();
    shop.api().wait_for_executors("order-job-executor", 1).await;
    let job = json!({"app": "order-job-exector", "name": "close", "script": shell("mark ran")});
    std::fs::write(shop.path("job.json"), job.to_string()).unwrap();
    assert_says(&shop.jetjob("apply -f job.json").await.success().stderr, &["did you mean", "order-job-executor"]);

    let id = shop.api().run_now("order-job-exector/close").await;
    let run = shop.until_reason(&id, Status::Waiting, Code::NoExecutor).await;
    assert_says(why(&run), &["did you mean order-job-executor?"]);
    for command in ["run list", &format!("run show {id}"), "job show order-job-exector/close"] {
        assert_says(&shop.jetjob(command).await.success().stdout, &["no executor of app order-job-exector"]);
    }
    assert_eq!(shop.marks("close"), []);
}

#[tokio::test]
async fn two_services_under_one_app_get_only_their_own_handlers_and_are_reported() {
    let shop = Shop::open().await;
    for (name, handler) in [("a", "orders"), ("b", "refunds")] {
        let run = format!("['sh', '-c', 'echo $JETJOB_EXECUTOR >> {handler}']");
        shop.configured(name, &format!("[commands.{handler}]\nrun = {run}"));
    }
    shop.online(2).await;
    for route in ["queue", "first", "last", "round", "sharding_broadcast"] {
        for handler in ["orders", "refunds"] {
            shop.save(handler, json!({"handler": handler, "route": route})).await;
            let run = shop.run_until(handler, Status::Succeeded).await;
            assert_eq!(run.attempts.len(), 1);
            assert_says(&run.attempts[0].routing.passed_over.join("\n"), &["lacks the handler"]);
        }
    }
    assert_eq!((shop.lines("orders").concat(), shop.lines("refunds").concat()), ("aaaaa".into(), "bbbbb".into()));
    assert_says(&shop.jetjob("app list").await.success().stderr, &["orders", "refunds"]);

    shop.save("typo", json!({"handler": "refnds"})).await;
    let run = shop.until_reason(&shop.run("typo").await, Status::Waiting, Code::NoHandler).await;
    assert_says(why(&run), &["did you mean refunds?"]);
}

#[tokio::test]
async fn a_job_with_no_executor_says_so_and_does_not_flood_the_one_that_comes() {
    let shop = Shop::open().await;
    shop.save_script("work", "mark ran", json!({"schedule": {"every": "100ms"}})).await;
    let runs =
        shop.runs("work", |runs| runs.iter().any(|run| run.skipped.is_some_and(|ticks| ticks.count >= 60))).await;
    assert_eq!(runs.iter().filter(|run| code(run) == Some(Code::NoExecutor)).count(), 10);
    assert_eq!(runs.iter().filter(|run| code(run) == Some(Code::TooManyWaiting)).count(), 11);
    assert_eq!(runs.len(), 21);
    assert_every_tick_is_on_record(&runs, 100);
    let state = shop.state("work").await;
    assert_eq!((state.waiting, state.waiting_reason.unwrap().code), (10, Code::NoExecutor));

    let last_skipped = runs.iter().filter_map(|run| run.skipped).map(|ticks| ticks.through).max();
    shop.executor("shop", "a").start();
    let marks = shop.wait_for_tick_after("work", Timestamp::now()).await;
    assert_eq!(marks.iter().filter(|mark| mark.due <= last_skipped).count(), 10);
    eventually("the job to show a success", async || {
        shop.state("work").await.last_run.filter(|last| last.status == Status::Succeeded)
    })
    .await;
}
