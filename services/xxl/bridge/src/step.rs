//! An XXL-JOB handler as a step of a workflow: its item is its param, and its message may be its output.

use std::borrow::Cow;

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_protocol::wire::Grant;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

/// What a record keeps of its step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: SmolStr,
    pub item: Option<u16>,
    /// The attempt's ID does not tell it.
    pub shard: u16,
    /// The executor's, which may be another than the job's.
    pub app: SmolStr,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    Json(String),
    TooLarge(u64),
}

impl Output {
    /// Only a list or an object counts, since a message such as `120` is rarely meant as JSON.
    pub fn of(message: &str) -> Option<Self> {
        let is_json =
            message.trim_start().starts_with(['[', '{']) && serde_json::from_str::<IgnoredAny>(message).is_ok();
        is_json.then(|| match message.len() {
            ..=OUTPUT_BYTES => Self::Json(message.into()),
            bytes => Self::TooLarge(bytes as u64),
        })
    }
}

pub fn params(grant: &Grant) -> Cow<'_, str> {
    match grant.step.as_ref().and_then(|step| step.item.as_deref()) {
        Some(item) => serde_json::from_str(item).map_or(Cow::Borrowed(item), Cow::Owned),
        None => Cow::Borrowed(&grant.params),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_list_or_object_is_an_output() {
        for message in [r#"["east"]"#, r#" {"rows": 3}"#] {
            assert_eq!(Output::of(message), Some(Output::Json(message.into())));
        }
        for message in ["", "120", r#""text""#, "[INFO] done", r#"["east", "we..."#] {
            assert_eq!(Output::of(message), None, "{message}");
        }
        assert_eq!(Output::of(&format!("[{}]", " ".repeat(OUTPUT_BYTES))), Some(Output::TooLarge(65_538)));
    }
}
