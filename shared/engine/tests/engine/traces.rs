use std::collections::BTreeSet;

use jetjob_api::{ActionKind, ByHand};
use jetjob_engine::command::Command;
use jetjob_engine::trace::{Span, TraceParent};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::Outcome;
use serde_json::json;
use uuid::Uuid;

use crate::bench::{Bench, key};

const CALLER: TraceParent = TraceParent { trace: 7, span: 8, is_sampled: true };

/// Each span as the names from its root down, with `!` for an error. They must be one trace.
fn paths(spans: &[Span]) -> Vec<String> {
    assert_eq!(BTreeSet::from_iter(spans.iter().map(|span| span.id.span)).len(), spans.len(), "an ID came twice");
    assert!(spans.iter().all(|span| span.id.trace == spans[0].id.trace && span.start <= span.end), "{spans:#?}");
    let path = |span: &Span| {
        let line = std::iter::successors(Some(span), |it| spans.iter().find(|other| Some(other.id.span) == it.parent));
        let names = Vec::from_iter(line.map(|it| format!("{}{}", it.name, if it.error.is_some() { "!" } else { "" })));
        Vec::from_iter(names.into_iter().rev()).join(" > ")
    };
    spans.iter().map(path).collect()
}

fn run_for(bench: &mut Bench, caller: TraceParent) {
    let (id, by_hand, answer_by) = (Uuid::from_u128(bench.journal.len() as u128), ByHand::default(), Timestamp::MAX);
    let traceparent = Some(Box::new(caller));
    bench.command(Command::Run { id, job: key(), scheduled_at: None, by_hand, answer_by, evidence: None, traceparent });
}

#[test]
fn a_callers_trace_goes_through_waits_retries_a_new_owner_and_children() {
    let mut bench = Bench::manual().traced();
    bench.save(json!({"name": "child"}));
    bench.save(json!({"retries": 1, "retry_backoff": "5s", "children": ["child"]}));
    run_for(&mut bench, CALLER);
    bench.advance(2000);
    let first = bench.start_one();
    bench.outage(1000);
    bench.report(&first, Outcome::Failed);
    bench.advance(5000);
    bench.finish_all_together();
    bench.finish_all_together();
    let expected = ["wait", "attempt!", "wait", "attempt", "", "app/child > wait", "app/child > attempt", "app/child"];
    assert_eq!(paths(&bench.spans), expected.map(|it| format!("app/job > {it}").trim_end_matches(" > ").to_string()));
    let seconds = |span: &Span| [span.start, span.end].map(|at| (at - bench.origin) / 1000);
    assert_eq!(Vec::from_iter(bench.spans[..5].iter().map(seconds)), [[0, 2], [2, 3], [3, 8], [8, 8], [0, 8]]);
    assert_eq!((bench.spans[4].id.trace, bench.spans[4].parent), (CALLER.trace, Some(CALLER.span)));
    assert_eq!(first.grant.traceparent.as_deref(), Some(&*bench.spans[1].id.to_string()));
}

#[test]
fn a_resumed_workflow_goes_on_below_its_first_span() {
    let mut bench = Bench::manual().traced();
    bench.save(json!({"steps": {"ask": {"approval": true}, "pay": {"after": "ask"}, "tell": {"after": "pay"}}}));
    bench.run_now();
    assert_eq!(bench.act(ActionKind::Approve, Some("ask"), None), None);
    bench.fails("pay");
    bench.advance(1000);
    bench.resume();
    bench.does("pay", "1");
    bench.does("tell", "2");
    let mut paths = paths(&bench.spans);
    paths.retain(|path| !path.ends_with("wait"));
    let expected = [
        "app/job! > step ask",
        "app/job! > step pay! > attempt!",
        "app/job! > step pay!",
        "app/job!",
        "app/job! > app/job > step pay > attempt",
        "app/job! > app/job > step pay",
        "app/job! > app/job > step tell > attempt",
        "app/job! > app/job > step tell",
        "app/job! > app/job",
    ];
    assert_eq!(paths, expected);
}

#[test]
fn a_late_result_sends_no_span_again() {
    let mut bench = Bench::manual().traced();
    bench.save(json!({"lost_after": "6s"}));
    bench.run_now();
    let held = bench.start_one();
    bench.executors.clear();
    bench.advance(20_000);
    bench.report(&held, Outcome::Succeeded);
    assert_eq!(bench.statuses(), [jetjob_api::Status::Succeeded]);
    assert_eq!(paths(&bench.spans), ["app/job! > wait", "app/job! > attempt!", "app/job!"]);
}

#[test]
fn a_run_that_is_not_sampled_tells_its_handler_so_and_has_no_span() {
    let mut bench = Bench::manual().traced();
    bench.save(json!({}));
    run_for(&mut bench, TraceParent { is_sampled: false, ..CALLER });
    let held = bench.start_one();
    bench.report(&held, Outcome::Succeeded);
    let given: TraceParent = held.grant.traceparent.unwrap().parse().unwrap();
    assert_eq!((given.trace, given.is_sampled, bench.spans.len()), (CALLER.trace, false, 0));
}

#[test]
fn level_1_stores_no_parent() {
    let mut bench = Bench::at_level(1, "2027-01-01T00:00:00Z").traced();
    bench.save(json!({"name": "child"}));
    bench.save(json!({"children": ["child"]}));
    run_for(&mut bench, CALLER);
    bench.advance(1000);
    assert_eq!(bench.spans.iter().filter(|span| span.is_entry && span.parent.is_none()).count(), 2);
    assert!(!String::from_utf8_lossy(&bench.journal.concat()).contains("traceparent"));
}

#[test]
fn with_tracing_off_nothing_is_stored_granted_or_sent() {
    let mut bench = Bench::manual();
    bench.save(json!({"name": "child"}));
    bench.save(json!({"children": ["child"]}));
    run_for(&mut bench, CALLER);
    let held = bench.start_one();
    bench.report(&held, Outcome::Succeeded);
    assert_eq!((held.grant.traceparent, bench.spans.len(), bench.runs().len()), (None, 0, 2));
    assert!(!String::from_utf8_lossy(&bench.journal.concat()).contains("traceparent"));
}
