//! Labels: what an executor says of itself, and what work asks of it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::limits::{LABELS, NAME_CHARS};

/// Values by name, such as `{region: east}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[schema(value_type = BTreeMap<String, String>)]
pub struct Labels(Arc<BTreeMap<SmolStr, SmolStr>>);

impl Labels {
    pub fn new<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, String> {
        let mut labels = BTreeMap::new();
        for (name, value) in pairs {
            if !is_word(name) || !is_word(value) {
                let rule = format!("1 to {NAME_CHARS} letters, digits or - _ . : /");
                let (name, value) = (shown(name), shown(value));
                return Err(format!("a label's name and value each have {rule}, unlike `{name}={value}`"));
            } else if labels.insert(SmolStr::new(name), SmolStr::new(value)).is_some_and(|other| other != value) {
                return Err(format!("the label {name} has two values"));
            } else if labels.len() > LABELS {
                return Err(format!("there can be at most {LABELS} labels"));
            }
        }
        Ok(Self(Arc::new(labels)))
    }

    /// Those of `wanted` that are not among these.
    pub fn lacking<'a>(&'a self, wanted: &'a Self) -> impl Iterator<Item = (&'a SmolStr, &'a SmolStr)> {
        wanted.iter().filter(|(name, value)| self.get(*name) != Some(value))
    }

    pub fn has_all(&self, wanted: &Self) -> bool {
        self.lacking(wanted).next().is_none()
    }
}

fn is_word(text: &str) -> bool {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_.:/".contains(c));
    is_plain && (1..=NAME_CHARS).contains(&text.chars().count())
}

fn shown(text: &str) -> String {
    text.chars().take(NAME_CHARS).flat_map(char::escape_debug).collect()
}

impl<'a> FromIterator<(&'a SmolStr, &'a SmolStr)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a SmolStr, &'a SmolStr)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect()))
    }
}

impl Deref for Labels {
    type Target = BTreeMap<SmolStr, SmolStr>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Reads `a=b,c=d`.
impl FromStr for Labels {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pairs = text.split(',').filter(|pair| !pair.trim().is_empty()).map(|pair| {
            pair.split_once('=').ok_or_else(|| format!("a label is written as NAME=VALUE, unlike `{}`", shown(pair)))
        });
        let pairs = pairs.collect::<Result<Vec<_>, _>>()?;
        Self::new(pairs.into_iter().map(|(name, value)| (name.trim(), value.trim())))
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.iter().map(|(name, value)| format!("{name}={value}"))).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_read_as_people_type_them() {
        assert_eq!(" zone = 华东 ,a=b,a=b,".parse::<Labels>().unwrap().to_string(), "a=b,zone=华东");
        assert!("".parse::<Labels>().unwrap().is_empty());
        for (text, cause) in
            [("gpu", "VALUE, unlike `gpu`"), ("a=", "`a=`"), ("a=b c=d", "1 to 64"), ("a=b,a=c", "two")]
        {
            assert!(text.parse::<Labels>().unwrap_err().contains(cause), "{text}");
        }
    }
}
