//! The run index, and logs.
//!
//! The index is the journal and the jobs bucket, projected into SQLite for queries. One thread owns it, and no tick waits
//! for that thread. It can always be built again from NATS.

mod codec;
mod database;
mod definitions;
mod evidence;
mod failures;
mod file;
mod fold;
mod gaps;
mod index;
mod job_keys;
mod job_writes;
pub mod jobs;
mod late_logs;
mod log_cursor;
mod logs;
mod lookup;
mod metrics;
mod names;
mod newest;
mod progress;
pub mod purged;
pub mod queries;
mod record;
mod reruns;
mod retention;
mod search;
pub mod signals;
pub mod summary;
mod table;
#[cfg(test)]
mod tests;
mod views;
mod words;
mod worker;

pub use database::Database;
pub use index::{Index, IndexError};
pub use late_logs::note_late_logs;
pub use log_cursor::LogCursor;
pub use logs::log_page;
pub use metrics::{Labels, RunMetrics};
pub use names::Names;
pub use progress::{Freshness, Source};
pub use record::{Record, STATUSES};
pub use search::{Filter, ShortId};
pub use words::Words;
