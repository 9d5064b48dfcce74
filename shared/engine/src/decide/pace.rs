//! Keeps an app's offers within its quota of runs a second.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::Arc;

use jetjob_protocol::SmolStr;

/// Shares out an app's quota among the partitions.
pub trait Pace: Debug + Send + Sync {
    /// Sets aside at least one of the offers that are wanted. `None` if the app has no quota.
    fn reserve(&self, app: &str, wanted: usize, mono: i64) -> Option<Credit>;
}

#[derive(Clone, Copy, Debug)]
pub struct Credit {
    pub offers: usize,
    /// The monotonic time from which they may go.
    pub from: i64,
    /// The quota.
    pub per_second: u32,
}

#[derive(Debug, Default)]
pub struct Credits {
    pub pace: Option<Arc<dyn Pace>>,
    /// The apps that wait, each with its next credit and the lanes that wait for it.
    waiting: BTreeMap<SmolStr, (Credit, BTreeSet<u64>)>,
    ready: BTreeMap<SmolStr, Credit>,
}

impl Credits {
    /// How many of the lane's offers may go now.
    pub fn spend(&mut self, app: &SmolStr, lane: u64, wanted: usize, mono: i64) -> usize {
        let (Some(pace), mut left) = (&self.pace, wanted) else { return wanted };
        while left > 0 {
            let credit = self.waiting.get(app).map(|(credit, _)| *credit).or_else(|| self.ready.remove(app));
            let Some(credit) = credit.or_else(|| pace.reserve(app, left, mono)) else { return wanted };
            if credit.from > mono || self.waiting.contains_key(app) {
                self.waiting.entry(app.clone()).or_insert((credit, BTreeSet::new())).1.insert(lane);
                break;
            }
            let spent = credit.offers.min(left);
            left -= spent;
            self.ready.extend(
                (credit.offers > spent).then(|| (app.clone(), Credit { offers: credit.offers - spent, ..credit })),
            );
        }
        wanted - left
    }

    pub fn next_at(&self) -> Option<i64> {
        self.waiting.values().map(|(credit, _)| credit.from).min()
    }

    /// Returns the lanes whose wait is over.
    pub fn release(&mut self, mono: i64) -> Vec<u64> {
        let mut lanes = Vec::new();
        for (app, (credit, waited)) in self.waiting.extract_if(.., |_, (credit, _)| credit.from <= mono) {
            self.ready.insert(app, credit);
            lanes.extend(waited);
        }
        lanes
    }

    /// The quota, if it holds the app back just now.
    pub fn holding(&self, app: &str) -> Option<u32> {
        self.waiting.get(app).map(|(credit, _)| credit.per_second)
    }
}
