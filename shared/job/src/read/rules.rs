//! Reads calendars, pools and blackouts.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_protocol::limits::{CALENDAR_YEARS, ENCODED_RULE_BYTES, PERMITS, TEXT_BYTES};
use jetjob_protocol::{JobKey, check_name};
use serde_json::Value;
use smol_str::SmolStr;

use super::fields::{Fields, Shape};
use super::values::{Checked, at_most, choice, not_blank, shown, text, timestamp, whole_number, wrong_kind};
use super::words::{IN_BLACKOUTS, WEEKDAYS};
use crate::{Blackout, Calendar, Date, FieldError, Pool, Rule, RuleKind};

/// A day's name, or a blackout's reason. Each record of a skipped tick repeats it.
const QUOTED_BYTES: usize = 300;
/// The API adds these, and what it answers can be sent back.
const SHOWN_ONLY: &[&str] = &["name", "revision", "used_by", "state", "warnings"];

const CALENDAR: Shape = Shape {
    path: "",
    fields: &["description", "weekdays", "from", "through", "off", "on", "names"],
    ignored: SHOWN_ONLY,
    synonyms: &[("holidays", "off"), ("workdays", "on"), ("to", "through"), ("until", "through"), ("start", "from")],
    nested: &[],
    example: "{from: 2027-01-01, through: 2027-12-31, off: [2027-01-01]}",
};

const POOL: Shape = Shape {
    path: "",
    fields: &["description", "limit", "rate", "apps"],
    ignored: SHOWN_ONLY,
    synonyms: &[("slots", "limit"), ("concurrency", "limit"), ("size", "limit")],
    nested: &[],
    example: "{limit: 3, rate: 100/1m}",
};

const BLACKOUT: Shape = Shape {
    path: "",
    fields: &["from", "to", "reason", "apps", "jobs", "ticks"],
    ignored: SHOWN_ONLY,
    synonyms: &[("until", "to"), ("through", "to"), ("end", "to"), ("start", "from"), ("mode", "ticks")],
    nested: &[],
    example: "{from: 2027-03-01T00:00:00Z, to: 2027-03-01T04:00:00Z, reason: upgrade, apps: [billing]}",
};

fn read<T: Rule>(
    value: &Value,
    shape: &'static Shape,
    rest: impl FnOnce(&mut Fields) -> Option<T>,
) -> Result<T, Vec<FieldError>> {
    let mut errors = Vec::new();
    let rule = Fields::new(value, shape, &mut errors).and_then(|mut fields| {
        let rule = rest(&mut fields)?;
        let size = serde_json::json!(rule).to_string().len();
        if size > ENCODED_RULE_BYTES {
            fields.refuse("", format!("must be at most {ENCODED_RULE_BYTES} bytes, and this is {size}"));
        }
        Some(rule)
    });
    // A shape with no path calls the whole a job.
    errors.iter_mut().filter(|it| it.field == "job" && value.get("job").is_none()).for_each(|it| it.field.clear());
    rule.filter(|_| errors.is_empty()).ok_or(errors)
}

/// One item alone stands for a list.
fn list<T: Ord>(fields: &mut Fields, name: &str, item: impl Fn(&Value) -> Checked<T>) -> Option<BTreeSet<T>> {
    let value = fields.get(name)?;
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().enumerate();
    let items = items.map(|(index, value)| item(value).map_err(|cause| (index, cause))).collect::<Result<_, _>>();
    items.map_err(|(index, cause)| fields.refuse(&format!("{name}[{index}]"), cause)).ok()
}

fn description(fields: &mut Fields) -> String {
    fields.optional("description", |value| at_most(TEXT_BYTES, text(value)?)).unwrap_or_default().into()
}

fn date(value: &Value) -> Checked<Date> {
    value.as_str().unwrap_or_default().parse()
}

fn names(value: &Value) -> Checked<BTreeMap<Date, String>> {
    let names = value.as_object().ok_or_else(|| wrong_kind("a mapping such as {2027-01-01: New Year}", value))?;
    let read = |(day, name): (&String, &Value)| {
        let named = day.parse().and_then(|date| Ok((date, at_most(QUOTED_BYTES, text(name)?)?.into())));
        named.map_err(|cause| format!("{}: {cause}", shown(day)))
    };
    names.iter().map(read).collect()
}

fn app(value: &Value) -> Checked<SmolStr> {
    check_name(text(value)?).map_err(|cause| cause.to_string()).and(text(value).map(SmolStr::from))
}

impl Rule for Calendar {
    const KIND: RuleKind = RuleKind::Calendar;

    fn from_value(value: &Value) -> Result<Self, Vec<FieldError>> {
        read(value, &CALENDAR, |fields| {
            let weekdays = list(fields, "weekdays", |value| choice(value, WEEKDAYS));
            let [from, through] = ["from", "through"].map(|name| fields.required(name, date));
            let [off, on] = ["off", "on"].map(|name| list(fields, name, date).unwrap_or_default());
            let (description, names) = (description(fields), fields.optional("names", names).unwrap_or_default());
            let (from, through) = (from?, through?);
            if through < from {
                fields.refuse("through", format!("{through} is before the start, {from}"));
            } else if through.day() - from.day() > 366 * CALENDAR_YEARS {
                fields.refuse("through", format!("a calendar covers at most {CALENDAR_YEARS} years"));
            }
            if let Some(both) = on.intersection(&off).next() {
                fields.refuse("on", format!("{both} is also in `off`"));
            }
            let weekdays = weekdays.unwrap_or(Self::USUAL_WEEKDAYS.into());
            Some(Self { description, weekdays, from, through, off, on, names })
        })
    }
}

impl Rule for Pool {
    const KIND: RuleKind = RuleKind::Pool;

    fn from_value(value: &Value) -> Result<Self, Vec<FieldError>> {
        read(value, &POOL, |fields| {
            let apps = list(fields, "apps", |value| if value == "*" { Ok("*".into()) } else { app(value) });
            Some(Self {
                description: description(fields),
                limit: fields.optional("limit", |value| whole_number(value, 0..=PERMITS)),
                rate: fields.optional("rate", |value| value.as_str().unwrap_or_default().parse()),
                apps: apps.into_iter().flatten().collect(),
            })
        })
    }
}

impl Rule for Blackout {
    const KIND: RuleKind = RuleKind::Blackout;

    fn from_value(value: &Value) -> Result<Self, Vec<FieldError>> {
        read(value, &BLACKOUT, |fields| {
            let [from, to] = ["from", "to"].map(|name| fields.required(name, timestamp));
            let reason = fields.required("reason", |value| not_blank(at_most(QUOTED_BYTES, text(value)?)?));
            let ticks = fields.optional("ticks", |value| choice(value, IN_BLACKOUTS)).unwrap_or_default();
            let job = |value: &Value| text(value)?.parse::<JobKey>().map_err(|cause| cause.to_string());
            let jobs = Vec::from_iter(list(fields, "jobs", job).into_iter().flatten());
            let apps = Vec::from_iter(list(fields, "apps", app).into_iter().flatten());
            if apps.is_empty() && jobs.is_empty() && fields.errors.is_empty() {
                fields.refuse("apps", "is missing: a blackout needs `apps` or `jobs`");
            }
            let (from, to) = (from?, to?);
            if to <= from {
                fields.refuse("to", format!("{to} is not after the start, {from}"));
            }
            Some(Self { from, to, reason: reason?.into(), apps, jobs, ticks })
        })
    }
}
