//! The formats of what is stored in NATS, and the one way to read it.
//!
//! A message is ours or foreign, and its envelope says which. One of ours is read whole or not at all.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error};
use serde_json::value::RawValue;

/// The newest storage format that this version reads and writes. A cluster's *level* is the newest that all
/// of its admins read, and none of them writes a newer one.
pub const STORAGE: u32 = 2;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    /// It can be skipped. After either of the others, going on would lose something.
    #[error("not written by an admin: {0}")]
    Foreign(String),
    #[error("written in format {0}, and this version of jetjob reads up to format {STORAGE}: upgrade it")]
    Newer(u32),
    #[error("written by jetjob in a form that this version does not understand ({0}): upgrade it")]
    NotUnderstood(String),
}

pub trait Stored: DeserializeOwned {
    /// A JSON object with this field is ours.
    const MARK: &str;
    /// The field with the number of its format.
    const FORMAT_FIELD: &str = "format";

    fn format(&self) -> u32;

    /// Fails on a field that would be dropped.
    fn read(json: &str) -> Result<Self, serde_json::Error> {
        whole(&mut serde_json::Deserializer::from_str(json))
    }

    fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        let text = str::from_utf8(bytes).map_err(|cause| DecodeError::Foreign(cause.to_string()))?;
        let cause = match Self::read(text) {
            Ok(stored) if stored.format() > STORAGE => return Err(DecodeError::Newer(stored.format())),
            Ok(stored) => return Ok(stored),
            Err(cause) => cause.to_string(),
        };
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
        match fields.get(Self::FORMAT_FIELD).and_then(|format| format.get().parse().ok()) {
            _ if !fields.contains_key(Self::MARK) => Err(DecodeError::Foreign(cause)),
            Some(format) if format > STORAGE => Err(DecodeError::Newer(format)),
            _ => Err(DecodeError::NotUnderstood(cause)),
        }
    }
}

/// Fails on a field that would be dropped, at any depth.
pub fn whole<'de, T: DeserializeOwned, D: serde::Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    let mut unknown = None;
    let value = serde_ignored::deserialize(from, |path| _ = unknown.get_or_insert_with(|| path.to_string()))?;
    unknown.map_or(Ok(value), |path| Err(D::Error::custom(format!("unknown field {path}"))))
}
