use jetjob_schedule::parse_zone;
use serde_json::{Value, json};

use crate::read;

const PAST: &str = "2027-05-01T00:00:00Z";
const NOW: &str = "2027-06-01T00:00:00Z";
const SOON: &str = "2027-06-01T00:10:00Z";
const LATER: &str = "2028-01-01T00:00:00Z";

fn check(schedule: &Value) -> Result<(), String> {
    let job = read(&json!({"schedule": schedule})).unwrap();
    job.check_schedule(parse_zone("Asia/Shanghai").unwrap(), NOW.parse().unwrap()).map_err(|error| error.to_string())
}

#[test]
fn a_schedule_with_a_tick_ahead_is_accepted() {
    for schedule in [
        Value::Null,
        json!({"at": SOON}),
        json!({"cron": "0 5 8 * * ?", "end": SOON}),
        json!({"cron": "0 0 7 1 6 ? 2027", "tz": "UTC"}),
        json!({"every": "10m", "end": SOON}),
        json!({"every": "1d", "start": PAST}),
        json!({"delay": "10m", "end": SOON}),
        json!({"delay": "1d", "start": SOON, "end": SOON}),
    ] {
        assert_eq!(check(&schedule), Ok(()), "{schedule}");
    }
}

#[test]
fn a_schedule_with_no_tick_ahead_is_refused_by_the_field_at_fault() {
    for (schedule, start) in [
        (json!({"at": NOW}), format!("schedule.at: {NOW} is in the past")),
        (json!({"at": SOON, "start": LATER}), format!("schedule.at: {SOON} is before the start")),
        (json!({"at": LATER, "end": SOON}), format!("schedule.end: {SOON} is before the next due time, {LATER}")),
        (json!({"cron": "0 0 0 * * ? 2026"}), format!("schedule.cron: has no due time after {NOW}")),
        (json!({"cron": "0 0 7 1 6 ? 2027"}), format!("schedule.cron: has no due time after {NOW}")),
        (json!({"cron": "0 0 0 * 7 ? 2027", "start": LATER}), format!("schedule.cron: has no due time after {LATER}")),
        (json!({"cron": "@hourly", "end": PAST}), format!("schedule.end: {PAST} is in the past")),
        (json!({"every": "11m", "end": SOON}), format!("schedule.end: {SOON} is before the next due time")),
        (json!({"delay": "11m", "end": SOON}), format!("schedule.end: {SOON} is before the next due time")),
        (json!({"delay": "11m", "start": PAST, "end": SOON}), format!("schedule.end: {SOON} is before")),
        (json!({"delay": "1s", "end": NOW}), format!("schedule.end: {NOW} is in the past")),
    ] {
        let message = check(&schedule).unwrap_err();
        assert!(message.starts_with(&start), "{schedule}: {message}");
    }
}
