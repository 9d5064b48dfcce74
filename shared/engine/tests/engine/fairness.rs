use jetjob_api::Status;
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::*;

#[test]
fn a_tick_is_decided_ahead_and_its_grant_waits_for_the_due_time() {
    let mut bench = Bench::manual();
    bench.save(json!({"schedule": {"every": "10s"}, "overlap": "discard_later"}));
    let due = bench.origin + 10_000;
    bench.advance(9980);
    assert_eq!(bench.history(), []);
    bench.advance(15);
    let held = bench.start_one();
    assert_eq!(bench.granted_for, [(due - 5, due)]);
    assert_eq!((bench.runs()[0].created_at, bench.runs()[0].attempts[0].started_at), (due, due));

    // A result that comes at the last moment still makes way for the next tick.
    bench.advance(10_004);
    bench.report(&held, Outcome::Succeeded);
    bench.advance(1);
    assert_eq!(bench.statuses(), [Status::Succeeded, Status::Waiting]);
}

#[test]
fn an_app_with_one_tick_is_not_behind_another_with_thousands() {
    let mut bench = Bench::manual();
    for number in 0..3000 {
        bench.save(json!({"app": "loud", "name": format!("job-{number}"), "schedule": {"cron": "5 0 * * * ?"}}));
    }
    bench.save(json!({"schedule": {"cron": "6 0 * * * ?"}}));
    bench.outage(7000);
    let runs = bench.runs();
    assert_eq!(runs.len(), 3001);
    assert!(runs.iter().position(|run| run.app == "app") < Some(500));
}

#[test]
fn a_run_takes_under_150_bytes_of_the_journal() {
    let mut bench = Bench::manual();
    for number in 0..100 {
        bench.save(json!({"name": format!("monthly-statements-{number}"), "schedule": {"every": "1s"}}));
    }
    let before = bench.journal.len();
    bench.advance(1000);
    bench.finish_all_together();
    assert_eq!(bench.statuses(), [Status::Succeeded; 100]);
    let bytes: usize = bench.journal[before..].iter().map(Vec::len).sum();
    assert!(bytes < 100 * 150, "{bytes}");
}
