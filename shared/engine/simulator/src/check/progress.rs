//! What must be done once the faults have stopped. Each function names something that is not yet.

use jetjob_engine::{Engine, MOST_AHEAD_MS};
use jetjob_job::Job;
use jetjob_protocol::Timestamp;

use super::books::Checker;
use super::rule::Rule;
use crate::store::Store;

/// More than any jitter that is drawn.
const LATEST_TICK_MS: i64 = 6000;

impl Checker {
    pub fn undone(&self, now: Timestamp) -> Option<(Rule, String)> {
        if self.has_lost_history {
            return None;
        }
        if let Some((attempt, _)) = self.handlers.owed.iter().find(|(_, (since, _))| *since < self.now - 100) {
            return Some((Rule::ResultsOnce, format!("the result of {attempt} never reached the journal")));
        }
        if let Some(((parent, child), _)) = self.children_owed.iter().find(|(_, since)| **since < self.now - 100) {
            return Some((Rule::ChildrenOnce, format!("{child} never followed the success of {parent}")));
        }
        self.jobs.values().find_map(|book| {
            let overdue = book.next_due().filter(|due| *due < now - LATEST_TICK_MS);
            let due = overdue.or(book.queued.front().copied())?;
            Some((Rule::EveryTickOnce, format!("the tick of {} at {due} is never accounted for", book.key)))
        })
    }

    /// The owner's state is the journal's, as [`Rule::ReplayAgrees`] holds, and is there after a loss too.
    /// Runs and permits may be as old as `young_ms`.
    pub fn undone_by_owner(&self, engine: &Engine, store: &Store, now: Timestamp, young_ms: i64) -> Option<String> {
        let (state, config) = (engine.state(), engine.config());
        let unread = engine.inbox_read().sequence < store.shelves[usize::from(config.partition)].inbox.len() as u64;
        let fired = store.shelves[usize::from(config.partition)].fired.len() as u64;
        if !engine.is_firing() || unread || state.tasks_read < fired {
            return Some(format!("partition {} has not caught up", config.partition));
        }
        for (index, (key, spec, _)) in store.edits.iter().enumerate() {
            let is_last = store.edits[index + 1..].iter().all(|(later, ..)| later != key);
            let in_effect = state.jobs.get(key).and_then(|job| Some((job.definition(key)?, job.revision)));
            let saved =
                spec.as_deref().map(|job| (Job { description: String::new(), ..job.clone() }, index as u64 + 1));
            if is_last && key.partition(config.partitions) == config.partition && in_effect != saved {
                return Some(format!("the last edit of {key} is not in effect"));
            }
        }
        let mut holders =
            state.permits.pools.values().flat_map(|accounts| accounts.values()).flat_map(|it| &it.holders);
        if let Some((attempt, _)) = holders.find(|(_, (user, _))| (now - user.since).abs() > young_ms) {
            return Some(format!("the permit of {attempt} is never freed"));
        }
        let first_after_calm = self.first_after_calm.get(&config.partition).copied().unwrap_or(u64::MAX);
        for (key, job) in state.jobs.iter() {
            let is_old = |number: &&u64| **number < first_after_calm || now - state.runs[*number].created_at > young_ms;
            if let Some(number) = job.unended().find(is_old) {
                return Some(format!("run {number} of {key} does not end: {:?}", engine.waiting_reason(*number)));
            }
            if let Some(due) = state.next_due(job).filter(|due| *due < now - LATEST_TICK_MS) {
                return Some(format!("the tick of {key} at {due} does not fire"));
            }
            if job.cursor > now + MOST_AHEAD_MS {
                return Some(format!("{key} lies silent until {}", job.cursor));
            }
        }
        None
    }
}
