//! Brings calendars, blackouts and pools into effect, and says which ticks and runs they keep back.

use std::ops::Range;
use std::sync::Arc;

use jetjob_api::Cause;
use jetjob_job::{Blackout, Calendar, Date, Job, Rules};
use jetjob_messages::RuleWhy;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_schedule::{Fate, Part};

use super::{Engine, Todo};
use crate::Now;
use crate::fact::Fact;
use crate::state::{JobState, Run};

/// This many days past a calendar's end, no change of it can have left a tick.
const WELL_PAST_DAYS: i64 = 200;

fn in_blackout((name, blackout): (&SmolStr, &Blackout)) -> RuleWhy {
    RuleWhy::Blackout { name: name.clone(), reason: blackout.reason.clone(), until: blackout.to }
}

impl Engine {
    /// Its pools and blackouts hold from now on. A new owner is given them before anything else.
    pub fn handle_rules(&mut self, rules: Arc<Rules>, now: Now) {
        self.set_time(now);
        let old = std::mem::replace(&mut self.rules, rules);
        if old.blackouts != self.rules.blackouts {
            self.todo.extend(std::mem::take(&mut self.blacked_out).into_iter().map(Todo::Run));
        }
        if old.pools != self.rules.pools {
            self.serve_all_keys();
        }
        self.settle();
    }

    /// `None` deletes it. Ticks up to `at`, when it was written, follow the calendar as it was.
    pub fn handle_calendar(&mut self, name: &SmolStr, calendar: Option<Arc<Calendar>>, at: Timestamp, now: Now) {
        self.set_time(now);
        if self.state.calendars.by_name.get(name) == calendar.as_ref() {
            return;
        }
        self.handle_level(2, now);
        let users = self.state.jobs.iter().filter(|(_, job)| job.calendar() == Some(name));
        let (keys, since) = (Vec::from_iter(users.map(|(key, _)| key.clone())), at.min(now.wall));
        for key in &keys {
            self.account_for_ticks(key, since);
            // The new calendar may have ticks in that time, and none fires into the past.
            self.record_idle(key, since);
        }
        self.record(Fact::Calendar { name: name.clone(), calendar, since });
        self.todo.extend(keys.into_iter().map(Todo::Job));
        self.settle();
    }

    /// Why the tick gets no run, if a rule says so, and up to when the same holds for later ticks.
    pub(super) fn rule_on_tick(&self, key: &JobKey, spec: &Job, due: Timestamp) -> (Option<RuleWhy>, Timestamp) {
        let mut through = match spec.shadow.as_ref().map(|shadow| shadow.range()) {
            Some(shadow) if shadow.contains(&due) => return (Some(RuleWhy::Shadow), shadow.end - 1),
            Some(shadow) if due < shadow.start => shadow.start - 1,
            _ => Timestamp::MAX,
        };
        if let Some((name, ticks)) = spec.calendar().zip(self.state.jobs[key].ticks.as_ref()) {
            let calendar = self.state.calendars.by_name.get(name).map(AsRef::as_ref);
            let (date, fate) = (Date::of(due, ticks.zone().unwrap_or(self.config.zone)), ticks.fate(due));
            let is_well_past = calendar.is_none_or(|calendar| date.day() > calendar.through.day() + WELL_PAST_DAYS);
            through = if is_well_past && fate.0 == Fate::Unknown { through } else { through.min(fate.1) };
            if let Some(why) = RuleWhy::of_fate(fate.0, (name, calendar), date) {
                return (Some(why), through);
            }
        }
        match self.rules.blackouts.next_skipping((key, &spec.app), due) {
            Some(found @ (_, blackout)) if blackout.holds(due) => {
                (Some(in_blackout(found)), through.min(blackout.to - 1))
            }
            next => (None, next.map_or(through, |(_, blackout)| through.min(blackout.from - 1))),
        }
    }

    /// The time of the shadow or the blackout that skips a tick at this time.
    pub(super) fn skipping_at(&self, key: &JobKey, spec: &Job, at: Timestamp) -> Option<Range<Timestamp>> {
        let blackout = self.rules.blackouts.next_skipping((key, &spec.app), at).map(|(_, it)| it.from..it.to);
        spec.shadow.iter().map(|shadow| shadow.range()).chain(blackout).find(|range| range.contains(&at))
    }

    /// The job's next tick that no rule skips.
    pub(super) fn next_to_run(&self, key: &JobKey, job: &JobState) -> Option<Timestamp> {
        let (mut due, spec) = (self.state.next_due(job)?, job.spec.as_ref()?);
        let Some(ticks) = job.ticks_of(Part::Runs) else { return Some(due) };
        if spec.calendar().is_some() {
            due = ticks.next_after(due - 1)?;
        }
        while let Some(skipping) = self.skipping_at(key, spec, due) {
            due = ticks.next_after(skipping.end - 1)?;
        }
        Some(due)
    }

    /// What keeps the run from beginning, and until when. A run that a person has asked for is not kept.
    pub(super) fn blackout_over(&self, run: &Run, spec: &Job) -> Option<(RuleWhy, Timestamp)> {
        let is_asked_for = run.by_hand().is_some() && run.cause() != Cause::Task;
        let is_free = || is_asked_for || run.workflow.is_some() || run.attempts().next().is_some();
        if self.rules.blackouts.is_empty() || is_free() {
            return None;
        }
        let found = self.rules.blackouts.at((&run.job, &spec.app), self.not_before(run.created_at))?;
        Some((in_blackout(found), found.1.to))
    }
}
