//! Notices an app that sends far more messages than its executors have any use for.

use std::collections::BTreeMap;

use jetjob_messages::Flood;
use jetjob_protocol::SmolStr;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

/// Of one kind, in one place. An executor repeats a request four times a second.
const USELESS_PER_SECOND: usize = 100;
const USELESS_PER_EXECUTOR: usize = 4;
/// Executors catch up after an outage in less time.
const FLOOD_LASTS_MS: i64 = 3000;
const REMEMBER_FOR_MS: i64 = 60_000;
const MOST_NAMED: usize = 100;

/// When each began, and when it was last seen.
#[derive(Default)]
pub struct Floods(Mutex<BTreeMap<(SmolStr, Flood), (i64, i64)>>);

impl Floods {
    fn note(&self, app: &str, flood: Flood, mono: i64) {
        let mut floods = self.0.lock();
        let key = (app.into(), flood);
        if floods.len() < MOST_NAMED || floods.contains_key(&key) {
            floods.entry(key).or_insert((mono, mono)).1 = mono;
        }
    }

    pub fn recent(&self, mono: i64) -> Vec<(SmolStr, Flood)> {
        let (mut floods, has_lasted) = (self.0.lock(), |(first, last): &(i64, i64)| last - first >= FLOOD_LASTS_MS);
        floods.retain(|_, seen| mono - seen.1 < if has_lasted(seen) { REMEMBER_FOR_MS } else { FLOOD_LASTS_MS });
        floods.iter().filter(|(_, seen)| has_lasted(seen)).map(|(key, _)| key.clone()).collect()
    }
}

/// Counts each app's useless messages of one kind, second by second.
pub struct Meter {
    flood: Flood,
    second: i64,
    /// How many more each may send.
    left: FxHashMap<SmolStr, usize>,
}

impl Meter {
    pub fn of(flood: Flood) -> Self {
        Self { flood, second: 0, left: FxHashMap::default() }
    }

    pub fn count(&mut self, floods: &Floods, app: &str, executors: impl FnOnce() -> usize, mono: i64) {
        if std::mem::replace(&mut self.second, mono / 1000) != mono / 1000 {
            self.left.clear();
        }
        let left =
            self.left.entry(app.into()).or_insert_with(|| USELESS_PER_SECOND + USELESS_PER_EXECUTOR * executors());
        if *left == 1 {
            floods.note(app, self.flood, mono);
        }
        *left = left.saturating_sub(1);
    }

    pub fn is_spent(&self, app: &str, mono: i64) -> bool {
        self.second == mono / 1000 && self.left.get(app) == Some(&0)
    }
}
