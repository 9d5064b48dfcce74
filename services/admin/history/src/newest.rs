//! Each job's last few results, which outlast retention.

use jetjob_protocol::JobKey;
use rustc_hash::FxHashMap;

use crate::record::{lanes_of, name_column};

pub const KEPT_PER_JOB: usize = 3;
const MOST_JOBS_REMEMBERED: usize = 200_000;

/// The keys of the last few results of jobs that ran lately, highest first. It spares a busy job's
/// expired runs the way through the archive.
#[derive(Default)]
pub struct Newest(FxHashMap<(i64, i64), [i64; KEPT_PER_JOB]>);

impl Newest {
    pub fn add(&mut self, job: &JobKey, key: i64) {
        if self.0.len() >= MOST_JOBS_REMEMBERED {
            self.0.clear();
        }
        let keys = self.0.entry((name_column(job.name()), lanes_of(job.app()).0)).or_default();
        if let Some(place) = keys.iter().position(|known| *known <= key).filter(|place| keys[*place] != key) {
            keys[place..].rotate_right(1);
            keys[place] = key;
        }
    }

    pub fn outnumber(&self, job: &JobKey, key: i64) -> bool {
        self.0.get(&(name_column(job.name()), lanes_of(job.app()).0)).is_some_and(|keys| keys[KEPT_PER_JOB - 1] > key)
    }
}
