//! When each job next fires. Apps take turns, so that one with many ticks does not hold up another's.

use std::collections::BTreeSet;

use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rustc_hash::FxHashMap;

/// A random number orders those that fire together, so that under overload it is not always the same ones that come last.
pub type Alarm = (Timestamp, u32, JobKey);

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

    pub fn insert(&mut self, alarm: Alarm) {
        self.change(SmolStr::from(alarm.2.app()), |alarms| alarms.insert(alarm));
    }

    pub fn remove(&mut self, alarm: &Alarm) {
        self.change(alarm.2.app().into(), |alarms| alarms.remove(alarm));
    }

    /// The jobs of about `most` alarms up to `until`, an equal number for each app that has so many.
    pub fn due(&self, until: Timestamp, most: usize) -> impl Iterator<Item = &JobKey> {
        let apps = move || self.firsts.iter().take_while(move |(at, _)| *at <= until).take(most);
        let share = most / apps().count().max(1);
        let of_app =
            move |(_, app): &(_, SmolStr)| self.apps[app].iter().take_while(move |it| it.0 <= until).take(share);
        apps().flat_map(of_app).map(|(.., key)| key)
    }

    fn change(&mut self, app: SmolStr, change: impl FnOnce(&mut BTreeSet<Alarm>) -> bool) {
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
