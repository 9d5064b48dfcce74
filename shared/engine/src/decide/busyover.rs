//! The `busyover` route: an executor takes a run only while it has no other of that job.
//!
//! Thousands of runs may wait for a few executors, so nothing here goes through all of a job's runs more than once.

use std::collections::BTreeSet;

use jetjob_protocol::{JobKey, SmolStr};
use rustc_hash::FxHashSet;

use super::Engine;
use crate::state::Shard;

/// Of one job, from its first routing until it is edited or has no open run.
#[derive(Debug, Default)]
pub struct Busy {
    /// Among them are all runs that are on an executor, or meant for one.
    pub placed: BTreeSet<u64>,
    /// The runs that found every executor busy.
    pub blocked: BTreeSet<u64>,
}

/// The executor that a shard is on, or is meant for.
pub fn place_of(shard: &Shard) -> Option<&SmolStr> {
    shard.target.as_ref().map(|target| &target.instance).or(shard.running().map(|attempt| &attempt.holder.instance))
}

impl Engine {
    /// The instances that have a run of the job. The run that asks is about to be one of those that are placed.
    pub(super) fn busy_instances(&mut self, key: &JobKey, asking: u64) -> FxHashSet<SmolStr> {
        let (job, runs) = (&self.state.jobs[key], &self.state.runs);
        let first = || Busy { placed: job.unended().copied().collect(), ..Busy::default() };
        let busy = self.busy.entry(key.clone()).or_insert_with(first);
        let places = |number: &u64| runs.get(number).into_iter().flat_map(|run| &run.shards).filter_map(place_of);
        busy.placed.retain(|number| places(number).next().is_some());
        // A run keeps its target when an edit takes its turn away, and must not block the one whose turn it is.
        let has_turn = |number: &&u64| job.spec.as_ref().is_some_and(|spec| job.has_turn(spec, &runs[*number]));
        let instances = busy.placed.iter().filter(has_turn).flat_map(places).cloned().collect();
        busy.placed.insert(asking);
        instances
    }

    pub(super) fn is_blocked(&self, key: &JobKey, number: u64) -> bool {
        self.busy.get(key).is_some_and(|busy| busy.blocked.contains(&number))
    }

    /// Routes the blocked runs, oldest first, until one is blocked again.
    pub(super) fn unblock(&mut self, key: &JobKey) {
        while let Some(number) = self.busy.get_mut(key).and_then(|busy| busy.blocked.pop_first()) {
            self.advance_run(number, None);
            if self.is_blocked(key, number) {
                return;
            }
        }
        if self.state.jobs.get(key).is_none_or(|job| job.unended().next().is_none()) {
            self.busy.remove(key);
        }
    }
}
