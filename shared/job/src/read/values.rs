//! Reads single values. An error is the cause alone: the caller knows the field.

use std::ops::RangeInclusive;

use jetjob_protocol::{Period, Timestamp};
use serde_json::Value;

use super::words::Words;
use crate::suggest;

pub type Checked<T> = Result<T, String>;

/// Someone's text for an error: short, and with nothing in it that a terminal would act on.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{}…", text[..cut].escape_debug()),
        None => text.escape_debug().to_string(),
    }
}

pub fn wrong_kind(wanted: &str, value: &Value) -> String {
    let kind = match value {
        Value::Null => "nothing",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    };
    format!("must be {wanted}, and this is {kind}")
}

/// A number is not turned into text, since its spelling (`007`, `1.10`) is already lost.
pub fn text(value: &Value) -> Checked<&str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Err(wrong_kind("text", value)),
        _ => Err(format!("{}; put it in quotes", wrong_kind("text", value))),
    }
}

pub fn at_most(limit: usize, text: &str) -> Checked<&str> {
    match text.len() {
        length if length > limit => Err(format!("must be at most {limit} bytes, and this is {length}")),
        _ => Ok(text),
    }
}

pub fn without_nul(text: &str) -> Checked<&str> {
    if text.contains('\0') {
        Err("must not hold a NUL character, which no process can be given".into())
    } else {
        Ok(text)
    }
}

pub fn not_blank(text: &str) -> Checked<&str> {
    if text.trim().is_empty() { Err("must not be empty".into()) } else { Ok(text) }
}

pub fn boolean(value: &Value) -> Checked<bool> {
    value.as_bool().ok_or_else(|| wrong_kind("true or false, without quotes", value))
}

pub fn whole_number<T: Copy + Into<i64> + TryFrom<i64>>(value: &Value, range: RangeInclusive<T>) -> Checked<T> {
    let (min, max): (i64, i64) = ((*range.start()).into(), (*range.end()).into());
    let wanted = || format!("a whole number from {min} to {max}");
    let Some(number) = value.as_f64() else {
        let quotes = if value.is_string() { ", without quotes" } else { "" };
        return Err(wrong_kind(&(wanted() + quotes), value));
    };
    let fits = number.fract() == 0.0 && (min as f64..=max as f64).contains(&number);
    T::try_from(number as i64).ok().filter(|_| fits).ok_or_else(|| format!("must be {}, and this is {value}", wanted()))
}

pub fn period(value: &Value, shortest: Period) -> Checked<Period> {
    let needs_unit = |number: &str| Err(format!("a duration needs a unit, as in `{number}s` or `{number}m`"));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let period: Period = match value {
        Value::Number(number) => return needs_unit(number.to_string().trim_start_matches('-')),
        Value::String(text) if is_number(text.trim()) => return needs_unit(&shown(text.trim())),
        Value::String(text) => text.parse()?,
        _ => return Err(wrong_kind("a duration such as 30s, 10m or 1h 30m", value)),
    };
    if period < shortest { Err(format!("must be at least {shortest}, and this is {period}")) } else { Ok(period) }
}

pub fn timestamp(value: &Value) -> Checked<Timestamp> {
    value.as_str().ok_or_else(|| wrong_kind("an RFC 3339 time such as 2027-03-01T02:00:00+08:00", value))?.parse()
}

pub fn choice<T: Copy>(value: &Value, words: &Words<T>) -> Checked<T> {
    let listed = || words.iter().map(|(_, spellings)| spellings[0]).collect::<Vec<_>>().join(", ");
    let word = value.as_str().ok_or_else(|| wrong_kind(&format!("one of {}", listed()), value))?.trim();
    let find = |word: &str| words.iter().find(|(_, spellings)| spellings.iter().any(|s| s.eq_ignore_ascii_case(word)));
    if let Some((choice, _)) = find(word) {
        return Ok(*choice);
    }
    let near = suggest(word, words.iter().flat_map(|(_, spellings)| spellings.iter().copied())).and_then(find);
    let advice = near.map(|(_, spellings)| format!("; did you mean `{}`?", spellings[0])).unwrap_or_default();
    Err(format!("`{}` is not one of {}{advice}", shown(word), listed()))
}
