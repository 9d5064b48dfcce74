//! Accounts for each due tick: with a run, a place in the backlog, or a record of why not.

use jetjob_api::{Cause, SkippedTicks};
use jetjob_job::{Job, Misfire, Overlap};
use jetjob_messages::Why;
use jetjob_protocol::limits::{BACKLOG_TICKS, CATCH_UP_TICKS};
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Part;

use super::alarms::turn;
use super::{Engine, Todo};
use crate::fact::{Fact, Origin, Skip, Source};
use crate::ids::{record_id, tick_id};
use crate::state::JobState;

/// The first skips of a series get a record each. The next one grows to cover the rest.
const SKIP_RECORDS_IN_A_SERIES: u32 = 10;

pub(super) fn origin_of(cause: Cause) -> Option<Box<Origin>> {
    (cause != Cause::Schedule).then(|| Box::new(Origin { cause, ..Origin::default() }))
}

/// The job's ticks from `first`, which is its next, through `through`.
fn ticks_from(job: &JobState, first: Timestamp, through: Timestamp) -> SkippedTicks {
    match job.ticks.as_ref().and_then(|ticks| ticks.span(job.cursor, through)) {
        Some(span) => SkippedTicks { from: first, through: Timestamp(span.last), count: span.count },
        None => SkippedTicks { from: first, through: first, count: 1 },
    }
}

fn latest_ticks(job: &JobState, first: Timestamp, through: Timestamp, limit: usize) -> Vec<Timestamp> {
    job.ticks_of(Part::Runs).map_or_else(|| vec![first], |ticks| ticks.latest(job.cursor, through, limit))
}

impl Engine {
    pub(super) fn set_alarm(&mut self, key: &JobKey) {
        let Some(job) = self.state.jobs.get(key) else { return };
        let at = self.state.next_due(job).map(|due| due + job.jitter(key));
        if at != job.alarm.0.map(|(at, _)| at) {
            self.move_alarm(key, at);
        }
    }

    fn move_alarm(&mut self, key: &JobKey, to: Option<Timestamp>) {
        let jobs = &mut self.state.jobs;
        let Some(place) = jobs.place_of(key) else { return };
        let new = to.map(|at| (at, turn(at, place, jobs.count())));
        let old = jobs.get_mut(key).and_then(|job| std::mem::replace(&mut job.alarm.0, new));
        old.inspect(|(at, turn)| self.alarms.remove(key.app(), &(*at, *turn, place)));
        new.inspect(|(at, turn)| self.alarms.insert(key.app(), (*at, *turn, place)));
    }

    pub(super) fn due_jobs(&self, until: Timestamp, most: usize) -> Vec<JobKey> {
        self.alarms.due(until, most).map(|place| self.state.jobs.key_at(place).clone()).collect()
    }

    pub(super) fn fire_due(&mut self, most: usize) {
        for key in self.due_jobs(self.now.wall.min(self.claimed_through), most) {
            self.fire(key);
        }
        self.settle();
    }

    /// Accounts for the job's ticks whose time to fire has come.
    pub(super) fn fire(&mut self, key: JobKey) {
        self.move_alarm(&key, None);
        self.account_for_ticks(&key, self.now.wall - self.state.jobs[&key].jitter(&key));
        self.todo.push_back(Todo::Job(key));
    }

    pub(super) fn account_for_ticks(&mut self, key: &JobKey, limit: Timestamp) {
        loop {
            let job = &self.state.jobs[key];
            let mut through = limit.min(self.claimed_through);
            let Some(due) = self.state.next_due(job).filter(|due| *due <= through) else { return };
            let Some(spec) = job.spec.clone() else { return };
            if let Some((after, end)) = job.rare().ahead.first().copied() {
                if due > end {
                    self.record(Fact::Passed { job: key.clone(), through: end });
                    continue;
                } else if due > after {
                    self.skip_ticks(key, due, through.min(end), Why::ClockSetBack);
                    continue;
                }
                through = through.min(after);
            }
            let lateness = self.now.wall - due - job.jitter(key);
            let (ruled_out, alike_through) = self.rule_on_tick(key, &spec, due);
            let alike_through = alike_through.min(through);
            if due <= self.state.doubt.ticks_through {
                let through = through.min(self.state.doubt.ticks_through);
                self.skip_ticks(key, due, through, Why::TicksInLostHistory);
            } else if let Some(why) = ruled_out {
                self.skip_ticks(key, due, alike_through, why.into());
            } else if lateness > spec.misfire_after().0 {
                self.misfire(key, &spec, (due, alike_through), through);
            } else {
                self.fire_tick(key, &spec, (due, alike_through), Cause::Schedule);
            }
        }
    }

