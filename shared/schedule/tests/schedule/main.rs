mod edges;
mod expressions;
mod properties;
mod refusals;
mod slips;
mod vectors;

use std::iter::successors;
use std::sync::Arc;

use chrono::DateTime;
use jetjob_schedule::{Cron, Timetable, Tz};

fn instant(text: &str) -> i64 {
    DateTime::parse_from_rfc3339(text).unwrap().timestamp_millis()
}

fn zone(name: &str) -> Tz {
    jetjob_schedule::parse_zone(name).unwrap()
}

fn timetable(expression: &str, tz: Tz) -> Timetable {
    let cron = Cron::parse(expression).unwrap_or_else(|cause| panic!("{expression:?}: {cause}"));
    Timetable::Cron { cron: Arc::new(cron), tz }
}

fn ticks_after(timetable: &Timetable, after: i64) -> impl Iterator<Item = i64> {
    successors(timetable.next_after(after), |tick| timetable.next_after(*tick))
}
