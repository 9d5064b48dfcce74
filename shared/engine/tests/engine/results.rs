use jetjob_protocol::run::Status::*;
use jetjob_protocol::run::{Code, Status};
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::{Bench, Held, code};

fn attempts(bench: &Bench) -> Vec<Status> {
    bench.runs()[0].attempts.iter().map(|attempt| attempt.status).collect()
}

/// The job has a child. Its first attempt was on `a`, which went silent, and `b` is there.
fn with_a_lost_attempt(retries: u16) -> (Bench, Held) {
    let mut bench = Bench::manual();
    bench.save(json!({"name": "child"}));
    bench.save(json!({"retries": retries, "retry_backoff": "5s", "lost_after": "10s", "children": ["app/child"]}));
    bench.run_now();
    let held = bench.start_one();
    bench.executors.remove("a");
    bench.join(&["b"]);
    bench.advance(9000);
    assert_eq!(attempts(&bench), [Running]);
    bench.advance(2000);
    assert_eq!(attempts(&bench), [Lost]);
    (bench, held)
}

#[test]
fn retries_wait_twice_as_long_each_time_and_then_stop() {
    let mut bench = Bench::new();
    bench.outcome = Some(Outcome::Failed);
    bench.save(json!({"retries": 3, "retry_backoff": "2s"}));
    bench.run_now();
    bench.advance(60_000);
    let starts: Vec<i64> = bench.runs()[0].attempts.iter().map(|attempt| attempt.started_at - bench.origin).collect();
    assert_eq!((starts, bench.statuses()), (vec![0, 2000, 6000, 14_000], vec![Failed]));
}

#[test]
fn asking_for_later_spends_no_retry_and_giving_up_forgoes_the_rest() {
    let mut bench = Bench::manual();
    bench.save(json!({"retries": 2, "retry_backoff": "1s"}));
    bench.run_now();
    for outcome in [Outcome::Later, Outcome::Later, Outcome::Later, Outcome::Failed, Outcome::GaveUp] {
        let held = bench.start_one();
        bench.report(&held, outcome);
        bench.advance(7000);
    }
    assert_eq!((bench.statuses(), code(&bench.runs()[0])), (vec![Failed], Some(Code::GaveUp)));
}

#[test]
fn an_attempt_is_granted_once_and_its_result_counted_once() {
    let mut bench = Bench::manual();
    bench.save(json!({"retries": 2, "retry_backoff": "0s"}));
    bench.run_now();
    let first = bench.start_one();
    bench.outage(0);
    assert!(bench.ask("a", first.grant.attempt).is_none());
    bench.report(&first, Outcome::Failed);
    let second = bench.start_one();
    bench.report(&first, Outcome::Failed);
    assert_eq!(attempts(&bench), [Failed, Running]);
    assert!(second.grant.fencing_token > first.grant.fencing_token);
}

#[test]
fn a_run_past_its_timeout_shows_as_running_until_its_handler_has_stopped() {
    let mut bench = Bench::manual();
    bench.save(json!({"timeout": "2s"}));
    bench.run_now();
    let held = bench.start_one();
    bench.advance(3000);
    assert_eq!((bench.statuses(), &bench.cancelled), (vec![Running], &vec![held.grant.attempt]));
    bench.report(&held, Outcome::Cancelled);
    assert_eq!(bench.statuses(), [TimedOut]);
}

#[test]
fn an_attempt_that_a_live_executors_heartbeats_leave_out_is_lost() {
    let mut bench = Bench::manual();
    bench.save(json!({}));
    bench.run_now();
    let held = bench.start_one();
    let beat = bench.executors.get_mut("a").unwrap();
    (beat.nonce, beat.holding) = (u64::MAX, vec![held.grant.attempt]);
    bench.advance(300_000);
    assert_eq!(bench.statuses(), [Running]);
    bench.executors.get_mut("a").unwrap().holding.clear();
    bench.advance(1000);
    assert_eq!((bench.statuses(), code(&bench.runs()[0])), (vec![Lost], Some(Code::ExecutorDropped)));
}

#[test]
fn a_late_success_corrects_a_lost_run_and_starts_its_child_once() {
    let (mut bench, lost) = with_a_lost_attempt(0);
    for _ in 0..2 {
        bench.report(&lost, Outcome::Succeeded);
        bench.outage(0);
    }
    assert_eq!(bench.statuses(), [Succeeded, Waiting]);
    assert_eq!(bench.start_one().grant.parent.unwrap().result, "from a");
}

#[test]
fn a_late_success_cancels_a_retry_that_has_not_started_and_a_late_failure_does_not() {
    for (late, expected) in [(Outcome::Succeeded, vec![Succeeded]), (Outcome::Failed, vec![Failed, Running])] {
        let (mut bench, lost) = with_a_lost_attempt(1);
        bench.advance(5000);
        bench.report(&lost, late);
        bench.start();
        assert_eq!(attempts(&bench), expected);
    }
}

#[test]
fn a_late_success_cancels_a_later_attempts_retry_and_leaves_its_result() {
    let (mut bench, lost) = with_a_lost_attempt(2);
    bench.advance(5000);
    let second = bench.start_one();
    bench.report(&second, Outcome::Failed);
    bench.report(&lost, Outcome::Succeeded);
    bench.advance(60_000);
    assert!(bench.start().is_empty());
    assert_eq!((attempts(&bench), bench.statuses()), (vec![Succeeded, Failed], vec![Failed]));
}

#[test]
fn a_late_failure_never_overwrites_a_newer_attempts_result() {
    let (mut bench, lost) = with_a_lost_attempt(1);
    bench.advance(5000);
    let second = bench.start_one();
    bench.report(&lost, Outcome::Failed);
    assert_eq!(attempts(&bench), [Failed, Running]);
    bench.report(&second, Outcome::Succeeded);
    assert_eq!(bench.statuses(), [Succeeded, Waiting]);
}
