//! Reads the fields that say where work runs, and how much of it.

use jetjob_protocol::Labels;
use jetjob_protocol::limits::POOL_KEY_BYTES;
use serde_json::Value;

use super::fields::{Fields, Shape};
use super::values::{Checked, at_most, not_blank, text, whole_number, wrong_kind};
use crate::{Canary, FieldError, Settings};

pub const CANARY: Shape = Shape {
    path: "canary",
    fields: &["labels", "percent"],
    ignored: &[],
    synonyms: &[("weight", "percent"), ("share", "percent")],
    nested: &[],
    example: r#"{labels: {version: v2}, percent: 10}"#,
};

pub fn labels(value: &Value) -> Checked<Labels> {
    let Some(labels) = value.as_object() else {
        let advice = if value.is_array() { "; did you mean `tags`?" } else { "" };
        return Err(wrong_kind("a mapping such as {region: east}", value) + advice);
    };
    Labels::new(labels.iter().map(|(name, value)| Ok((name.as_str(), text(value)?))).collect::<Checked<Vec<_>>>()?)
}

pub fn canary(value: &Value, errors: &mut Vec<FieldError>) -> Option<Box<Canary>> {
    let mut fields = Fields::new(value, &CANARY, errors)?;
    let some = |value| Some(labels(value)?).filter(|it| !it.is_empty()).ok_or_else(|| "must not be empty".into());
    let (labels, percent) =
        (fields.required("labels", some), fields.required("percent", |it| whole_number(it, 0..=100)));
    Some(Box::new(Canary { labels: labels?, percent: percent? }))
}

pub fn check_pool_key(key: &str) -> Checked<&str> {
    match not_blank(at_most(POOL_KEY_BYTES, key)?)?.chars().find(|c| c.is_control()) {
        Some(control) => Err(format!("must not hold control characters, and this has {control:?}")),
        None => Ok(key),
    }
}

/// Refuses settings that go against each other.
pub fn check_placement(fields: &mut Fields, settings: Settings) {
    let has_pool = fields.has("pool") || settings.pool().is_some() || settings.step.is_none() && fields.has("steps");
    if fields.has("pool_key") && !has_pool {
        fields.refuse("pool_key", "applies only with `pool`");
    }
    let (Some(labels), Some(canary)) = (settings.labels(), settings.canary()) else { return };
    if let Some(name) = canary.labels.keys().find(|name| labels.contains_key(*name)) {
        fields.refuse("canary", format!("the label {name} is in `labels` too, so it cannot set the canary apart"));
    }
}
