//! A business calendar.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use jetjob_protocol::Timestamp;
use jetjob_schedule::{Tz, Workdays};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::choices::Weekday;

/// An alert comes this many days before a calendar ends.
const NOTICE_DAYS: i64 = 30;

/// A day, written as `2027-03-01`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, format = Date)]
pub struct Date(pub NaiveDate);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Calendar {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Those that are worked. Defaults to Monday to Friday.
    #[schema(value_type = Vec<Weekday>, required = false)]
    pub weekdays: BTreeSet<Weekday>,
    /// The first day that it covers.
    pub from: Date,
    /// The last. Nothing is guessed about later days.
    pub through: Date,
    /// Not worked, whatever their weekday.
    #[schema(value_type = Vec<Date>, required = false)]
    pub off: BTreeSet<Date>,
    /// Worked, whatever their weekday.
    #[schema(value_type = Vec<Date>, required = false)]
    pub on: BTreeSet<Date>,
    /// What days are called, for reasons to quote.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, String>)]
    pub names: BTreeMap<Date, String>,
}

impl Calendar {
    pub const USUAL_WEEKDAYS: [Weekday; 5] = [Weekday::Mon, Weekday::Tue, Weekday::Wed, Weekday::Thu, Weekday::Fri];

    pub fn workdays(&self) -> Workdays {
        let dates = (self.from.day()..=self.through.day()).map(Date::of_day);
        Workdays { first: self.from.day(), is_worked: dates.map(|date| self.works(date)).collect() }
    }

    /// Whether or not it covers the date.
    pub fn works(&self, date: Date) -> bool {
        let is_usual = self.weekdays.iter().any(|weekday| *weekday as u32 == date.0.weekday() as u32);
        self.on.contains(&date) || is_usual && !self.off.contains(&date)
    }

    /// Or has ended.
    pub fn ends_soon(&self, today: Date) -> bool {
        self.through.day() - today.day() <= NOTICE_DAYS
    }
}

impl Date {
    pub fn of(at: Timestamp, zone: Tz) -> Self {
        Self(zone.local(at.0).date_naive())
    }

    pub fn of_day(since_1970: i64) -> Self {
        Self(NaiveDate::from_epoch_days(since_1970 as i32).unwrap_or_default())
    }

    /// Since 1970.
    pub fn day(self) -> i64 {
        self.0.to_epoch_days().into()
    }
}

impl FromStr for Date {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let date = NaiveDate::parse_from_str(text.trim(), "%Y-%m-%d").ok();
        let date = date.filter(|date| (1970..=9999).contains(&date.year())).map(Self);
        date.ok_or_else(|| "must be a date such as 2027-03-01, from 1970 on".into())
    }
}

impl TryFrom<String> for Date {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Date> for String {
    fn from(date: Date) -> Self {
        date.to_string()
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
