use jetjob_api::Status;
use jetjob_protocol::wire::Outcome;
use serde_json::{Value, json};

use crate::bench::{Bench, key, time};

fn ticks_in_a_minute(schedule: Value) -> Vec<i64> {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": schedule}));
    bench.advance(60_000);
    bench.ticks()
}

#[test]
fn start_and_end_bound_the_ticks() {
    let (start, end) = ("2027-01-01T00:00:13Z", "2027-01-01T00:00:40Z");
    assert_eq!(ticks_in_a_minute(json!({"cron": "*/10 * * * * ?", "start": start, "end": end})), [20, 30, 40]);
    assert_eq!(ticks_in_a_minute(json!({"every": "10s", "start": start, "end": end})), [13, 23, 33]);
    assert_eq!(ticks_in_a_minute(json!({"delay": "10s", "start": start, "end": end})), [13, 23, 33]);
}

#[test]
fn at_fires_once_and_then_has_no_next_time() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"at": "2027-01-01T00:00:10Z"}}));
    bench.advance(11_000);
    bench.outage(1000);
    assert_eq!((bench.ticks(), bench.owner.engine.job_state(&key()).unwrap().next_at), (vec![10], None));
}

#[test]
fn at_fires_if_it_slipped_into_the_past_while_being_saved() {
    assert_eq!(ticks_in_a_minute(json!({"at": "2026-12-31T23:59:59Z"})), [-1]);
}

#[test]
fn at_does_not_fire_on_resuming_just_after_it() {
    let mut bench = Bench::new();
    for paused in [true, false] {
        bench.save(json!({"schedule": {"at": "2027-01-01T00:00:03Z"}, "paused": paused}));
        bench.advance(5000);
    }
    assert_eq!(bench.history(), []);
}

#[test]
fn a_delay_counts_from_the_end_of_the_previous_run() {
    let mut bench = Bench::manual();
    bench.save(json!({"schedule": {"delay": "10s"}}));
    bench.advance(10_000);
    let first = bench.start_one();
    bench.advance(25_000);
    bench.report(&first, Outcome::Failed);
    bench.advance(30_000);
    assert_eq!(bench.ticks(), [10, 45]);
}

#[test]
fn jitter_delays_each_job_by_its_own_steady_offset() {
    let mut bench = Bench::new();
    for name in ["one", "other"] {
        bench.save(json!({"name": name, "schedule": {"every": "10s", "jitter": "5s"}}));
    }
    bench.advance(35_000);
    assert_eq!(bench.ticks(), [10, 10, 20, 20, 30, 30]);
    let offsets: Vec<i64> = bench.runs().iter().map(|run| run.created_at - run.scheduled_at.unwrap()).collect();
    assert_eq!(offsets, offsets[..2].repeat(3));
    assert!(offsets[0] < offsets[1] && offsets[1] < 5000, "{offsets:?}");
}

#[test]
fn an_edit_that_keeps_the_schedule_shifts_nothing_and_a_pause_leaves_ticks_out() {
    let mut bench = Bench::new();
    for (after, paused, description) in [(0, false, ""), (9000, false, "new"), (12_000, true, ""), (24_000, false, "")]
    {
        bench.advance(after);
        bench.save(json!({"schedule": {"every": "10s"}, "paused": paused, "description": description}));
    }
    bench.advance(10_000);
    assert_eq!((bench.ticks(), bench.skips()), (vec![10, 20, 50], vec![]));
}

#[test]
fn each_of_many_jobs_that_are_due_together_runs_once() {
    let mut bench = Bench::new();
    (0..2000).for_each(|index| bench.save(json!({"name": format!("j{index}"), "schedule": {"every": "5s"}})));
    bench.advance(6000);
    assert_eq!(bench.statuses(), [Status::Succeeded; 2000]);
}

/// Three hours of New York's night: when the daily job ran, and that the frequent one never paused.
fn night(origin: &str, daily: &str) -> Vec<jetjob_protocol::Timestamp> {
    let mut bench = Bench::starting(origin);
    for (name, cron) in [("daily", daily), ("frequent", "*/15 * * * * ?")] {
        bench.save(json!({"name": name, "schedule": {"cron": cron, "tz": "America/New_York"}}));
    }
    bench.advance(3 * 3_600_000);
    let runs = bench.runs();
    let ticks =
        |job: &str| runs.iter().filter(|run| run.job == job).filter_map(|run| run.scheduled_at).collect::<Vec<_>>();
    assert_eq!(ticks("frequent"), (1..=720).map(|index| bench.origin + index * 15_000).collect::<Vec<_>>());
    ticks("daily")
}

#[test]
fn a_time_that_daylight_saving_leaves_out_runs_once_after_the_gap() {
    assert_eq!(night("2027-03-14T01:00:00-05:00", "0 30 2 * * ?"), [time("2027-03-14T03:00:00-04:00")]);
}

#[test]
fn a_time_that_daylight_saving_repeats_runs_once() {
    assert_eq!(night("2027-11-07T00:30:00-04:00", "0 30 1 * * ?"), [time("2027-11-07T01:30:00-04:00")]);
}
