use jetjob_api::Cause;
use jetjob_messages::Code;
use serde_json::json;

use crate::bench::Bench;

/// One tick on time, an outage, and one more on time.
fn after_outage(policy: &str, seconds: i64) -> Bench {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}, "misfire": policy, "misfire_after": "30s"}));
    bench.advance(13_000);
    bench.outage(seconds * 1000);
    bench.advance(10_000);
    bench
}

#[test]
fn skip_records_the_whole_gap_once_and_keeps_the_phase() {
    let bench = after_outage("skip", 1500);
    assert_eq!((bench.ticks(), bench.skips()), (vec![10, 1520], vec![(Code::Misfire, 20, 1510, 150)]));
}

#[test]
fn fire_once_also_runs_the_latest_tick() {
    let bench = after_outage("fire_once", 1500);
    assert_eq!((bench.ticks(), bench.skips()), (vec![10, 1510, 1520], vec![(Code::Misfire, 20, 1500, 149)]));
    assert_eq!(bench.runs()[1].cause, Cause::CatchUp);
}

#[test]
fn fire_all_runs_each_in_order() {
    let bench = after_outage("fire_all", 1500);
    assert_eq!((bench.ticks(), bench.skips()), ((10..=1520).step_by(10).collect(), vec![]));
}

#[test]
fn fire_all_skips_what_is_past_its_bound() {
    let bench = after_outage("fire_all", 10_050);
    assert_eq!((bench.ticks().len(), bench.skips()), (1002, vec![(Code::Misfire, 20, 60, 5)]));
}

#[test]
fn ticks_that_are_less_late_just_fire_under_every_policy() {
    for policy in ["skip", "fire_once", "fire_all"] {
        let bench = after_outage(policy, 37);
        assert_eq!((bench.ticks(), bench.skips()), (vec![10, 20, 30, 40, 50, 60], vec![]), "{policy}");
    }
}
