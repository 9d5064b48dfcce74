//! The days on which a cron expression fires.

use std::iter::successors;

use chrono::{Datelike, NaiveDate};

use super::bits::Bits;

/// The dates that an expression matches, as days since 1970.
#[derive(Clone, Debug, PartialEq)]
pub struct Dates {
    pub days: Bits,
    pub months: Bits,
    /// Sunday is 0.
    pub weekdays: Bits,
    /// Whether a day needs to match only one of the two day fields.
    pub either_day: bool,
    /// Boxed, since few expressions have any and a scheduler holds very many.
    pub extras: Option<Box<Extras>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    /// The `n` of `L-n`.
    pub before_last: Bits,
    /// The `n` of `nW`.
    pub workday_near: Bits,
    /// The `n` of `L-nW`.
    pub workday_near_before_last: Bits,
    /// Narrows the weekday to one in each month.
    pub week: Option<Week>,
    /// In rising order. Empty means every year.
    pub years: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Week {
    Nth(u32),
    Last,
}

impl Dates {
    /// The first match at or after `day`.
    pub fn next(&self, day: i64) -> Option<i64> {
        /// Every kind of year, by length and first weekday, comes round within this many years.
        const CYCLE: i32 = 40;
        let start = Month::holding(day)?;
        let last_year = self.years().last().copied().unwrap_or(start.year + CYCLE);
        let mut month = start;
        while month.year <= last_year {
            let year = self.year_from(month.year)?;
            if year > month.year {
                month = Month::holding(NaiveDate::from_yo_opt(year, 1)?.to_epoch_days().into())?;
            }
            if let Some(date) = self.matches_in(month).first_from(month.date_of(day)) {
                return Some(month.first_day + i64::from(date) - 1);
            }
            month = month.next();
        }
        None
    }

    pub fn has(&self, day: i64) -> bool {
        self.count(day, day + 1) > 0
    }

    /// The number of matches in `from..until`.
    pub fn count(&self, from: i64, until: i64) -> u64 {
        let months = successors(Month::holding(from), |month| Some(month.next()));
        let in_month = |month: Month| {
            let matches = self.matches_in(month);
            matches.count_below(month.date_of(until)) - matches.count_below(month.date_of(from))
        };
        months
            .take_while(|month| month.first_day < until)
            .filter(|month| self.year_from(month.year) == Some(month.year))
            .map(in_month)
            .sum()
    }

    fn years(&self) -> &[i32] {
        self.extras.as_ref().map_or(&[], |extras| &extras.years)
    }

    /// The first matching year at or after `year`.
    fn year_from(&self, year: i32) -> Option<i32> {
        match self.years() {
            [] => Some(year),
            years => years.get(years.partition_point(|earlier| *earlier < year)).copied(),
        }
    }

    /// The dates that match in `month`, if its year does.
    fn matches_in(&self, month: Month) -> Bits {
        const WEEK: u64 = 0x7f;
        const FIVE_WEEKS: u64 = 1 | 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
        if !self.months.has(month.number) {
            return Bits(0);
        }
        let length = month.length();
        let first_week = (self.weekdays.0 | self.weekdays.0 << 7) >> month.weekday(1) & WEEK;
        let mut by_weekday = (first_week * FIVE_WEEKS) << 1;
        let mut by_date = self.days;
        if let Some(extras) = &self.extras {
            let from_end = |offsets: Bits| offsets.iter().filter(|back| *back < length).map(|back| length - back);
            let near = extras.workday_near.iter().filter(|date| *date <= length);
            let workdays = near.chain(from_end(extras.workday_near_before_last)).map(|date| month.workday_near(date));
            from_end(extras.before_last).chain(workdays).for_each(|date| by_date.insert(date));
            by_weekday &= match extras.week {
                Some(Week::Nth(nth)) => WEEK << (7 * nth - 6),
                Some(Week::Last) => WEEK << (length - 6),
                None => u64::MAX,
            };
        }
        let matches = if self.either_day { by_date.0 | by_weekday } else { by_date.0 & by_weekday };
        Bits(matches & ((2 << length) - 2))
    }
}

/// Its dates count from 1.
#[derive(Clone, Copy)]
struct Month {
    year: i32,
    number: u32,
    /// In days since 1970.
    first_day: i64,
}

impl Month {
    fn holding(day: i64) -> Option<Self> {
        let date = NaiveDate::from_epoch_days(day.try_into().ok()?)?;
        Some(Self { year: date.year(), number: date.month(), first_day: day - i64::from(date.day0()) })
    }

    fn next(self) -> Self {
        Self {
            year: self.year + i32::from(self.number == 12),
            number: self.number % 12 + 1,
            first_day: self.first_day + i64::from(self.length()),
        }
    }

    fn length(self) -> u32 {
        match self.number {
            2 => 28 + u32::from(self.year % 4 == 0 && (self.year % 100 != 0 || self.year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        }
    }

    /// The date of `day`: 1 if it lies before this month, and above the last date if it lies after.
    fn date_of(self, day: i64) -> u32 {
        (day - self.first_day + 1).clamp(1, 32) as u32
    }

    /// Sunday is 0. The first day of 1970 was a Thursday.
    fn weekday(self, date: u32) -> u32 {
        (self.first_day + i64::from(date) + 3).rem_euclid(7) as u32
    }

    /// The nearest of Monday to Friday that is in the same month.
    fn workday_near(self, date: u32) -> u32 {
        match self.weekday(date) {
            6 if date == 1 => 3,
            6 => date - 1,
            0 if date == self.length() => date - 2,
            0 => date + 1,
            _ => date,
        }
    }
}
