//! Applies facts to the state. Nothing here decides anything.

use std::sync::Arc;

use jetjob_api::{Cause, Status};
use jetjob_job::{Job, Ticks};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};

use super::job::{Backlogged, Reading, leaves_gap};
use super::{ByNumber, Doubt, Gap, Gaps, JobState, Phase, Run, State};
use crate::Config;
use crate::fact::{Asked, Children, Created, Fact, Order, Skip, Source};
use crate::upgrade::COMMAND_IDS_OF_FORMAT_1;

const MOST_UNSETTLED_RUNS: usize = 1000;
const MOST_DELETED_JOBS: usize = 10_000;
const MOST_COMMAND_IDS: usize = 32_768;
const MOST_TO_LOOK_UP: usize = 100_000;
const MOST_USE_COUNTS: usize = 1000;

impl State {
    pub fn apply(&mut self, fact: &Fact, at: Timestamp, config: &Config) {
        self.time = self.time.max(at);
        match fact {
            Fact::JobSaved { job, id, revision, since } => {
                if let Some(key) = id.clone().or_else(|| job.key().ok()) {
                    self.edit(key, Some(job), *revision, *since, config);
                }
            }
            Fact::JobDeleted { job, revision, since } => {
                self.edit(job.clone(), None, *revision, *since, config);
                self.bury(job);
            }
            Fact::AppPaused { app, paused, since } => {
                for job in self.jobs.values_mut().filter(|job| job.is_of(app)) {
                    job.leave_gap(*since);
                    job.end_skipping();
                }
                if *paused {
                    self.paused_apps.insert(app.clone());
                } else {
                    self.paused_apps.remove(app);
                }
            }
            Fact::Calendar { name, calendar, since } => {
                self.calendars.set(name, calendar.as_ref());
                let reading =
                    &mut Reading { zone: config.zone, zones: &mut self.zones, calendars: &mut self.calendars };
                let users = self.jobs.values_mut().filter(|job| job.calendar() == Some(name));
                users.for_each(|job| job.follow_calendar(name, *since, reading));
            }
            Fact::Idle { job, through, .. } => self.on_job(job, |job| job.leave_gap(*through)),
            Fact::Passed { job, through } => self.on_job(job, |job| {
                job.move_cursor(*through);
                job.end_skipping();
            }),
            Fact::Backlogged { job, cause, by, id, after, ticks } => {
                if let Some(id) = *id {
                    self.use_up(Source::Command, id);
                    self.on_job(job, |job| job.rare_mut().last_command = Some(id));
                }
                self.on_job(job, |job| backlog(job, *cause, by.as_ref(), *after, ticks));
            }
            Fact::Skipped(skip) => self.skip(skip, at),
            Fact::Created(created) => self.create(created, at),
            Fact::Admitted(run) => {
                if let Some(job) = self.runs.get(run).and_then(|run| self.jobs.get_mut(&run.job)) {
                    job.take_out(*run);
                    job.open.push_back(*run);
                }
            }
            Fact::Routed { attempt, target, uses } => {
                self.change_runs(fact, at);
                if let Some(job) = self.runs.get(&attempt.run).and_then(|run| self.jobs.get_mut(&run.job)) {
                    count_use(job, &target.instance, *uses);
                }
            }
            Fact::Started { attempts, .. } => {
                self.counter = attempts.iter().fold(self.counter, |highest, start| highest.max(start.token));
                self.change_runs(fact, at);
            }
            Fact::Ended { run, children, .. } => {
                self.change_runs(fact, at);
                self.close(*run);
                if let Some(children) = children {
                    self.order(children, config.partitions);
                }
            }
            Fact::Asked(asked) => self.asked.push(Asked::clone(asked)),
            Fact::Refused(id) => self.asked.retain(|asked| asked.act.id != *id),
            Fact::Piece { offset, text } => self.pieces.add(*offset, text),
            Fact::Acted { act, reopened } => {
                self.use_up(Source::Command, act.id);
                self.asked.retain(|asked| asked.act.id != act.id);
                if let Some(run) = reopened.and_then(|_| self.pieces.take()) {
                    self.reopen(run, act.id);
                }
                self.change_runs(fact, at);
            }
            Fact::Split { .. }
            | Fact::Planned { .. }
            | Fact::StepBegan { .. }
            | Fact::Released { .. }
            | Fact::StepEnded { .. }
            | Fact::Recalled(_)
            | Fact::Returned(_)
            | Fact::Overdue(_)
            | Fact::Checkpoint { .. }
            | Fact::Finished { .. }
            | Fact::Stopping { .. } => self.change_runs(fact, at),
            Fact::Corrected { attempt, ending, .. } => {
                self.change_runs(fact, at);
                let is_forgotten = !self.runs.contains_key(&attempt.run);
                if is_forgotten && ending.late_success && self.to_look_up.len() < MOST_TO_LOOK_UP {
                    self.to_look_up.insert(attempt.run);
                }
            }
            Fact::LookedUp { run, tick } => {
                self.to_look_up.remove(run);
                if let Some((job, due)) = tick {
                    self.on_job(job, |job| job.remove_gap(*due - 1, *due));
                }
            }
            Fact::ChildrenSent { partition, through } => {
                self.outbox.entry(*partition).or_default().retain(|order| order.number > *through);
                self.outbox.retain(|_, orders| !orders.is_empty());
            }
            Fact::PermitGranted(permit, user) => self.permits.grant(permit, user),
            Fact::PermitUsed(permit, until) => self.permits.count(permit, *until, at),
            Fact::PermitFreed(permit) => self.permits.free(permit, at),
            Fact::Level(level) => {
                self.format_2_since.get_or_insert(at);
                self.format = self.format.max(*level);
            }
            Fact::ZoneRules { zone, rules } => {
                self.zones.set(zone, rules);
                let is_in_it = |job: &&mut JobState| {
                    job.ticks.as_ref().and_then(Ticks::zone).is_some_and(|own| own.name() == zone)
                };
                let reading =
                    &mut Reading { zone: config.zone, zones: &mut self.zones, calendars: &mut self.calendars };
                self.jobs.values_mut().filter(is_in_it).for_each(|job| job.read_schedule(reading));
            }
            Fact::JobsRead(revision) => self.jobs_read = *revision,
            Fact::InboxRead(position) => self.inbox_read = *position,
            Fact::ClockRewound { from } => self.rewind(*from, at, config),
            Fact::Generation { number, through, counter } => self.begin_generation(*number, *through, *counter),
            Fact::Listening => self.doubt.commands = false,
            Fact::Time(_) | Fact::Dismissed { .. } => {}
        }
    }

