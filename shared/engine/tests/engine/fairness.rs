use jetjob_api::Status;
use jetjob_protocol::wire::{Outcome, Wait};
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
fn an_executor_that_waits_gets_its_grant_at_once_and_a_slow_one_gets_the_next_offer_sooner() {
    let mut bench = Bench::manual();
    bench.waits = true;
    bench.save(json!({"schedule": {"every": "10s"}}));
    let due = bench.origin + 10_000;
    bench.advance(9998);
    let held = bench.start_one();
    assert_eq!(bench.granted_for, [(due - 2, due - 2)]);
    assert_eq!(bench.told_to_wait, [Wait { until: due, ms: 2 }]);
    bench.advance(10);
    bench.report(&held, Outcome::Succeeded);

    // It took 8 ms to ask, so the next offer comes 10 ms and three times that before its due time.
    bench.advance(9957);
    assert_eq!(bench.statuses(), [Status::Succeeded]);
    bench.advance(1);
    bench.start_one();
    assert_eq!(bench.told_to_wait[1], Wait { until: due + 10_000, ms: 34 });
}

#[test]
fn jobs_that_share_a_template_keep_their_own_params_through_edits_and_snapshots() {
    let mut bench = Bench::manual();
    let job = |number: u32, params: String| json!({"name": format!("job-{number}"), "params": params, "schedule": {"cron": "5 0 * * * ?"}});
    (0..300).for_each(|number| bench.save(job(number, "old".into())));
    (0..300).for_each(|number| bench.save(job(number, format!("job-{number}"))));
    bench.owner.request_snapshot();
    bench.advance(1000);
    bench.outage(1000);
    bench.advance(3000);
    let held = bench.start();
    assert_eq!(held.len(), 300);
    held.iter().for_each(|held| assert_eq!(held.grant.params, held.grant.job.name()));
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
