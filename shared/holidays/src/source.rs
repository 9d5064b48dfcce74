//! What one file says.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, NaiveDate};
use jetjob_job::Date;

use crate::dates::Order;

const MOST_DAYS: usize = 40_000;
const NAME_BYTES: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The range to cover, in place of the years that the files have.
    pub from: Option<Date>,
    pub through: Option<Date>,
    pub order: Option<Order>,
    pub today: Date,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Day {
    pub is_worked: bool,
    pub name: String,
}

#[derive(Debug, Default)]
pub struct Source {
    pub(crate) days: BTreeMap<NaiveDate, Day>,
    /// Those of which it has all the days.
    pub(crate) years: BTreeSet<i32>,
    /// The next year's file may change the last days of a year.
    pub(crate) is_amended_later: bool,
    pub notes: Vec<String>,
}

impl Source {
    pub(crate) fn add(&mut self, date: NaiveDate, is_worked: bool, name: &str) -> Result<(), String> {
        let name = name.trim()[..name.trim().floor_char_boundary(NAME_BYTES)].into();
        if self.days.entry(date).or_insert(Day { is_worked, name }).is_worked != is_worked {
            return Err(format!("{date} is both a day off and a day that is worked"));
        } else if self.days.len() > MOST_DAYS {
            return Err(format!("a file has at most {MOST_DAYS} days"));
        }
        Ok(())
    }
}

/// The years that these dates, in order, stand for. A New Year holiday reaches into a year of which the file says
/// nothing else, and that year must not count as one without holidays.
pub fn years_of(dates: impl Iterator<Item = NaiveDate>) -> BTreeSet<i32> {
    let dates = BTreeSet::from_iter(dates);
    let all = BTreeSet::from_iter(dates.iter().map(NaiveDate::year));
    let is_spill = |date: &&NaiveDate| match date.month() {
        12 => all.contains(&(date.year() + 1)),
        1 => all.contains(&(date.year() - 1)),
        _ => false,
    };
    let is_edge = |date: &&NaiveDate| [all.first(), all.last()].contains(&Some(&date.year()));
    let whole = BTreeSet::from_iter(dates.iter().filter(|it| !is_spill(it) || !is_edge(it)).map(NaiveDate::year));
    if whole.is_empty() { all } else { whole }
}
