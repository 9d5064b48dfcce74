//! Matches the keys of a mapping to the fields it may have, and gathers what is wrong.

use serde_json::Value;

use super::values::{Checked, shown, wrong_kind};
use crate::{FieldError, suggest};

/// Unknown fields of one mapping that get an error each. The rest share one.
const UNKNOWN_FIELDS: usize = 50;

/// What a mapping may hold.
pub struct Shape {
    /// Empty for the job itself.
    pub path: &'static str,
    pub fields: &'static [&'static str],
    /// Allowed, but never suggested.
    pub ignored: &'static [&'static str],
    /// Names from other schedulers, and the field to use instead.
    pub synonyms: &'static [(&'static str, &'static str)],
    pub nested: &'static [&'static Shape],
    pub example: &'static str,
}

impl Shape {
    fn error(&self, field: &str, message: String) -> FieldError {
        let field = match (self.path, field) {
            ("", "") => "job".into(),
            (only, "") | ("", only) => only.into(),
            (path, field) => format!("{path}.{field}"),
        };
        FieldError { field, message }
    }

    fn unknown(&self, key: &str) -> FieldError {
        let synonym = self.synonyms.iter().find(|(other, _)| other.eq_ignore_ascii_case(key));
        let home = self.nested.iter().find(|shape| find(shape.fields, key).is_some());
        let near = || synonym.map(|(_, field)| *field).or_else(|| suggest(key, self.fields.iter().copied()));
        let advice = match (home, near()) {
            (Some(shape), _) => format!("it belongs under `{}`", shape.path),
            (None, Some(field)) => format!("did you mean `{field}`?"),
            (None, None) => format!("the fields are {}", self.fields.join(", ")),
        };
        self.error(&shown(key), format!("unknown field; {advice}"))
    }
}

fn find(names: &[&'static str], key: &str) -> Option<&'static str> {
    names.iter().copied().find(|name| name.eq_ignore_ascii_case(key))
}

/// The fields of one mapping. One that is null counts as absent.
pub struct Fields<'v, 'e> {
    shape: &'static Shape,
    values: Vec<(&'static str, &'v Value)>,
    pub errors: &'e mut Vec<FieldError>,
}

impl<'v, 'e> Fields<'v, 'e> {
    pub fn new(value: &'v Value, shape: &'static Shape, errors: &'e mut Vec<FieldError>) -> Option<Self> {
        let Some(mapping) = value.as_object() else {
            errors.push(shape.error("", wrong_kind(&format!("a mapping such as {}", shape.example), value)));
            return None;
        };
        let mut values: Vec<(&str, &Value)> = Vec::with_capacity(shape.fields.len());
        let mut repeated = Vec::new();
        let mut unknown = 0;
        for (key, value) in mapping {
            match find(shape.fields, key) {
                Some(name) if values.iter().all(|(earlier, _)| *earlier != name) => values.push((name, value)),
                Some(name) if repeated.contains(&name) => {}
                Some(name) => {
                    repeated.push(name);
                    errors.push(shape.error(name, "is given more than once, in different letter case".into()));
                }
                None if find(shape.ignored, key).is_some() => {}
                None => {
                    unknown += 1;
                    errors.extend((unknown <= UNKNOWN_FIELDS).then(|| shape.unknown(key)));
                }
            }
        }
        if unknown > UNKNOWN_FIELDS {
            errors.push(shape.error("", format!("has {} more unknown fields", unknown - UNKNOWN_FIELDS)));
        }
        values.retain(|(_, value)| !value.is_null());
        Some(Self { shape, values, errors })
    }

    pub fn get(&self, name: &str) -> Option<&'v Value> {
        debug_assert!(self.shape.fields.contains(&name));
        self.values.iter().find(|(field, _)| *field == name).map(|(_, value)| *value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Records an error in the field `name`, or in the whole mapping if that is empty.
    pub fn refuse(&mut self, name: &str, message: impl Into<String>) {
        self.errors.push(self.shape.error(name, message.into()));
    }

    /// `None` if the field is absent or wrong.
    pub fn optional<T>(&mut self, name: &str, read: impl FnOnce(&'v Value) -> Checked<T>) -> Option<T> {
        read(self.get(name)?).map_err(|cause| self.refuse(name, cause)).ok()
    }

    pub fn required<T>(&mut self, name: &str, read: impl FnOnce(&'v Value) -> Checked<T>) -> Option<T> {
        if !self.has(name) {
            self.refuse(name, "is missing");
        }
        self.optional(name, read)
    }
}
