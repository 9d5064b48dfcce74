//! How much of the logs each app has, and what it has lost of them.

use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogUse {
    pub bytes: u64,
    /// The latest.
    pub cut: Option<LogCut>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogCut {
    pub at: Timestamp,
    /// The app's logs that were stored up to this time have gone.
    pub through: Timestamp,
    /// If that was the cause.
    pub quota: Option<u64>,
}
