//! iCalendar. Each event is days off, unless its title says that they are worked.
//!
//! Times are taken as they are written, since only their dates matter.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use icalendar::{Calendar, CalendarComponent, Component, Event};
use jetjob_protocol::Period;
use rrule::{RRule, Tz, Unvalidated};

use crate::source::{Options, Source, years_of};
use crate::words::says_worked;

/// A rule with no end is followed for so many years from now.
const YEARS_AHEAD: i32 = 10;
const MOST_REPEATS: u16 = 10_000;
const APPLE_KIND: &str = "X-APPLE-SPECIAL-DAY";

fn time_of(text: &str) -> Result<NaiveDateTime, String> {
    let text = text.trim();
    let date = NaiveDate::parse_from_str(text, "%Y%m%d").map(NaiveDateTime::from);
    let time = date.or_else(|_| NaiveDateTime::parse_from_str(text.trim_end_matches('Z'), "%Y%m%dT%H%M%S"));
    time.map_err(|_| format!("{text:?} is no date"))
}

fn times_in(event: &Event, name: &str) -> Result<Vec<NaiveDateTime>, String> {
    let listed = event.multi_properties().get(name).into_iter().flatten().chain(event.properties().get(name));
    listed.flat_map(|property| property.value().split(',')).map(time_of).collect()
}

fn length_of(event: &Event, start: NaiveDateTime) -> Result<TimeDelta, String> {
    let length = match (event.property_value("DTEND"), event.property_value("DURATION")) {
        (Some(end), _) => time_of(end)? - start,
        (None, Some(text)) => {
            let period = text.to_lowercase().replace(['p', 't'], "").replace('w', "d").parse::<Period>()?;
            TimeDelta::milliseconds(period.0.saturating_mul(if text.contains('W') { 7 } else { 1 }))
        }
        (None, None) => TimeDelta::zero(),
    };
    match length.num_days() {
        _ if length.is_zero() => Ok(TimeDelta::days(1)),
        0..=366 if length > TimeDelta::zero() => Ok(length),
        _ => Err("it must end after it starts, and within a year".into()),
    }
}

/// When it starts, and whether it goes on for ever.
fn starts_of(event: &Event, start: NaiveDateTime, horizon: NaiveDate) -> Result<(Vec<NaiveDateTime>, bool), String> {
    let (mut starts, mut is_endless) = ([vec![start], times_in(event, "RDATE")?].concat(), false);
    if let Some(text) = event.property_value("RRULE") {
        let instant = |time: NaiveDateTime| time.and_utc().with_timezone(&Tz::UTC);
        let (until, rest): (Vec<_>, Vec<_>) =
            text.split(';').partition(|part| part.to_uppercase().starts_with("UNTIL="));
        let until = until.first().map(|part| time_of(&part[6..])).transpose()?;
        let rule: RRule<Unvalidated> =
            rest.join(";").parse().map_err(|cause| format!("its RRULE is wrong: {cause}"))?;
        is_endless = until.is_none() && rule.get_count().is_none();
        let last = until.map_or(if is_endless { horizon } else { NaiveDate::MAX }, |until| until.date());
        let set = rule.build(instant(start)).map_err(|cause| format!("its RRULE is wrong: {cause}"))?.limit();
        let repeats = set.into_iter().map(|time| time.naive_utc()).take_while(|time| time.date() <= last);
        starts.extend(repeats.take(MOST_REPEATS.into()));
        if starts.len() > MOST_REPEATS.into() {
            return Err(format!("it repeats more than {MOST_REPEATS} times"));
        }
    }
    let left_out = BTreeSet::from_iter(times_in(event, "EXDATE")?.iter().map(NaiveDateTime::date));
    starts.retain(|start| !left_out.contains(&start.date()));
    Ok((starts, is_endless))
}

pub fn read(text: &str, options: &Options) -> Result<Source, String> {
    let text = Vec::from_iter(text.lines().map(str::trim_end).filter(|line| !line.is_empty())).join("\r\n");
    let calendar: Calendar = text.parse().map_err(|cause: String| {
        format!("this iCalendar file cannot be read: {}", String::from_iter(cause.chars().take(200)))
    })?;
    let events = Vec::from_iter(calendar.iter().filter_map(CalendarComponent::as_event));
    let is_apples = events.iter().any(|event| event.property_value(APPLE_KIND).is_some());
    let moved =
        events.iter().filter_map(|it| Some((it.get_uid()?, time_of(it.property_value("RECURRENCE-ID")?).ok()?.date())));
    let moved = BTreeSet::from_iter(moved);
    let horizon = NaiveDate::from_ymd_opt(options.today.0.year() + YEARS_AHEAD, 12, 31).unwrap_or_default();
    let horizon = options.through.map_or(horizon, |through| through.0);
    let (mut source, mut listed, mut observances) = (Source::default(), Vec::new(), 0);
    for event in events.iter().filter(|it| it.property_value("STATUS") != Some("CANCELLED")) {
        // Public calendars also list days that are only of note.
        if event.get_description().is_some_and(|it| it.starts_with("Observance"))
            || is_apples && event.property_value(APPLE_KIND).is_none()
        {
            observances += 1;
            continue;
        }
        let (name, written) =
            (event.get_summary().unwrap_or_default(), event.property_value("DTSTART").unwrap_or_default());
        let mut take = || {
            let (start, is_worked) = (time_of(written)?, says_worked(name));
            let (length, (mut starts, is_endless)) = (length_of(event, start)?, starts_of(event, start, horizon)?);
            if written.ends_with('Z') && start.time() != NaiveTime::MIN {
                return Err("its time is in UTC, so its day depends on a zone; make it an all-day event".to_string());
            } else if length < TimeDelta::hours(8) && !is_worked {
                return Err("it takes only part of a day; make it an all-day event, or remove it".to_string());
            }
            let is_moved = |start: &NaiveDateTime| moved.contains(&(event.get_uid().unwrap_or_default(), start.date()));
            starts.retain(|start| event.property_value("RECURRENCE-ID").is_some() || !is_moved(start));
            for start in starts {
                for day in start.date().iter_days().take_while(|day| NaiveDateTime::from(*day) < start + length) {
                    source.add(day, is_worked, name)?;
                    listed.extend((!is_endless && event.property_value("RECURRENCE-ID").is_none()).then_some(day));
                }
            }
            Ok(())
        };
        take().map_err(|cause| format!("the event {name:?} of {written}: {cause}"))?;
    }
    // Where some holidays are listed year by year, the repeating ones alone do not make a year.
    source.years = years_of(if listed.is_empty() { source.days.keys().copied().collect() } else { listed }.into_iter());
    source
        .notes
        .extend((observances > 0).then(|| format!("{observances} of its events are no days off, and are left out")));
    if source.days.is_empty() { Err("it has no event".into()) } else { Ok(source) }
}
