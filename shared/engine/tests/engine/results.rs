use jetjob_api::Status::{self, *};
use jetjob_messages::Code;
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
fn a_late_success_cancels_a_later_attempts_retry_and_the_run_succeeds() {
    let (mut bench, lost) = with_a_lost_attempt(2);
    bench.advance(5000);
    let second = bench.start_one();
    bench.report(&second, Outcome::Failed);
    bench.report(&lost, Outcome::Succeeded);
    bench.advance(60_000);
    assert_eq!((attempts(&bench), bench.statuses()), (vec![Succeeded, Failed], vec![Succeeded, Waiting]));
    assert_eq!(bench.start_one().grant.job.name(), "child");
}

#[test]
fn a_late_success_counts_once_whether_it_comes_before_or_after_the_last_attempt_fails() {
    for is_last in [false, true] {
        let (mut bench, lost) = with_a_lost_attempt(1);
        bench.advance(5000);
        let second = bench.start_one();
        let mut reports = [(&lost, Outcome::Succeeded), (&second, Outcome::Failed)];
        reports.rotate_left(is_last.into());
        for (held, outcome) in reports.into_iter().chain(reports) {
            bench.report(held, outcome);
            bench.outage(0);
        }
        assert_eq!((attempts(&bench), bench.statuses()), (vec![Succeeded, Failed], vec![Succeeded, Waiting]));
        assert_eq!(bench.start_one().grant.parent.unwrap().result, "from a");
    }
}

#[test]
fn a_late_success_counts_once_after_more_lost_runs_than_a_partition_remembers() {
    let mut bench = Bench::manual();
    bench.save(json!({"name": "child", "overlap": "parallel", "max_waiting": 10_000}));
    bench.save(json!({"overlap": "parallel", "max_waiting": 10_000, "lost_after": "6s", "children": ["child"]}));
    (0..1010).for_each(|_| bench.run_now());
    let lost = bench.start();
    bench.executors.clear();
    bench.advance(10_000);
    assert_eq!(bench.statuses(), [Lost; 1010]);
    for _ in 0..2 {
        lost[..12].iter().for_each(|held| bench.report(held, Outcome::Succeeded));
        bench.outage(0);
    }
    assert_eq!(bench.statuses(), [&[Succeeded; 12][..], &[Lost; 998], &[Waiting; 12]].concat());
}

#[test]
fn a_run_that_failed_before_the_level_rose_is_not_reopened_by_that() {
    let mut bench = Bench::at_level(1, "2027-01-01T00:00:00Z");
    bench.outcome = None;
    bench.save(json!({"retries": 1, "retry_backoff": "0s", "lost_after": "6s", "children": ["child"]}));
    bench.run_now();
    let lost = bench.start_one();
    bench.executors.clear();
    bench.join(&["b"]);
    bench.advance(10_000);
    let second = bench.start_one();
    bench.report(&second, Outcome::Failed);
    bench.report(&lost, Outcome::Succeeded);
    bench.raise_level();
    bench.outage(0);
    assert_eq!((attempts(&bench), bench.statuses()), (vec![Succeeded, Failed], vec![Failed]));
}

#[test]
fn under_plain_exit_codes_giving_up_and_asking_for_later_are_failures_like_any_other() {
    for outcome in [Outcome::GaveUp, Outcome::Later] {
        let mut bench = Bench::new();
        bench.outcome = Some(outcome);
        bench.save(json!({"exit_codes": "plain", "retries": 2, "retry_backoff": "1s"}));
        bench.run_now();
        bench.advance(60_000);
        assert_eq!((attempts(&bench), code(&bench.runs()[0])), (vec![Failed; 3], Some(Code::HandlerFailed)));
    }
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
