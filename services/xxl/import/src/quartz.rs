//! Rewrites a cron expression to the part of it that XXL-JOB heeds.
//!
//! Its parser reads each term for as long as that makes sense, and ignores the rest. jetjob would
//! refuse such a term, or heed all of it and fire at other times.

const DAY: usize = 3;
const MONTH: usize = 4;
const WEEKDAY: usize = 5;
const FIELDS: usize = 7;
const LAST_YEAR: u32 = 2100;

/// In upper case, with single spaces.
pub fn as_heeded(expression: &str) -> String {
    let field = |(index, text): (usize, &str)| {
        let terms = text.split(',').filter(|term| !term.is_empty());
        terms.map(|term| heeded_term(index, term)).collect::<Vec<_>>().join(",")
    };
    let expression = expression.to_ascii_uppercase();
    expression.split_whitespace().take(FIELDS).enumerate().map(field).collect::<Vec<_>>().join(" ")
}

/// Leaves out the years that jetjob does not have, unless no other is left. It takes what [`as_heeded`] gives.
pub fn within_known_years(expression: &str) -> String {
    let Some((rest, years)) = expression.rsplit_once(' ').filter(|_| expression.split(' ').count() == FIELDS) else {
        return expression.into();
    };
    let is_far = |digits: &str| digits.parse().is_ok_and(|year: u64| year > LAST_YEAR.into());
    let term = |term: &str| match split_digits(term) {
        (start, _) if is_far(start) => None,
        (start, rest) => match number_after('-', rest) {
            Some((end, step)) if is_far(end) => Some(format!("{start}-{LAST_YEAR}{step}")),
            _ => Some(term.into()),
        },
    };
    match Vec::from_iter(years.split(',').filter_map(term)).join(",") {
        none if none.is_empty() => expression.into(),
        years => format!("{rest} {years}"),
    }
}

fn heeded_term(field: usize, term: &str) -> String {
    let is_named = matches!(field, MONTH | WEEKDAY) && term.starts_with(|c: char| c.is_ascii_alphabetic());
    match term.chars().next() {
        Some('?') => "?".into(),
        Some('L') => term.into(),
        Some('*') => every_value(term, "*", &term[1..]),
        Some('/') => every_value(term, "", term),
        Some('0'..='9') => numbers(field, term),
        _ if is_named && term.is_ascii() && term.len() > 3 => names(field, term).into(),
        _ => term.into(),
    }
}

fn every_value(term: &str, star: &str, rest: &str) -> String {
    match number_after('/', rest) {
        Some((step, _)) if !is_zero(step) => format!("{star}/{step}"),
        None if rest.starts_with('/') => term.into(),
        _ => "*".into(),
    }
}

/// Three letters are the whole name, so `MONDAY-FRIDAY` is Monday alone.
fn names(field: usize, term: &str) -> &str {
    let length = match term.as_bytes()[3] {
        b'-' => 7,
        b'#' if field == WEEKDAY => term.len(),
        b'L' if field == WEEKDAY => 4,
        _ => 3,
    };
    term.get(..length).unwrap_or(term)
}

fn numbers(field: usize, term: &str) -> String {
    let (start, rest) = split_digits(term);
    // The parser's own number for `*`.
    if start == "99" && !rest.starts_with('-') {
        return every_value(term, "*", rest);
    }
    if let Some((end, rest)) = number_after('-', rest) {
        return match number_after('/', rest) {
            Some((step, _)) if is_zero(step) => start.into(),
            Some((step, _)) => format!("{start}-{end}/{step}"),
            None => format!("{start}-{end}"),
        };
    }
    match (number_after('/', rest), rest.chars().next()) {
        (Some((step, _)), _) => format!("{start}/{step}"),
        (_, Some(mark @ ('L' | 'W'))) if matches!(field, DAY | WEEKDAY) => format!("{start}{mark}"),
        (_, Some('#' | '-' | '/')) => term.into(),
        _ => start.into(),
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

fn number_after(sign: char, text: &str) -> Option<(&str, &str)> {
    text.strip_prefix(sign).map(split_digits).filter(|(digits, _)| !digits.is_empty())
}

fn is_zero(digits: &str) -> bool {
    digits.bytes().all(|digit| digit == b'0')
}
