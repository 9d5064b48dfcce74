//! The words by which files tell a day that is worked from a day off.

const WORKED: [&str; 14] = [
    "上班",
    "补班",
    "補班",
    "(班)",
    "（班）",
    "工作日",
    "workday",
    "work day",
    "working day",
    "business day",
    "make-up day",
    "makeup day",
    "working saturday",
    "working sunday",
];
const NOT_WORKED: [&str; 7] = ["不上班", "非工作日", "non-work", "non work", "nonwork", "non-business", "not a "];
const ON: [&str; 12] =
    ["班", "补", "调班", "工作", "on", "work", "worked", "working", "open", "make-up", "make up", "makeup"];
const OFF: [&str; 10] = ["休", "假", "休息", "放假", "休息日", "节假日", "off", "day off", "holiday", "closed"];

/// Of a name or an event's title.
pub fn says_worked(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    ON.contains(&text.as_str()) || has(&WORKED) && !has(&NOT_WORKED)
}

/// The cell says only which kind of day it is.
pub fn is_kind(cell: &str) -> bool {
    [&ON[..], &OFF, &WORKED].concat().contains(&cell.to_lowercase().as_str())
}

pub fn yes_or_no(cell: &str) -> Option<bool> {
    match cell.to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" | "是" => Some(true),
        "false" | "no" | "n" | "0" | "否" => Some(false),
        _ => None,
    }
}

/// Whether a yes under this heading means that the day is worked. `None` if the heading asks something else.
pub fn yes_means_worked(heading: &str) -> Option<bool> {
    let heading = heading.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| heading.contains(word));
    let is_off = has(&["off", "holiday", "closed", "休", "假"]) || has(&NOT_WORKED);
    match (has(&["work", "business", "open", "班", "工作"]) && !has(&NOT_WORKED), is_off) {
        (true, true) | (false, false) => None,
        (is_worked, _) => Some(is_worked),
    }
}

/// Of a column that holds the last day of a range.
pub fn is_end(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    heading == "to" || ["end", "through", "until", "last", "结束", "截止"].iter().any(|word| heading.contains(word))
}
