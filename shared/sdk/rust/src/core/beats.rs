//! When to send heartbeats, and the progress they carry.

use std::collections::BTreeMap;

use jetjob_protocol::limits;
use jetjob_protocol::wire::{AttemptId, HEARTBEAT_EVERY_MS, Progress};

use super::messages::encoded_len;

// With the declared jobs and 20,000 held attempts, these keep a heartbeat under 1 MiB for a partition's first 10^14 runs.
pub const HANDLER_LIST_BYTES: usize = 64 * 1024;
pub(super) const NAMED_PREDECESSORS: usize = 100;
const PROGRESS_LIST_BYTES: usize = 48 * 1024;
const PROGRESS_MESSAGE_BYTES: usize = 256;
/// An entry of the progress list as JSON, at most, without its message.
const PROGRESS_OVERHEAD: usize = 80;

const RETRY_AFTER_MS: i64 = 250;
/// So that a lease is nearly whole when a cut begins.
const BEATS_PER_LEASE: i64 = 12;
const SHORTEST_INTERVAL_MS: i64 = 50;

#[derive(Default)]
pub(super) struct Beats {
    sent: u64,
    last_sent_at: i64,
    early_at: Option<i64>,
    progress: BTreeMap<AttemptId, Progress>,
    /// Where the previous heartbeat ran out of room for progress.
    progress_resumes_at: Option<AttemptId>,
}

impl Beats {
    /// The number that the next heartbeat will have.
    pub fn next_number(&self) -> u64 {
        self.sent + 1
    }

    pub fn beat_by(&mut self, at: i64) {
        self.early_at = Some(self.early_at.map_or(at, |earlier| earlier.min(at)));
    }

    pub fn refused(&mut self, now: i64) {
        self.beat_by(now + RETRY_AFTER_MS);
    }

    pub fn next_send(&self, shortest_lease: Option<i64>) -> i64 {
        let for_lease = shortest_lease.map_or(i64::MAX, |lease| lease / BEATS_PER_LEASE);
        let regular = self.last_sent_at + for_lease.clamp(SHORTEST_INTERVAL_MS, HEARTBEAT_EVERY_MS);
        self.early_at.map_or(regular, |early| early.min(regular))
    }

    pub fn begin(&mut self, now: i64) -> u64 {
        (self.sent, self.last_sent_at, self.early_at) = (self.sent + 1, now, None);
        self.sent
    }

    pub fn set_progress(&mut self, attempt: AttemptId, percent: u8, mut message: String) {
        limits::cut(&mut message, PROGRESS_MESSAGE_BYTES);
        self.progress.insert(attempt, Progress { percent: percent.min(100), message });
    }

    pub fn clear_progress(&mut self, attempt: &AttemptId) {
        self.progress.remove(attempt);
    }

    /// As much as fits. If that is not all, attempts take turns.
    pub fn progress_list(&mut self) -> Vec<(AttemptId, Progress)> {
        let first = self.progress_resumes_at.take().or_else(|| self.progress.keys().next().copied());
        let Some(first) = first else { return Vec::new() };
        let (mut list, mut bytes) = (Vec::new(), 0);
        for (&attempt, progress) in self.progress.range(first..).chain(self.progress.range(..first)) {
            bytes += PROGRESS_OVERHEAD + encoded_len(&progress.message);
            if bytes > PROGRESS_LIST_BYTES {
                self.progress_resumes_at = Some(attempt);
                break;
            }
            list.push((attempt, progress.clone()));
        }
        list
    }
}
