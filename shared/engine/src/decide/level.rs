//! Brings the partition up to the cluster's level, and to the newest zone rules.

use std::collections::BTreeSet;

use jetjob_job::Job;
use jetjob_protocol::SmolStr;
use jetjob_schedule::{Tz, ZONE_DATA, parse_zone};

use super::Engine;
use crate::Now;
use crate::fact::{Fact, ZoneRules};

impl Engine {
    /// Every admin reads this storage format. Call it before giving the engine anything that was stored in it.
    pub fn handle_level(&mut self, level: u32, now: Now) {
        if level > self.state.format {
            self.set_time(now);
            self.take_up_level(level);
            self.touch_all_jobs();
            self.settle();
        }
    }

    pub(super) fn take_up_level(&mut self, level: u32) {
        if level > self.state.format {
            self.record(Fact::Level(level));
        }
        if self.state.has_format_2() {
            self.renew_zone_rules();
        }
    }

    /// Newer rules hold from now on, so a tick that has passed stays where it was.
    fn renew_zone_rules(&mut self) {
        let in_use = self.state.jobs.values().filter_map(|job| Some(job.ticks.as_ref()?.zone()?.name()));
        let recorded = &self.state.zones.recorded;
        let mut names = BTreeSet::from_iter(in_use.chain(recorded.keys().map(SmolStr::as_str)));
        names.retain(|name| recorded.get(*name).is_none_or(|rules| rules.release.as_str() < ZONE_DATA));
        let next_second = self.now.wall.max(self.state.time).0 / 1000 + 1;
        for zone in Vec::from_iter(names.into_iter().filter_map(|name| parse_zone(name).ok())) {
            let switched = self.state.zones.apply_to(zone).switched_to(zone, next_second);
            self.record_zone_rules(switched);
        }
    }

    /// Call it before the job is saved.
    pub(super) fn note_zone_of(&mut self, job: &Job) {
        let schedule = job.schedule.as_ref().filter(|schedule| schedule.cron.is_some() && self.state.has_format_2());
        let zone = schedule.and_then(|schedule| schedule.zone(self.config.zone).ok());
        if let Some(zone) = zone.filter(|zone| !self.state.zones.recorded.contains_key(zone.name())) {
            self.record_zone_rules(zone);
        }
    }

    fn record_zone_rules(&mut self, zone: Tz) {
        let rules = ZoneRules { release: ZONE_DATA.into(), offsets: zone.offsets().collect() };
        self.record(Fact::ZoneRules { zone: zone.name().into(), rules });
    }
}
