//! Drives the engine: claims, partitions, the journal and heartbeats.

mod admin_id;
mod claims;
mod consumers;
mod drains;
mod floods;
mod heartbeats;
mod history;
mod housekeeping;
mod job_edits;
mod meta;
mod metrics;
mod owners;
mod partition;
mod quotas;
mod relay;
mod roll_call;
mod scheduler;
mod spawn;
mod upgrade;

pub use admin_id::AdminId;
pub use consumers::delete_unused_consumers;
pub use drains::MOST_DRAINS;
pub use history::History;
pub use metrics::Labels;
pub use owners::ANSWER_WITHIN;
pub use scheduler::Scheduler;
