//! Dates as people and spreadsheets write them.

use std::str::FromStr;

use chrono::{Datelike, NaiveDate};

const PLAIN: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y年%m月%d日",
    "%Y%m%d",
    "%d %B %Y",
    "%d. %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
    "%A %d %B %Y",
];

/// Of a date such as 03/04/2027.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    DayFirst,
    MonthFirst,
}

impl FromStr for Order {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("must be dmy or mdy"),
        }
    }
}

fn parse<'a>(text: &'a str, format: &str) -> Option<(NaiveDate, &'a str)> {
    let (date, rest) = NaiveDate::parse_and_remainder(text.trim(), format).ok()?;
    let is_whole =
        !rest.starts_with(|c: char| c.is_ascii_digit()) && (format != "%Y%m%d" || text.trim().len() - rest.len() == 8);
    ((1970..=2200).contains(&date.year()) && is_whole).then_some((date, rest))
}

fn in_order(text: &str, order: Order) -> Option<(NaiveDate, &str)> {
    let (first, second) = if order == Order::DayFirst { ("%d", "%m") } else { ("%m", "%d") };
    ["/", ".", "-"].into_iter().find_map(|mark| parse(text, &[first, second, "%Y"].join(mark)))
}

/// The only order in which the text is a date.
pub fn order_shown_by(text: &str) -> Option<Order> {
    match [Order::DayFirst, Order::MonthFirst].map(|order| in_order(text, order).map(|_| order)) {
        [Some(order), None] | [None, Some(order)] => Some(order),
        _ => None,
    }
}

/// The date that the text begins with, and the rest of the text. An error is for what is meant to be a date.
pub fn at_start(text: &str, order: Option<Order>) -> Result<Option<(NaiveDate, &str)>, String> {
    if let Some(found) = PLAIN.into_iter().find_map(|format| parse(text, format)) {
        return Ok(Some(found));
    }
    let [day_first, month_first] = [Order::DayFirst, Order::MonthFirst].map(|order| in_order(text, order));
    let shown = String::from_iter(text.trim().chars().take(40));
    let found = match (order, day_first, month_first) {
        (Some(Order::DayFirst), ..) => day_first,
        (Some(Order::MonthFirst), ..) => month_first,
        (None, Some((one, _)), Some((other, _))) if one != other => {
            return Err(format!("{shown:?} may be {one} or {other}; write it so, or give --dates dmy or --dates mdy"));
        }
        _ => day_first.or(month_first),
    };
    match found {
        None if looks_like_a_date(text.trim()) => Err(format!("{shown:?} is no whole date; write it as 2027-03-01")),
        found => Ok(found),
    }
}

fn looks_like_a_date(text: &str) -> bool {
    let after_number = |text| str::trim_start_matches(text, |c: char| c.is_ascii_digit());
    let second =
        after_number(text).strip_prefix(['-', '/', '.', '年', '月']).filter(|_| after_number(text).len() < text.len());
    let has_two_numbers = second.is_some_and(|second| (1..=2).contains(&(second.len() - after_number(second).len())));
    has_two_numbers
        || ["%d %B", "%d-%B", "%B %d"]
            .into_iter()
            .any(|it| parse(&format!("2000 {text}"), &format!("%Y {it}")).is_some())
}