    fn on_job(&mut self, key: &JobKey, change: impl FnOnce(&mut JobState)) {
        if let Some(job) = self.jobs.get_mut(key) {
            change(job);
        }
    }

    fn change_runs(&mut self, fact: &Fact, at: Timestamp) {
        fact.change_runs(at, |number, change| {
            let Some(run) = self.runs.get_mut(&number) else { return };
            let was_running = run.is_running();
            change(run);
            if run.is_running() != was_running
                && let Some(job) = self.jobs.get_mut(&run.job).filter(|job| !job.rare().tasks.contains(&number))
            {
                job.running = if was_running { job.running.saturating_sub(1) } else { job.running + 1 };
            }
        });
    }

    fn edit(&mut self, key: JobKey, spec: Option<&Arc<Job>>, revision: u64, since: Timestamp, config: &Config) {
        self.jobs_read = revision;
        self.moved.extend(spec.is_some_and(|spec| spec.app != key.app()).then(|| key.clone()));
        let cursor = self.forgotten_cursor.max(self.doubt.ticks_through.min(since));
        let job = self.jobs.get_or_add(&key, || JobState { cursor, ..JobState::default() });
        let old = job.definition(&key).map(Arc::new);
        job.define(&key, spec.cloned());
        let old_revision = std::mem::replace(&mut job.revision, revision);

        let is_rescheduled = old.as_ref().map(|old| &old.schedule) != spec.map(|spec| &spec.schedule);
        if is_rescheduled {
            let reading = &mut Reading { zone: config.zone, zones: &mut self.zones, calendars: &mut self.calendars };
            job.set_schedule(since, reading);
            if job.cursor > since {
                job.rare_mut().unfired_through = job.cursor;
            }
        }
        let pauses = |spec: &Arc<Job>| (spec.paused, self.paused_apps.contains(&spec.app));
        if is_rescheduled || old.as_ref().map(pauses) != spec.map(pauses) {
            job.leave_gap(since);
            job.end_skipping();
        }

        let placement = |spec: &Arc<Job>| {
            Vec::from_iter(spec.all_settings().map(|it| (it.app().clone(), it.handler_name(), it.route())))
        };
        let offers_are_void = job.unended().next().is_some() && old.as_ref().map(placement) != spec.map(placement);
        let mut in_use = workflow_revisions(job, &self.runs);
        for number in job.open.iter().chain(&job.rare().tasks) {
            for shard in self.runs.get_mut(number).into_iter().flat_map(|run| &mut run.shards) {
                in_use.extend(shard.running().map(|attempt| attempt.revision));
                if offers_are_void && shard.is_waiting() {
                    shard.void_offer(shard.serial);
                }
            }
        }
        if !in_use.is_empty() || !job.rare().retired.is_empty() {
            let retired = &mut job.rare_mut().retired;
            retired.extend(old.map(|old| (old_revision, old)));
            retired.retain(|(revision, _)| in_use.contains(revision));
        }
    }

