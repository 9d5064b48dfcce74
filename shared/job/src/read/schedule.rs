//! Reads a job's `schedule`, and checks that it has a future.

use jetjob_protocol::{Period, Timestamp};
use jetjob_schedule::{Cron, Tz, parse_zone};
use serde_json::Value;
use smol_str::SmolStr;

use super::fields::{Fields, Shape};
use super::values::{Checked, choice, period, text, timestamp, whole_number};
use super::words::ON_HOLIDAYS;
use super::work::name;
use crate::{FieldError, Job, OnHoliday, Schedule};

const SHORTEST_INTERVAL: Period = Period(100);

pub const SCHEDULE: Shape = Shape {
    path: "schedule",
    fields: &["cron", "tz", "calendar", "on_holiday", "business_day", "every", "delay", "at", "start", "end", "jitter"],
    ignored: &[],
    synonyms: &[("timezone", "tz"), ("time_zone", "tz"), ("zone", "tz"), ("interval", "every"), ("until", "end")],
    nested: &[],
    example: r#"{cron: "0 3 * * *"} or {every: 10m}"#,
};

pub fn schedule(value: &Value, errors: &mut Vec<FieldError>) -> Option<Schedule> {
    let mut fields = Fields::new(value, &SCHEDULE, errors)?;
    let schedule = Schedule {
        cron: fields.optional("cron", cron),
        tz: fields.optional("tz", zone),
        calendar: fields.optional("calendar", name).map(SmolStr::from),
        on_holiday: fields.optional("on_holiday", |value| choice(value, ON_HOLIDAYS)).unwrap_or_default(),
        business_day: fields.optional("business_day", business_day),
        every: fields.optional("every", |value| period(value, SHORTEST_INTERVAL)),
        delay: fields.optional("delay", |value| period(value, SHORTEST_INTERVAL)),
        at: fields.optional("at", timestamp),
        start: fields.optional("start", timestamp),
        end: fields.optional("end", timestamp),
        jitter: fields.optional("jitter", |value| period(value, Period(0))),
    };
    let kinds: Vec<_> = ["cron", "every", "delay", "at"].into_iter().filter(|kind| fields.has(kind)).collect();
    match kinds[..] {
        [] => {
            fields.refuse("", "needs one of cron, every, delay and at; leave it out for a job that only runs by hand")
        }
        [_] => {}
        _ => fields.refuse("", format!("takes only one of cron, every, delay and at, and has {}", kinds.join(" and "))),
    }
    for field in ["tz", "calendar"] {
        if fields.has(field) && !fields.has("cron") && !kinds.is_empty() {
            fields.refuse(field, "applies only to `cron`");
        }
    }
    for field in ["on_holiday", "business_day"] {
        if fields.has(field) && !fields.has("calendar") {
            fields.refuse(field, "applies only with `calendar`");
        }
    }
    if schedule.business_day.is_some() && schedule.on_holiday != OnHoliday::Skip {
        fields.refuse("on_holiday", "does not go with `business_day`, which is never a holiday");
    }
    if let (Some(start), Some(end)) = (schedule.start, schedule.end)
        && end < start
    {
        fields.refuse("end", format!("{end} is before the start, {start}"));
    }
    Some(schedule)
}

/// Spacing is made regular, so that changing it is no change of schedule.
fn cron(value: &Value) -> Checked<SmolStr> {
    let expression = text(value)?;
    let cron = Cron::parse(expression).map_err(|cause| cause.to_string())?;
    if cron.next_after(i64::MIN, Tz::UTC).is_none() {
        return Err("can never fire: no date has this day, month and year".into());
    }
    Ok(expression.split_whitespace().collect::<Vec<_>>().join(" ").into())
}

fn business_day(value: &Value) -> Checked<i8> {
    match whole_number(value, -31..=31)? {
        0 => Err("counts from 1, or back from -1".into()),
        nth => Ok(nth),
    }
}

fn zone(value: &Value) -> Checked<SmolStr> {
    parse_zone(text(value)?).map(|zone| SmolStr::new_static(zone.name())).map_err(|cause| cause.to_string())
}

impl Job {
    /// Refuses a schedule that, if set `now` in a cluster whose zone is `zone`, would never fire.
    ///
    /// Meant for a new or changed schedule: a job whose schedule has run out can still be edited.
    pub fn check_schedule(&self, zone: Tz, now: Timestamp) -> Result<(), FieldError> {
        let Some(schedule) = &self.schedule else { return Ok(()) };
        let endless = Schedule { end: None, ..schedule.clone() };
        let next = match endless.ticks(zone, now)? {
            Some(ticks) => ticks.next_after(now),
            None => schedule.delay.map(|delay| schedule.start.filter(|start| *start > now).unwrap_or(now + delay.0)),
        };
        let (field, cause) = match (next, schedule.end, schedule.at) {
            (_, Some(end), _) if end <= now => ("schedule.end", format!("{end} is in the past")),
            (Some(next), Some(end), _) if end < next => {
                ("schedule.end", format!("{end} is before the next due time, {next}"))
            }
            (Some(_), ..) => return Ok(()),
            (None, _, Some(at)) if at <= now => ("schedule.at", format!("{at} is in the past")),
            (None, _, Some(at)) => ("schedule.at", format!("{at} is before the start")),
            (None, ..) => {
                let field = if schedule.cron.is_some() { "schedule.cron" } else { "schedule" };
                (field, format!("has no due time after {}", now.max(schedule.start.unwrap_or_default())))
            }
        };
        Err(FieldError { field: field.into(), message: format!("{cause}, so the job would never fire") })
    }
}
