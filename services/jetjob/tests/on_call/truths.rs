//! Explanations and figures say what happened, in the cases where that is hardest to tell.

use std::time::Duration;

use futures_util::StreamExt;
use jetjob_api::{Page, Run, Status, Tally, Why};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_sdk::{CancellationToken, Context};
use jetjob_testkit::{eventually, json};

use crate::advice::FAILS_UNTIL_MENDED;
use crate::shop::*;

async fn explain(shop: &Shop, words: &str) -> Why {
    shop.jetjob(&format!("why {words} --json")).await.success().json()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn a_handler_that_blocks_past_the_grace_is_lost_to_the_shutdown() {
    let (shop, shutdown) = (Shop::open().await, CancellationToken::new());
    let (release, blocked) = std::sync::mpsc::channel::<()>();
    let blocked = std::sync::Arc::new(std::sync::Mutex::new(blocked));
    let executor = shop.embedded("a").grace(Duration::from_secs(1)).handler("block", move |_: Context| {
        let blocked = blocked.clone();
        async move {
            let _ = tokio::task::block_in_place(|| blocked.lock().unwrap().recv());
            Ok(())
        }
    });
    let running = tokio::spawn(executor.run(shutdown.clone()));
    shop.save("work", json!({"handler": "block", "lost_after": "6s"})).await;
    let id = shop.run_until("work", Status::Running).await.id.to_string();
    shutdown.cancel();
    let _ = running.await.unwrap();
    let run = shop.api().wait_for_run(&id, |run| run.status.has_ended()).await;
    drop(release);
    assert_eq!(code(&run), Some(Code::Interrupted));
    assert_says(&explain(&shop, &id).await.summary, &["executor a shut down", "grace period of 1s"]);
}

#[tokio::test]
async fn a_rolling_deploy_spends_no_retry_and_a_job_without_retries_is_not_repeated() {
    let shop = Shop::open().await;
    let source = "trap 'exit 1' TERM; mark start; hold go; [ $JETJOB_ATTEMPT = 4 ]";
    shop.save_script("safe", source, json!({"retries": 1, "retry_backoff": "0s"})).await;
    shop.save_script("once", source, json!({})).await;
    let (safe, once) = (shop.run("safe").await, shop.run("once").await);
    for (name, started) in [("a", 1), ("b", 2)] {
        let executor = shop.executor("shop", name).args(&["--grace", "300ms"]).start();
        shop.wait_for_marks("safe", started).await;
        shop.wait_for_marks("once", 1).await;
        executor.stop().await;
    }
    shop.open_gate("go");
    shop.executor("shop", "c").start();
    let run = shop.until(&safe, Status::Succeeded).await;
    let codes = Vec::from_iter(attempts(&run).into_iter().map(|(_, code)| code));
    assert_eq!(codes, [Some(Code::Interrupted), Some(Code::Interrupted), Some(Code::HandlerFailed), None]);
    assert_says(why(&shop.until(&once, Status::Failed).await), &["executor a shut down", "grace period of 300ms"]);
    assert_eq!(shop.marks("once").len(), 1);
}

#[tokio::test]
async fn a_silent_executor_is_named_before_its_run_is_lost_and_a_late_success_corrects_the_figures() {
    let (shop, [executor]) = Shop::with(["a"]).await;
    shop.save_script("work", "mark start; hold go", json!({"lost_after": "12s"})).await;
    let id = shop.run("work").await;
    shop.wait_for_marks("work", 1).await;
    executor.freeze();
    shop.until_reason(&id, Status::Running, Code::ExecutorSilent).await;
    let told = explain(&shop, &id).await;
    assert_says(&told.summary, &["executor a has been silent for", "will be declared lost in"]);
    assert!(!told.advice.join(" ").contains("Follow it"), "{told:#?}");
    assert_says(&shop.jetjob("doctor").await.stdout, &["executor_silent", "has been silent for"]);

    let figures = async |status: &str| {
        let from = Timestamp::now() - 600_000;
        let tallies: Vec<Tally> =
            shop.api().get(&format!("/api/v1/stats?step=1m&from={from}")).await.parse::<Page<Tally>>().items;
        let mut total = 0;
        for tally in tallies {
            let path =
                format!("/api/v1/runs?status={status}&ended_from={}&ended_to={}", tally.from, tally.from + 59_999);
            assert_eq!(shop.api().get(&path).await.parse::<Page<Run>>().items.len() as u64, tally.outcomes[status]);
            total += tally.outcomes[status];
        }
        total
    };
    let lost = shop.until(&id, Status::Lost).await;
    assert_eq!((figures("lost").await, lost.unresolved), (1, true));
    let just_then = format!("run list --ended-from {0} --ended-to {0}", lost.ended_at.unwrap());
    assert_says(&shop.jetjob(&just_then).await.stdout, &[&id]);
    shop.open_gate("go");
    executor.thaw();
    assert!(!shop.until(&id, Status::Succeeded).await.unresolved);
    assert_eq!([figures("lost").await, figures("succeeded").await], [0, 1]);
    assert_eq!(shop.jetjob("run list --unresolved --json").await.json::<Vec<Run>>(), []);
}

#[tokio::test]
async fn why_tells_a_childs_parents_failures_a_backfilled_tick_and_a_pause_that_missed_none() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("grandchild", "true", json!({})).await;
    shop.save_script("child", "true", json!({"children": ["grandchild"]})).await;
    shop.save_script("parent", FAILS_UNTIL_MENDED, json!({"schedule": {"cron": "0 0 1 * *"}, "children": ["child"]}))
        .await;
    let backfill = async |from: u32, to: u32| {
        let range = format!("--from 2024-0{from}-01T00:00:00Z --to 2024-0{to}-01T00:00:00Z");
        shop.jetjob(&format!("job backfill shop/parent {range} --before-created")).await.success();
        shop.idle("parent").await;
    };
    shop.open_gate("mended");
    backfill(1, 2).await;
    shop.runs("grandchild", |runs| runs.len() == 2 && runs[1].status == Status::Succeeded).await;
    for job in ["parent", "child"] {
        let told = explain(&shop, &format!("shop/{job} --at 2024-01-01T00:00:00Z")).await;
        assert_says(&told.summary, &["2024-01-01", "succeeded"]);
        assert!(!told.summary.contains("twice"), "{told:#?}");
    }

    std::fs::remove_file(shop.path("mended.gate")).unwrap();
    backfill(3, 5).await;
    for job in ["child", "grandchild"] {
        let told = explain(&shop, &format!("shop/{job}")).await;
        assert_says(&told.summary, &["3 of the runs that lead to it did not", "shop/parent for 2024-05-01", "locked"]);
    }
    assert_says(&explain(&shop, "shop/child --at 2024-03-01T00:00:00Z").await.summary, &["shop/parent for 2024-03-01"]);

    shop.save_script("rare", "true", json!({"schedule": {"every": "1h", "start": Timestamp::now() + 1000}})).await;
    shop.runs("rare", |runs| runs.first().is_some_and(|run| run.status == Status::Succeeded)).await;
    shop.jetjob("job pause shop/rare").await.success();
    let paused = Timestamp::now();
    shop.jetjob("job resume shop/rare").await.success();
    shop.run_until("rare", Status::Succeeded).await;
    let told = explain(&shop, &format!("shop/rare --at {paused}")).await;
    assert!(told.summary.contains("so it missed none") && !told.summary.contains("twice"), "{told:#?}");
}

