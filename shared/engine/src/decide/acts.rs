//! Carries out what people do to a workflow's run: approve, reject, mark and resume.
//!
//! A run that has ended is reopened under its own ID. The partition has mostly forgotten it, so the index supplies it.

use jetjob_api::{ActionKind, Status};
use jetjob_messages::{Reason, StepWhy, Why};
use jetjob_protocol::limits::{ACTIONS, RERUNS, RUN_OUTPUT_BYTES};

use super::{Engine, Todo};
use crate::command::{Answer, Evidence};
use crate::fact::{Act, Asked, Fact};
use crate::ids::rerun_id;
use crate::outputs::check_output;
use crate::state::{Pieces, Run};

/// Returns the place of the step that it names.
fn check(run: &Run, act: &Act) -> Result<Option<u16>, Why> {
    let workflow = run.workflow.as_ref().ok_or(StepWhy::NoWorkflow)?;
    let find = |name: &_| workflow.place_of(name).ok_or_else(|| StepWhy::NoSuchStep { step: name.into() });
    let place = act.step.as_deref().map(find).transpose()?;
    let refusal = match (act.kind, place.map(|place| workflow.step(place))) {
        _ if workflow.actions.len() >= ACTIONS => StepWhy::TooManyActions,
        _ if run.end.is_none() && run.stop.is_some() => StepWhy::IsStopping,
        (ActionKind::Resume, Some(_)) if run.end.is_none() => StepWhy::HasNotEnded,
        (ActionKind::Resume, None) if !workflow.steps.iter().any(|step| step.has_failed()) => StepWhy::NothingToResume,
        (ActionKind::Resume, _) => return Ok(place),
        (_, None) => StepWhy::NoSuchStep { step: "".into() },
        (ActionKind::Approve | ActionKind::Reject, Some(step)) if step.awaits_approval() => return Ok(place),
        (ActionKind::Approve | ActionKind::Reject, Some(step)) => {
            return Err(Why::from(StepWhy::NoApprovalWaits).in_step(&step.plan.name));
        }
        (ActionKind::MarkSucceeded, Some(step)) => {
            let is_list = act.output.is_none() && run.round_of(step).is_some_and(|round| round.is_list);
            let list_for = place.filter(|_| !is_list).and_then(|place| workflow.list_for(place));
            let checked = match step.ended_as() {
                Some(status @ Status::Succeeded) => Err(StepWhy::CannotMark { status }),
                None if step.began_at.is_none() => Err(StepWhy::CannotMark { status: Status::Waiting }),
                None if run.is_step_running(step) => Err(StepWhy::CannotMark { status: Status::Running }),
                _ if act.output.as_ref().is_some_and(|it| workflow.output_bytes + it.len() > RUN_OUTPUT_BYTES) => {
                    Err(StepWhy::RunOutputsTooLarge)
                }
                _ => check_output(act.output.as_deref(), list_for),
            };
            return checked.map(|()| place).map_err(|why| Why::from(why).in_step(&step.plan.name));
        }
    };
    Err(refusal.into())
}

impl Engine {
    /// `None` if the answer has to wait for the index.
    pub(super) fn take_act(&mut self, asked: Asked) -> Option<Result<Answer, Why>> {
        let Asked { act, evidence, .. } = &asked;
        if self.state.commanded.contains(&act.id) {
            return Some(Ok(Answer::Done));
        } else if self.state.asked.iter().any(|other| other.act.id == act.id) {
            return None;
        } else if self.state.runs.contains_key(&act.run) || self.existing(&act.job).is_err() {
            return Some(self.act(act, evidence, None));
        } else if self.state.asked.len() >= RERUNS {
            return Some(Err(Why::TooManyReruns { most: RERUNS }));
        }
        self.record(Fact::Asked(Box::new(asked)));
        None
    }

    /// Answers all requests that wait for this run. `found` is what the index has of it.
    pub(super) fn answer_asked(&mut self, number: u64, found: Option<&Run>) {
        while let Some(asked) = self.state.asked.iter().find(|asked| asked.act.run == number).cloned() {
            let outcome = self.act(&asked.act, &asked.evidence, found);
            if outcome.is_err() {
                self.record(Fact::Refused(asked.act.id));
            }
            if let Some(to) = asked.reply_to {
                self.emit_answer(to, outcome.unwrap_or_else(|why| Answer::Refused(Reason::for_admin(why))));
            }
        }
    }

    fn act(&mut self, act: &Act, evidence: &Evidence, found: Option<&Run>) -> Result<Answer, Why> {
        let revision = self.existing(&act.job)?.revision;
        let run =
            self.state.runs.get(&act.run).or(found.filter(|run| run.end.is_some())).filter(|run| run.job == act.job);
        let run = run.ok_or(Why::OnlyOutcomeKept)?;
        let place = check(run, act)?;
        if run.number <= self.state.doubt.runs_through {
            return Err(Why::RunInLostHistory);
        }
        let ended = run.end.is_some().then(|| run.clone());
        if let Some(run) = &ended {
            self.check_reopening(run, evidence)?;
            Pieces::of(run).into_iter().for_each(|piece| self.record(piece));
        } else if let Some(place) = place {
            self.close_step(act.run, place);
        }
        self.record(Fact::Acted { act: Box::new(act.clone()), reopened: ended.map(|_| revision) });
        // What a lookup that is under way finds of the run is out of date.
        self.looking_up.iter_mut().for_each(|numbers| _ = numbers.remove(&act.run));
        self.todo.extend([Todo::Run(act.run), Todo::Job(act.job.clone())]);
        Ok(Answer::Done)
    }

    /// No other run may be doing its work, or have done it.
    fn check_reopening(&mut self, run: &Run, evidence: &Evidence) -> Result<(), Why> {
        self.catch_up(&run.job)?;
        let (job, rerun) = (&self.state.jobs[&run.job], rerun_id(&run.job, run.id));
        let mut others = job.unended().map(|number| &self.state.runs[number]);
        if let Some(other) = others.find(|other| other.work().is_same(run.work())) {
            return Err(Why::WorkUnderWay { run: other.id });
        } else if self.state.commands_after(evidence.last_command).is_none_or(|mut later| later.any(|id| *id == rerun))
        {
            return Err(Why::IndexBehind);
        } else if job.rare().line.len() >= RERUNS {
            return Err(Why::TooManyReruns { most: RERUNS });
        }
        match run.tick().filter(|_| run.status() != Status::Succeeded && !run.work().is_forced()) {
            Some(due) => self.check_gap(&run.job, due, evidence),
            None => Ok(()),
        }
    }
}
