//! Takes a workflow's steps from their beginning to their end. A step's shards are offered like any others.

use jetjob_api::Status;
use jetjob_job::{Job, When, in_order};
use jetjob_messages::{StepWhy, Why};
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::{INPUT_BYTES, RUN_SHARDS};
use rustc_hash::FxHashMap;

use super::inputs::Inputs;
use super::{Engine, Todo};
use crate::fact::{Fact, PlannedStep};
use crate::state::{Run, Step, Verdict};

fn ending(status: Status, why: StepWhy) -> Verdict {
    (status, Some(Why::from(why).into()))
}

/// Why the step does not run, now that those before it have ended.
fn why_skipped(run: &Run, plan: &PlannedStep) -> Option<StepWhy> {
    let unsuccessful = |place: &u16| {
        let earlier = &run.steps()[usize::from(*place)];
        let status = earlier.ended_as().filter(|status| *status != Status::Succeeded)?;
        Some(StepWhy::NotAllSucceeded { step: earlier.plan.name.clone(), status })
    };
    let by_when = match (plan.when, plan.after.iter().find_map(unsuccessful)) {
        (When::Succeeded, unsuccessful) => unsuccessful,
        (When::Failed, None) => Some(StepWhy::AllSucceeded),
        _ => None,
    };
    by_when.or_else(|| unsuccessful(plan.for_each.as_ref()?))
}

impl Engine {
    pub(super) fn plan(&mut self, number: u64, spec: &Job, revision: u64) {
        let order = in_order(&spec.steps);
        let places = FxHashMap::from_iter(order.iter().map(|(name, _)| *name).zip(0u16..));
        let steps = order.iter().map(|(name, step)| PlannedStep {
            name: (*name).clone(),
            after: step.after.iter().map(|earlier| places[earlier]).collect(),
            when: step.when,
            optional: step.optional,
            approval: step.approval,
            for_each: step.for_each.as_ref().and_then(|source| places.get(source).copied()),
            app: step.app.clone(),
        });
        self.withdraw_offers(number);
        self.record(Fact::Planned { run: number, revision, steps: steps.collect() });
        self.todo.push_back(Todo::Run(number));
    }

    fn step(&self, number: u64, place: u16) -> (&Run, &Step) {
        let run = &self.state.runs[&number];
        (run, &run.steps()[usize::from(place)])
    }

    /// One pass is enough, since each step comes after those that it waits for.
    pub(super) fn advance_steps(&mut self, number: u64, changed: Option<u16>, may_start: bool) {
        let run = &self.state.runs[&number];
        let (count, mut first) = (run.steps().len() as u16, 0);
        if let Some(shard) = changed {
            let Some(place) = run.round_at(shard).map(|round| round.step) else { return };
            self.advance_step(number, place, changed, may_start);
            if self.step(number, place).1.end.is_none() {
                return;
            }
            first = place;
        }
        for place in first..count {
            let has_begun = self.step(number, place).1.began_at.is_some();
            if !has_begun && self.begin_step(number, place, may_start) || has_begun && changed.is_none() {
                self.advance_step(number, place, None, may_start);
            }
        }
        if count > 0 && self.state.runs[&number].verdict().is_some() {
            self.todo.push_back(Todo::Run(number));
        }
    }

    /// Returns whether it has begun. It may also end here, or go on waiting.
    fn begin_step(&mut self, number: u64, place: u16, may_start: bool) -> bool {
        let (run, step) = self.step(number, place);
        let is_open = |earlier: &u16| run.steps()[usize::from(*earlier)].end.is_none();
        let verdict = match run.stopped() {
            _ if step.end.is_some() => return false,
            Some(stopped) => stopped,
            None if !may_start || step.plan.after.iter().rev().chain(&step.plan.for_each).any(is_open) => return false,
            None => match why_skipped(run, &step.plan) {
                Some(why) => ending(Status::Skipped, why),
                None => match self.shards_for(number, place) {
                    Ok(None) => return false,
                    Ok(Some((shards, is_list))) => {
                        self.record(Fact::StepBegan { run: number, step: place, shards, is_list });
                        return true;
                    }
                    Err(why) => ending(Status::Failed, why),
                },
            },
        };
        self.end_step(number, place, verdict);
        false
    }

