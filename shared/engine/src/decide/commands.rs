//! Carries out what people ask for: a run, a kill, a backfill.

use jetjob_protocol::api::Backfilled;
use jetjob_protocol::limits::BACKLOG_TICKS;
use jetjob_protocol::run::{ByHand, Cause, Code, Reason};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use uuid::Uuid;

use super::results::Next;
use super::{Engine, Task};
use crate::command::{Answer, Command, Envelope};
use crate::fact::{Fact, InboxPosition, Origin, Skip, Source};
use crate::state::JobState;
use crate::{Effect, Now};

impl Engine {
    pub fn handle_command(&mut self, envelope: Envelope, position: InboxPosition, now: Now) {
        self.set_time(now);
        self.handle_level(envelope.format, now);
        let outcome = match envelope.command {
            Command::Run { id, job, scheduled_at, by_hand, answer_by } => {
                self.run_by_hand(id, &job, scheduled_at, by_hand, answer_by)
            }
            Command::Kill { run, force, by } => self.kill(run, force, &by),
            Command::Backfill { job, from, to, by } => self.backfill(&job, from, to, by),
            Command::Children { from, orders } => {
                orders.into_iter().for_each(|order| self.carry_out(from, order));
                Ok(Answer::Done)
            }
            Command::Barrier { epoch, number } => {
                self.pass_barrier(epoch, number);
                Ok(Answer::Done)
            }
        };
        self.settle();
        self.inbox_read = position;
        if let Some(to) = envelope.reply_to {
            // Or the next owner might read the command again, and do what this one refused.
            self.record_inbox_read();
            self.emit(Effect::Answer { to, answer: outcome.unwrap_or_else(Answer::Refused) });
        }
    }

    fn existing(&self, key: &JobKey) -> Result<&JobState, Reason> {
        if self.state.doubt.commands {
            let why = "the store lost part of the journal, so this request may have been carried out already";
            return Err(Reason::new(Code::HistoryLost, why));
        }
        let job = self.state.jobs.get(key).filter(|job| job.spec.is_some());
        job.map(AsRef::as_ref).ok_or_else(|| Reason::new(Code::JobNotFound, format!("there is no job {key}")))
    }

    /// Why a run that is not a tick cannot be added to the job.
    pub(super) fn refusal_of_request(&self, key: &JobKey) -> Option<Reason> {
        self.existing(key).map_or_else(Some, |job| self.refusal(job, job.spec.as_ref()?))
    }

    /// Settles the job's past, so that its gaps say which ticks have no run.
    fn catch_up(&mut self, key: &JobKey) -> Result<(), Reason> {
        let job = self.existing(key)?;
        if self.state.is_active(job) {
            self.fire(key);
        } else if job.cursor < self.now.wall {
            self.record(Fact::Idle { job: key.clone(), through: self.now.wall });
        }
        Ok(())
    }

    fn run_by_hand(
        &mut self,
        id: Uuid,
        key: &JobKey,
        due: Option<Timestamp>,
        by_hand: ByHand,
        answer_by: Timestamp,
    ) -> Result<Answer, Reason> {
        if self.state.commanded.contains(&id) {
            return Ok(Answer::Done);
        }
        let named = due.map_or(Ok(()), |due| {
            self.catch_up(key)?;
            if by_hand.force { Ok(()) } else { self.check_tick(key, due) }
        });
        let refusal = named.err().or_else(|| self.refusal_of_request(key));
        let origin = Some(Box::new(Origin { cause: Cause::ByHand, by_hand: Some(by_hand), parent: None }));
        let Some(reason) = refusal else {
            self.create_run(key, id, due, Source::Command, origin);
            self.tasks.push_back(Task::Job(key.clone()));
            return Ok(Answer::Done);
        };
        if self.now.wall > answer_by {
            let skip = Skip { id, origin, ..self.new_skip(key, reason.clone(), Source::Command) };
            self.record(Fact::Skipped(Box::new(skip)));
        }
        Err(reason)
    }

    fn check_tick(&self, key: &JobKey, due: Timestamp) -> Result<(), Reason> {
        let job = &self.state.jobs[key];
        let refuse =
            |code, why: String| Err(Reason::new(code, format!("{why}; force runs it anyway, under a key of its own")));
        let gap = job.gaps.at(due);
        let is_a_failed_tick = gap.is_some_and(|gap| gap.ran && gap.through == due);
        if let Some(ticks) = job.ticks.as_ref().filter(|_| !is_a_failed_tick)
            && let next = ticks.unbounded().next_after(due - 1)
            && next != Some(due)
        {
            let hint = next.map(|next| format!(" (the next is {next})")).unwrap_or_default();
            return refuse(Code::NotATick, format!("{due} is not a due time of {key}{hint}"));
        }
        match gap {
            Some(_) => Ok(()),
            None if due > job.cursor => refuse(Code::NotDueYet, format!("the tick at {due} has not fired yet")),
            None => refuse(Code::AlreadyRan, format!("the tick at {due} already has a run, or is too old to tell")),
        }
    }

    fn kill(&mut self, number: u64, force: bool, by: &str) -> Result<Answer, Reason> {
        if self.state.runs.get(&number).is_none_or(|run| run.end.is_some()) {
            return Err(Reason::new(Code::AlreadyEnded, "the run has already ended"));
        }
        self.stop_run(number, Reason::new(Code::Killed, format!("killed by {by}")));
        if force {
            for attempt in self.running_attempts(number) {
                let why = format!("may still be running it: {by} killed it by force");
                self.lose(attempt, (Code::Killed, why), Next::Nothing);
            }
        }
        Ok(Answer::Done)
    }

    fn backfill(&mut self, key: &JobKey, from: Timestamp, to: Timestamp, by: SmolStr) -> Result<Answer, Reason> {
        self.catch_up(key)?;
        let job = &self.state.jobs[key];
        let Some(ticks) = job.ticks.as_ref().map(|ticks| ticks.unbounded()) else {
            return Err(Reason::new(Code::NotATick, format!("{key} has no fixed due times to fill in")));
        };
        let (after, to) = (from - 1, to.min(self.now.wall));
        let count = |after, through| ticks.span(after, through).map_or(0, |span| span.count);
        let gaps = job.gaps.iter().filter(|gap| !gap.ran);
        let ranges: Vec<_> = gaps.map(|gap| (gap.after.max(after), gap.through.min(to))).collect();
        let queued: u64 = ranges.iter().map(|(after, through)| count(*after, *through)).sum();
        let room = BACKLOG_TICKS.saturating_sub(job.rare().backlog.len());
        if queued > room as u64 {
            let why =
                format!("the range has {queued} ticks with no run, and the backlog has room for {room}: split it");
            return Err(Reason::new(Code::TooManyTicks, why));
        }
        for (after, through) in ranges {
            let ticks = ticks.latest(after, through, room);
            if !ticks.is_empty() {
                self.record(Fact::Backlogged {
                    job: key.clone(),
                    cause: Cause::Backfill,
                    by: Some(by.clone()),
                    after,
                    ticks,
                });
            }
        }
        self.tasks.push_back(Task::Job(key.clone()));
        Ok(Answer::Backfilled(Backfilled { queued, left_out: count(after, to) - queued }))
    }
}
