//! Names for apps and jobs, which in XXL-JOB are any text. Stored records depend on them, so they never change.

use jetjob_protocol::check_name;
use uuid::Uuid;

use crate::row::Row;

/// Leaves room for an ID or a hash in a name.
const WORDS_CHARS: usize = 40;

pub fn hash(text: &str) -> String {
    Uuid::new_v5(&Uuid::NAMESPACE_URL, text.as_bytes()).simple().to_string()
}

/// The app for an XXL-JOB `appname`. A name that jetjob cannot take as it is gets a hash, so that no
/// two apps become one.
pub fn app_name(appname: &str) -> String {
    let appname = appname.trim();
    if check_name(appname).is_ok() {
        return appname.into();
    }
    let words = appname.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let plain = words.collect::<Vec<_>>().join("-");
    format!("{:.55}-{:.8}", if plain.is_empty() { "app" } else { &plain }, hash(appname))
}

pub fn description(id: i64, title: &str) -> String {
    format!("{title} (XXL-JOB {id})").trim().into()
}

/// The ID and the title that a [`description`] holds.
pub fn id_and_title(description: &str) -> Option<(i64, &str)> {
    let (title, id) = description.trim_end().strip_suffix(')')?.rsplit_once("(XXL-JOB ")?;
    Some((id.parse().ok()?, title.trim_end()))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_appname_gives_an_app_of_its_own() {
        assert_eq!(app_name(" xxl-job_sample "), "xxl-job_sample");
        assert_eq!(app_name("order.service"), "order-service-c7d03f6f");
        assert_ne!(app_name("东区"), app_name("西区"));
        for appname in ["东区", "a b", ">", &"x".repeat(65)] {
            assert_eq!(check_name(&app_name(appname)), Ok(()), "{appname}");
        }
    }
}