    /// How many, and whether their outputs make a list. `None` while a broadcast has no executor.
    fn shards_for(&mut self, number: u64, place: u16) -> Result<Option<(u16, bool)>, StepWhy> {
        let (run, step) = self.step(number, place);
        if step.plan.approval {
            return Ok(Some((0, false)));
        }
        let spec = self.state.spec_of(run, Some(step), None).ok_or(StepWhy::Removed)?.clone();
        let (settings, inputs) = (spec.settings(spec.steps.get(&step.plan.name)), Inputs::of(run, step)?);
        if inputs.bytes() > INPUT_BYTES {
            return Err(StepWhy::InputsTooLarge { bytes: inputs.bytes() });
        }
        let (taken, kept) = (run.shards.len(), run.round_of(step).map(|round| (round.count, round.is_list)));
        let is_list = settings.shards() > Some(1) || settings.is_broadcast();
        let shards = match step.plan.for_each {
            _ if kept.is_some() => kept,
            Some(_) => Some((inputs.items.len() as u16, true)),
            None => self.count_shards(number, settings).map(|count| (count, is_list)),
        };
        match shards {
            Some((count, _)) if kept.is_none() && taken + usize::from(count) > RUN_SHARDS => {
                Err(StepWhy::TooManyShards)
            }
            _ => {
                self.inputs.extend(shards.map(|_| ((number, place), inputs)));
                Ok(shards)
            }
        }
    }

    fn advance_step(&mut self, number: u64, place: u16, changed: Option<u16>, may_start: bool) {
        let (run, step) = self.step(number, place);
        if !step.is_under_way() {
            return;
        }
        let Some(round) = run.round_of(step).copied() else { return self.advance_approval(number, place) };
        if round.unended == 0 {
            let verdict = run.verdict_of(round.of(&run.shards), step.plan.for_each.is_some());
            return verdict.into_iter().for_each(|verdict| self.end_step(number, place, verdict));
        }
        let Some(spec) = self.state.spec_of(run, Some(step), None).cloned() else {
            if run.stop.is_none() && !run.is_step_running(step) {
                self.end_step(number, place, ending(Status::Failed, StepWhy::Removed));
            }
            return;
        };
        if !may_start {
            return;
        }
        let settings = spec.settings(spec.steps.get(&step.plan.name));
        let most = settings.max_parallel().filter(|_| step.plan.for_each.is_some()).unwrap_or(u16::MAX);
        let count = most.saturating_sub(round.unended - round.held).min(round.held);
        if count > 0 {
            self.record(Fact::Released { run: number, step: place, count });
        }
        let (run, step) = self.step(number, place);
        let next = run.round_of(step).map_or(round.next, |round| round.next);
        let changed = changed.filter(|shard| round.shards().contains(shard));
        let from = if changed.is_some() { round.next } else { round.first };
        // Where one finds no executor, the others would find none either. Those that have one go on, and so free it.
        let mut finds_one = true;
        for shard in changed.into_iter().chain(from..next) {
            if finds_one || self.state.runs[&number].shards[usize::from(shard)].target.is_some() {
                finds_one &= self.offer_shard(number, shard, settings);
            }
        }
    }

    /// When an approval stops waiting.
    pub(super) fn deadline(&self, run: &Run, step: &Step) -> Option<Timestamp> {
        Some(step.began_at? + self.state.settings_of(run, Some(step), None)?.timeout()?.0)
    }

    fn advance_approval(&mut self, number: u64, place: u16) {
        let (run, step) = self.step(number, place);
        match (run.stopped(), self.deadline(run, step).zip(step.began_at)) {
            (Some(stopped), _) => self.end_step(number, place, stopped),
            (None, Some((deadline, began_at))) if deadline <= self.now.wall => {
                let within = jetjob_protocol::Period(deadline - began_at);
                self.end_step(number, place, ending(Status::TimedOut, StepWhy::NobodyDecided { within }));
            }
            (None, deadline) => self.timers.extend(deadline.map(|(deadline, _)| (deadline, number, None))),
        }
    }

    /// Call it before recording the step's end.
    pub(super) fn close_step(&mut self, number: u64, place: u16) {
        let (run, step) = self.step(number, place);
        let waiting = run.round_of(step).filter(|round| round.unended > 0).map(|round| round.shards());
        let deadline = step.plan.approval.then(|| self.deadline(run, step)).flatten();
        waiting.into_iter().flatten().for_each(|shard| self.offers.remove((number, shard)));
        self.inputs.remove(&(number, place));
        // Another approval may have the same deadline, and sets it again.
        if deadline.is_some_and(|deadline| self.timers.remove(&(deadline, number, None))) {
            self.todo.push_back(Todo::Run(number));
        }
    }

    fn end_step(&mut self, number: u64, place: u16, (status, reason): Verdict) {
        self.close_step(number, place);
        self.record(Fact::StepEnded { run: number, step: place, status, reason });
    }
}
