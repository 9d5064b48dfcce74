//! Compares the arithmetic with walking through time.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Timelike};
use jetjob_schedule::{Cron, Span, Timetable, Tz};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::expressions::{Times, dates, times};
use crate::{instant, ticks_after, timetable, zone};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

/// Clock changes: usual ones, at midnight, of half an hour, two hours and a day, and a week apart.
const CHANGES: &[(&str, &str)] = &[
    ("America/New_York", "2027-03-14T07:00:00Z"),
    ("America/New_York", "2027-11-07T06:00:00Z"),
    ("Europe/Berlin", "2099-03-29T01:00:00Z"),
    ("Europe/Berlin", "2099-10-25T01:00:00Z"),
    ("America/Santiago", "2027-04-04T03:00:00Z"),
    ("America/Santiago", "2027-09-05T04:00:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30:00Z"),
    ("Antarctica/Troll", "2027-03-28T01:00:00Z"),
    ("Antarctica/Troll", "2027-10-31T01:00:00Z"),
    ("America/St_Johns", "2006-10-29T02:31:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00:00Z"),
    ("America/Boa_Vista", "2000-10-08T04:00:00Z"),
    ("America/Boa_Vista", "2000-10-15T03:00:00Z"),
];

fn wall_clock(instant: i64, tz: Tz) -> NaiveDateTime {
    tz.local(instant).naive_local()
}

/// Does what a cron daemon does: wakes each minute and looks at the wall clock.
fn watch_the_clock(times: &Times, tz: Tz, from: i64, until: i64) -> Vec<i64> {
    let matches = |wall: NaiveDateTime| {
        times.day_off != Some(wall.weekday()) && times.hours.has(wall.hour()) && times.minutes.has(wall.minute())
    };
    let seconds: BTreeSet<_> =
        times.seconds.as_ref().map_or([0].into(), |field| field.values.iter().copied().collect());
    let mut ticks = Vec::new();
    let mut unseen = wall_clock(from, tz);
    for now in (from..until).step_by(MINUTE as usize) {
        let wall = wall_clock(now, tz);
        if times.is_fixed() {
            if wall < unseen {
                continue;
            }
            if (0..(wall - unseen).num_minutes()).any(|skipped| matches(unseen + TimeDelta::minutes(skipped))) {
                ticks.push(now);
            }
            unseen = wall + TimeDelta::minutes(1);
        }
        if matches(wall) {
            ticks.extend(seconds.iter().map(|second| now + 1000 * i64::from(*second)));
        }
    }
    ticks.dedup();
    ticks
}

/// `all` holds at least the ticks in `(after, through]`.
#[track_caller]
fn assert_agrees(timetable: &Timetable, all: &[i64], after: i64, through: i64, limit: usize) {
    let ticks: Vec<_> = all.iter().copied().filter(|tick| after < *tick && *tick <= through).collect();
    assert_eq!(ticks_after(timetable, after).take_while(|tick| *tick <= through).collect::<Vec<_>>(), ticks);
    let span = ticks.first().zip(ticks.last()).map(|(&first, &last)| Span { first, last, count: ticks.len() as u64 });
    assert_eq!(timetable.span(after, through), span);
    assert_eq!(timetable.latest(after, through, limit), ticks[ticks.len().saturating_sub(limit)..]);
}

#[test]
fn the_clock_changes_under_test_are_real() {
    for (tz, change) in CHANGES {
        let passed = wall_clock(instant(change), zone(tz)) - wall_clock(instant(change) - MINUTE, zone(tz));
        assert_ne!(passed.num_minutes(), 1, "{tz} {change}");
    }
}

/// A distance from a clock change.
fn nearby() -> impl Strategy<Value = i64> {
    prop_oneof![
        -26 * HOUR..26 * HOUR,
        -2 * HOUR..2 * HOUR,
        (-4..=4_i64, -1001..=1000_i64).prop_map(|(halves, rest)| halves * HOUR / 2 + rest)
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(2027),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ticks_around_a_clock_change_are_those_of_a_daemon_watching_the_clock(
        times in times(),
        (tz, change) in prop::sample::select(CHANGES),
        ranges in prop::collection::vec((nearby(), nearby()), 3),
        limit in 0..50_usize,
    ) {
        let (tz, change) = (zone(tz), instant(change));
        let all = watch_the_clock(&times, tz, change - 27 * HOUR, change + 27 * HOUR);
        let timetable = timetable(&times.text(), tz);
        for (a, b) in ranges {
            assert_agrees(&timetable, &all, change + a.min(b), change + a.max(b), limit);
        }
    }

    #[test]
    fn dates_are_those_found_by_leafing_through_a_calendar(
        dates in dates(),
        tz in prop::sample::select(vec![Tz::UTC, zone("Pacific/Auckland"), zone("America/Los_Angeles")]),
        year in prop_oneof![1971..2110, 2097..2101],
        (from, until) in (1..700_usize, 700..1400_usize),
        limit in 0..50_usize,
    ) {
        let noon = |date: NaiveDate| {
            let wall = date.and_hms_opt(12, 0, 0).unwrap().and_utc().timestamp_millis();
            let offset_at = |instant| i64::from(tz.local(instant).offset().local_minus_utc()) * 1000;
            wall - offset_at(wall - offset_at(wall))
        };
        let days: Vec<_> = NaiveDate::from_yo_opt(year, 1).unwrap().iter_days().take(1400).collect();
        let all: Vec<_> = days.iter().copied().filter(|date| dates.matches(*date)).map(noon).collect();
        assert_agrees(&timetable(&dates.text(), tz), &all, noon(days[from]), noon(days[until]), limit);
    }

    #[test]
    fn an_interval_keeps_its_phase_on_both_sides_of_its_anchor(
        period in 1..500_i64,
        anchor in -5000..5000_i64,
        after in -2000..2000_i64,
        through in -2000..2000_i64,
        limit in 0..50_usize,
    ) {
        let all: Vec<_> = (after..=through).filter(|instant| (instant - anchor) % period == 0).collect();
        assert_agrees(&Timetable::Every { period, anchor }, &all, after, through, limit);
        assert_agrees(&Timetable::At(anchor), &[anchor], after, through, limit);
    }

    #[test]
    fn any_text_is_either_understood_or_refused_by_field(
        words in prop::collection::vec(prop_oneof![
            10 => Just("*".to_string()),
            5 => Just("1".to_string()),
            4 => prop::collection::vec(prop::sample::select(vec![
                "*", "?", "/", "-", ",", "#", "L", "W", "0", "1", "7", "31", "60", "2030", "99999999999", "SUN", "JUL", "周",
            ]), 1..5).prop_map(|pieces| pieces.concat()),
        ], 5..=7),
    ) {
        match Cron::parse(&words.join(" ")) {
            Ok(cron) => assert!(cron.next_after(0, zone("Europe/Berlin")).is_none_or(|tick| tick > 0)),
            Err(error) => {
                let fields = ["second", "minute", "hour", "day of month", "month", "day of week", "year"];
                assert!(fields.iter().any(|field| error.to_string().starts_with(&format!("{field} `"))), "{error}");
            }
        }
    }
}
