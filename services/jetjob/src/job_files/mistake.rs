//! Something wrong in a file, and its place.

use std::fmt;

use serde::Serialize;

/// Sorts by place.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mistake {
    pub(super) file: String,
    pub(super) line: Option<u64>,
    pub(super) field: String,
    pub(super) message: String,
}

impl Mistake {
    pub(super) fn at(file: &str, line: u64, field: &str, message: impl Into<String>) -> Self {
        Self { file: file.into(), line: Some(line), field: field.into(), message: message.into() }
    }

    /// For a whole file, or a line that holds no field.
    pub(super) fn in_file(file: &str, line: Option<u64>, message: impl Into<String>) -> Self {
        Self { file: file.into(), line, field: String::new(), message: message.into() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.line.map_or(self.file.clone(), |line| format!("{}:{line}", self.file));
        let parts = [&place, &self.field, &self.message].into_iter().filter(|part| !part.is_empty());
        f.write_str(&parts.map(String::as_str).collect::<Vec<_>>().join(": "))
    }
}

/// `; did you mean ...?`, or nothing.
pub fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    jetjob_job::suggest(word, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
}
