use jetjob_messages::Code;
use serde_json::{Value, json};

use crate::bench::Bench;

const MONTH: i64 = 30 * 86_400;

fn after_20_seconds(job: Value) -> Bench {
    let mut bench = Bench::new();
    bench.save(job);
    bench.advance(20_000);
    bench
}

fn set_clock(bench: &mut Bench, second: i64, and_run_for: i64) {
    bench.set_clock(bench.origin + second * 1000);
    bench.advance(and_run_for * 1000);
}

#[test]
fn a_jump_that_is_undone_leaves_no_job_silent_and_runs_no_tick_twice() {
    let mut bench = after_20_seconds(json!({"schedule": {"every": "10s"}, "misfire": "skip"}));
    set_clock(&mut bench, MONTH, 20);
    set_clock(&mut bench, 40, 10);
    assert_eq!(bench.ticks(), [10, 20, MONTH + 10, MONTH + 20, 50]);
    bench.outage((MONTH - 50) * 1000);
    bench.advance(30_000);
    assert_eq!(bench.ticks()[5..], [MONTH + 30]);
    let skips = bench.skips();
    assert_eq!(skips[skips.len() - 2..], [10, 20].map(|second| (Code::AlreadyRan, MONTH + second, MONTH + second, 1)));
}

#[test]
fn catch_ups_that_wait_when_a_jump_is_undone_fire_at_their_own_time() {
    let mut bench = Bench::manual();
    bench.save(json!({"schedule": {"every": "100s"}, "misfire": "fire_all"}));
    set_clock(&mut bench, 550, 1);
    bench.outcome = Some(jetjob_protocol::wire::Outcome::Succeeded);
    set_clock(&mut bench, 2, 300);
    assert_eq!((bench.ticks(), bench.skips()), (vec![100, 200, 300], vec![(Code::AlreadyRan, 100, 100, 1)]));
}

#[test]
fn a_short_step_back_just_waits() {
    let mut bench = after_20_seconds(json!({"schedule": {"every": "10s"}}));
    set_clock(&mut bench, -10, 50);
    assert_eq!((bench.ticks(), bench.skips()), (vec![10, 20, 30, 40], vec![]));
}

#[test]
fn a_delay_goes_on_after_a_jump_is_undone() {
    let mut bench = after_20_seconds(json!({"schedule": {"delay": "10s"}}));
    set_clock(&mut bench, MONTH, 20);
    set_clock(&mut bench, 40, 20);
    assert_eq!(bench.ticks(), [10, 20, 30, MONTH + 10, MONTH + 20, 50, 60]);
}

#[test]
fn the_start_of_a_delay_does_not_run_again_after_a_long_step_back() {
    let mut bench = after_20_seconds(json!({"schedule": {"delay": "1h", "start": "2027-01-01T00:00:05Z"}}));
    set_clock(&mut bench, -100, 120);
    assert_eq!((bench.ticks(), bench.skips()), (vec![5], vec![(Code::AlreadyRan, 5, 5, 1)]));
}

#[test]
fn a_tick_of_a_schedule_that_was_set_after_a_small_step_back_is_not_taken_for_a_success() {
    let mut bench = after_20_seconds(json!({"schedule": {"every": "4s"}}));
    set_clock(&mut bench, 10, 1);
    bench.save(json!({"schedule": {"cron": "15 * * * * ?"}}));
    bench.save(json!({"name": "report", "schedule": {"cron": "25 * * * * ?"}, "needs": ["job"]}));
    bench.advance(30_000);
    let runs = bench.runs();
    assert!(runs.iter().all(|run| run.scheduled_at != Some(bench.origin + 15_000)));
    let report = runs.iter().find(|run| run.job == "report").unwrap();
    assert_eq!(report.status, jetjob_api::Status::Waiting);
}
