//! Puts files together, and into a calendar that exists.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate};
use jetjob_job::{Calendar, Date};

use crate::source::{Day, Options, Source};

/// The files replace the days of the years that they cover. Other years stay as they are.
pub fn merge(old: Option<Calendar>, mut sources: Vec<Source>, options: &Options) -> Result<Calendar, String> {
    // A year's notice may change the last days of the year before.
    sources.sort_by_key(|source| source.years.first().copied());
    let years = BTreeSet::from_iter(sources.iter().flat_map(|source| source.years.iter().copied()));
    if years.is_empty() {
        return Err("the files cover no year".into());
    }
    let day = |year: &i32, month, day| Date(NaiveDate::from_ymd_opt(*year, month, day).unwrap_or_default());
    let covered = old.as_ref().map(|old| old.from..=old.through);
    let ends = years.iter().flat_map(|year| [day(year, 1, 1), day(year, 12, 31)]);
    let ends = BTreeSet::from_iter(ends.chain(covered.iter().flat_map(|range| [*range.start(), *range.end()])));
    let (first, last) = (ends.first().copied().unwrap_or_default(), ends.last().copied().unwrap_or_default());
    let (from, through) = (options.from.unwrap_or(first), options.through.unwrap_or(last));
    let is_covered =
        |date: &Date| years.contains(&date.0.year()) || covered.as_ref().is_some_and(|it| it.contains(date));
    let holes = Vec::from_iter(
        (from.max(first).day()..=through.min(last).day()).map(Date::of_day).filter(|it| !is_covered(it)),
    );
    if let Some((start, end)) = holes.first().zip(holes.last()).filter(|_| options.from.and(options.through).is_none())
    {
        return Err(format!(
            "no file covers the days from {start} to {end}; add their files, or say with --from and --through what to cover"
        ));
    }

    let (description, names, off, on) = Default::default();
    let empty = Calendar { description, weekdays: Calendar::USUAL_WEEKDAYS.into(), from, through, off, on, names };
    let mut calendar = Calendar { from, through, ..old.unwrap_or(empty) };
    let is_from_next_year = |date: &Date| {
        sources.iter().all(|it| it.is_amended_later) && date.0.ordinal() > 360 && !years.contains(&(date.0.year() + 1))
    };
    let stays = |date: &Date| !years.contains(&date.0.year()) || is_from_next_year(date);
    calendar.off.retain(stays);
    calendar.on.retain(stays);
    calendar.names.retain(|date, _| stays(date));
    for (date, Day { is_worked, name }) in sources.iter().flat_map(|source| source.days.clone()) {
        let date = Date(date);
        let (to, other) =
            if is_worked { (&mut calendar.on, &mut calendar.off) } else { (&mut calendar.off, &mut calendar.on) };
        to.insert(date);
        other.remove(&date);
        calendar.names.remove(&date);
        calendar.names.extend((!name.is_empty()).then_some((date, name)));
    }
    Ok(calendar)
}
