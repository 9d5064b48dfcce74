use std::collections::BTreeSet;
use std::fs;

use futures_util::future::join_all;
use jetjob_api::{Cause, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{eventually, json};

use crate::shop::{Shop, assert_refused, assert_says};

const TASKS: &str = "/api/v1/apps/shop/jobs/close/tasks";
const NOTE: &str = r#"echo "$JETJOB_PARAMS" >> ran.log"#;

#[tokio::test]
async fn a_task_is_set_moved_and_cancelled_and_runs_once_through_a_crash() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let api = shop.api();
    shop.save_script("close", NOTE, json!({"max_waiting": 0})).await;
    let put =
        async |key: &str, after: &str| api.put(&format!("{TASKS}/{key}"), json!({"after": after, "params": key})).await;
    for (key, status) in [("moved", 201), ("moved", 200), ("cancelled", 201), ("%E8%AE%A2%2F1", 201)] {
        assert_eq!(put(key, "1h").await.status, status);
    }
    assert_says(&shop.jetjob("why shop/close --task moved").await.stdout, &["is pending, and fires at"]);
    assert_says(&shop.jetjob("job delete shop/close").await.stderr, &["3 pending tasks"]);
    for (key, status) in [("cancelled", 204), ("cancelled", 204), ("unheard-of", 404)] {
        assert_eq!(api.delete(&format!("{TASKS}/{key}")).await.status, status);
    }
    put("moved", "1s").await.success();
    shop.admin.kill();
    shop.admin.wipe();
    shop.admin.restart().await;
    let api = shop.api();
    let run = shop.runs("close", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await.remove(0);
    assert_eq!((run.cause, run.task.as_deref()), (Cause::Task, Some("moved")));
    let moved = format!("{TASKS}/moved");
    assert_eq!(api.get(&moved).await.body["run_status"], "succeeded");
    assert_eq!(api.put(&moved, json!({"at": run.scheduled_at})).await.status, 200);
    assert_eq!([api.put(&moved, json!({"after": "0s"})).await.status, api.delete(&moved).await.status], [409; 2]);
    assert_says(&shop.jetjob("why shop/close --task moved").await.stdout, &["set the task moved"]);
    assert_says(&shop.jetjob("task list shop/close").await.stdout, &["订/1"]);
    assert_says(&api.get("/metrics").await.text, &[r#"jetjob_tasks_pending{app="shop"} 1"#]);
    assert_says(&shop.jetjob("task cancel shop/close --all").await.stdout, &["1 task cancelled"]);
    assert_eq!(shop.wait_for_lines("ran.log", 1).await, ["moved"]);
}

#[tokio::test]
async fn of_a_cancel_and_a_firing_one_wins_and_the_caller_is_told_which() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let (api, start) = (shop.api(), Timestamp::now() + 1000);
    shop.save_script("close", NOTE, json!({})).await;
    let tasks = Vec::from_iter((0..60).map(|n| json!({"key": format!("{n}"), "at": start, "params": format!("{n}")})));
    api.post(TASKS, json!({"tasks": tasks})).await.success();
    let cancel = async |n: i64| {
        tokio::time::sleep(std::time::Duration::from_millis((start + (n - 20) * 3 - Timestamp::now()).max(0) as u64))
            .await;
        (n.to_string(), api.delete(&format!("{TASKS}/{n}")).await.status)
    };
    let answers = join_all((0..60).map(cancel)).await;
    assert!(answers.iter().all(|(_, status)| [204, 409].contains(status)), "{answers:?}");
    api.put(&format!("{TASKS}/last"), json!({"after": "0s", "params": "last"})).await.success();
    let late = answers.into_iter().filter(|(_, status)| *status == 409).map(|(key, _)| key);
    let wanted = BTreeSet::from_iter(late.chain(["last".into()]));
    shop.wait_for_lines("ran.log", wanted.len()).await;
    shop.runs("close", |runs| runs.iter().all(|run| run.status.has_ended())).await;
    let mut ran = shop.wait_for_lines("ran.log", wanted.len()).await;
    ran.sort();
    assert_eq!(ran, Vec::from_iter(wanted));
}

#[tokio::test]
async fn tasks_wait_out_a_pause_and_an_absent_executor_and_one_that_failed_can_be_rerun() {
    let shop = Shop::open().await;
    let api = shop.api();
    let script = format!(r#"{NOTE}; hold go; [ "$JETJOB_PARAMS" != b ] || [ -e mended.gate ]"#);
    shop.save_script(
        "close",
        &script,
        json!({"paused": true, "overlap": "discard_later", "schedule": {"cron": "0 0 1 1 *"}}),
    )
    .await;
    let lines = ["a", "b", "c"].map(|key| json!({"key": key, "after": "0s", "params": key}).to_string());
    fs::write(shop.path("tasks.jsonl"), lines.join("\n")).unwrap();
    shop.jetjob("task set shop/close -f tasks.jsonl").await.success();
    assert_says(&shop.jetjob("why shop/close --task a").await.stdout, &["the job is paused"]);
    shop.jetjob("job resume shop/close").await.success();
    shop.runs("close", |runs| runs.len() == 3).await;
    assert_eq!(api.delete(&format!("{TASKS}/c")).await.status, 204, "it has fired, and has not started");
    let _executor = shop.executor("shop", "a").start();
    shop.wait_for_lines("ran.log", 2).await;
    shop.open_gate("go");
    let unresolved =
        async || api.get("/api/v1/runs?unresolved=true&q=b").await.body["items"][0]["task"].as_str().map(String::from);
    assert_eq!(eventually("the failure", unresolved).await, "b");
    for question in ["why shop/close", "why shop/close --task b"] {
        let story = shop.jetjob(question).await.stdout;
        assert!(!story.contains("twice") && story.matches("set the task").count() == 1, "{story}");
    }
    shop.open_gate("mended");
    shop.jetjob("run rerun --unresolved --wait").await.success();
    let mut ran = shop.wait_for_lines("ran.log", 3).await;
    ran.sort();
    assert_eq!(ran, ["a", "b", "b"]);
}

#[tokio::test]
async fn what_is_wrong_or_over_a_limit_is_refused_whole() {
    let shop = Shop::open().await;
    let api = shop.api();
    shop.save("close", json!({"handler": "close"})).await;
    let good = json!({"key": "good", "after": "1h"});
    for (bad, cause) in [
        (json!({"key": "k".repeat(201), "after": "1h"}), "tasks[1].key: must have 1 to 200 bytes"),
        (json!({"key": "k"}), "either `at` or `after`"),
        (json!({"key": "k", "after": "30"}), "tasks[1].after"),
        (json!({"key": "k", "aftr": "30s"}), "did you mean"),
        (json!({"key": "k", "after": "1h", "params": "p".repeat(16_385)}), "at most 16384 bytes"),
        (json!({"key": "k", "after": "1h", "pool_key": "p"}), "the job has no pool"),
    ] {
        let answer = api.post(TASKS, json!({"tasks": [good, bad]})).await;
        assert!(answer.status == 422 && answer.text.contains(cause), "{}", answer.text);
    }
    assert_eq!(api.post(TASKS, json!({"tasks": vec![&good; 10_001]})).await.status, 413);
    assert_refused(&shop.jetjob("task set shop/close k --at 8h").await, 2, &["has passed"]);
    assert_eq!(api.get(TASKS).await.body["items"], json!([]));
    shop.jetjob("app quota shop --tasks 1").await.success();
    shop.jetjob("task set shop/close one --after 1h").await.success();
    shop.jetjob("task set shop/close one --after 2h").await.success();
    eventually("its use", async || shop.jetjob("app list").await.stdout.contains("1 of 1").then_some(())).await;
    assert_refused(&shop.jetjob("task set shop/close two --after 1h").await, 4, &["its quota is 1"]);
}