#[tokio::test]
async fn a_result_that_cannot_be_read_and_a_log_under_the_wrong_subject_are_named_by_the_run() {
    let shop = Shop::open().await;
    shop.save("work", json!({"handler": "h", "shards": 2, "route": "first"})).await;
    let (nats, id) = (shop.nats().client().await, shop.run("work").await);
    let mut directives = nats.subscribe("jetjob.executor.shop.mine").await.unwrap();
    let beat = async |nonce: u64| {
        let beat = json!({"format": 1, "name": "mine", "handlers": ["h"], "slots": 9, "free": 9, "nonce": nonce});
        nats.request("jetjob.heartbeat.shop.mine", beat.to_string().into()).await.unwrap();
    };
    beat(0).await;
    let directive: serde_json::Value = serde_json::from_slice(&directives.next().await.unwrap().payload).unwrap();
    let (trigger, subject) =
        (&directive["trigger"], |name: &str| directive["trigger"][name].as_str().unwrap().to_owned());
    let attempts = [0, 1].map(|place| trigger["offers"][place]["attempt"].clone());
    let ask = json!({"executor": "mine", "name": "mine", "nonce": 1, "free": 7, "start": attempts});
    let request = async_nats::Request::new().inbox("jetjob.inbox.shop.mine".into()).payload(ask.to_string().into());
    nats.send_request(subject("start"), request).await.unwrap();

    let lines = json!([{"run_id": id, "shard": 0, "attempt": 1, "offset": 0, "lines": [{"at": Timestamp::now(), "text": "x"}]}]);
    nats.request("jetjob.log.shop.shop/work", lines.to_string().into()).await.unwrap();
    let results = json!([
        {"attempt": attempts[0], "nonce": 1, "outcome": "succeeded"},
        {"attempt": attempts[1], "nonce": "one", "outcome": "succeeded"},
    ]);
    nats.request(subject("callback"), json!({"executor": "mine", "results": results}).to_string().into())
        .await
        .unwrap();
    let run = eventually("the run to end, with a warning", async || {
        beat(1).await;
        shop.api().run(&id).await.filter(|run| run.status.has_ended() && !run.warnings.is_empty())
    })
    .await;
    assert_eq!(Vec::from_iter(run.attempts.iter().map(|attempt| attempt.status)), [Status::Succeeded, Status::Lost]);
    assert_says(why(&run), &["could not be read", "expected u64", "\"nonce\":\"one\""]);
    assert_says(&run.warnings[0].message, &["jetjob.log.shop.shop/work", "jetjob.log.shop.work"]);
}
