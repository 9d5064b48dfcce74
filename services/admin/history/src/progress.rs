//! How far the index has read its two sources.

use jetjob_jetstream::bucket_stream;
use jetjob_jetstream::subjects::{JOBS_BUCKET, JOURNAL_STREAM};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Journal,
    Jobs,
}

impl Source {
    pub const ALL: [Self; 2] = [Self::Journal, Self::Jobs];

    pub fn stream(self) -> String {
        match self {
            Self::Journal => JOURNAL_STREAM.into(),
            Self::Jobs => bucket_stream(JOBS_BUCKET),
        }
    }
}

/// Whether the index holds all that NATS had acknowledged when it was asked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Freshness {
    Current,
    /// It lags, or NATS cannot be reached.
    Behind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub place: Place,
    /// It has reached the stream's end at least once, so what it lacks is only the latest.
    pub is_built: bool,
    /// It began near the end, and another index is reading the rest.
    pub is_loading: bool,
    /// How far the second pass has read, while some app is put off.
    pub put_off_at: Option<u64>,
}

/// How far a stream has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub incarnation: u64,
    pub sequence: u64,
}

/// Of another admin's slice.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Whole,
    Loading,
    Absent,
}
