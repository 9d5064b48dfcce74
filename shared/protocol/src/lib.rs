//! What jetjob's parts say to each other: the job definition, the messages between admins and
//! executors, their subjects, and the documents of the HTTP API.
//!
//! Readers of messages ignore fields they do not know. Job definitions, which people write, are
//! read strictly, and so is what admins have stored.

pub mod api;
pub mod job;
pub mod limits;
pub mod run;
pub mod stored;
pub mod subjects;
pub mod wire;

mod cluster;
mod names;
mod text;
mod time;

pub use cluster::{ClusterInfo, WIRE};
pub use names::{JobKey, NameError, check_name};
pub use smol_str::SmolStr;
pub use stored::STORAGE;
pub use text::is_invisible;
pub use time::{Period, Timestamp};

/// Tells serde to leave out a field that holds its default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads JSON. Checking its UTF-8 at once is quicker than string by string.
pub fn from_json<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    serde_json::from_str(str::from_utf8(bytes).map_err(serde::de::Error::custom)?)
}
