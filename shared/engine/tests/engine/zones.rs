//! A cluster at level 1 reads zones by the rules of 2025b, in which these two had other offsets.

use jetjob_protocol::Timestamp;
use serde_json::json;

use crate::bench::{Bench, time};

const MINUTE: i64 = 60_000;
const DAY: i64 = 1440 * MINUTE;

/// The due times of a job from 28 December on, if the level rises at `change`, as day and UTC time.
fn ticks_around(cron: &str, tz: &str, change: &str) -> Vec<String> {
    let mut bench = Bench::at_level(1, "2026-12-28T00:00:00Z");
    bench.save(json!({"schedule": {"cron": cron, "tz": tz}, "misfire": "skip", "misfire_after": "31m"}));
    // Every step is a takeover.
    while bench.now.wall < bench.origin + 3 * DAY {
        bench.outage(30 * MINUTE);
        if bench.now.wall == time(change) {
            bench.raise_level();
        }
    }
    assert_eq!(bench.skips(), []);
    let text = |due: Timestamp| due.to_utc().format("%d %H:%M").to_string();
    bench.runs().iter().map(|run| text(run.scheduled_at.unwrap())).collect()
}

#[test]
fn a_tick_that_newer_rules_move_later_does_not_run_again() {
    for change in ["2026-12-29T08:30:00Z", "2026-12-29T20:00:00Z"] {
        assert_eq!(ticks_around("0 9 * * *", "Africa/Casablanca", change), ["28 08:00", "29 08:00", "30 09:00"]);
    }
    let twice_a_day = ticks_around("0 9,10 * * *", "Africa/Casablanca", "2026-12-29T09:30:00Z");
    assert_eq!(twice_a_day, ["28 08:00", "28 09:00", "29 08:00", "29 09:00", "30 09:00", "30 10:00"]);
}

#[test]
fn a_tick_that_newer_rules_move_into_the_past_runs_at_once() {
    let ticks = ticks_around("0 9 * * *", "America/Vancouver", "2026-12-29T16:30:00Z");
    assert_eq!(ticks, ["28 17:00", "29 16:30", "30 16:00"]);
}

#[test]
fn a_new_cluster_follows_the_rules_of_this_winter_and_tells_handlers_the_local_time() {
    for (tz, offset) in [
        ("America/Vancouver", "-07:00"),
        ("America/Edmonton", "-06:00"),
        ("America/Winnipeg", "-05:00"),
        ("America/Havana", "-04:00"),
        ("Africa/Casablanca", "+00:00"),
    ] {
        let local = format!("2027-01-15T09:00:00{offset}");
        let mut bench = Bench::starting("2027-01-15T00:00:00Z");
        bench.outcome = None;
        bench.save(json!({"schedule": {"cron": "0 9 * * *", "tz": tz}}));
        bench.outage(time(&local) - bench.origin);
        let grant = bench.start_one().grant;
        assert_eq!(grant.scheduled_at, Some(time(&local)));
        assert_eq!((grant.scheduled_local, grant.tz), (Some(local), Some(tz.into())));
    }
}
