//! Checks the terms of one field, and rewrites them in the syntax of the `cron` crate, which knows
//! no wrapping ranges, Unix weekday numbers or steps from a name, and does not explain its refusals.

use std::fmt::Write;

use super::error::CronError;
use crate::quoted;

const MONTH_NAMES: [&str; 12] = [
    "JANUARY",
    "FEBRUARY",
    "MARCH",
    "APRIL",
    "MAY",
    "JUNE",
    "JULY",
    "AUGUST",
    "SEPTEMBER",
    "OCTOBER",
    "NOVEMBER",
    "DECEMBER",
];
const WEEKDAY_NAMES: [&str; 7] = ["SUNDAY", "MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY"];

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Quartz,
    Unix,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
    Year,
}

/// One field of an expression, in upper case.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub unit: Unit,
    pub dialect: Dialect,
    pub text: &'a str,
}

impl Field<'_> {
    pub fn error(self, cause: impl std::fmt::Display) -> CronError {
        let name = match self.unit {
            Unit::Second => "second",
            Unit::Minute => "minute",
            Unit::Hour => "hour",
            Unit::Day => "day of month",
            Unit::Month => "month",
            Unit::Weekday => "day of week",
            Unit::Year => "year",
        };
        CronError(format!("{name} {}: {cause}", quoted(self.text)))
    }

    pub fn is_any(self) -> bool {
        matches!(self.text, "*" | "?")
    }

    /// Whether the field starts with `*`, or with what Quartz users write for `*/n`.
    pub fn is_wildcard(self) -> bool {
        let first = self.text.split(',').next().unwrap_or_default();
        // `0/0`, and `0/60` for minutes, are ways to write `0`.
        let steps_from_zero = |(start, step): (&str, &str)| {
            start.bytes().all(|digit| digit == b'0')
                && number(step).is_some_and(|step| (1..self.size()).contains(&step))
        };
        first.starts_with('*') || self.dialect == Dialect::Quartz && first.split_once('/').is_some_and(steps_from_zero)
    }

    /// Appends the whole field and a space to `out`.
    pub fn rewrite(self, out: &mut String) -> Result<(), CronError> {
        self.rewrite_terms(self.text.split(','), out)
    }

    /// Appends `terms`, of which there is at least one, as a field and a space.
    pub fn rewrite_terms<'t>(self, terms: impl Iterator<Item = &'t str>, out: &mut String) -> Result<(), CronError> {
        for term in terms {
            self.rewrite_term(term, out)?;
        }
        out.pop();
        out.push(' ');
        Ok(())
    }

    fn rewrite_term(self, term: &str, out: &mut String) -> Result<(), CronError> {
        if term == "*" || self.text == "?" && self.allows_question_mark() {
            out.push_str("*,");
            return Ok(());
        }
        let (min, _) = self.bounds();
        let (start, end, step) = self.range(term)?;
        let unix_weekday = self.unit == Unit::Weekday && self.dialect == Dialect::Unix;
        // Writing to a `String` cannot fail.
        if start + step <= end && !unix_weekday {
            let _ = write!(out, "{start}-{end}/{step},");
        } else {
            let unwrapped_end = if end < start { end + self.size() } else { end };
            for value in (start..=unwrapped_end).step_by(step as usize) {
                let value = if unix_weekday { value % 7 + 1 } else { (value - min) % self.size() + min };
                let _ = write!(out, "{value},");
            }
        }
        Ok(())
    }

    /// The start, end and step of a term. The end is below the start if the range wraps.
    fn range(self, term: &str) -> Result<(u32, u32, u32), CronError> {
        let (min, max) = self.bounds();
        let quartz = self.dialect == Dialect::Quartz;
        let (base, step) = match term.split_once('/') {
            Some((base, step)) => (base, Some(self.step(step)?)),
            None => (term, None),
        };
        let (start, end) = match base.split_once('-') {
            Some((start, end)) => match (self.value(start)?, self.value(end)?) {
                (start @ 1.., 0) if self.unit == Unit::Weekday && end.starts_with("SUN") => (start, 7),
                range => range,
            },
            None if base == "*" || quartz && base.is_empty() && step.is_some() => (min, max),
            None => match (self.value(base)?, step) {
                (value, None) => return Ok((value, value, 1)),
                (value, Some(0)) if quartz => return Ok((value, value, 1)),
                (value, Some(_)) => (value, max),
            },
        };
        if step == Some(0) {
            Err(self.error("a step must be at least 1"))
        } else if end < start && self.unit == Unit::Year {
            Err(self.error("the range runs backwards"))
        } else if end < start && !quartz {
            let advice = if step.is_none() { format!("; write `{start}-{max},{min}-{end}`") } else { String::new() };
            Err(self.error(format!("a range cannot wrap around in an expression of 5 fields{advice}")))
        } else {
            Ok((start, end, step.unwrap_or(1)))
        }
    }

    fn step(self, text: &str) -> Result<u32, CronError> {
        match number(text) {
            Some(step) if step <= self.size() => Ok(step),
            Some(_) => Err(self.error(format!(
                "a step is at most {}, since it starts afresh when the field does; for a longer interval use `every`",
                self.size()
            ))),
            None => Err(self.error("`/` must be followed by a whole number")),
        }
    }

    /// A number or a name, in the dialect's numbering.
    pub fn value(self, text: &str) -> Result<u32, CronError> {
        let (min, max) = self.bounds();
        let (names, or_names): (&[&str], _) = match (self.unit, self.dialect) {
            (Unit::Month, _) => (&MONTH_NAMES, " or JAN to DEC"),
            (Unit::Weekday, Dialect::Quartz) => (&WEEKDAY_NAMES, " (1 is Sunday) or SUN to SAT"),
            (Unit::Weekday, Dialect::Unix) => (&WEEKDAY_NAMES, " (0 and 7 are Sunday) or SUN to SAT"),
            _ => (&[], ""),
        };
        let named = || names.iter().position(|name| text.len() >= 3 && name.starts_with(text));
        match number(text).or_else(|| Some(min + named()? as u32)) {
            Some(value) if (min..=max).contains(&value) => Ok(value),
            _ if text.is_empty() => Err(self.error("a value is missing before or after `,`, `-`, `/`, `#` or `W`")),
            _ if text == "?" && self.dialect == Dialect::Unix => Err(self.error(
                "`?` belongs to Quartz expressions, which have 6 or 7 fields and start with seconds; \
                 add the missing field, or write `*`",
            )),
            _ if text == "?" => Err(self.error("`?` can only stand alone, as the day of month or the day of week")),
            _ if text == self.text => Err(self.error(format!("must be {min} to {max}{or_names}"))),
            _ => Err(self.error(format!("{} is not {min} to {max}{or_names}", quoted(text)))),
        }
    }

    fn allows_question_mark(self) -> bool {
        self.dialect == Dialect::Quartz && matches!(self.unit, Unit::Day | Unit::Weekday)
    }

    fn bounds(self) -> (u32, u32) {
        match (self.unit, self.dialect) {
            (Unit::Second | Unit::Minute, _) => (0, 59),
            (Unit::Hour, _) => (0, 23),
            (Unit::Day, _) => (1, 31),
            (Unit::Month, _) => (1, 12),
            (Unit::Weekday, Dialect::Quartz) => (1, 7),
            (Unit::Weekday, Dialect::Unix) => (0, 7),
            (Unit::Year, _) => (1970, 2100),
        }
    }

    fn size(self) -> u32 {
        let (min, max) = self.bounds();
        max - min + 1
    }
}

/// Digits only. Too many of them give a number that fits no field.
pub fn number(text: &str) -> Option<u32> {
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().unwrap_or(u32::MAX))
}
