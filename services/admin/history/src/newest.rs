//! Each job's last few results, which outlast retention.

use jetjob_protocol::JobKey;
use rustc_hash::FxHashMap;

pub const KEPT_PER_JOB: usize = 3;
const MOST_JOBS_REMEMBERED: usize = 200_000;

/// The keys of the last few results of jobs that ran lately, highest first. It spares a busy job's
/// expired runs the way through the rows that are kept.
#[derive(Default)]
pub struct Newest(FxHashMap<JobKey, [i64; KEPT_PER_JOB]>);

impl Newest {
    pub fn add(&mut self, job: &JobKey, key: i64) {
        if self.0.len() >= MOST_JOBS_REMEMBERED {
            self.0.clear();
        }
        let keys = self.0.entry(job.clone()).or_default();
        if let Some(place) = keys.iter().position(|known| *known <= key).filter(|place| keys[*place] != key) {
            keys[place..].rotate_right(1);
            keys[place] = key;
        }
    }

    pub fn outnumber(&self, job: &JobKey, key: i64) -> bool {
        self.0.get(job).is_some_and(|keys| keys[KEPT_PER_JOB - 1] > key)
    }
}