    /// Deals with the ticks from `first` through `through`. Later ones, up to `last`, may make up for them.
    fn misfire(&mut self, key: &JobKey, spec: &Job, (first, through): (Timestamp, Timestamp), mut last: Timestamp) {
        let job = &self.state.jobs[key];
        let late_ms = (self.now.wall - first) / 1000 * 1000;
        let (made_up, why) = match spec.misfire() {
            Misfire::Skip => (0, Why::MisfireSkip { late_ms }),
            Misfire::FireOnce => (1, Why::MisfireFireOnce { late_ms }),
            Misfire::FireAll => {
                let room = BACKLOG_TICKS.saturating_sub(job.rare().backlog.len()).min(CATCH_UP_TICKS);
                (room, Why::MisfireFireAll { late_ms, most: room })
            }
        };
        let latest = |last| latest_ticks(job, first, last, 1).pop();
        while let Some(skipping) = latest(last).and_then(|tick| self.skipping_at(key, spec, tick)) {
            last = skipping.start - 1;
        }
        let mut ticks = if made_up == 0 { Vec::new() } else { latest_ticks(job, first, last, made_up) };
        ticks.retain(|tick| *tick <= through);
        if ticks.first() != Some(&first) {
            let through = ticks.first().map_or(through, |kept| *kept - 1);
            self.skip_ticks(key, first, through, why);
        }
        match ticks[..] {
            [] => {}
            [due] if spec.misfire() == Misfire::FireOnce || self.state.jobs[key].ticks.is_none() => {
                self.fire_tick(key, spec, (due, due), Cause::CatchUp);
            }
            _ => self.add_to_backlog(key, Cause::CatchUp, ticks),
        }
    }

    /// Deals with the tick at `due`, and perhaps with more of those up to `through`.
    fn fire_tick(&mut self, key: &JobKey, spec: &Job, (due, through): (Timestamp, Timestamp), cause: Cause) {
        let job = &self.state.jobs[key];
        let backlog = &job.rare().backlog;
        let is_catching_up = backlog.iter().any(|tick| tick.cause != Cause::Backfill);
        let refusal = if is_catching_up {
            // Ticks stay in order behind the catch-ups, and count as waiting there.
            let behind = backlog.iter().filter(|tick| tick.cause == Cause::Schedule).count();
            if spec.overlap() != Overlap::DiscardLater && behind < spec.max_waiting() as usize {
                return self.add_to_backlog(key, cause, vec![due]);
            }
            Some(Why::CatchingUp)
        } else {
            self.refusal(job, spec)
        };
        if let Some(reason) = refusal {
            let is_one_of_few =
                job.rare().skipping.as_ref().is_none_or(|(_, records)| *records < SKIP_RECORDS_IN_A_SERIES);
            return self.skip_ticks(key, due, if is_one_of_few { due } else { through }, reason);
        }
        if spec.overlap() == Overlap::CoverEarly
            && let Some(last) = latest_ticks(job, due, through, 1).pop().filter(|last| *last > due)
        {
            return self.skip_ticks(key, due, last - 1, Why::CoveredByTick);
        }
        self.create_run(key, tick_id(key, due), Some(due), Source::Schedule, origin_of(cause));
    }

    fn add_to_backlog(&mut self, key: &JobKey, cause: Cause, ticks: Vec<Timestamp>) {
        let after = self.state.jobs[key].cursor;
        self.record(Fact::Backlogged { job: key.clone(), cause, by: None, id: None, after, ticks });
    }

    fn skip_ticks(&mut self, key: &JobKey, first: Timestamp, through: Timestamp, reason: Why) {
        let job = &self.state.jobs[key];
        let ticks = ticks_from(job, first, through);
        // A holiday, a blackout or a shadow has one record, which names it.
        let grows = |last: &Skip, records: u32| match reason.code().is_planned() {
            true => *last.reason.why == reason,
            false => last.reason.code == reason.code() && records > SKIP_RECORDS_IN_A_SERIES,
        };
        let skip = match &job.rare().skipping {
            Some((last @ Skip { ticks: Some(earlier), .. }, records)) if grows(last, *records) => {
                let ticks = SkippedTicks { from: earlier.from, count: earlier.count + ticks.count, ..ticks };
                Skip { ticks: Some(ticks), ..last.clone() }
            }
            _ => Skip { ticks: Some(ticks), ..self.new_skip(key, reason, Source::Schedule) },
        };
        self.record(Fact::Skipped(Box::new(skip)));
    }

    pub(super) fn new_skip(&mut self, key: &JobKey, reason: Why, source: Source) -> Skip {
        let (number, reason) = (self.next_number(), reason.into());
        let id = record_id(key, b's', &number.to_be_bytes());
        Skip { number, id, job: key.clone(), created_at: self.now.wall, reason, ticks: None, source, origin: None }
    }
}
