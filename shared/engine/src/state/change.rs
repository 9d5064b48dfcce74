//! How facts change a run. The owner and the run index both fold facts with this.

use std::ops::Range;

use jetjob_api::{Action, ActionKind, Status};
use jetjob_messages::{StepWhy, Why};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::AttemptId;
use serde_json::json;

use super::run::Run;
use super::shard::{End, Phase, Shard};
use super::workflow::{Round, Step, Workflow};
use crate::fact::{Act, Fact};

impl Fact {
    /// Calls `with` for each existing run that this fact changes, with its number and the change.
    /// [`Fact::Created`] is not among them: see [`Run::new`].
    pub fn change_runs(&self, at: Timestamp, mut with: impl FnMut(u64, &dyn Fn(&mut Run))) {
        let mut on_shard = |attempt: &AttemptId, change: &dyn Fn(&mut Shard)| {
            with(attempt.run, &|run| {
                let is_stopped = run.stop.is_some();
                run.change_shard(attempt.shard, |shard| {
                    change(shard);
                    if is_stopped {
                        shard.halt();
                    }
                });
            });
        };
        match self {
            Self::Routed { attempt, target, .. } => on_shard(attempt, &|shard| shard.target = Some(target.clone())),
            Self::Recalled(attempt) => on_shard(attempt, &|shard| shard.void_offer(attempt.serial)),
            Self::Started { holder, routing, attempts } => {
                for start in attempts {
                    on_shard(&start.attempt, &|shard| shard.start(start, holder, routing.as_ref(), at));
                }
            }
            Self::Returned(attempt) => on_shard(attempt, &|shard| {
                shard.attempts.pop();
                shard.void_offer(attempt.serial);
                // A late success may have arrived for an earlier attempt, while this one was out.
                shard.phase = if shard.has_succeeded() { Phase::Done } else { Phase::Ready };
            }),
            Self::Overdue(attempt) => on_shard(attempt, &|shard| {
                if let Some(attempt) = shard.attempts.last_mut() {
                    attempt.overdue = true;
                }
            }),
            Self::Checkpoint { attempt, checkpoint } => {
                on_shard(attempt, &|shard| shard.checkpoint = Some(checkpoint.clone()));
            }
            Self::Finished { attempt, ending, retry_at } => {
                on_shard(attempt, &|shard| shard.finish(ending, *retry_at, at));
            }
            Self::Corrected { attempt, executor, nonce, ending } => on_shard(attempt, &|shard| {
                if let Some(position) = shard.lost_attempt(attempt.serial, executor, *nonce) {
                    shard.correct(position, ending, at);
                }
            }),
            Self::Split { run, shards } => with(*run, &|run| run.shards = vec![Shard::default(); (*shards).into()]),
            Self::Planned { run, revision, steps } => with(*run, &|run| {
                run.halt(0..run.shards.len() as u16);
                let steps = steps.iter().map(|plan| Step { plan: plan.clone(), ..Step::default() }).collect();
                run.workflow = Some(Box::new(Workflow { revision: *revision, steps, ..Workflow::default() }));
            }),
            Self::StepBegan { run, step, shards, is_list } => {
                with(*run, &|run| run.begin_step(*step, (*shards, *is_list), at));
            }
            Self::Released { run, step, count } => with(*run, &|run| run.release(*step, *count)),
            Self::StepEnded { run, step, status, reason } => {
                with(*run, &|run| run.end_step(*step, End { status: *status, reason: reason.clone(), at }));
            }
            Self::Acted { act, reopened } => with(act.run, &|run| run.act(act, *reopened, at)),
            Self::Stopping { run, reason } => with(*run, &|run| {
                run.stop = Some(reason.clone());
                run.halt(0..run.shards.len() as u16);
            }),
            Self::Ended { run, status, reason, .. } => {
                with(*run, &|run| run.end = Some(End { status: *status, reason: reason.clone(), at }));
            }
            _ => {}
        }
    }
}

impl Run {
    fn change_shard(&mut self, index: u16, change: impl FnOnce(&mut Shard)) {
        match (self.shards.get_mut(usize::from(index)), &mut self.workflow) {
            (Some(shard), Some(workflow)) => workflow.change(index, shard, change),
            (Some(shard), None) => change(shard),
            (None, _) => {}
        }
    }

    fn halt(&mut self, shards: Range<u16>) {
        shards.for_each(|index| self.change_shard(index, Shard::halt));
    }

    fn step_mut(&mut self, place: u16) -> Option<&mut Step> {
        self.workflow.as_mut()?.steps.get_mut(usize::from(place))
    }

    fn round_mut(&mut self, step: u16) -> Option<&mut Round> {
        let round = self.step_mut(step)?.round?;
        self.workflow.as_mut()?.rounds.get_mut(round)
    }

