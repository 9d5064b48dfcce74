//! Offers that were sent to this executor in particular and wait for a slot.

use std::collections::BTreeMap;

use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::AttemptId;

/// What does not fit is not lost, since the owner repeats it.
pub(super) const BACKLOG_ITEMS: usize = 10_000;

pub struct Waiting {
    pub attempt: AttemptId,
    pub handler: SmolStr,
    pub start: SmolStr,
    pub callback: SmolStr,
}

/// An offer's rank, and the number of its arrival.
type Place = (i64, u64);

pub struct Backlog {
    queue: BTreeMap<Place, Waiting>,
    places: BTreeMap<AttemptId, Place>,
    arrivals: u64,
    capacity: usize,
}

impl Backlog {
    pub fn new(capacity: usize) -> Self {
        Self { queue: BTreeMap::new(), places: BTreeMap::new(), arrivals: 0, capacity }
    }

    pub fn contains(&self, attempt: &AttemptId) -> bool {
        self.places.contains_key(attempt)
    }

    /// A repeat changes nothing. If there is no room, the last in order goes, which may be this one.
    pub fn push(&mut self, rank: i64, waiting: Waiting) {
        if self.contains(&waiting.attempt) {
            return;
        }
        self.arrivals += 1;
        self.places.insert(waiting.attempt, (rank, self.arrivals));
        self.queue.insert((rank, self.arrivals), waiting);
        if self.queue.len() > self.capacity
            && let Some((_, last)) = self.queue.pop_last()
        {
            self.places.remove(&last.attempt);
        }
    }

    /// Takes the first that can start.
    pub fn pop(&mut self, can_start: impl Fn(&Waiting) -> bool) -> Option<Waiting> {
        let attempt = self.queue.values().find(|waiting| can_start(waiting))?.attempt;
        self.remove(&attempt)
    }

    pub fn remove(&mut self, attempt: &AttemptId) -> Option<Waiting> {
        self.queue.remove(&self.places.remove(attempt)?)
    }

    pub fn clear(&mut self) {
        self.queue.clear();
        self.places.clear();
    }
}
