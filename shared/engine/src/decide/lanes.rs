//! The attempts that are on offer, grouped by who can take them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::{AttemptId, Offer};
use rustc_hash::FxHashMap;

use crate::ability::Ability;

/// Attempts that the same executors can take.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LaneKey {
    pub app: SmolStr,
    pub ability: Ability,
    pub target: Option<SmolStr>,
    pub priority: i8,
    pub has_permit: bool,
}

#[derive(Debug)]
pub struct Sent {
    pub at: i64,
    /// The one executor that it went to, if others could take it too.
    pub to: Option<SmolStr>,
}

#[derive(Debug)]
pub struct Lane {
    pub key: LaneKey,
    /// Oldest run first.
    pub unsent: BTreeSet<AttemptId>,
    pub sent: BTreeMap<AttemptId, Sent>,
    pub repeated_at: i64,
}

#[derive(Debug, Default)]
pub struct Offers {
    pub ids: FxHashMap<LaneKey, u64>,
    pub lanes: BTreeMap<u64, Lane>,
    pub last_id: u64,
    /// The lane of each run and shard that is on offer.
    pub placed: FxHashMap<(u64, u16), (u64, AttemptId)>,
    pub changed: BTreeSet<u64>,
    /// For each app, how many slots an executor last had for a trigger, and when.
    pub room: FxHashMap<SmolStr, (u32, i64)>,
    /// For each app, how many more offers may go both ways, and until when.
    pub detours: FxHashMap<SmolStr, (usize, i64)>,
    /// By app and instance, when an executor was sent the first offer that it has not answered.
    pub unanswered: FxHashMap<(SmolStr, SmolStr), i64>,
    pub spill_at: Option<i64>,
    /// Apps whose queue is not used.
    pub direct: Arc<BTreeSet<SmolStr>>,
}

impl Offers {
    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    pub fn has(&self, shard: (u64, u16)) -> bool {
        self.placed.contains_key(&shard)
    }

    /// The lane in which exactly this attempt is on offer.
    pub fn lane_of(&self, attempt: &AttemptId) -> Option<&LaneKey> {
        let (lane, _) = self.placed.get(&(attempt.run, attempt.shard)).filter(|(_, placed)| placed == attempt)?;
        Some(&self.lanes.get(lane)?.key)
    }

    pub fn add(&mut self, attempt: AttemptId, key: LaneKey) {
        let id = *self.ids.entry(key).or_insert_with_key(|key| {
            self.last_id += 1;
            let lane = Lane { key: key.clone(), unsent: BTreeSet::new(), sent: BTreeMap::new(), repeated_at: i64::MIN };
            self.lanes.insert(self.last_id, lane);
            self.last_id
        });
        if let Some(lane) = self.lanes.get_mut(&id) {
            lane.unsent.insert(attempt);
            self.placed.insert((attempt.run, attempt.shard), (id, attempt));
            self.changed.insert(id);
        }
    }

    pub fn remove(&mut self, shard: (u64, u16)) {
        if let Some((id, attempt)) = self.placed.remove(&shard)
            && let Some(lane) = self.lanes.get_mut(&id)
        {
            if lane.sent.remove(&attempt).is_none() {
                lane.unsent.remove(&attempt);
            }
            if !lane.unsent.is_empty() {
                self.changed.insert(id);
            }
        }
    }

    /// Returns whether it was out.
    pub fn hand_back(&mut self, attempt: &AttemptId) -> bool {
        if let Some((id, _)) = self.placed.get(&(attempt.run, attempt.shard))
            && let Some(lane) = self.lanes.get_mut(id)
            && lane.sent.remove(attempt).is_some()
        {
            lane.unsent.insert(*attempt);
            self.changed.insert(*id);
            return true;
        }
        false
    }

    pub fn hear_of_room(&mut self, app: &str, slots: u32, mono: i64) {
        self.room.insert(app.into(), (slots, mono));
    }
}

/// By app, and by instance unless they are for the queue.
pub type Outgoing = BTreeMap<(SmolStr, Option<SmolStr>), Vec<Offer>>;
