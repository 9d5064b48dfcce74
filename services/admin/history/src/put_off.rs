//! Keeps an app that makes more than the index can write from making it late for all.
//!
//! Such an app is *put off*: the first pass over the journal leaves its facts out, and so keeps up. A second pass reads
//! the journal again for those facts alone, whenever the first has nothing to do, until it has caught up.

use std::collections::BTreeMap;
use std::time::Instant;

use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};

use crate::table::Table;

/// An index that is this late must go twice as fast as time in each turn.
const LATE_MS: i64 = 500;
const TURN_MS: i64 = 200;
/// Of [effort](crate::app_history::AppHistory::effort) in a turn. With less, an app is not the cause.
const LEAST_EFFORT: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pass {
    First,
    Second,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PutOff {
    /// By the app in their jobs' identities, each with the first sequence that is left to the second pass.
    pub apps: BTreeMap<SmolStr, u64>,
    /// How far the second pass has read.
    pub sequence: u64,
    pub time: Timestamp,
}

/// The apps that a pass folds at one sequence.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub put_off: &'a PutOff,
    pub pass: Pass,
    pub sequence: u64,
}

impl Scope<'_> {
    pub fn has(self, app: &str) -> bool {
        let from = self.put_off.apps.get(app);
        if self.pass == Pass::First { from.is_none() } else { from.is_some_and(|from| *from <= self.sequence) }
    }
}

/// When this turn began, and how late the first pass was then.
#[derive(Default)]
pub struct Strain(Option<(Instant, i64)>);

impl Strain {
    /// Call it after each entry of the first pass. Returns the apps to put off.
    pub fn note(&mut self, late_ms: i64, table: &mut Table, put_off: &PutOff) -> Vec<SmolStr> {
        self.0.take_if(|_| late_ms < LATE_MS);
        if late_ms < LATE_MS || self.0.is_some_and(|(began, _)| began.elapsed().as_millis() < TURN_MS as u128) {
            return Vec::new();
        }
        let is_stuck = self.0.replace((Instant::now(), late_ms)).is_some_and(|(_, was)| was - late_ms < TURN_MS);
        let efforts = table.apps.iter_mut().map(|(name, app)| (name, std::mem::take(&mut app.effort)));
        let mut efforts = Vec::from_iter(efforts.filter(|(name, _)| !put_off.apps.contains_key(*name)));
        let most = efforts.iter().map(|(_, effort)| *effort).max().unwrap_or(0);
        efforts.retain(|(_, effort)| is_stuck && *effort >= LEAST_EFFORT.max(most / 2));
        efforts.into_iter().map(|(name, _)| name.clone()).collect()
    }
}
