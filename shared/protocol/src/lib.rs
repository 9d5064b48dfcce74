//! What admins and executors say to each other, and on which subjects.
//!
//! A reader of these messages ignores the fields that it does not know.

pub mod limits;
pub mod requests;
pub mod subjects;
pub mod wire;

mod cluster;
mod labels;
mod names;
mod parent;
mod script;
mod text;
mod time;

pub use cluster::{ClusterInfo, WIRE};
pub use labels::Labels;
pub use names::{JobKey, NameError, check_name, check_secret_name};
pub use parent::{Chain, Parent};
pub use script::{Language, Script};
pub use smol_str::SmolStr;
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
