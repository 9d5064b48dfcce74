//! A plain model of a workflow's run: which steps may begin, what they are given, and how they and the run must end.

use std::collections::BTreeSet;
use std::sync::Arc;

use jetjob_api::{ActionKind, Status};
use jetjob_engine::fact::{Act, PlannedStep};
use jetjob_job::{Job, When};
use jetjob_protocol::{SmolStr, Timestamp};
use serde_json::{Value, json};

use super::books::{Checker, Flow, RunBook, RunKey, ShardBook, StepBook};
use super::rule::{Checked, Rule, require};

impl Flow {
    pub fn step(&self, name: &str) -> &StepBook {
        self.steps.iter().find(|step| step.name == name).expect("a saved job names only its own steps")
    }

    pub fn is_gone_over(&self, step: &StepBook) -> bool {
        self.steps.iter().any(|later| later.graph.for_each.as_ref() == Some(&step.name))
    }

    /// `None` while a step before it has not ended.
    fn must_run(&self, step: &StepBook) -> Option<bool> {
        let has_succeeded = |name: &SmolStr| Some(self.step(name).end? == Status::Succeeded);
        let before: Vec<bool> = step.graph.after.iter().map(has_succeeded).collect::<Option<_>>()?;
        let has_list = step.graph.for_each.as_ref().map_or(Some(true), has_succeeded)?;
        let holds = match step.graph.when {
            When::Succeeded => !before.contains(&false),
            When::Failed => before.contains(&false),
            When::Always => true,
        };
        Some(holds && has_list)
    }

    fn with_all_after(&self, name: &SmolStr) -> BTreeSet<SmolStr> {
        let followers = self.steps.iter().filter(|step| step.graph.after.contains(name));
        followers.flat_map(|step| self.with_all_after(&step.name)).chain([name.clone()]).collect()
    }
}

impl RunBook {
    pub fn step_at(&self, shard: u16) -> Option<&StepBook> {
        self.flow.as_ref()?.steps.get(self.shards[usize::from(shard)].step?)
    }

    pub fn shards_in(&self, step: &StepBook) -> &[ShardBook] {
        &self.shards[step.rounds.last().filter(|_| step.has_shards).cloned().unwrap_or_default()]
    }

    /// As later steps must get it.
    pub fn output_of(&self, name: &str) -> Value {
        let Some(step) = self.flow.as_ref().map(|flow| flow.step(name)) else { return Value::Null };
        match &step.given {
            _ if step.end != Some(Status::Succeeded) => Value::Null,
            Some(given) => given.clone(),
            None => self.output_of_shards(step),
        }
    }

    fn output_of_shards(&self, step: &StepBook) -> Value {
        let mut outputs = self.shards_in(step).iter().map(|shard| shard.output.clone().unwrap_or_default());
        if step.is_list { outputs.collect() } else { outputs.next().unwrap_or_default() }
    }
}

impl Checker {
    fn flow(&mut self, key: RunKey) -> Result<&mut Flow, (Rule, String)> {
        self.run(key)?.flow.as_mut().ok_or_else(|| (Rule::StepsInOrder, format!("run {key:?} has no steps")))
    }

    fn step(&self, key: RunKey, place: u16) -> (&RunBook, &Flow, &StepBook) {
        let run = &self.runs[&key];
        let flow = run.flow.as_ref().expect("it has been planned");
        (run, flow, &flow.steps[usize::from(place)])
    }

    /// The job's present definition, unless that no longer has the step.
    pub(super) fn spec_for(&self, run: &RunBook, step: Option<&StepBook>) -> Option<Arc<Job>> {
        let present = self.jobs[&run.created.job].spec.as_ref()?;
        let Some((flow, step)) = run.flow.as_ref().zip(step) else { return Some(present.clone()) };
        let has_it = |spec: &&Arc<Job>| {
            spec.steps
                .get(&step.name)
                .is_some_and(|it| (it.approval, &it.app) == (step.graph.approval, &step.graph.app))
        };
        [present, &flow.spec].into_iter().find(has_it).cloned()
    }

    pub(super) fn planned(&mut self, key: RunKey, planned: &[PlannedStep]) -> Checked {
        let job = self.run(key)?.created.job.clone();
        let spec = self.book(&job)?.spec.clone().unwrap_or_default();
        let names = BTreeSet::from_iter(planned.iter().map(|step| &step.name));
        require!(StepsInOrder, names.into_iter().eq(spec.steps.keys()), "run {key:?} has other steps than its job");
        let book = |PlannedStep { name, .. }: &PlannedStep| StepBook {
            name: name.clone(),
            graph: spec.steps[name].clone(),
            ..StepBook::default()
        };
        let flow = Flow { steps: planned.iter().map(book).collect(), spec, revision: self.jobs[&job].revision };
        require!(StepsInOrder, self.run(key)?.flow.replace(flow).is_none(), "run {key:?} changes its graph");
        Ok(())
    }

