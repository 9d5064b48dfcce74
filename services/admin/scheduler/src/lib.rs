//! Drives the engine: claims, partitions, the journal and heartbeats.

mod admin_id;
mod claims;
mod consumers;
mod drains;
mod heartbeats;
mod housekeeping;
mod job_edits;
mod lost_runs;
mod owners;
mod partition;
mod paused_apps;
mod relay;
mod scheduler;
mod tasks;
mod upgrade;

pub use admin_id::AdminId;
pub use consumers::delete_unused_consumers;
pub use drains::MOST_DRAINS;
pub use lost_runs::LostRuns;
pub use owners::ANSWER_WITHIN;
pub use scheduler::Scheduler;
