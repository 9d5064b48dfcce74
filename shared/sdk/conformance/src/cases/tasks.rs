//! Tasks, as a handler sets them and as their own handlers see them.

use std::collections::BTreeSet;

use jetjob_protocol::subjects;
use jetjob_testkit::{Messages, json};
use serde_json::Value;

use crate::case::Case;
use crate::evidence::{Event, Evidence};

const HOUR_MS: u64 = 3_600_000;
/// Three parts, and three pages.
const MANY: usize = 2500;
const PARAMS: &str = r#"{"message":"已关闭"}"#;

fn set(key: &str, after_ms: u64) -> Value {
    json!({"call": "set", "key": key, "after_ms": after_ms, "params": PARAMS})
}

fn cancel(key: &str) -> Value {
    json!({"call": "cancel", "key": key})
}

fn read(key: &str) -> Value {
    json!({"call": "read", "key": key})
}

/// Has one handler make these calls about `job`, and holds each to its answer.
async fn expect_answers(case: &Case<'_>, job: &str, calls: &[(Value, &str)]) {
    let mut tasks = Vec::from_iter(calls.iter().map(|(call, _)| call.clone()));
    tasks.iter_mut().for_each(|call| call["job"] = job.rsplit('/').next().into());
    let run = case.submit(json!({}), json!({"tasks": tasks})).await;
    case.expect_once(&run).await;
    let answers = case.evidence(Event::Task, &run);
    assert_eq!(answers.len(), calls.len(), "how many calls the handler wrote down");
    for (line, (call, expected)) in answers.iter().zip(calls) {
        assert_eq!(line.answer.as_deref(), Some(*expected), "the answer to {call}");
    }
    assert_eq!(case.wait_for(Event::Start, &run).await.task, None, "the task of a run by hand");
}

async fn wait_for_task(case: &Case<'_>, key: &str) -> Evidence {
    let find = async || case.all_evidence().into_iter().find(|line| line.task.as_deref() == Some(key));
    case.until(&format!("a handler to start with the task {key}"), find).await
}

pub async fn tasks(case: &Case<'_>) {
    case.start(&[]).await;
    let (job, key) = (case.save_job(json!({}), json!({})).await, "订单 17");
    let calls = [
        (json!({"call": "list"}), "0"),
        (set(key, HOUR_MS), "pending"),
        (read(key), "pending"),
        (set("paid", HOUR_MS), "pending"),
        (cancel("paid"), "cancelled"),
        (read("paid"), "cancelled"),
        (cancel("absent"), "unknown"),
        (read("absent"), "unknown"),
        (json!({"call": "set_many", "count": MANY, "after_ms": HOUR_MS}), &MANY.to_string()),
        (json!({"call": "list"}), &(MANY + 1).to_string()),
        (set(key, 0), "pending"),
    ];
    expect_answers(case, &job, &calls).await;
    let start = wait_for_task(case, key).await;
    assert_eq!((start.job.as_ref(), start.params.as_deref()), (Some(&job), Some(PARAMS)), "the task's job and params");
    case.expect_once(&start.run_id).await;

    expect_answers(case, &job, &[(set(key, 0), "fired"), (cancel(key), "fired"), (read(key), "fired")]).await;
    expect_answers(case, "absent", &[(set(key, 0), "job_not_found"), (json!({"call": "list"}), "job_not_found")]).await;
}

pub async fn repeats(case: &Case<'_>) {
    case.start(&[]).await;
    let (job, subject) = (case.save_job(json!({}), json!({})).await, subjects::request(case.app));
    let requests = |key| Messages::to_server(&subject).containing(key).first(1);
    let answers = |key| Messages::replies_to(&subject).containing(key).first(1);
    let keys = ["lost-request", "lost-answer", "no-owner", "doubled-request", "doubled-answer"];
    case.proxy.drop_messages(requests(keys[0]));
    case.proxy.drop_messages(answers(keys[1]));
    case.proxy.rewrite_messages(answers(keys[2]), |_| br#"{"error":{"code":"unavailable","message":"later"}}"#.into());
    case.proxy.double_messages(requests(keys[3]));
    case.proxy.double_messages(answers(keys[4]));
    // Each read would show an answer that was left over from the call before it.
    let calls = keys.map(|key| [(set(key, 0), "pending"), (read("absent"), "unknown")]).concat();
    expect_answers(case, &job, &calls).await;

    let numbers = BTreeSet::from_iter(case.wire.requests(0).iter().map(|request| request.number));
    assert_eq!(numbers.len(), calls.len(), "how many numbers the requests and their repeats had");
    for key in keys {
        case.expect_once(&wait_for_task(case, key).await.run_id).await;
    }
    assert_eq!(case.cluster().api().runs(&job).await.len(), keys.len(), "how many runs the tasks had");
}
