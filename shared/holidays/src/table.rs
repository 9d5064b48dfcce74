//! CSV as a spreadsheet saves it. One date a line is a table with one column.

use std::collections::BTreeSet;

use chrono::{NaiveDate, Weekday};

use crate::dates::{self, Order};
use crate::source::{Options, Source, years_of};
use crate::words;

/// Between the two dates of a range.
const THROUGH: [&str; 9] = ["..", "~", "～", "–", "—", "-", "to", "至", "到"];

fn rows_of(text: &str) -> Result<Vec<(u64, Vec<String>)>, String> {
    let text = text.replace('，', ",");
    let lines_with = |mark: &u8| text.lines().filter(|line| line.contains(char::from(*mark))).count();
    // The last of equals wins, since a comma may well be in a name.
    let delimiter = [b',', b'|', b';', b'\t'].into_iter().filter(|it| lines_with(it) > 0).max_by_key(lines_with);
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter.unwrap_or(b',')).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut reader = reader.from_reader(text.as_bytes());
    let row = |record: csv::StringRecord| {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        // The reader counts a record from the empty lines before it.
        let empty = text[start..].bytes().take_while(|byte| *byte == b'\n').count() as u64;
        (record.position().map_or(0, csv::Position::line) + empty, record.iter().map(String::from).collect())
    };
    reader.records().map(|record| record.map(row).map_err(|cause| cause.to_string())).collect()
}

pub fn read(text: &str, options: &Options) -> Result<Source, String> {
    let mut rows = rows_of(text)?;
    rows.retain(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("# "));
    // One date such as 25/12/2027 shows how the file writes them all.
    let shown =
        BTreeSet::from_iter(rows.iter().flat_map(|(_, cells)| cells).filter_map(|it| dates::order_shown_by(it)));
    let order = options.order.or(shown.first().copied().filter(|_| shown.len() == 1));
    let (mut source, mut heading) = (Source::default(), &[][..]);
    for (line, cells) in &rows {
        let is_taken = take_row(&mut source, cells, heading, order).map_err(|cause| format!("line {line}: {cause}"))?;
        let filled = Vec::from_iter(cells.iter().filter(|cell| !cell.is_empty()));
        let is_caption =
            filled.len() == 1 && (filled[0].len() == 4 || !filled[0].contains(|c: char| c.is_ascii_digit()));
        match (is_taken, source.days.is_empty()) {
            (false, true) => heading = cells,
            (false, false) if cells != heading && !is_caption && !cells[0].starts_with('#') => {
                return Err(format!("line {line}: it has no date; write one as 2027-03-01"));
            }
            _ => {}
        }
    }
    source.years = years_of(source.days.keys().copied());
    if source.days.is_empty() { Err("it has no date such as 2027-03-01".into()) } else { Ok(source) }
}

/// Joins the first cells again, if commas have split a date such as `Monday, March 1, 2027`.
fn mended(cells: &[String], order: Option<Order>) -> Vec<String> {
    let is_date = |text: &str| dates::at_start(text, order).is_ok_and(|date| date.is_some());
    let count = (1..=cells.len().min(3)).find(|count| is_date(&cells[..*count].join(", "))).unwrap_or(1);
    [&[cells[..count].join(", ")], &cells[count..]].concat()
}

/// Returns whether the row has a date.
fn take_row(source: &mut Source, cells: &[String], heading: &[String], order: Option<Order>) -> Result<bool, String> {
    let cells = mended(cells, order);
    let (mut days, mut texts, mut is_worked) = (None::<(NaiveDate, NaiveDate)>, Vec::new(), None);
    for (column, cell) in cells.iter().enumerate() {
        let heading = heading.get(column).map_or("", String::as_str);
        match (dates::at_start(cell, order), days, words::yes_or_no(cell)) {
            (Ok(Some((first, rest))), None, _) => {
                let rest = rest.trim_start();
                let after_mark = THROUGH.iter().find_map(|mark| rest.strip_prefix(mark));
                let last = after_mark.map(|rest| dates::at_start(rest, order)).transpose()?.flatten();
                let (last, rest) = last.unwrap_or((first, rest));
                if dates::at_start(rest, order).is_ok_and(|more| more.is_some()) {
                    return Err("it has two dates; give each a line, or write a range as 2027-03-01..2027-03-03".into());
                }
                days = Some((first, last));
                // A spreadsheet adds a time of day.
                let rest = rest.strip_prefix("T0").unwrap_or(rest);
                texts.push(if rest.contains(":00") { rest.split_once(' ').map_or("", |(_, name)| name) } else { rest });
            }
            (Ok(Some((last, _))), Some((first, _)), _) if words::is_end(heading) || last == first => {
                days = Some((first, last))
            }
            (Ok(Some(_)), Some(_), _) => {
                return Err("it has two dates; give each a line, or head the second column `end`".into());
            }
            (Err(cause), days, _) if days.is_none() || words::is_end(heading) => return Err(cause),
            (_, _, Some(yes)) if let Some(means_worked) = words::yes_means_worked(heading) => {
                is_worked = Some(yes == means_worked)
            }
            (_, Some(_), Some(_)) if heading.is_empty() => {
                return Err(format!("{cell:?} may mean off or worked; head its column `off` or `worked`"));
            }
            _ if cell == "调休" => return Err("调休 may mean off or worked; write 休 or 班".into()),
            _ => texts.push(cell),
        }
    }
    let Some((first, last)) = days else { return Ok(false) };
    if last < first {
        return Err(format!("{last} is before {first}"));
    }
    let texts = Vec::from_iter(texts.into_iter().map(|text| text.trim_start_matches([' ', '#', '-', ':', ','])));
    let kind = texts.iter().find(|text| words::is_kind(text)).map(|kind| words::says_worked(kind));
    let is_worked = is_worked.or(kind).unwrap_or_else(|| texts.iter().any(|text| words::says_worked(text)));
    let is_name = |text: &&&str| {
        let is_weekday = text.parse::<Weekday>().is_ok() || text.starts_with("星期") || text.starts_with('周');
        text.contains(char::is_alphabetic) && !words::is_kind(text) && !is_weekday
    };
    let name = texts.iter().find(is_name).copied().unwrap_or_default();
    first.iter_days().take_while(|day| *day <= last).try_for_each(|day| source.add(day, is_worked, name))?;
    Ok(true)
}
