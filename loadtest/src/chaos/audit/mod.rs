//! Compares the ticks that were due, what handlers noted, and jetjob's history.

use std::collections::BTreeMap;

use jetjob_api::{Attempt, Run, Status};
use jetjob_protocol::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use uuid::Uuid;

use super::caller::{Answers, Told};
use super::kind::Kind;
use super::load::{CHILD, ITEMS, Job, PARENT, POOL_LIMIT, Role};
use super::notes::{Note, Step, most_at_once};
use super::strike::Strike;

const EXAMPLES: usize = 20;
/// A handler that returns this shortly before a SIGKILL may not have been reported yet.
const REPORTED_WITHIN_MS: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Doubled,
    Unexplained,
    Overlap,
    ResultLost,
}

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub ticks_due: u64,
    pub attempts_started: u64,
    /// By what their caller was told.
    pub tasks: BTreeMap<String, u64>,
    /// No handler ran for these, and the history says why. By its reason's code.
    pub ticks_missed: BTreeMap<String, u64>,
    pub doubled: u64,
    pub unexplained: u64,
    pub overlaps: u64,
    pub results_lost: u64,
    /// Handlers that returned just as their executor was killed, and whose attempts show `lost`.
    pub killed_before_reporting: u64,
    pub examples: Vec<String>,
}

impl Audit {
    pub fn is_clean(&self) -> bool {
        self.doubled + self.unexplained + self.overlaps + self.results_lost == 0
    }

    pub fn found(&mut self, finding: Finding, example: String) {
        *match finding {
            Finding::Doubled => &mut self.doubled,
            Finding::Unexplained => &mut self.unexplained,
            Finding::Overlap => &mut self.overlaps,
            Finding::ResultLost => &mut self.results_lost,
        } += 1;
        if self.examples.len() < EXAMPLES {
            self.examples.push(example);
        }
    }
}

pub struct Evidence<'a> {
    pub jobs: &'a [Job],
    pub due: (Timestamp, Timestamp),
    pub notes: &'a [Note],
    pub history: &'a [Run],
    pub strikes: &'a [Strike],
    pub tasks: &'a Answers,
}

/// A run, a step, a shard or an item, and an attempt's number.
type Key<'a> = (Uuid, Option<&'a str>, u16, u32);

fn key(note: &Note) -> Key<'_> {
    (note.run, note.of.as_deref(), note.shard, note.attempt)
}

fn attempts_of(run: &Run) -> impl Iterator<Item = (Key<'_>, &Attempt)> {
    let of_steps = run.steps.iter().flat_map(|step| step.attempts.iter().map(|it| (Some(step.name.as_str()), it)));
    let all = run.attempts.iter().map(|attempt| (None, attempt)).chain(of_steps);
    all.map(|(step, it)| ((run.id, step, it.item.unwrap_or(it.shard), it.number), it))
}

fn name(note: &Note) -> String {
    format!("attempt {} of shard {} of run {} of {}, at {},", note.attempt, note.shard, note.run, note.job, note.at)
}