    fn bury(&mut self, key: &JobKey) {
        self.deleted.push_back(key.clone());
        if self.deleted.len() > MOST_DELETED_JOBS
            && let Some(oldest) = self.deleted.pop_front()
            && let Some(job) = self.jobs.get(&oldest).filter(|job| job.spec.is_none() && job.unended().next().is_none())
        {
            self.forgotten_cursor = self.forgotten_cursor.max(job.cursor);
            self.jobs.remove(&oldest);
            self.moved.remove(&oldest);
        }
    }

    fn use_up(&mut self, source: Source, id: uuid::Uuid) {
        match source {
            Source::Command => {
                let most = if self.has_format_2() { MOST_COMMAND_IDS } else { COMMAND_IDS_OF_FORMAT_1 };
                if self.commanded.len() >= most {
                    self.commanded.pop_front();
                }
                self.commanded.push_back(id);
            }
            Source::Order { from, number } => drop(self.orders_done.insert(from, number)),
            Source::Task(number) => self.tasks_read = number,
            Source::Schedule | Source::Backlog => {}
        }
    }

    fn create(&mut self, created: &Created, at: Timestamp) {
        self.counter = self.counter.max(created.run);
        self.use_up(created.source, created.id);
        let names_a_time = created.source == Source::Command && created.due.is_some() && self.has_format_2();
        let Some(job) = self.jobs.get_mut(&created.job) else { return };
        if names_a_time {
            job.rare_mut().last_command = Some(created.id);
        }
        let mut run = Run::new(created, at);
        run.covers_after = match (created.source, run.tick()) {
            (Source::Schedule, Some(due)) => Some(job.take_tick(due)),
            (Source::Backlog, _) => job.rare_mut().backlog.pop_front().map(|tick| tick.after),
            (Source::Command, Some(due)) => {
                // If it fails, a tick that had not succeeded still has not.
                let stands_for_it = !run.work().is_forced() || job.gaps.at(due).is_some();
                job.remove_gap(due - 1, due);
                stands_for_it.then_some(due - 1)
            }
            _ => None,
        };
        match (run.work().task(), run.work().repeat()) {
            (Some(_), _) => drop(job.rare_mut().tasks.insert(run.number)),
            (_, Some(_)) => job.rare_mut().line.push_back(run.number),
            _ => job.open.push_back(run.number),
        }
        self.runs.insert(run.number, run);
    }

    /// It waits in line like a rerun, and stands for its tick again.
    fn reopen(&mut self, mut run: Run, command: uuid::Uuid) {
        let Some(job) = self.jobs.get_mut(&run.job) else { return };
        (run.covers_after, job.rare_mut().last_reopening) = (None, Some(command));
        if let Some(due) = run.tick().filter(|_| !run.work().is_forced()) {
            job.remove_gap(due - 1, due);
            (run.covers_after, job.rare_mut().last_command) = (Some(due - 1), Some(command));
        }
        let line = &mut job.rare_mut().line;
        line.insert(line.partition_point(|other| *other < run.number), run.number);
        self.unsettled.retain(|other| *other != run.number);
        self.runs.insert(run.number, run);
    }

    fn skip(&mut self, skip: &Skip, at: Timestamp) {
        self.counter = self.counter.max(skip.number);
        self.use_up(skip.source, skip.id);
        let (Some(job), Some(ticks)) = (self.jobs.get_mut(&skip.job), skip.ticks) else { return };
        match skip.source {
            Source::Schedule => {
                if leaves_gap(skip.reason.code) {
                    job.leave_gap(ticks.through);
                } else {
                    job.move_cursor(ticks.through);
                }
                job.rested_since = at;
                let skipping = &mut job.rare_mut().skipping;
                let records = match skipping {
                    Some((last, records)) if last.number == skip.number => *records,
                    Some((last, records)) if last.reason.code == skip.reason.code => *records + 1,
                    _ => 1,
                };
                *skipping = Some((skip.clone(), records));
            }
            Source::Backlog => {
                let backlog = &mut job.rare_mut().backlog;
                let first = backlog.iter().position(|tick| tick.due == ticks.from).unwrap_or(0);
                let dropped = first..backlog.len().min(first + ticks.count as usize);
                let after = backlog.drain(dropped).next().map(|tick| tick.after);
                if let Some(after) = after.filter(|_| leaves_gap(skip.reason.code)) {
                    job.add_gap(Gap { after, through: ticks.through.min(job.cursor), ran: false });
                }
            }
            Source::Command | Source::Order { .. } | Source::Task(_) => {}
        }
    }

