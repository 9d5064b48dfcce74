//! The documents of the API's routes for operators. Those for jobs and runs are in `jetjob_protocol::api`.

mod access;
mod alerts;
mod changes;
mod insight;

pub use access::*;
pub use alerts::*;
pub use changes::*;
pub use insight::*;

jetjob_protocol::display_as_serialized!(Role, ChannelKind, AlertKind, Stage, Severity, Lang);
