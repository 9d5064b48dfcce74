//! Takes runs from their creation to their end, under the job's overlap policy.

use jetjob_api::Status;
use jetjob_job::{Job, Overlap};
use jetjob_messages::{Code, Why};
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::{Engine, Todo};
use crate::fact::{Created, Fact, Origin, Source};
use crate::reason::StoredReason;
use crate::state::JobState;

impl Engine {
    /// Why the job has no room for another run.
    pub(super) fn refusal(&self, job: &JobState, spec: &Job) -> Option<Why> {
        let earlier = job.open.iter().map(|number| &self.state.runs[number]).find(|run| !run.work().is_fed())?;
        let (waiting, most) = (job.waiting(), spec.max_waiting());
        match spec.overlap() {
            Overlap::CoverEarly => None,
            Overlap::DiscardLater => Some(Why::StillRunning { run: earlier.id }),
            Overlap::Parallel if waiting == 0 => None,
            _ if waiting < most => None,
            _ => Some(Why::TooManyWaiting { most, waiting }),
        }
    }

    pub(super) fn create_run(
        &mut self,
        key: &JobKey,
        id: Uuid,
        due: Option<Timestamp>,
        source: Source,
        origin: Option<Box<Origin>>,
    ) {
        let Some(spec) = &self.state.jobs[key].spec else { return };
        let repeat = origin.as_ref().and_then(|origin| origin.repeat.as_ref());
        let shards = repeat.map(|repeat| repeat.shards).filter(|shards| *shards > 0).or(spec.shards);
        let shards = shards.unwrap_or(u16::from(!spec.settings(None).is_broadcast()));
        let shards = if spec.steps.is_empty() { shards } else { 0 };
        let covers = spec.overlap() == Overlap::CoverEarly && repeat.is_none() && !matches!(source, Source::Task(_));
        let run = self.next_number();
        self.record(Fact::Created(Created { run, id, job: key.clone(), due, shards, source, origin }));
        if covers {
            self.cover_earlier(key);
        }
        self.todo.push_back(Todo::Run(run));
    }

    pub(super) fn advance_job(&mut self, key: &JobKey) {
        let Some(job) = self.state.jobs.get(key) else { return };
        if let Some(spec) = job.spec.as_ref().filter(|_| !job.open.is_empty()) {
            let in_turn = usize::from(spec.overlap() != Overlap::Parallel);
            let waiting = job.open.iter().take(in_turn).filter(|number| match self.state.runs[number].workflow {
                Some(_) => self.out_of_turn.remove(number),
                None => !self.offers.has((**number, 0)),
            });
            self.todo.extend(waiting.copied().map(Todo::Run));
            if spec.overlap() == Overlap::CoverEarly {
                self.cover_earlier(key);
            }
        }
        self.unblock(key);
        self.feed_backlog(key);
        self.set_alarm(key);
    }

    fn cover_earlier(&mut self, key: &JobKey) {
        let mut open: Vec<u64> = self.state.jobs[key].open.iter().copied().collect();
        let Some(latest) = open.pop().map(|number| self.state.runs[&number].id) else { return };
        open.retain(|number| !self.state.runs[number].work().is_fed());
        for number in open {
            self.stop_run(number, Why::CoveredByRun { run: latest });
        }
    }

    /// Lets no further attempt start. A kill or a cover also tells the running ones to stop.
    pub(super) fn stop_run(&mut self, number: u64, reason: Why) {
        let run = &self.state.runs[&number];
        let interrupts = matches!(reason.code(), Code::Killed | Code::Covered);
        if run.end.is_some() || run.is_interrupted() || run.stop.is_some() && !interrupts {
            return;
        }
        self.withdraw_offers(number);
        self.record(Fact::Stopping { run: number, reason: reason.into() });
        if interrupts {
            self.cancel_running(number);
        }
        self.todo.push_back(Todo::Run(number));
    }

    /// With `changed`, nothing else has happened to the run but to that shard.
    pub(super) fn advance_run(&mut self, number: u64, changed: Option<u16>) {
        let Some(run) = self.state.runs.get(&number) else { return };
        if let Some((status, reason)) = run.verdict() {
            if run.end.as_ref().is_none_or(|end| (end.status, &end.reason) != (status, &reason)) {
                self.end_run(number, status, reason);
            }
            return;
        }
        let Some(job) = self.state.jobs.get(&run.job).filter(|_| run.end.is_none()) else { return };
        if run.stop.is_some() {
            return self.advance_steps(number, changed, false);
        } else if number <= self.state.doubt.runs_through {
            return self.stop_run(number, Why::RunInLostHistory);
        }
        let Some(spec) = job.spec.clone() else { return self.stop_run(number, Why::JobDeleted) };
        let has_turn = job.has_turn(&spec, run);
        if run.workflow.is_some() {
            self.out_of_turn.extend((!has_turn).then_some(number));
            return self.advance_steps(number, changed, has_turn);
        }
        let (has_started, is_running, revision) = (run.attempts().next().is_some(), run.is_running(), job.revision);
        let blackout = self.blackout_over(run, &spec);
        if !has_turn || !has_started && !self.are_needs_met(number, &spec) {
            return;
        } else if let Some((_, until)) = blackout {
            self.blacked_out.insert(number);
            self.timers.insert((until, number, None));
            return;
        } else if !spec.steps.is_empty() {
            // The job may have become a workflow while the run was under way.
            if !is_running {
                self.plan(number, &spec, revision);
            }
            return;
        }
        let settings = spec.settings(None);
        if self.state.runs[&number].shards.is_empty() {
            let Some(shards) = self.count_shards(number, settings) else { return };
            self.record(Fact::Split { run: number, shards });
        }
        for index in 0..self.state.runs[&number].shards.len() as u16 {
            self.offer_shard(number, index, settings);
        }
    }

    fn end_run(&mut self, number: u64, status: Status, reason: Option<StoredReason>) {
        let run = &self.state.runs[&number];
        let (key, children) = (run.job.clone(), (status == Status::Succeeded).then(|| self.children_of(run)).flatten());
        let late = (status == Status::Succeeded && run.end.is_some()).then(|| run.clone());
        let children = children.map(|children| self.number_orders(children));
        self.unrouted.remove(&number);
        self.out_of_turn.remove(&number);
        self.blacked_out.remove(&number);
        self.needs.forget(number);
        self.busy.get_mut(&key).into_iter().for_each(|busy| _ = busy.blocked.remove(&number));
        self.record(Fact::Ended { run: number, status, reason, children });
        late.iter().for_each(|run| self.stop_needless_reruns(&key, run.work()));
        self.todo.push_back(Todo::Job(key));
    }
}
