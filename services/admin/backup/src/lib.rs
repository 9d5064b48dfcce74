//! Backs a live cluster up to one file, and restores it into an empty NATS.
//!
//! Streams cannot be copied at one instant, so the order makes them fit together: each partition's
//! snapshot, then the journal, then what the journal refers to. A restore ends each partition's journal
//! with an entry that names the snapshot in the file and begins a new generation.

mod file;
mod outcome;
mod patience;
mod reframe;
mod restore;
mod save;
mod transfer;

pub use outcome::{Failure, Summary};
pub use restore::restore;
pub use save::backup;
