//! Reads both dialects: takes out `L`, `W` and `#`, and has the `cron` crate expand the rest.

use cron::{Schedule, TimeUnitSpec};

use super::bits::Bits;
use super::clock::Clock;
use super::dates::{Dates, Extras, Week};
use super::error::CronError;
use super::field::{Dialect, Field, Unit, number};
use crate::quoted;

/// Enough to list every value of every field.
const LONGEST_BYTES: usize = 2048;

/// Returns the times of day, the days, and whether the expression names fixed times of day.
pub fn parse(expression: &str) -> Result<(Clock, Dates, bool), CronError> {
    if expression.len() > LONGEST_BYTES {
        let length = expression.len();
        return Err(CronError(format!("an expression has at most {LONGEST_BYTES} bytes, and this one has {length}")));
    }
    let plain = plain(expression);
    let [second, minute, hour, day, month, weekday, year] = split(expand_macro(plain.trim())?)?;

    let mut extras = Extras::default();
    let mut rewritten = String::with_capacity(64);
    for field in [second, minute, hour] {
        field.rewrite(&mut rewritten)?;
    }
    let has_plain_days = rewrite_days(day, &mut extras, &mut rewritten)?;
    month.rewrite(&mut rewritten)?;
    extras.week = rewrite_weekdays(weekday, &mut rewritten)?;
    year.rewrite(&mut rewritten)?;
    if day.dialect == Dialect::Quartz {
        check_quartz_days(day, weekday, [second, minute, hour, month, year])?;
    }

    let sets = Schedule::try_from(rewritten).map_err(|cause| CronError(cause.to_string()))?;
    if !sets.years().is_all() {
        extras.years = sets.years().iter().map(u32::cast_signed).collect();
    }
    let clock = Clock { seconds: bits(sets.seconds()), minutes: bits(sets.minutes()), hours: bits(sets.hours()) };
    let dates = Dates {
        days: if has_plain_days { bits(sets.days_of_month()) } else { Bits(0) },
        months: bits(sets.months()),
        weekdays: sets.days_of_week().iter().map(|from_one| from_one - 1).collect(),
        either_day: day.dialect == Dialect::Unix && !day.is_wildcard() && !weekday.is_wildcard(),
        extras: (extras != Extras::default()).then(|| Box::new(extras)),
    };
    Ok((clock, dates, !minute.is_wildcard() && !hour.is_wildcard()))
}

fn bits(set: &impl TimeUnitSpec) -> Bits {
    set.iter().collect()
}

pub fn plain(expression: &str) -> String {
    expression.chars().map(plain_upper_case).collect()
}

/// Chinese and Japanese input methods type full-width forms.
fn plain_upper_case(typed: char) -> char {
    match typed {
        '！'..='～' => char::from((u32::from(typed) - 0xfee0) as u8),
        '、' => ',',
        other => other,
    }
    .to_ascii_uppercase()
}

fn expand_macro(expression: &str) -> Result<&str, CronError> {
    match expression {
        "@YEARLY" | "@ANNUALLY" => Ok("0 0 1 1 *"),
        "@MONTHLY" => Ok("0 0 1 * *"),
        "@WEEKLY" => Ok("0 0 * * 0"),
        "@DAILY" | "@MIDNIGHT" => Ok("0 0 * * *"),
        "@HOURLY" => Ok("0 * * * *"),
        _ if expression.starts_with('@') => Err(CronError(format!(
            "{} is not one of @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually",
            quoted(&expression.to_ascii_lowercase())
        ))),
        _ => Ok(expression),
    }
}

pub fn split(expression: &str) -> Result<[Field<'_>; 7], CronError> {
    use Unit::*;
    let mut words = Vec::with_capacity(7);
    words.extend(expression.split_whitespace());
    let (dialect, texts) = match words[..] {
        [minute, hour, day, month, weekday] => (Dialect::Unix, ["0", minute, hour, day, month, weekday, "*"]),
        [second, minute, hour, day, month, weekday] | [second, minute, hour, day, month, weekday, _] => {
            (Dialect::Quartz, [second, minute, hour, day, month, weekday, words.get(6).unwrap_or(&"*")])
        }
        _ => {
            return Err(CronError(format!(
                "an expression has 5 fields (minute, hour, day of month, month, day of week), \
                 6 with seconds first, or 7 with a year last, and this one has {}",
                words.len()
            )));
        }
    };
    let units = [Second, Minute, Hour, Day, Month, Weekday, Year];
    Ok(std::array::from_fn(|index| Field { unit: units[index], dialect, text: texts[index] }))
}

