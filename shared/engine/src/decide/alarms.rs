//! When each job next fires. Apps take turns, so that one with many ticks does not hold up another's.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::num::NonZeroU32;

use jetjob_protocol::{SmolStr, Timestamp};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Its time, its [`turn`] and its job's place.
pub type Alarm = (Timestamp, NonZeroU32, u32);

/// Jobs that fire together go in the order of their places, which is the quickest way through memory. That order begins
/// elsewhere at each instant, so that under overload it is not always the same ones that come last.
pub fn turn(at: Timestamp, place: u32, jobs: u32) -> NonZeroU32 {
    let first = FxBuildHasher.hash_one(at) % u64::from(jobs);
    NonZeroU32::MIN.saturating_add(place.wrapping_sub(first as u32))
}

#[derive(Debug, Default)]
pub struct Alarms {
    apps: FxHashMap<SmolStr, BTreeSet<Alarm>>,
    /// The time of each app's first alarm.
    firsts: BTreeSet<(Timestamp, SmolStr)>,
}

impl Alarms {
    pub fn first(&self) -> Option<Timestamp> {
        self.firsts.first().map(|(at, _)| *at)
    }

    /// Each app's, soonest first.
    pub fn by_app(&self) -> impl Iterator<Item = impl Iterator<Item = &Alarm>> {
        self.apps.values().map(BTreeSet::iter)
    }

    pub fn insert(&mut self, app: &str, alarm: Alarm) {
        self.change(app, |alarms| alarms.insert(alarm));
    }

    pub fn remove(&mut self, app: &str, alarm: &Alarm) {
        self.change(app, |alarms| alarms.remove(alarm));
    }

    /// The places of about `most` alarms up to `until`, an equal number for each app that has so many.
    pub fn due(&self, until: Timestamp, most: usize) -> impl Iterator<Item = u32> {
        let apps = move || self.firsts.iter().take_while(move |(at, _)| *at <= until).take(most);
        let share = most / apps().count().max(1);
        let of_app =
            move |(_, app): &(_, SmolStr)| self.apps[app].iter().take_while(move |it| it.0 <= until).take(share);
        apps().flat_map(of_app).map(|(.., place)| *place)
    }

    fn change(&mut self, app: &str, change: impl FnOnce(&mut BTreeSet<Alarm>) -> bool) {
        let app = SmolStr::from(app);
        let alarms = self.apps.entry(app.clone()).or_default();
        let before = alarms.first().map(|(at, ..)| *at);
        change(alarms);
        let after = alarms.first().map(|(at, ..)| *at);
        if before != after {
            before.inspect(|at| _ = self.firsts.remove(&(*at, app.clone())));
            self.firsts.extend(after.map(|at| (at, app.clone())));
        }
        if after.is_none() {
            self.apps.remove(&app);
        }
    }
}
