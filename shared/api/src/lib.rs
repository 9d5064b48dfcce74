//! The documents of the HTTP API, whose routes are under `/api/v1`.

mod access;
mod alerts;
mod attempt;
mod changes;
#[cfg(feature = "client")]
pub mod client;
mod comparison;
mod insight;
mod jobs;
mod mending;
pub mod phrases;
mod rules;
mod run;
mod shares;
mod tasks;
mod workflow;

pub use access::*;
pub use alerts::*;
pub use attempt::*;
pub use changes::*;
pub use comparison::*;
pub use insight::*;
pub use jobs::*;
pub use mending::*;
pub use rules::*;
pub use run::*;
pub use shares::*;
pub use tasks::*;
pub use workflow::*;

jetjob_protocol::display_as_serialized!(Role, ChannelKind, AlertKind, Stage, Severity, ActionKind);
