//! Passes each accepted fact to its checks, and compares replay with what owners have in memory.

use std::hash::BuildHasher;

use jetjob_engine::State;
use jetjob_engine::fact::{Fact, Source};
use jetjob_engine::journal::{Entry, Position};
use jetjob_protocol::Timestamp;
use rustc_hash::FxBuildHasher;

use super::books::Checker;
use super::rule::{Checked, Rule, require};

/// How often an owner that is settled has its state compared with the journal's.
pub const COMPARISONS: f64 = 0.03;

impl Checker {
    pub fn entry_accepted(&mut self, partition: u16, entry: &Entry, bytes: &[u8]) {
        self.fingerprint = FxBuildHasher.hash_one((self.fingerprint, self.now, bytes));
        let journal = &mut self.journals[usize::from(partition)];
        // Replay passes over a second copy of an entry, so by itself that does no harm.
        if !journal.seen.insert((entry.epoch, entry.batch)) {
            return;
        }
        journal.last = entry.position();
        self.entries.iter_mut().for_each(|entries| entries.push((partition, entry.clone())));
        for (fact, at) in entry.timed_facts() {
            self.tally.add("fact", name_of(fact));
            let checked = self.check_numbers(partition, fact).and_then(|()| match self.has_lost_history {
                true => Ok(()),
                false => self
                    .check_fact(partition, entry.epoch, fact, at)
                    .and_then(|()| self.check_rules(partition, fact, at)),
            });
            self.judge(checked);
            if self.violation.is_some() {
                return;
            }
            if !self.has_lost_history {
                let journal = &mut self.journals[usize::from(partition)];
                journal.replayed.apply(fact, at, &journal.config);
                self.fold_into_index(partition, fact, at);
            }
        }
    }

    fn check_numbers(&mut self, partition: u16, fact: &Fact) -> Checked {
        let highest = &mut self.journals[usize::from(partition)].highest_token;
        match fact {
            Fact::Started { attempts, .. } => {
                for start in attempts {
                    let (before, token) = (std::mem::replace(highest, start.token), start.token);
                    require!(TokensRise, before < token && token < 1 << 53, "token {token} follows {before}");
                }
            }
            Fact::Created(created) if self.now > self.calm_at => {
                self.first_after_calm.entry(partition).or_insert(created.run);
            }
            _ => {}
        }
        Ok(())
    }

    fn check_fact(&mut self, partition: u16, epoch: u64, fact: &Fact, at: Timestamp) -> Checked {
        let source = match fact {
            Fact::Created(created) => created.source,
            Fact::Skipped(skip) => skip.source,
            _ => Source::Schedule,
        };
        if let Source::Task(number) = source {
            let last = self.journals[usize::from(partition)].replayed.tasks_read;
            require!(TasksOnce, number == last + 1, "the task {number} gets its record after the task {last}");
        }
        match fact {
            Fact::JobSaved { job, id, revision, since } => self.job_edited(
                id.clone().unwrap_or_else(|| job.key().expect("it has a name")),
                Some(job),
                (epoch, *revision),
                *since,
            ),
            Fact::JobDeleted { job, revision, since } => self.job_edited(job.clone(), None, (epoch, *revision), *since),
            Fact::AppPaused { app, paused, since } => self.app_paused(partition, app, *paused, *since),
            Fact::Idle { job, through, .. } | Fact::Passed { job, through } => self.book(job)?.idle(*through),
            Fact::Backlogged { job, cause, ticks, .. } => self.book(job)?.queue(*cause, ticks, at),
            Fact::ClockRewound { .. } => {
                self.clock_rewound(partition, at);
                Ok(())
            }
            Fact::Skipped(skip) => self.skipped(skip, at),
            Fact::Created(created) => self.created(partition, created, at),
            Fact::Admitted(run) => self.admitted((partition, *run)),
            Fact::Split { run, shards } => self.split((partition, *run), *shards),
            Fact::Planned { run, steps, .. } => self.planned((partition, *run), steps),
            Fact::StepBegan { run, step, shards, is_list } => {
                self.step_began((partition, *run), *step, (*shards, *is_list), at)
            }
            Fact::Released { run, step, count } => self.released((partition, *run), *step, *count),
            Fact::StepEnded { run, step, status, .. } => self.step_ended((partition, *run), *step, *status, at),
            Fact::Acted { act, reopened } => self.acted(partition, act, reopened.is_some()),
            Fact::Stopping { run, reason } => self.stopping((partition, *run), reason.code),
            Fact::Ended { run, status, children, .. } => {
                self.ended((partition, *run), *status, children.as_deref(), at)
            }
            Fact::Routed { attempt, target, .. } => self.routed(*attempt, target),
            Fact::Started { holder, attempts, .. } => {
                attempts.iter().try_for_each(|start| self.started(start, holder, at))
            }
            Fact::Returned(attempt) => self.returned(*attempt),
            Fact::Finished { attempt, ending, retry_at } => self.finished(*attempt, ending, *retry_at, at),
            Fact::Corrected { attempt, ending, .. } => self.corrected(*attempt, ending),
            Fact::Generation { .. } => Err((Rule::ReplayAgrees, "a new generation, though nothing was lost".into())),
            _ => Ok(()),
        }
    }

