//! Offers that were sent to this executor in particular and wait for a slot.

use std::collections::{BTreeSet, VecDeque};

use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::AttemptId;

/// What does not fit is not lost, since the owner repeats it.
pub(super) const BACKLOG_ITEMS: usize = 10_000;

pub(super) struct Waiting {
    pub attempt: AttemptId,
    pub start: SmolStr,
    pub callback: SmolStr,
}

#[derive(Default)]
pub(super) struct Backlog {
    queue: VecDeque<Waiting>,
    members: BTreeSet<AttemptId>,
}

impl Backlog {
    pub fn contains(&self, attempt: &AttemptId) -> bool {
        self.members.contains(attempt)
    }

    pub fn push(&mut self, waiting: Waiting) {
        if self.queue.len() < BACKLOG_ITEMS && self.members.insert(waiting.attempt) {
            self.queue.push_back(waiting);
        }
    }

    pub fn pop(&mut self) -> Option<Waiting> {
        self.queue.pop_front().inspect(|waiting| _ = self.members.remove(&waiting.attempt))
    }

    pub fn remove(&mut self, attempts: impl Iterator<Item = AttemptId>) {
        attempts.for_each(|attempt| _ = self.members.remove(&attempt));
        if self.members.len() < self.queue.len() {
            self.queue.retain(|waiting| self.members.contains(&waiting.attempt));
        }
    }
}
