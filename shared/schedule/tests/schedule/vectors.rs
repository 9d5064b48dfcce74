use jetjob_schedule::{Cron, parse_zone};
use serde_json::Value;

use crate::{instant, ticks_after, timetable};

fn check(lines: &str, count: usize) {
    assert_eq!(lines.lines().count(), count);
    for line in lines.lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        let text = |field: &str| vector[field].as_str().unwrap();
        if vector["invalid"] == true {
            assert!(Cron::parse(text("expr")).is_err(), "{line}");
            continue;
        }
        let timetable = timetable(text("expr"), parse_zone(text("tz")).unwrap());
        let after = instant(text("after"));
        let expected: Vec<_> =
            vector["next"].as_array().unwrap().iter().map(|t| instant(t.as_str().unwrap())).collect();
        assert_eq!(ticks_after(&timetable, after).take(5).collect::<Vec<_>>(), expected, "{line}");
        assert_eq!(timetable.latest(after, expected.get(4).copied().unwrap_or(i64::MAX), 9), expected, "{line}");
    }
}

#[test]
fn six_and_seven_fields_agree_with_quartz() {
    check(include_str!("../vectors/quartz.jsonl"), 390);
}

#[test]
fn five_fields_agree_with_unix_cron() {
    check(include_str!("../vectors/unix.jsonl"), 99);
}

#[test]
fn spellings_with_one_possible_meaning_are_understood() {
    check(include_str!("../vectors/spellings.jsonl"), 30);
}

#[test]
fn clock_changes_follow_the_debian_rule() {
    check(include_str!("../vectors/dst.jsonl"), 60);
}
