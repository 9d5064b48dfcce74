//! The runs whose job has `needs`, and what each still waits for.

use std::collections::BTreeMap;

use jetjob_messages::Unmet;
use jetjob_protocol::{JobKey, Timestamp};

#[derive(Debug)]
pub struct Wait {
    /// The run's due time, or else its creation.
    pub at: Timestamp,
    pub unmet: Vec<(JobKey, Unmet)>,
}

#[derive(Debug, Default)]
pub struct Waits {
    pub runs: BTreeMap<u64, Wait>,
    /// On the monotonic clock.
    pub next_ask: Option<i64>,
}

impl Waits {
    pub fn forget(&mut self, run: u64) {
        self.runs.remove(&run);
    }
}
