use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::{SmolStr, format_smolstr};
use utoipa::ToSchema;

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
    let allowed = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    match name.chars().find(|c| !allowed(c)) {
        Some(other) => Err(NameError::Character(other)),
        None if name.is_empty() => Err(NameError::Empty),
        None if name.len() > NAME_CHARS => Err(NameError::TooLong(name.len())),
        None => Ok(()),
    }
}

/// Names one job: `app/name`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, examples("billing/monthly-statements"))]
pub struct JobKey(SmolStr);

impl JobKey {
    pub fn new(app: &str, name: &str) -> Result<Self, NameError> {
        check_name(app)?;
        check_name(name)?;
        Ok(Self(format_smolstr!("{app}/{name}")))
    }

    /// Reads `app.name`, the form that a job has in buckets and subjects.
    pub fn from_dotted(dotted: &str) -> Result<Self, NameError> {
        let (app, name) = dotted.split_once('.').ok_or(NameError::NoApp)?;
        Self::new(app, name)
    }

    pub fn dotted(&self) -> String {
        self.0.replace('/', ".")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn app(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    pub fn name(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    /// FNV-1a with MurmurHash3's finaliser. Stored state depends on it, so it can never change.
    pub fn stable_hash(&self, salt: &str) -> u64 {
        let bytes = self.0.bytes().chain([0]).chain(salt.bytes());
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
        Ok(Self(text.into()))
    }
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl Serialize for JobKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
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
