//! What a backup or a restore tells its caller.

use jetjob_protocol::{ClusterInfo, Timestamp};
use serde::Serialize;

/// The errors that a caller may want to tell apart.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    BadFile(String),
    /// NATS holds a cluster where it must not, or none where it must.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

/// What a file holds.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub cluster: ClusterInfo,
    pub taken_at: Timestamp,
    pub bytes: u64,
}

/// Hears what is being copied, and how many bytes of the file are done, of how many if that is known.
pub type Progress<'a> = &'a mut dyn FnMut(&str, u64, Option<u64>);