    pub(super) fn step_began(
        &mut self,
        key: RunKey,
        place: u16,
        (count, is_list): (u16, bool),
        at: Timestamp,
    ) -> Checked {
        let (run, flow, step) = self.step(key, place);
        let name = &step.name;
        require!(StepsInOrder, step.began_at.is_none() && step.end.is_none(), "{name} of {key:?} begins again");
        require!(StepsInOrder, run.stop.is_none(), "{name} of {key:?} begins in a run that was stopped");
        require!(StepsInOrder, flow.must_run(step) == Some(true), "{name} of {key:?} begins, and must not");
        let inputs = step.graph.after.iter().map(|name| (name.as_str(), run.output_of(name))).collect();
        if let Some(list) = step.graph.for_each.as_ref().map(|source| run.output_of(source)) {
            let is_right = list.as_array().map(Vec::len) == Some(count.into()) && is_list;
            require!(StepsInOrder, is_right, "{name} of {key:?} has {count} items for {list}");
            self.tally.add("step", if count == 0 { "has an empty list" } else { "has items" });
        }
        let RunBook { flow: Some(flow), shards, .. } = self.run(key)? else { return Ok(()) };
        let step = &mut flow.steps[usize::from(place)];
        (step.began_at, step.inputs) = (Some(at), inputs);
        if !step.has_shards && !step.graph.approval {
            let (first, round) = (shards.len(), step.rounds.len());
            let shard = |index| ShardBook {
                step: Some(place.into()),
                round,
                index,
                is_in_list: is_list,
                ..ShardBook::default()
            };
            shards.extend((0..count).map(shard));
            (step.has_shards, step.is_list) = (true, is_list);
            step.rounds.push(first..shards.len());
        }
        for shard in step.rounds.last().cloned().into_iter().flatten() {
            let shard = &mut shards[shard];
            (shard.is_closed, shard.not_before, shard.before_resume) = (false, None, shard.attempts.len());
            shard.is_released = false;
        }
        Ok(())
    }

    pub(super) fn released(&mut self, key: RunKey, place: u16, count: u16) -> Checked {
        let (run, _, step) = self.step(key, place);
        let is_running = |shard: &ShardBook| self.last_status(shard) == Some(Status::Running);
        let is_open = |shard: &ShardBook| is_running(shard) || !shard.is_closed && !self.did_the_work(shard);
        let open = step.rounds.last().cloned().into_iter().flatten().filter(|shard| is_open(&run.shards[*shard]));
        let (under_way, held): (Vec<_>, Vec<_>) = open.partition(|shard| run.shards[*shard].is_released);
        let most = self.spec_for(run, Some(step)).and_then(|spec| spec.steps[&step.name].max_parallel);
        let fits = most.is_none_or(|most| under_way.len() + usize::from(count) <= most.into());
        require!(StepsInOrder, fits || step.graph.for_each.is_none(), "{} of {key:?} has over {most:?}", step.name);
        let shards = &mut self.run(key)?.shards;
        held.into_iter().take(count.into()).for_each(|shard| shards[shard].is_released = true);
        Ok(())
    }

    pub(super) fn step_ended(&mut self, key: RunKey, place: u16, status: Status, at: Timestamp) -> Checked {
        self.tally.add("step ended", status.to_string());
        let (run, flow, step) = self.step(key, place);
        let (name, shards, spec) = (&step.name, run.shards_in(step), self.spec_for(run, Some(step)));
        require!(StepsInOrder, step.end.is_none(), "{name} of {key:?} ends again");
        let is_running = shards.iter().any(|shard| self.last_status(shard) == Some(Status::Running));
        require!(ResultsOnce, !is_running, "{name} of {key:?} ends while an attempt runs");
        let is_stopped = run.stop.is_some() && status == Status::Cancelled;
        let is_removed = spec.is_none() && status == Status::Failed;
        let is_right = match step.began_at {
            None if run.stop.is_some() => is_stopped,
            None if flow.must_run(step) == Some(false) => status == Status::Skipped,
            None => {
                let has_no_list = step.graph.for_each.as_ref().is_some_and(|source| !run.output_of(source).is_array());
                flow.must_run(step).is_some() && (is_removed || has_no_list && status == Status::Failed)
            }
            Some(began_at) if step.graph.approval => {
                let timeout = spec.and_then(|spec| spec.steps[name].timeout);
                is_stopped || status == Status::TimedOut && timeout.is_some_and(|timeout| began_at + timeout.0 <= at)
            }
            Some(_) if shards.iter().all(|shard| self.did_the_work(shard)) => status == Status::Succeeded,
            Some(_) => {
                let is_over = shards.iter().all(|shard| shard.is_closed || self.did_the_work(shard));
                !matches!(status, Status::Succeeded | Status::Skipped) && (is_over || run.stop.is_some() || is_removed)
            }
        };
        require!(StepsInOrder, is_right, "{name} of {key:?} ends as {status}, wrongly");
        self.flow(key)?.steps[usize::from(place)].end = Some(status);
        Ok(())
    }