/// Moves terms with `L` or `W` to `extras`, and tells whether there are others.
fn rewrite_days(field: Field, extras: &mut Extras, out: &mut String) -> Result<bool, CronError> {
    let is_special = |term: &&str| term.starts_with('L') || term.ends_with('W');
    for term in field.text.split(',').filter(is_special) {
        let (date, workday) = term.strip_suffix('W').map_or((term, false), |date| (date, true));
        let Some(offset) = date.strip_prefix('L') else {
            extras.workday_near.insert(field.value(date)?);
            continue;
        };
        let back = if offset.is_empty() { Some(0) } else { offset.strip_prefix('-').and_then(number) };
        let back = back.filter(|back| *back <= 30);
        let back = back.ok_or_else(|| field.error("`L` is written as `L`, `LW`, `L-3` or `L-3W`, up to `L-30`"))?;
        if workday { extras.workday_near_before_last.insert(back) } else { extras.before_last.insert(back) }
    }
    let mut plain = field.text.split(',').filter(|term| !is_special(term)).peekable();
    let has_plain = plain.peek().is_some();
    field.rewrite_terms(plain.chain((!has_plain).then_some("*")), out)?;
    Ok(has_plain)
}

/// Returns the week of the month that `#` or `L` asks for.
fn rewrite_weekdays(field: Field, out: &mut String) -> Result<Option<Week>, CronError> {
    if field.text.contains(',') && field.text.split(',').any(|term| term.contains('#') || term.ends_with('L')) {
        return Err(field.error("`L` and `#` cannot be part of a list"));
    }
    let (weekday, week) = if let Some((weekday, nth)) = field.text.split_once('#') {
        let nth = number(nth).filter(|nth| (1..=5).contains(nth));
        (weekday, Week::Nth(nth.ok_or_else(|| field.error("`#` must be followed by 1 to 5"))?))
    } else if field.text == "L" && field.dialect == Dialect::Quartz {
        return field.rewrite_terms(["SAT"].into_iter(), out).map(|()| None);
    } else if let Some(weekday) = field.text.strip_suffix('L').filter(|weekday| !weekday.is_empty()) {
        (weekday, Week::Last)
    } else {
        return field.rewrite(out).map(|()| None);
    };
    field.value(weekday)?;
    field.rewrite_terms([weekday].into_iter(), out).map(|()| Some(week))
}

/// Quartz wants `?` in one day field. Spring's `*` does as well wherever the two agree on the meaning.
fn check_quartz_days(day: Field, weekday: Field, others: [Field; 5]) -> Result<(), CronError> {
    let with_days = |day: &str, weekday: &str| {
        let [second, minute, hour, month, year] = others.map(|field| field.text);
        let year = if year == "*" { "" } else { year };
        format!("`{}`", [second, minute, hour, day, month, weekday, year].join(" ").trim_end())
    };
    let is_numbered = |term: &str| term == "L" || !term.starts_with(|c: char| c.is_ascii_alphabetic());
    if day.text == "?" && weekday.text == "?" {
        Err(weekday.error(format!("only one day field can be `?`; for every day write {}", with_days("*", "?"))))
    } else if !day.is_any() && !weekday.is_any() {
        Err(weekday.error(format!(
            "the day of month and the day of week cannot both be restricted; write {} or {}",
            with_days(day.text, "?"),
            with_days("?", weekday.text)
        )))
    } else if day.text == "*" && !weekday.is_any() && weekday.text.split([',', '-']).any(is_numbered) {
        Err(weekday.error(format!(
            "1 is Sunday in Quartz but Monday in Spring; write names such as MON-FRI, or {} for Quartz's numbers",
            with_days("?", weekday.text)
        )))
    } else {
        Ok(())
    }
}
