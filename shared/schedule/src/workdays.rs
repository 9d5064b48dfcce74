//! Which days are worked, and where a rule puts a tick. Days count from 1970.

use chrono::{Datelike, Months, NaiveDate};
use serde::{Deserialize, Serialize};

/// A tick moves by no more days than this.
pub(crate) const FURTHEST: i64 = 62;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Workdays {
    pub first: i64,
    /// For each day that is covered.
    pub is_worked: Vec<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    Skip,
    Next,
    Previous,
    NextInMonth,
    /// From 1, or back from -1.
    BusinessDay(i8),
}

/// Where the ticks of one *origin* go. That is the day which the cron names, or for a business day the month's first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Day(i64),
    Nowhere,
    Unknown,
    /// A change of the calendar moved them into the past. They are put on record on this day.
    Lost(i64),
}

/// The days of the month that holds this one.
pub(crate) fn month_of(day: i64) -> std::ops::Range<i64> {
    let first = NaiveDate::from_epoch_days(day as i32).and_then(|date| date.with_day(1)).unwrap_or_default();
    first.to_epoch_days().into()..(first + Months::new(1)).to_epoch_days().into()
}

impl Workdays {
    /// `None` if the day is not covered.
    pub fn works(&self, day: i64) -> Option<bool> {
        self.is_worked.get(usize::try_from(day - self.first).ok()?).copied()
    }

    pub(crate) fn place(&self, origin: i64, rule: Rule) -> Place {
        match rule {
            Rule::Skip => self.nth_worked(origin..=origin, 1),
            Rule::Next => self.nth_worked(origin..=origin + FURTHEST, 1),
            Rule::Previous => self.nth_worked((origin - FURTHEST..=origin).rev(), 1),
            Rule::NextInMonth => match self.nth_worked(origin..month_of(origin).end, 1) {
                Place::Nowhere => self.place(origin, Rule::Previous),
                place => place,
            },
            Rule::BusinessDay(nth @ 1..) => self.nth_worked(month_of(origin), nth.unsigned_abs()),
            Rule::BusinessDay(nth) => self.nth_worked(month_of(origin).rev(), nth.unsigned_abs()),
        }
    }

    fn nth_worked(&self, days: impl Iterator<Item = i64>, mut nth: u8) -> Place {
        for day in days {
            match self.works(day) {
                None => return Place::Unknown,
                Some(true) if nth <= 1 => return Place::Day(day),
                Some(is_worked) => nth -= u8::from(is_worked),
            }
        }
        Place::Nowhere
    }

    /// The days off that follow one another from this day on, in this direction.
    pub(crate) fn days_off_beside(&self, day: i64, step: i64) -> impl Iterator<Item = i64> {
        (1..=FURTHEST).map(move |count| day + count * step).take_while(|other| self.works(*other) == Some(false))
    }
}
