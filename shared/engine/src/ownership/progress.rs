//! What a partition's work tells the renewal of its claim.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::clock::Now;
use crate::fact::InboxPosition;
use crate::journal::Position;
use crate::lease::Claim;
use crate::owner::Owner;

/// Longer than JetStream takes to elect a leader, during which no other admin would do better.
const STALLED_AFTER_MS: i64 = 15_000;

pub struct Progress(Mutex<Marks>);

struct Marks {
    written: Position,
    inbox: InboxPosition,
    /// Since when the work has been waiting for the store.
    waiting_since: Option<i64>,
    /// The journal's epoch, if it turned out to be above the claim's.
    least_epoch: u64,
}

impl Progress {
    pub(super) fn new(claim: &Claim, now: Now) -> Self {
        let waiting_since = Some(now.mono);
        Self(Mutex::new(Marks { written: claim.written, inbox: claim.inbox, waiting_since, least_epoch: 0 }))
    }

    fn marks(&self) -> MutexGuard<'_, Marks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A new wait for the store begins.
    pub fn step(&self, now: Now) {
        self.marks().waiting_since = Some(now.mono);
    }

    /// The owner waits for the store no longer.
    pub fn rest(&self, owner: &Owner) {
        let mut marks = self.marks();
        (marks.written, marks.inbox, marks.waiting_since) = (owner.written(), owner.inbox_written(), None);
    }

    pub(super) fn found_epoch(&self, epoch: u64) {
        self.marks().least_epoch = epoch;
    }

    pub(super) fn note_in(&self, claim: &mut Claim) {
        let marks = self.marks();
        (claim.written, claim.inbox, claim.epoch) = (marks.written, marks.inbox, claim.epoch.max(marks.least_epoch));
    }

    pub(super) fn has_stalled(&self, now: Now) -> bool {
        self.marks().waiting_since.is_some_and(|since| now.mono - since > STALLED_AFTER_MS)
    }
}