    /// The owner has nothing in memory that it has not written.
    pub fn owner_settled(&mut self, partition: u16, written: Position, state: &State) {
        self.compare(partition, written, state, "the owner's state");
    }

    pub fn snapshot_taken(&mut self, partition: u16, position: Position, bytes: &[u8]) {
        match State::load(bytes, &self.journals[usize::from(partition)].config) {
            Ok(state) => self.compare(partition, position, &state, "a snapshot"),
            Err(cause) => self.fail(Rule::ReplayAgrees, format!("a snapshot cannot be read: {cause}")),
        }
    }

    fn compare(&mut self, partition: u16, position: Position, state: &State, what: &'static str) {
        let journal = &self.journals[usize::from(partition)];
        if self.has_lost_history || journal.last != position {
            return;
        }
        self.tally.add("compared with replay", what);
        if journal.replayed != *state {
            let [found, replayed] = [state, &journal.replayed].map(|state| String::from_utf8(state.encode()));
            let (found, replayed) = (found.unwrap_or_default(), replayed.unwrap_or_default());
            self.fail(Rule::ReplayAgrees, format!("{what} is\n{found}\nand replay gives\n{replayed}"));
        }
    }
}

fn name_of(fact: &Fact) -> &'static str {
    match fact {
        Fact::Time(_) => "time",
        Fact::Checkpoint { .. } => "checkpoint",
        Fact::JobSaved { .. } => "job_saved",
        Fact::JobDeleted { .. } => "job_deleted",
        Fact::AppPaused { .. } => "app_paused",
        Fact::Calendar { .. } => "calendar",
        Fact::Idle { .. } => "idle",
        Fact::Passed { .. } => "passed",
        Fact::Backlogged { .. } => "backlogged",
        Fact::Skipped(_) => "skipped",
        Fact::Created(_) => "created",
        Fact::Admitted(_) => "admitted",
        Fact::Dismissed { .. } => "dismissed",
        Fact::Split { .. } => "split",
        Fact::Planned { .. } => "planned",
        Fact::StepBegan { .. } => "step_began",
        Fact::Released { .. } => "released",
        Fact::StepEnded { .. } => "step_ended",
        Fact::Asked(_) => "asked",
        Fact::Refused(_) => "refused",
        Fact::Piece { .. } => "piece",
        Fact::Acted { .. } => "acted",
        Fact::Routed { .. } => "routed",
        Fact::Recalled(_) => "recalled",
        Fact::Started { .. } => "started",
        Fact::Returned(_) => "returned",
        Fact::Overdue(_) => "overdue",
        Fact::Finished { .. } => "finished",
        Fact::Corrected { .. } => "corrected",
        Fact::Stopping { .. } => "stopping",
        Fact::Ended { .. } => "ended",
        Fact::LookedUp { .. } => "looked_up",
        Fact::ChildrenSent { .. } => "children_sent",
        Fact::PermitGranted(..) => "permit_granted",
        Fact::PermitUsed(..) => "permit_used",
        Fact::PermitFreed(_) => "permit_freed",
        Fact::Level(_) => "level",
        Fact::ZoneRules { .. } => "zone_rules",
        Fact::JobsRead(_) => "jobs_read",
        Fact::InboxRead(_) => "inbox_read",
        Fact::ClockRewound { .. } => "clock_rewound",
        Fact::Generation { .. } => "generation",
        Fact::Listening => "listening",
    }
}
