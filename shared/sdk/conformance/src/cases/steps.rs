//! Handlers as the steps of workflows.

use std::collections::HashSet;

use jetjob_api::{LogPage, Step};
use jetjob_messages::Code;
use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_testkit::{Run, Status, json};
use serde_json::Value;

use crate::case::Case;
use crate::evidence::Event;

/// Of the largest size with escapes, more than fit in one NATS message.
const LARGE_OUTPUTS: usize = 10;

fn step<'a>(run: &'a Run, name: &str) -> &'a Step {
    run.steps.iter().find(|step| step.name == name).expect("the run has the step")
}

pub async fn steps(case: &Case<'_>) {
    case.start(&[]).await;
    case.heartbeats(1, "a heartbeat with `steps`", |beat| beat.steps).await;
    diamond(case).await;
    fan_out(case).await;
    other_app(case).await;
}

async fn diamond(case: &Case<'_>) {
    let steps = json!({
        "top": {"params": {"output": {"count": 10}, "message": "no output"}},
        "left": {"after": ["top"], "params": {"sum": ["top"]}},
        "right": {"after": ["top"], "params": {"output": {"count": 100, "区域": ["东\n\"<区>\"", 0.5, true]}}},
        "quiet": {"params": {"message": "[1]"}},
        "join": {"after": ["left", "right", "quiet"], "params": {"sum": ["left", "right"]}},
    });
    let id = case.submit_steps(case.app, steps.clone()).await;
    let run = case.expect_success(&id).await;
    assert_eq!(step(&run, "join").output, json!({"count": 112}), "the output that sums typed inputs");
    assert_eq!(step(&run, "top").attempts[0].message, "no output", "the message beside an output");
    assert_eq!(step(&run, "quiet").output, Value::Null, "the output of a step that set none");

    let starts = case.evidence(Event::Start, &id);
    assert_eq!(starts.len(), 5, "the starts of five steps");
    assert!(starts.iter().all(|start| start.item.is_none() && start.item_index.is_none()), "a plain step has an item");
    let inputs = |name: &str| {
        let start = starts.iter().find(|start| start.step.as_deref() == Some(name));
        let mut inputs = start.and_then(|start| start.inputs.clone()).expect("the context has the step and its inputs");
        inputs.retain(|_, input| !input.is_null());
        Value::from(inputs)
    };
    assert_eq!(inputs("top"), json!({}), "the inputs of a step with no `after`");
    let right = &steps["right"]["params"]["output"];
    assert_eq!(inputs("join"), json!({"left": {"count": 11}, "right": right}), "the inputs of the join");
}

async fn fan_out(case: &Case<'_>) {
    let list = json!([{"count": 10}, {"count": 20}, {"count": 30}]);
    let steps = json!({
        "base": {"params": {"output": {"count": 100}}},
        "list": {"params": {"output": list}},
        "each": {"after": ["base", "list"], "for_each": "list", "params": {"sum": ["base"], "log": "an item"}},
    });
    let id = case.submit_steps(case.app, steps).await;
    let sums = json!([{"count": 111}, {"count": 121}, {"count": 131}]);
    assert_eq!(step(&case.expect_success(&id).await, "each").output, sums, "the items' outputs, in order");

    let starts = case.evidence(Event::Start, &id);
    let keys: HashSet<_> = starts.iter().map(|start| &start.idempotency_key).collect();
    assert_eq!((starts.len(), keys.len()), (5, 5), "the starts of two steps and three items, and their keys");
    for index in 0..3 {
        let start = starts.iter().find(|start| start.item_index == Some(index)).expect("each item has its index");
        assert_eq!(start.item.as_ref(), list.get(usize::from(index)), "the item at {index}");
        expect_line(case, &id, "each", Some(index), "an item").await;
    }
}

async fn other_app(case: &Case<'_>) {
    let steps = json!({"guest": {"app": case.app, "params": {"output": 7, "log": "a guest"}}});
    let id = case.submit_steps("elsewhere", steps).await;
    assert_eq!(step(&case.expect_once(&id).await, "guest").output, 7, "the output of another app's step");
    let job = case.wait_for(Event::Start, &id).await.job.unwrap_or_default();
    assert!(job.starts_with("elsewhere/"), "the context gives another app's job as {job}");
    expect_line(case, &id, "guest", None, "a guest").await;
}

/// The log of that step or item must be this one line.
async fn expect_line(case: &Case<'_>, run: &str, step: &str, item: Option<u16>, text: &str) {
    let only = item.map_or(format!("step={step}"), |item| format!("step={step}&item={item}"));
    let read = async || {
        let page: LogPage =
            case.cluster().api().get(&format!("/api/v1/runs/{run}/logs?{only}")).await.success().parse();
        Some(page.items).filter(|lines| !lines.is_empty())
    };
    let lines = case.until(&format!("the log of {only} (run {run})"), read).await;
    let lines = Vec::from_iter(lines.iter().map(|line| (line.step.as_deref(), line.item, line.text.as_str())));
    assert_eq!(lines, [(Some(step), item, text)], "the log of {only}");
}

pub async fn outputs(case: &Case<'_>) {
    case.start(&[]).await;
    let mut steps = json!({
        "too-large": {"params": {"output": "账", "output_times": 22_000}},
        "nan": {"params": {"output_nan": true}},
        "words": {"params": {"output": ["no", "record"]}},
        "wrong-type": {"after": ["words"], "params": {"sum": ["words"]}},
        "wrong-name": {"after": ["words"], "params": {"sum": ["misspelt"]}},
    });
    let quotes = (OUTPUT_BYTES - 2) / 2;
    for number in 0..LARGE_OUTPUTS {
        let params = json!({"output": "\"", "output_times": quotes, "wait_for": case.path("go")});
        steps[format!("large-{number}")] = json!({"params": params});
    }
    let id = case.submit_steps(case.app, steps).await;
    case.until("every step to start", async || (case.starts(&id) == 5 + LARGE_OUTPUTS).then_some(())).await;
    case.release("go");
    let run = case.wait_for_run("a result", &id, |run| run.status.has_ended()).await;

    for number in 0..LARGE_OUTPUTS {
        let large = step(&run, &format!("large-{number}"));
        assert!(large.output == "\"".repeat(quotes), "an output of 64 KiB did not arrive whole: {:?}", large.reason);
    }
    let code = step(&run, "too-large").reason.as_ref().map(|reason| reason.code);
    assert_eq!(code, Some(Code::OutputTooLarge), "the reason of an output of 22,002 characters and 66,002 bytes");
    for (name, word) in [("nan", "json"), ("wrong-type", "words"), ("wrong-name", "misspelt")] {
        let Step { status, attempts, .. } = step(&run, name);
        let message = &attempts[0].message;
        let is_named = *status == Status::Failed && message.to_lowercase().contains(word);
        assert!(is_named, "the step {name} must fail with `{word}` in its message, and is {status:?}: {message}");
    }

    case.expect_once(&case.submit(json!({}), json!({"output": 1, "message": "plain"})).await).await;
    let plain = case.wire.reports().into_iter().find(|report| report.message == "plain");
    assert_eq!(plain.map(|report| report.output), Some(None), "the output of a plain job");
}
