//! The little that is kept in memory.

use std::collections::{BTreeMap, VecDeque};

use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rustc_hash::FxHashMap;

/// Repeats come within seconds.
const MOST_REQUESTS: usize = 100_000;

#[derive(Debug, Default)]
pub struct Known {
    /// For each partition, the sequence of its last message and the last number in it.
    pub(crate) ends: BTreeMap<u16, (u64, u64)>,
    /// By identity.
    pub(crate) jobs: FxHashMap<JobKey, OfJob>,
    /// What each app takes of the logs.
    pub(crate) bytes: FxHashMap<SmolStr, i64>,
    /// The latest requests, each with the number of its record.
    requests: FxHashMap<u64, u64>,
    order: VecDeque<u64>,
}

#[derive(Debug)]
pub(crate) struct OfJob {
    pub id: i64,
    pub partition: u16,
    pub pending: i64,
    /// None of those is due earlier.
    pub soonest: Timestamp,
}

impl Known {
    pub fn end(&self, partition: u16) -> (u64, u64) {
        self.ends.get(&partition).copied().unwrap_or_default()
    }

    pub fn pending(&self, job: &JobKey) -> u64 {
        self.jobs.get(job).map_or(0, |job| job.pending as u64)
    }

    /// The jobs that have pending tasks, with how many.
    pub fn all_pending(&self) -> impl Iterator<Item = (&JobKey, u64)> {
        self.jobs.iter().filter(|(_, job)| job.pending > 0).map(|(key, job)| (key, job.pending as u64))
    }

    pub fn bytes(&self, app: &str) -> u64 {
        self.bytes.get(app).map_or(0, |bytes| *bytes as u64)
    }

    /// The partition's jobs that have pending tasks, each with a time before which none is due.
    pub fn soonest(&self, partition: u16) -> impl Iterator<Item = (Timestamp, &JobKey)> {
        let own = self.jobs.iter().filter(move |(_, job)| job.partition == partition && job.pending > 0);
        own.map(|(key, job)| (job.soonest, key))
    }

    /// The number of the record that has carried out this request.
    pub fn taken_at(&self, request: u64) -> Option<u64> {
        self.requests.get(&request).copied()
    }

    pub(crate) fn remember(&mut self, request: u64, record: u64) {
        if self.requests.insert(request, record).is_none() {
            self.order.push_back(request);
        }
        if self.order.len() > MOST_REQUESTS {
            self.order.pop_front().and_then(|oldest| self.requests.remove(&oldest));
        }
    }
}
