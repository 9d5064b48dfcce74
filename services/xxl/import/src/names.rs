//! Names for jobs, which XXL-JOB knows only by ID and a title that is any text.

use crate::tables::Row;

/// Leaves room for an ID or a hash in a name.
const WORDS_CHARS: usize = 40;

/// The ID makes it distinct, whatever other jobs come and go.
pub fn job_name(id: i64, row: &Row) -> String {
    let glue = row.word("glue_type");
    let title = Some(row.title()).filter(|title| title.is_ascii()).unwrap_or_default();
    let what = glue.strip_prefix("GLUE_").unwrap_or(row.text("executor_handler"));
    let words = [title, what].into_iter().map(words).find(|words| !words.is_empty());
    format!("{}-{id}", words.as_deref().unwrap_or("job"))
}

/// The ASCII words of `text`, also those of camel case, in lower case with `-` between them.
pub fn words(text: &str) -> String {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c } else { ' ' });
    }
    let joined = spaced.split_whitespace().collect::<Vec<_>>().join("-").to_ascii_lowercase();
    format!("{joined:.WORDS_CHARS$}").trim_end_matches('-').into()
}