    fn close(&mut self, number: u64) {
        let Some(run) = self.runs.get(&number) else { return };
        let (Some(job), Some(end)) = (self.jobs.get_mut(&run.job), &run.end) else { return };
        let is_first_end = job.take_out(number);
        job.remember(run, end, is_first_end);
        if let (Some(after), Some(through)) = (run.covers_after, run.due) {
            // While a rerun is under way, the lost run that it repeats can turn out to have succeeded.
            let did_it =
                |other: &Run| (&other.job, other.tick(), other.status()) == (&run.job, run.due, Status::Succeeded);
            let is_done = || {
                run.by_hand().is_some() && self.unsettled.iter().filter_map(|other| self.runs.get(other)).any(did_it)
            };
            if end.status != Status::Succeeded && is_first_end && number > self.doubt.runs_through && !is_done() {
                job.add_gap(Gap { after, through: through.min(job.cursor), ran: true });
            } else if !is_first_end && end.status == Status::Succeeded {
                job.remove_gap(through - 1, through);
            }
        }
        if !is_first_end {
            return;
        }
        job.rested_since = end.at;
        if job.running == 0 && job.rare().tasks.is_empty() && !job.rare().retired.is_empty() {
            let in_use = workflow_revisions(job, &self.runs);
            job.rare_mut().retired.retain(|(revision, _)| in_use.contains(revision));
        }
        if !run.attempts().any(|attempt| attempt.status() == Status::Lost) {
            self.runs.remove(&number);
            return;
        }
        self.unsettled.push_back(number);
        if self.unsettled.len() > MOST_UNSETTLED_RUNS
            && let Some(oldest) = self.unsettled.pop_front()
        {
            self.runs.remove(&oldest);
            self.forgotten_run = self.forgotten_run.max(oldest);
        }
    }

    fn order(&mut self, children: &Children, partitions: u16) {
        for (number, job) in &children.jobs {
            self.counter = self.counter.max(*number);
            let order = Order {
                number: *number,
                job: job.clone(),
                parent: children.parent.clone(),
                traceparent: children.traceparent,
            };
            self.outbox.entry(job.partition(partitions)).or_default().push_back(order);
        }
    }

    fn rewind(&mut self, from: Timestamp, now: Timestamp, config: &Config) {
        if self.has_format_2() {
            let (first, last) = self.rewound.unwrap_or((now, from));
            self.rewound = Some((first.min(now), self.jobs.values().fold(last, |last, job| last.max(job.cursor))));
        }
        self.time = now;
        self.forgotten_cursor = self.forgotten_cursor.min(now);
        self.doubt.ticks_through = self.doubt.ticks_through.min(now);
        self.permits.rewind(from - now);
        let reading = &mut Reading { zone: config.zone, zones: &mut self.zones, calendars: &mut self.calendars };
        self.jobs.values_mut().for_each(|job| job.rewind(now, reading));
        for shard in self.runs.values_mut().flat_map(|run| &mut run.shards) {
            if let Phase::RetryAt(at) = &mut shard.phase {
                *at = (*at).min(now + (*at - from).max(0));
            }
        }
    }

    fn begin_generation(&mut self, number: u32, through: Timestamp, counter: u64) {
        self.generation = number;
        self.doubt = Doubt { ticks_through: through, runs_through: counter, commands: true };
        self.counter = counter;
        for job in self.jobs.values_mut() {
            // Any gap may have been filled in the part that is lost.
            job.gaps = Gaps::default();
            let open = job.open.iter().filter_map(|number| self.runs.get(number));
            job.running = open.filter(|run| run.is_running()).count() as u32;
        }
    }
}

/// A workflow's run may need the definition that it began with, for as long as it is open.
fn workflow_revisions(job: &JobState, runs: &ByNumber<Run>) -> Vec<u64> {
    job.unended().filter_map(|number| Some(runs.get(number)?.workflow.as_ref()?.revision)).collect()
}

fn backlog(job: &mut JobState, cause: Cause, by: Option<&SmolStr>, mut after: Timestamp, ticks: &[Timestamp]) {
    let Some(last) = ticks.last() else { return };
    if cause == Cause::Backfill {
        job.remove_gap(after, *last);
    } else {
        job.move_cursor(*last);
        job.end_skipping();
    }
    for due in ticks {
        job.rare_mut().backlog.push_back(Backlogged { after, due: *due, cause, by: by.cloned() });
        after = *due;
    }
}

fn count_use(job: &mut JobState, instance: &SmolStr, uses: Option<u64>) {
    let rare = job.rare_mut();
    rare.turn += 1;
    if let Some(count) = uses {
        rare.uses.retain(|(other, _)| other != instance);
        if rare.uses.len() == MOST_USE_COUNTS {
            rare.uses.remove(0);
        }
        rare.uses.push((instance.clone(), count));
    }
}