    pub(super) fn check_steps_at_end(&self, key: RunKey, flow: &Flow, status: Status) -> Checked {
        require!(StepsInOrder, flow.steps.iter().all(|step| step.end.is_some()), "run {key:?} ends before its steps");
        let failed = flow.steps.iter().filter(|step| !matches!(step.end, Some(Status::Succeeded | Status::Skipped)));
        let is_stopped = self.runs[&key].stop.is_some();
        // An optional step counts if the stop is what ended it.
        let is_in_doubt = is_stopped && failed.clone().any(|step| step.end == Some(status));
        let counted = Vec::from_iter(failed.filter(|step| !step.graph.optional).filter_map(|step| step.end));
        let is_right = counted.contains(&status)
            || counted.is_empty() && status == Status::Succeeded
            || is_in_doubt && matches!(status, Status::Cancelled | Status::Lost);
        require!(ResultsOnce, is_right, "run {key:?} ends as {status}, and its steps as {counted:?}");
        Ok(())
    }

    pub(super) fn acted(&mut self, partition: u16, act: &Act, is_reopened: bool) -> Checked {
        let (key, kind) = ((partition, act.run), act.kind);
        self.tally.add(if is_reopened { "run reopened" } else { "run acted on" }, kind.to_string());
        self.use_id(act.id)?;
        let (run, spec, revision) = (&self.runs[&key], self.jobs[&act.job].spec.clone(), self.jobs[&act.job].revision);
        require!(StepsInOrder, is_reopened == run.end.is_some(), "run {key:?} is wrongly taken as ended, or as open");
        if let Some(due) = run.created.due.filter(|_| is_reopened && run.end != Some(Status::Succeeded))
            && self.jobs[&act.job].ran.get(&due).is_some_and(|numbers| numbers.contains(&act.run))
        {
            self.require_runnable_by_hand(partition, &act.job, due)?;
        }
        let flow = run.flow.as_ref().ok_or_else(|| (Rule::StepsInOrder, format!("run {key:?} has no steps")))?;
        let named = act.step.as_ref().map(|name| flow.step(name));
        let is_allowed = named.is_none_or(|step| match kind {
            ActionKind::Resume => is_reopened,
            ActionKind::Approve | ActionKind::Reject => {
                step.graph.approval && step.began_at.is_some() && step.end.is_none()
            }
            ActionKind::MarkSucceeded => {
                let is_idle = run.shards_in(step).iter().all(|it| self.last_status(it) != Some(Status::Running));
                is_idle && step.end != Some(Status::Succeeded)
            }
        });
        require!(StepsInOrder, is_allowed, "{act:?} is carried out, and must not be");
        let after = named.map(|step| flow.with_all_after(&step.name)).unwrap_or_default();
        let as_it_stands = named.filter(|_| kind == ActionKind::MarkSucceeded).map(|step| run.output_of_shards(step));

        let run = self.run(key)?;
        let Some(flow) = &mut run.flow else { return Ok(()) };
        if is_reopened {
            (run.end, run.stop, run.is_reopened, flow.spec) = (None, None, true, spec.unwrap_or_default());
            flow.revision = revision;
        }
        for step in &mut flow.steps {
            let (is_after, has_succeeded) = (after.contains(&step.name), step.end == Some(Status::Succeeded));
            let is_redone = kind == ActionKind::Resume && is_after;
            let is_open_again = match kind {
                ActionKind::Resume => is_redone || step.end.is_some() && !has_succeeded,
                ActionKind::MarkSucceeded => is_after && step.began_at.is_none() && !has_succeeded,
                ActionKind::Approve | ActionKind::Reject => false,
            };
            (step.has_shards, step.is_list) = (step.has_shards && !is_redone, step.is_list && !is_redone);
            if is_open_again {
                (step.began_at, step.end, step.given) = (None, None, None);
            }
            if kind != ActionKind::Resume && act.step.as_ref() == Some(&step.name) {
                step.end = Some(if kind == ActionKind::Reject { Status::Failed } else { Status::Succeeded });
                step.given = match kind {
                    ActionKind::Approve => Some(json!({"by": act.by, "note": act.note})),
                    _ => act
                        .output
                        .as_deref()
                        .and_then(|output| serde_json::from_str(output).ok())
                        .or(as_it_stands.clone()),
                };
            }
        }
        Ok(())
    }
}
