//! The documents of the API's routes for operators. Those for jobs and runs are in `jetjob_protocol::api`.

mod access;
mod alerts;
mod changes;
mod insight;

pub use access::*;
pub use alerts::*;
pub use changes::*;
pub use insight::*;

/// Displays an enum as the word it is serialised to.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )*};
}

display_as_serialized!(Role, ChannelKind, AlertKind, Stage, Severity, Lang);
