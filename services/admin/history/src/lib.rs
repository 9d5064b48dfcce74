//! The run index, and logs.
//!
//! The index is the journal and the jobs bucket, projected into SQLite for queries. One thread owns it, and no tick waits
//! for that thread. It can always be built again from NATS.

mod across;
mod app_history;
mod archive;
mod codec;
mod database;
mod definitions;
mod evidence;
mod facts;
mod failures;
mod filter;
mod fold;
mod gaps;
mod index;
mod job_keys;
mod job_writes;
pub mod jobs;
mod late_logs;
mod log_cursor;
mod log_room;
mod log_use;
mod logs;
mod lookup;
mod messages;
mod names;
mod newest;
mod open_runs;
mod openings;
mod progress;
pub mod purged;
mod put_off;
pub mod queries;
mod questions;
mod record;
mod reruns;
mod retention;
mod search;
pub mod signals;
mod slice;
mod sources;
pub mod summary;
mod table;
#[cfg(test)]
mod tests;
mod texts;
pub mod uses;
mod views;
mod words;
mod worker;

pub use across::{Question, Questions, answer_questions};
pub use app_history::HistoryCut;
pub use database::Database;
pub use filter::{Apps, Filter, ShortId, is_among};
pub use index::{Index, IndexError, IndexOptions};
pub use late_logs::note_late_logs;
pub use log_cursor::{LogCursor, LogPart};
pub use log_room::LogRoom;
pub use logs::log_page;
pub use names::Names;
pub use openings::Openings;
pub use progress::{Freshness, Source};
pub use put_off::Pass;
pub use questions::questions;
pub use record::{Record, STATUSES};
pub use slice::Slice;
pub use words::Words;
