//! Executors that die or are cut off.

use std::time::Duration;

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Proxy, json};

use crate::shop::{Shop, assert_says, attempts, code, why};

const HOLD_FIRST_ATTEMPT: &str = "mark start; [ $JETJOB_ATTEMPT = 1 ] && hold never; mark end";

#[tokio::test]
async fn a_killed_executors_attempts_are_lost_and_new_runs_go_elsewhere() {
    let (shop, [a, _b, _c]) = Shop::with(["a", "b", "c"]).await;
    let mut held = Vec::new();
    for route in ["failover", "queue"] {
        shop.save_script(route, "mark ran", json!({"route": route})).await;
        for retries in [0, 1] {
            let name = format!("{route}-{retries}");
            let settings = json!({"route": route, "retries": retries, "retry_backoff": "0s", "lost_after": "6s"});
            // A run by hand that names its executor would be retried only there.
            if route == "queue" && retries == 0 {
                shop.jetjob("executor drain shop/b").await.success();
                shop.jetjob("executor drain shop/c").await.success();
            }
            shop.save_script(&name, HOLD_FIRST_ATTEMPT, settings).await;
            held.push((shop.run(&name).await, name.clone(), retries));
            shop.wait_for_marks(&name, 1).await;
        }
    }
    shop.jetjob("executor undrain shop/b").await.success();
    shop.jetjob("executor undrain shop/c").await.success();
    a.kill();

    let (queued, failed_over) = (shop.run("queue").await, shop.run("failover").await);
    assert_eq!(shop.until(&queued, Status::Succeeded).await.attempts.len(), 1);
    assert!(["b", "c"].contains(&shop.places("queue").as_str()));
    let run = shop.until(&failed_over, Status::Succeeded).await;
    assert_eq!(shop.places("failover"), "b");
    assert_eq!(run.attempts[0].routing.passed_over, ["a: offline"]);

    let lost = (Status::Lost, Some(Code::ExecutorSilent));
    for (id, name, retries) in held {
        if retries == 0 {
            let run = shop.until(&id, Status::Lost).await;
            assert_eq!(attempts(&run), [lost]);
            assert_says(why(&run), &["executor a was silent for 6s"]);
            assert_eq!(shop.story(&name), ["start a"]);
        } else {
            assert_eq!(attempts(&shop.until(&id, Status::Succeeded).await), [lost, (Status::Succeeded, None)]);
            assert!(["abb", "acc"].contains(&shop.places(&name).as_str()), "{:?}", shop.story(&name));
        }
    }
}

#[tokio::test]
async fn an_executor_that_comes_straight_back_frees_its_job_without_the_wait() {
    let (shop, [a]) = Shop::with(["a"]).await;
    let settings = json!({"schedule": {"every": "1s"}, "retries": 1, "retry_backoff": "0s", "lost_after": "1h"});
    shop.save_script("work", "mark start; mkdir first && hold never; mark end", settings).await;
    let first = shop.wait_for_marks("work", 1).await.remove(0);
    shop.runs("work", |runs| runs.iter().any(|run| code(run) == Some(Code::EarlierRun))).await;
    a.restart();

    let run = shop.until(&first.run, Status::Succeeded).await;
    assert_eq!(attempts(&run), [(Status::Lost, Some(Code::ExecutorReplaced)), (Status::Succeeded, None)]);
    let marks = shop.wait_for_tick_after("work", Timestamp::now()).await;
    assert_eq!((&marks[1].run, marks[1].attempt), (&first.run, 2));
}

/// `a` is behind the proxy, and holds the run.
async fn run_behind_a_proxy(lost_after: &str, on_disconnect: &str) -> (Shop, Proxy, String) {
    let (shop, _b) = Shop::with(["b"]).await;
    let proxy = Proxy::start(shop.nats()).await;
    shop.executor("shop", "a").through(&proxy).start();
    shop.online(2).await;
    let settings = json!({
        "route": "first", "retries": 1, "retry_backoff": "0s", "lost_after": lost_after, "on_disconnect": on_disconnect,
    });
    let source = "trap 'mark stop; exit 1' TERM; mark start; hold $JETJOB_EXECUTOR; mark end; echo by $JETJOB_EXECUTOR";
    shop.save_script("work", source, settings).await;
    let id = shop.run("work").await;
    shop.wait_for_marks("work", 1).await;
    (shop, proxy, id)
}

#[tokio::test]
async fn a_short_cut_of_the_network_changes_nothing() {
    let (shop, proxy, id) = run_behind_a_proxy("30s", "cancel").await;
    proxy.cut();
    tokio::time::sleep(Duration::from_secs(2)).await;
    proxy.heal();
    shop.open_gate("a");
    assert_eq!(attempts(&shop.until(&id, Status::Succeeded).await), [(Status::Succeeded, None)]);
    assert_eq!(shop.story("work"), ["start a", "end a"]);
    assert!(proxy.severed() > 0);
}

#[tokio::test]
async fn an_executor_cut_off_past_its_lease_stops_before_the_replacement_starts() {
    let (shop, proxy, id) = run_behind_a_proxy("12s", "cancel").await;
    proxy.black_hole();
    shop.open_gate("b");
    shop.until(&id, Status::Succeeded).await;
    assert_eq!(shop.story("work"), ["start a", "stop a", "start b", "end b"]);
    let marks = shop.marks("work");
    assert_eq!((&marks[0].run, &marks[0].key), (&marks[2].run, &marks[2].key));
    assert!(marks[0].token < marks[2].token);

    proxy.heal();
    let run = shop.api().wait_for_run(&id, |run| run.attempts[0].status != Status::Lost).await;
    assert_eq!(attempts(&run), [(Status::Failed, Some(Code::Disconnected)), (Status::Succeeded, None)]);
    assert_eq!((run.status, run.attempts[1].message.as_str()), (Status::Succeeded, "by b"));
    assert!(run.attempts[0].lost_at.is_some());
}

#[tokio::test]
async fn a_late_success_corrects_its_lost_attempt_and_cancels_the_retry() {
    let (shop, proxy, id) = run_behind_a_proxy("6s", "continue").await;
    shop.save_script("work", "mark retried", json!({"retries": 1, "retry_backoff": "1h"})).await;
    proxy.cut();
    shop.until_reason(&id, Status::Waiting, Code::RetryBackoff).await;
    shop.open_gate("a");
    shop.wait_for_marks("work", 2).await;
    proxy.heal();
    let run = shop.until(&id, Status::Succeeded).await;
    assert_eq!(attempts(&run), [(Status::Succeeded, None)]);
    assert!(run.attempts[0].lost_at.is_some());
    assert_eq!(shop.story("work"), ["start a", "end a"]);
}