    fn begin_step(&mut self, place: u16, (count, is_list): (u16, bool), at: Timestamp) {
        let Some(workflow) = &mut self.workflow else { return };
        let Some(step) = workflow.steps.get(usize::from(place)) else { return };
        let has_not_succeeded = |earlier: &u16| workflow.step(*earlier).ended_as() != Some(Status::Succeeded);
        let without = step.plan.after.iter().copied().filter(has_not_succeeded).collect();
        let step = &mut workflow.steps[usize::from(place)];
        (step.began_at, step.without) = (Some(at), without);
        if let Some(round) = step.round.map(|round| &mut workflow.rounds[round]) {
            round.next = round.first;
            for index in round.shards() {
                self.change_shard(index, |shard| {
                    if !shard.has_succeeded() {
                        (shard.phase, shard.before_resume) = (Phase::Held, shard.attempts.len() as u32);
                    }
                });
            }
        } else if !step.plan.approval {
            let first = self.shards.len() as u16;
            step.round = Some(workflow.rounds.len());
            workflow.rounds.push(Round {
                step: place,
                first,
                count,
                is_list,
                unended: count,
                held: count,
                next: first,
            });
            self.shards.resize((first + count).into(), Shard { phase: Phase::Held, ..Shard::default() });
        }
    }

    fn release(&mut self, step: u16, mut count: u16) {
        while let Some(round) = self.round_mut(step).filter(|round| count > 0 && round.shards().contains(&round.next)) {
            let index = round.next;
            round.next += 1;
            if self.shards[usize::from(index)].phase == Phase::Held {
                self.change_shard(index, |shard| shard.phase = Phase::Ready);
                count -= 1;
            }
        }
    }

    fn end_step(&mut self, place: u16, end: End) {
        if let Some(round) = self.round_mut(place).filter(|round| round.unended > 0).copied() {
            self.halt(round.shards());
        }
        self.step_mut(place).into_iter().for_each(|step| step.end = Some(end.clone()));
    }

    fn act(&mut self, Act { kind, step, by, note, output, .. }: &Act, reopened: Option<u64>, at: Timestamp) {
        let Some(workflow) = &mut self.workflow else { return };
        if let Some(revision) = reopened {
            workflow.has_succeeded |= self.end.as_ref().is_some_and(|end| end.status == Status::Succeeded);
            (workflow.revision, self.end, self.stop) = (revision, None, None);
            workflow.reopened_at = Some(at);
        }
        let place = step.as_ref().and_then(|name| workflow.place_of(name));
        let action =
            Action { kind: *kind, step: step.as_deref().map(String::from), by: by.to_string(), at, note: note.clone() };
        workflow.actions.push(action);
        let is_after = place.map(|place| descendants(workflow, place)).unwrap_or_default();
        for (index, other) in workflow.steps.iter_mut().enumerate() {
            let is_after = is_after.get(index) == Some(&true);
            let is_redone = *kind == ActionKind::Resume && is_after;
            let is_tried_again = match kind {
                ActionKind::Resume => other.ended_as().is_some_and(|status| status != Status::Succeeded),
                ActionKind::MarkSucceeded => {
                    is_after && other.began_at.is_none() && other.ended_as() != Some(Status::Succeeded)
                }
                ActionKind::Approve | ActionKind::Reject => false,
            };
            if is_redone {
                other.redone.extend(other.round.take());
            }
            if is_redone || is_tried_again {
                (other.began_at, other.end, other.given, other.without) = (None, None, None, Vec::new());
            }
        }
        let Some(place) = place else { return };
        workflow.output_bytes += output.as_deref().map_or(0, str::len);
        // A mark fixes the output, or a late result could change what the steps after it are given.
        let as_it_stands = || self.output_of_shards(&self.steps()[usize::from(place)]).unwrap_or("null".into()).into();
        let (status, why, given) = match kind {
            ActionKind::Resume => return,
            ActionKind::Approve => (Status::Succeeded, None, Some(json!({"by": by, "note": note}).to_string().into())),
            ActionKind::Reject => {
                (Status::Failed, Some(StepWhy::Rejected { by: by.clone(), note: note.clone() }), None)
            }
            ActionKind::MarkSucceeded => (Status::Succeeded, None, Some(output.clone().unwrap_or_else(as_it_stands))),
        };
        self.step_mut(place).into_iter().for_each(|step| step.given = given.clone());
        self.end_step(place, End { status, reason: why.map(|why| Why::from(why).into()), at });
    }
}

/// For each step, whether it is this one or comes after it.
fn descendants(workflow: &Workflow, of: u16) -> Vec<bool> {
    let mut is_after: Vec<bool> = Vec::with_capacity(workflow.steps.len());
    for (step, place) in workflow.steps.iter().zip(0..) {
        is_after.push(place == of || step.plan.after.iter().any(|earlier| is_after[usize::from(*earlier)]));
    }
    is_after
}
