//! Carries out what people ask for: a run, a rerun, a kill, a backfill.

use jetjob_api::{ByHand, Cause};
use jetjob_messages::{Reason, Why};
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use super::results::Next;
use super::{Engine, Todo};
use crate::command::{Answer, Command, Envelope, Evidence};
use crate::fact::{Asked, Fact, InboxPosition, Origin, Skip, Source};
use crate::state::JobState;
use crate::trace::TraceParent;
use crate::{Now, Work};

/// A run by hand.
struct Request {
    id: Uuid,
    job: JobKey,
    due: Option<Timestamp>,
    by_hand: ByHand,
    answer_by: Timestamp,
    traceparent: Option<TraceParent>,
}

impl Engine {
    pub fn handle_command(&mut self, envelope: Envelope, position: InboxPosition, now: Now) {
        self.set_time(now);
        self.handle_level(envelope.format, now);
        let outcome = match envelope.command {
            Command::Run { id, job, scheduled_at, by_hand, answer_by, evidence, traceparent } => {
                let traceparent = traceparent.as_deref().copied();
                let request = Request { id, job, due: scheduled_at, by_hand, answer_by, traceparent };
                self.run_by_hand(request, evidence.as_deref())
            }
            Command::Rerun { id, job, due, origin, evidence } => {
                self.rerun(&job, Work { id, due, origin: Some(&origin) }, &evidence)
            }
            Command::Act { act, evidence } => {
                let asked = Asked { act: *act, evidence: *evidence, reply_to: envelope.reply_to.clone() };
                let Some(outcome) = self.take_act(asked) else {
                    self.inbox_read = position;
                    return self.record_inbox_read();
                };
                outcome
            }
            Command::Dismiss { job, runs, by, note } => {
                self.record(Fact::Dismissed { job, runs, by, note });
                Ok(Answer::Done)
            }
            Command::Kill { run, force, by } => self.kill(run, force, &by),
            Command::KillAll { runs, force, by } => {
                let killed = runs.into_iter().filter(|run| self.kill(*run, force, &by).is_ok()).count();
                Ok(Answer::Stopped(killed as u64))
            }
            Command::Backfill { job, from, to, by, evidence, since_created, dry_run } => {
                let counted = self.count_ticks(&job, (from, to), since_created, &evidence.unwrap_or_default());
                counted.map(|ticks| if dry_run { ticks.into_answer() } else { self.backfill(&job, ticks, by) })
            }
            Command::StopBackfill { job, by } => self.stop_backfill(&job, by),
            Command::Withdraw { job, runs, by } => self.withdraw(&job, &runs, by),
            Command::Checkpoint { app, executor, attempt, checkpoint } => {
                self.save_checkpoint((&app, &executor), attempt, checkpoint)
            }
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
            let answer = outcome.unwrap_or_else(|why| Answer::Refused(Reason::for_admin(why)));
            self.emit_answer(to, answer);
        }
    }

    pub(super) fn existing(&self, key: &JobKey) -> Result<&JobState, Why> {
        if self.state.doubt.commands {
            return Err(Why::RequestInLostHistory);
        }
        let job = self.state.jobs.get(key).filter(|job| job.spec.is_some());
        job.ok_or_else(|| Why::JobNotFound { job: key.clone() })
    }

    /// Why a run that is not a tick cannot be added to the job.
    pub(super) fn refusal_of_request(&self, key: &JobKey) -> Option<Why> {
        self.existing(key).map_or_else(Some, |job| self.refusal(job, job.spec.as_ref()?))
    }

    fn run_by_hand(&mut self, request: Request, evidence: Option<&Evidence>) -> Result<Answer, Why> {
        let Request { id, job: key, due, by_hand, answer_by, traceparent } = request;
        if self.state.commanded.contains(&id) {
            return Ok(Answer::Done);
        }
        let nothing = Evidence::default();
        let known = evidence.unwrap_or(&nothing);
        let checked = match due {
            _ if evidence.is_some() && self.state.commands_after(known.last_command).is_none() => Err(Why::IndexBehind),
            None => Ok(()),
            Some(due) => self.catch_up(&key).and_then(|()| match known.parent {
                _ if by_hand.force => Ok(()),
                Some(_) => self.check_evidence(&key, known),
                None => self.check_tick(&key, due, known),
            }),
        };
        let refusal = checked.err().or_else(|| self.refusal_of_request(&key));
        let origin = Origin {
            cause: Cause::ByHand,
            by_hand: Some(by_hand),
            parent: known.parent.clone(),
            traceparent: self.worth_storing(traceparent),
            ..Origin::default()
        };
        let Some(reason) = refusal else {
            self.create_run(&key, id, due, Source::Command, Some(Box::new(origin)));
            self.todo.push_back(Todo::Job(key));
            return Ok(Answer::Done);
        };
        if self.now.wall > answer_by {
            let skip = self.new_skip(&key, reason.clone(), Source::Command);
            // If the index was behind, the ID may be that of an earlier run.
            let id = if reason == Why::IndexBehind { skip.id } else { id };
            self.record(Fact::Skipped(Box::new(Skip { id, origin: Some(Box::new(origin)), ..skip })));
        }
        Err(reason)
    }

    fn kill(&mut self, number: u64, force: bool, by: &str) -> Result<Answer, Why> {
        if self.state.runs.get(&number).is_none_or(|run| run.end.is_some()) {
            return Err(Why::AlreadyEnded);
        }
        self.stop_run(number, Why::Killed { by: by.into() });
        if force {
            for attempt in self.running_attempts(number) {
                self.lose(attempt, |executor| Why::KilledByForce { executor, by: by.into() }, Next::Nothing);
            }
        }
        Ok(Answer::Done)
    }
}
