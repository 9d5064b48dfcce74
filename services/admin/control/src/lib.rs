//! The operations: save, apply, run, kill, pause, and those on people and channels.

mod apps;
mod audit;
mod caller;
mod channels;
mod contention;
mod executors;
mod failure;
mod jobs;
mod level;
mod operations;
mod people;
mod precondition;
mod purge;
mod runs;
mod upgrade;
mod warnings;

pub use audit::operations::AuditFilter;
pub use audit::trail::AuditTrail;
pub use caller::Caller;
pub use failure::{Failure, Result, did_you_mean, hint};
pub use jobs::plan::off_thread;
pub use jobs::review::{Review, is_worth_reading, name_duplicates, unknown_channel};
pub use jobs::set::JobSet;
pub use jobs::views::JobFilter;
pub use level::raise_level;
pub use operations::{Changed, Control, Operations};
pub use people::identities::{Identity, People, TOKEN_PREFIX};
pub use people::secrets::{is_same, new_secret};
pub use precondition::Precondition;
pub use purge::purge_deleted;
pub use runs::commands::{Carried, IDEMPOTENCY_KEY};
pub use warnings::{Warner, handler_sets};