impl Evidence<'_> {
    pub fn audit(&self) -> Audit {
        let mut audit = Audit::default();
        let attempts = self.history.iter().flat_map(attempts_of).collect();
        self.check_ticks(&mut audit);
        self.check_notes(&attempts, &mut audit);
        self.check_history(&mut audit);
        self.check_overlaps(&attempts, &mut audit);
        self.check_children(&mut audit);
        self.check_steps(&mut audit);
        self.check_tasks(&mut audit);
        audit
    }

    fn starts(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(|note| note.step == Step::Started)
    }

    fn ends(&self) -> FxHashMap<Key<'_>, &Note> {
        self.notes.iter().filter(|note| note.step != Step::Started).map(|note| (key(note), note)).collect()
    }

    /// When the note's executor was next killed.
    fn killed_after(&self, note: &Note) -> Option<Timestamp> {
        let kills = self.strikes.iter().filter(|it| it.kind == Kind::ExecutorKill && it.target == note.executor);
        kills.map(|kill| kill.began).find(|at| *at >= note.at)
    }

    fn check_ticks(&self, audit: &mut Audit) {
        for job in self.jobs {
            let mut ran = FxHashMap::<Timestamp, FxHashSet<Uuid>>::default();
            for note in self.starts().filter(|note| note.job == job.name) {
                ran.entry(note.due.unwrap_or_default()).or_default().insert(note.run);
            }
            let mut records = BTreeMap::<Timestamp, Vec<&Run>>::new();
            for run in self.history.iter().filter(|run| run.job == job.name) {
                let due = run.scheduled_at.unwrap_or_default();
                let (from, through, count) = run.skipped.map_or((due, due, 1), |it| (it.from, it.through, it.count));
                let ticks: Vec<_> = job.ticks(from - 1, through).collect();
                if ticks.len() as u64 != count {
                    audit.found(Finding::Unexplained, format!("record {} of {} names times not due", run.id, job.name));
                }
                ticks.into_iter().for_each(|due| records.entry(due).or_default().push(run));
            }
            for (due, records) in &records {
                let runs: FxHashSet<_> =
                    records.iter().map(|run| &run.id).chain(ran.get(due).into_iter().flatten()).collect();
                if records.len() > 1 || runs.len() > 1 {
                    audit.found(Finding::Doubled, format!("the tick {due} of {} has {runs:?}", job.name));
                }
            }
            for due in job.ticks(self.due.0, self.due.1) {
                audit.ticks_due += 1;
                match records.get(&due).map(|records| &records[0].reason) {
                    None => audit.found(Finding::Unexplained, format!("the tick {due} of {} has no record", job.name)),
                    Some(Some(reason)) if !ran.contains_key(&due) => {
                        *audit.ticks_missed.entry(reason.code.to_string()).or_default() += 1;
                    }
                    Some(_) => {}
                }
            }
        }
    }

    /// Whatever a handler did must be in the history.
    fn check_notes(&self, attempts: &FxHashMap<Key, &Attempt>, audit: &mut Audit) {
        let mut started = FxHashSet::default();
        for note in self.notes {
            let attempt = attempts.get(&key(note));
            let attempt = attempt.filter(|it| it.fencing_token == note.token && it.executor == note.executor);
            if note.step == Step::Started {
                audit.attempts_started += 1;
                if !started.insert(key(note)) {
                    audit.found(Finding::Doubled, format!("{} started twice", name(note)));
                } else if attempt.is_none() {
                    audit.found(Finding::Unexplained, format!("{} is not in the history", name(note)));
                }
                continue;
            }
            let was_cut_short = self.killed_after(note).is_some_and(|at| at - note.at < REPORTED_WITHIN_MS);
            match (note.step, attempt.map(|attempt| attempt.status)) {
                (Step::Succeeded, Some(Status::Succeeded)) | (Step::Failed, Some(Status::Failed)) => {}
                (_, Some(Status::Lost)) if was_cut_short => audit.killed_before_reporting += 1,
                (step, shown) => {
                    audit.found(Finding::ResultLost, format!("{} {step:?} and shows {shown:?}", name(note)))
                }
            }
        }
    }

    /// Whatever the history says must have happened.
    fn check_history(&self, audit: &mut Audit) {
        let ends = self.ends();
        for run in self.history {
            let name = format!("run {} of {}", run.id, run.job);
            if !run.status.has_ended() || run.status == Status::Succeeded && run.all_attempts().next().is_none() {
                audit.found(Finding::Unexplained, format!("{name} is {} at the end: {:?}", run.status, run.reason));
            }
            let retries = self.jobs.iter().find(|job| job.name == run.job).map_or(0, Job::retries);
            for (key @ (_, step, shard, number), &Attempt { status, .. }) in attempts_of(run) {
                if status != Status::Lost && !ends.contains_key(&key) {
                    audit.found(Finding::Unexplained, format!("{name} shows {status}, and no handler says so"));
                }
                let earlier = attempts_of(run).find(|(other, _)| *other == (run.id, step, shard, number - 1));
                let was_needed = earlier.is_some_and(|(_, it)| it.status == Status::Failed || it.lost_at.is_some());
                if number > 1 && (!was_needed || u64::from(number) > 1 + retries) {
                    audit.found(Finding::Doubled, format!("{name} has an attempt {number} that nothing asked for"));
                }
            }
        }
    }

    fn check_overlaps(&self, attempts: &FxHashMap<Key, &Attempt>, audit: &mut Audit) {
        let names = |role| self.jobs.iter().filter(move |job| job.role == role).map(|job| job.name.as_str());
        let alone = names(Role::Exclusive).map(|name| (vec![name], 1));
        for (jobs, limit) in alone.chain([(names(Role::Pooled).collect(), POOL_LIMIT)]) {
            // Only an attempt declared lost may be one too many.
            let is_held = |note: &&Note| attempts.get(&key(note)).is_none_or(|attempt| attempt.lost_at.is_none());
            let notes = self.notes.iter().filter(|note| jobs.contains(&note.job.as_str())).filter(is_held);
            if let (most, Some(note)) = most_at_once(notes)
                && most > limit
            {
                audit.found(Finding::Overlap, format!("{} made {most} at once, and the limit is {limit}", name(note)));
            }
        }
    }

    /// By the handlers' notes, a step starts only after those before it, and a run succeeds only after all.
    fn check_steps(&self, audit: &mut Audit) {
        let mut of_runs = FxHashMap::<Uuid, Vec<&Note>>::default();
        self.notes.iter().filter(|note| note.of.is_some()).for_each(|it| of_runs.entry(it.run).or_default().push(it));
        for run in self.history.iter().filter(|run| !run.steps.is_empty()) {
            let notes = of_runs.remove(&run.id).unwrap_or_default();
            let is_done = |name: &String, by: Timestamp| {
                let has_items = run.steps.iter().any(|step| step.name == *name && step.for_each.is_some());
                let successes = notes.iter().filter(|it| it.step == Step::Succeeded && it.of.as_ref() == Some(name));
                let done = FxHashSet::from_iter(successes.filter(|note| note.at <= by).map(|note| note.shard));
                done.len() == usize::from(if has_items { ITEMS } else { 1 })
            };
            for step in &run.steps {
                let early = |note: &&&Note| !step.after.iter().all(|earlier| is_done(earlier, note.at));
                if let Some(note) = notes.iter().filter(|note| note.of.as_ref() == Some(&step.name)).find(early) {
                    audit.found(Finding::Overlap, format!("{} came before the steps in its `after`", name(note)));
                }
                if run.status == Status::Succeeded && !is_done(&step.name, Timestamp::MAX) {
                    audit.found(Finding::Unexplained, format!("run {} has succeeded without {}", run.id, step.name));
                }
            }
        }
    }

    /// Handlers ran each task as its caller was told.
    fn check_tasks(&self, audit: &mut Audit) {
        let started = FxHashSet::from_iter(self.starts().map(|note| note.run));
        let mut runs = FxHashMap::<&str, Vec<&Run>>::default();
        self.history.iter().for_each(|run| runs.entry(run.task.as_deref().unwrap_or_default()).or_default().push(run));
        for (key, told) in self.tasks {
            *audit.tasks.entry(format!("{told:?}")).or_default() += 1;
            match (told, &runs.remove(key.as_str()).unwrap_or_default()[..]) {
                (_, [_, _, ..]) => audit.found(Finding::Doubled, format!("{key} has two runs")),
                (Told::WillNotRun, [run]) if started.contains(&run.id) => {
                    audit.found(Finding::Doubled, format!("{key} was cancelled, and ran"));
                }
                // Its executor may have died between the grant and the start.
                (Told::WillRun, [run]) if started.contains(&run.id) || run.status == Status::Lost => {}
                (Told::WillRun, _) => audit.found(Finding::Unexplained, format!("{key} was set, and never ran")),
                _ => {}
            }
        }
    }

    fn check_children(&self, audit: &mut Audit) {
        let mut children = FxHashMap::<Uuid, u32>::default();
        for parent in self.history.iter().filter(|run| run.job == CHILD).filter_map(|run| run.parent.as_ref()) {
            *children.entry(parent.run_id).or_default() += 1;
        }
        for run in self.history.iter().filter(|run| run.job == PARENT) {
            let (found, wanted) =
                (children.get(&run.id).copied().unwrap_or(0), u32::from(run.status == Status::Succeeded));
            if found != wanted {
                let finding = if found > wanted { Finding::Doubled } else { Finding::Unexplained };
                audit.found(finding, format!("run {} of {PARENT} is {} and has {found} children", run.id, run.status));
            }
        }
    }
}

#[cfg(test)]
mod tests;
