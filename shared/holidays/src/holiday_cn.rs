//! The JSON of the holiday-cn project: one year's days off, and the weekend days that are worked for them.

use serde::Deserialize;

use crate::dates;
use crate::source::{Options, Source};

#[derive(Deserialize)]
struct Year {
    year: i32,
    days: Vec<Day>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Day {
    #[serde(default)]
    name: String,
    date: String,
    is_off_day: bool,
}

pub fn read(text: &str, options: &Options) -> Result<Source, String> {
    let Year { year, days } =
        serde_json::from_str(text).map_err(|cause| format!("this is no holiday-cn file: {cause}"))?;
    let mut source = Source { is_amended_later: true, ..Source::default() };
    for day in &days {
        let date = dates::at_start(&day.date, options.order)?.ok_or_else(|| format!("{:?} is no date", day.date))?.0;
        source.add(date, !day.is_off_day, &day.name)?;
    }
    if source.days.keys().any(|date| chrono::Datelike::year(date) == year) {
        source.years.insert(year);
    } else {
        source.notes.push(format!("it lists no day of {year}, as before the notice is out, so {year} is not covered"));
    }
    Ok(source)
}
