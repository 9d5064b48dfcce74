use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::marker::PhantomData;
use std::str::FromStr;

use rustc_hash::FxBuildHasher;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::{SmolStr, format_smolstr};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::limits::NAME_CHARS;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NameError {
    #[error("a name must not be empty")]
    Empty,
    #[error("a name has at most {NAME_CHARS} characters, and this one has {0}")]
    TooLong(usize),
    #[error("a name has only ASCII letters, digits, - and _, and this one has {0:?}")]
    Character(char),
    #[error("a job is written as APP/NAME")]
    NoApp,
}

/// Checks the name of an app or a job, or an executor's instance ID. These become parts of subjects.
pub fn check_name(name: &str) -> Result<(), NameError> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    match name.bytes().position(|byte| !is_allowed(byte)).and_then(|at| name[at..].chars().next()) {
        Some(other) => Err(NameError::Character(other)),
        None if name.is_empty() => Err(NameError::Empty),
        None if name.len() > NAME_CHARS => Err(NameError::TooLong(name.len())),
        None => Ok(()),
    }
}

/// A secret's name is also that of a file and of a variable.
pub fn check_secret_name(name: &str) -> Result<(), &'static str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let is_good = is_plain && name.len() <= NAME_CHARS && name.starts_with(|first: char| !first.is_ascii_digit());
    is_good.then_some(()).ok_or("a secret's name has 1 to 64 ASCII letters, digits and _, and starts with no digit")
}

/// Names one job: `app/name`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey {
    text: SmolStr,
    // A run looks its job up many times, so these two are worked out once.
    hash: u32,
    slash: u8,
}

impl Hash for JobKey {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u32(self.hash);
    }
}

impl ToSchema for JobKey {}

impl PartialSchema for JobKey {
    fn schema() -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).description(Some("Names one job: `app/name`."));
        text.examples(["billing/monthly-statements"]).into()
    }
}

impl JobKey {
    pub fn new(app: &str, name: &str) -> Result<Self, NameError> {
        check_name(app)?;
        check_name(name)?;
        Ok(Self::checked(format_smolstr!("{app}/{name}"), app))
    }

    fn checked(text: SmolStr, app: &str) -> Self {
        Self { hash: FxBuildHasher.hash_one(text.as_bytes()) as u32, slash: app.len() as u8, text }
    }

    /// Reads `app.name`, the form that a job has in buckets and subjects.
    pub fn from_dotted(dotted: &str) -> Result<Self, NameError> {
        let (app, name) = dotted.split_once('.').ok_or(NameError::NoApp)?;
        Self::new(app, name)
    }

    pub fn dotted(&self) -> String {
        self.text.replace('/', ".")
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn app(&self) -> &str {
        &self.text[..self.slash.into()]
    }

    pub fn name(&self) -> &str {
        &self.text[usize::from(self.slash) + 1..]
    }

    /// FNV-1a with MurmurHash3's finaliser. Stored state depends on it, so it can never change.
    pub fn stable_hash(&self, salt: &str) -> u64 {
        let bytes = self.text.bytes().chain([0]).chain(salt.bytes());
        let mut hash =
            bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
        for factor in [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53] {
            hash = (hash ^ (hash >> 33)).wrapping_mul(factor);
        }
        hash ^ (hash >> 33)
    }

    pub fn partition(&self, partitions: u16) -> u16 {
        (self.stable_hash("") % u64::from(partitions)) as u16
    }
}

impl FromStr for JobKey {
    type Err = NameError;
    fn from_str(text: &str) -> Result<Self, NameError> {
        let (app, name) = text.split_once('/').ok_or(NameError::NoApp)?;
        check_name(app)?;
        check_name(name)?;
        Ok(Self::checked(text.into(), app))
    }
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl fmt::Debug for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Serialize for JobKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for JobKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer, "a job as APP/NAME")
    }
}

/// Deserialises a string through `FromStr` without copying it first.
pub(crate) fn deserialize_parsed<'de, D, T>(deserializer: D, expected: &'static str) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display>,
{
    struct Parse<T>(&'static str, PhantomData<T>);
    impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Parse<T> {
        type Value = T;
        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }
        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    deserializer.deserialize_str(Parse(expected, PhantomData))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_change_a_subject_are_refused() {
        for name in ["a.b", "a b", "*", ">", "账单", "a\r\n", ""] {
            assert!(JobKey::new("app", name).is_err(), "{name:?}");
        }
        assert_eq!(check_name(&"x".repeat(65)), Err(NameError::TooLong(65)));
    }

    #[test]
    fn the_partition_of_a_job_never_changes() {
        let job: JobKey = "billing/monthly-statements".parse().unwrap();
        assert_eq!(job.stable_hash(""), 140869496843303751);
    }
}
