//! A row of one of XXL-JOB's tables.

use std::collections::BTreeMap;

/// Values by column, in lower case. NULL is empty, which XXL-JOB treats alike.
#[derive(Clone, PartialEq)]
pub struct Row(pub BTreeMap<String, String>);

impl Row {
    pub fn has(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// One of XXL-JOB's constants.
    pub fn word(&self, column: &str) -> String {
        self.text(column).trim().to_ascii_uppercase()
    }

    /// `Tables::add` has checked the columns that hold numbers.
    pub fn number(&self, column: &str) -> i64 {
        self.text(column).parse().unwrap_or(0)
    }

    /// The title of a job or a group.
    pub fn title(&self) -> &str {
        let titles = ["name", "job_desc", "title"].map(|column| self.text(column).trim());
        titles.into_iter().find(|title| !title.is_empty()).unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        self.number("trigger_status") == 1
    }
}
