//! Reads a job's `tags`.

use jetjob_protocol::limits::{TAG_CHARS, TAGS};
use serde_json::Value;
use smol_str::SmolStr;

use super::values::{Checked, shown, text, wrong_kind};

pub fn tags(value: &Value) -> Checked<Vec<SmolStr>> {
    let list = value.as_array().ok_or_else(|| wrong_kind("a list of tags such as [nightly, finance]", value))?;
    if list.len() > TAGS {
        return Err(format!("a job has at most {TAGS} tags, and this one has {}", list.len()));
    }
    let mut tags: Vec<SmolStr> = Vec::new();
    for tag in list {
        let tag = text(tag)?;
        // With no space in it, a tag is one word of a search.
        let is_plain = tag.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
        if !is_plain || !(1..=TAG_CHARS).contains(&tag.chars().count()) {
            return Err(format!(
                "`{}` is not a tag, which has 1 to {TAG_CHARS} letters, digits or - _ . : /",
                shown(tag)
            ));
        } else if tags.iter().any(|earlier| earlier == tag) {
            return Err(format!("{tag} is listed twice"));
        }
        tags.push(tag.into());
    }
    Ok(tags)
}
