//! A run, and how it ends.

use jetjob_api::{ByHand, Cause, Status};
use jetjob_job::Route;
use jetjob_messages::{Code, Why};
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_protocol::{JobKey, Parent, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::shard::{Attempt, End, Phase, Shard};
use super::workflow::{Round, Step, Workflow};
use crate::fact::{Created, Origin, Repeat};
use crate::reason::StoredReason;
use crate::upgrade::prose::reason_in_shard;
use crate::work::Work;

/// How a run or a step ends.
pub type Verdict = (Status, Option<StoredReason>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub number: u64,
    pub id: Uuid,
    pub job: JobKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
    /// If the run fails, the time from here to `due` is a gap in its job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covers_after: Option<Timestamp>,
    /// In a workflow, those of all its steps.
    pub shards: Vec<Shard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Box<Workflow>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<StoredReason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
}

impl Run {
    pub fn new(created: &Created, at: Timestamp) -> Self {
        let mut shards = vec![Shard::default(); created.shards.into()];
        if let Some(repeat) = created.origin.as_ref().and_then(|origin| origin.repeat.as_ref()) {
            let done = shards.iter_mut().zip(0..).filter(|(_, index)| repeat.done.contains_key(index));
            done.for_each(|(shard, _)| shard.phase = Phase::Done);
        }
        Self {
            number: created.run,
            id: created.id,
            job: created.job.clone(),
            due: created.due,
            created_at: at,
            origin: created.origin.clone(),
            covers_after: None,
            shards,
            workflow: None,
            stop: None,
            end: None,
        }
    }

    pub fn work(&self) -> Work<'_> {
        Work { id: self.id, due: self.due, origin: self.origin.as_deref() }
    }

    pub fn cause(&self) -> Cause {
        self.work().cause()
    }

    pub fn by_hand(&self) -> Option<&ByHand> {
        self.work().by_hand()
    }

    /// The shards that have succeeded, in it or before it, each with its result.
    pub fn results(&self) -> impl Iterator<Item = (u16, &str)> {
        self.shards.iter().zip(0..).filter_map(|(shard, index)| {
            let own = shard.outcome().filter(|ending| ending.status == Status::Succeeded).map(|ending| &ending.message);
            Some((index, own.or_else(|| self.work().repeat()?.done.get(&index))?.as_str()))
        })
    }

    /// Tells the rerun that follows it how its shards stand. Results are cut to what a child would be given.
    pub fn pass_on_shards(&self, repeat: &mut Repeat) {
        if self.workflow.is_some() {
            return;
        }
        let mut room = RESULT_BYTES;
        let keep = |(index, result): (u16, &str)| {
            let kept = &result[..result.floor_char_boundary(room)];
            room = room.saturating_sub(result.len());
            (index, kept.into())
        };
        (repeat.shards, repeat.done) = (self.shards.len() as u16, self.results().map(keep).collect());
        repeat.places = self.work().repeat().map(|earlier| earlier.places.clone()).unwrap_or_default();
        for (attempt, index) in
            self.shards.iter().zip(0..).filter_map(|(it, index)| Some((it.attempts.first()?, index)))
        {
            if attempt.routing.as_ref().is_some_and(|routing| routing.route == Route::ShardingBroadcast) {
                repeat.places.entry(index).or_insert_with(|| attempt.holder.name.clone());
            }
        }
    }

    pub fn round_at(&self, shard: u16) -> Option<&Round> {
        self.workflow.as_ref()?.round_at(shard)
    }

    /// The step that a shard belongs to.
    pub fn step_at(&self, shard: u16) -> Option<&Step> {
        Some(self.workflow.as_ref()?.step(self.round_at(shard)?.step))
    }

    pub fn steps(&self) -> &[Step] {
        self.workflow.as_ref().map_or(&[], |workflow| &workflow.steps)
    }

    /// When a shard began to wait for its first attempt.
    pub(crate) fn ready_at(&self, shard: u16) -> Timestamp {
        self.step_at(shard).and_then(|step| step.began_at).unwrap_or(self.created_at)
    }

    /// The shards that divide one piece of work with this one, and its place among them.
    pub(crate) fn siblings(&self, shard: u16) -> (&[Shard], u16) {
        self.round_at(shard).map_or((&self.shards, shard), |round| (round.of(&self.shards), shard - round.first))
    }

    /// Those of a step that is redone are numbered on.
    pub(crate) fn attempts_before(&self, shard: u16) -> u32 {
        let Some((workflow, round)) = self.workflow.as_ref().zip(self.round_at(shard)) else { return 0 };
        let earlier = workflow.step(round.step).redone.iter().map(|redone| &workflow.rounds[*redone]);
        let earlier = earlier.filter(|earlier| earlier.first < round.first);
        let same = earlier.filter_map(|earlier| earlier.of(&self.shards).get(usize::from(shard - round.first)));
        same.map(|shard| shard.attempts.len() as u32).sum()
    }

    /// JSON. `None` unless the step has succeeded with one.
    pub fn output_of(&self, step: &Step) -> Option<String> {
        step.ended_as().filter(|status| *status == Status::Succeeded)?;
        step.given.as_deref().map(String::from).or_else(|| self.output_of_shards(step))
    }

    pub(super) fn output_of_shards(&self, step: &Step) -> Option<String> {
        let round = self.round_of(step)?;
        let mut outputs = round.of(&self.shards).iter().map(Shard::output);
        match round.is_list {
            true => Some(format!("[{}]", Vec::from_iter(outputs.map(|it| it.unwrap_or("null"))).join(","))),
            false => outputs.next()?.map(String::from),
        }
    }

    /// Its present one.
    pub fn round_of(&self, step: &Step) -> Option<&Round> {
        self.workflow.as_ref()?.rounds.get(step.round?)
    }

    pub fn is_step_running(&self, step: &Step) -> bool {
        self.round_of(step).is_some_and(|round| round.of(&self.shards).iter().any(|it| it.phase == Phase::Running))
    }

    /// Of two records of one run, the later has the higher.
    pub fn version(&self) -> usize {
        self.workflow.as_ref().map_or(0, |workflow| workflow.version())
    }

    pub fn parent(&self) -> Option<&Parent> {
        self.origin.as_ref()?.parent.as_deref()
    }

    /// The job's own tick that it stands for. A child's due time is that of another job's tick.
    pub fn tick(&self) -> Option<Timestamp> {
        self.due.filter(|_| self.parent().is_none())
    }

    pub fn is_running(&self) -> bool {
        match &self.workflow {
            Some(workflow) => workflow.running > 0,
            None => self.shards.iter().any(|shard| shard.phase == Phase::Running),
        }
    }

    pub fn status(&self) -> Status {
        match &self.end {
            Some(end) => end.status,
            None if self.is_running() => Status::Running,
            None => Status::Waiting,
        }
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.shards.iter().flat_map(|shard| &shard.attempts)
    }

    /// The attempts that run, each with its shard and its executor's app.
    pub fn running<'a>(&'a self, own_app: &'a str) -> impl Iterator<Item = (u16, &'a str, &'a Attempt)> {
        self.shards.iter().zip(0..).filter_map(move |(shard, index)| {
            let attempt = shard.running()?;
            Some((index, self.step_at(index).and_then(|step| step.plan.app.as_deref()).unwrap_or(own_app), attempt))
        })
    }

    /// Whether running handlers are told to stop, as opposed to being left to finish.
    pub fn is_interrupted(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| matches!(stop.code, Code::Killed | Code::Covered))
    }

    /// How the run ends, once nothing of it runs or waits.
    pub fn verdict(&self) -> Option<Verdict> {
        match &self.workflow {
            Some(workflow) => self.verdict_of_steps(workflow),
            None if self.shards.is_empty() => self.stopped(),
            None => self.verdict_of(&self.shards, false),
        }
    }

    pub(crate) fn stopped(&self) -> Option<Verdict> {
        let stop = self.stop.clone()?;
        Some((if stop.code == Code::HistoryLost { Status::Lost } else { Status::Cancelled }, Some(stop)))
    }

    /// That of the first shard which has not succeeded, once all have ended.
    pub(crate) fn verdict_of(&self, shards: &[Shard], are_items: bool) -> Option<Verdict> {
        if !shards.iter().all(Shard::has_ended) {
            return None;
        }
        for (index, shard) in shards.iter().enumerate() {
            let ending = match shard.outcome() {
                None if shard.phase == Phase::Done => continue,
                None => return self.stopped(),
                Some(ending) if ending.status == Status::Succeeded => continue,
                Some(ending) => ending,
            };
            let placed = |reason: &StoredReason| match shards.len() {
                _ if are_items => Why::InItem { item: index as u16, why: Box::new(Why::clone(&reason.why)) }.into(),
                1 => reason.clone(),
                _ => reason_in_shard(index, reason),
            };
            return Some((ending.status, ending.reason.as_ref().map(placed)));
        }
        Some((Status::Succeeded, None))
    }

    /// That of a step which was stopped, or else of the first to fail. What succeeds later changes nothing.
    fn verdict_of_steps(&self, workflow: &Workflow) -> Option<Verdict> {
        if workflow.steps.iter().rev().any(|step| step.end.is_none()) {
            return None;
        }
        let code = |reason: &Option<StoredReason>| reason.as_ref().map(|reason| reason.code);
        let is_stopped = |end: &End| self.stop.is_some() && code(&end.reason) == code(&self.stop);
        let failed =
            workflow.steps.iter().filter(|step| step.has_failed()).filter_map(|it| Some((it, it.end.as_ref()?)));
        let counted = failed.filter(|(step, end)| !step.plan.optional || is_stopped(end));
        match counted.min_by_key(|(_, end)| (!is_stopped(end), !is_stopped(end) || end.status != Status::Lost, end.at))
        {
            None => Some((Status::Succeeded, None)),
            Some((_, end)) if is_stopped(end) => Some((end.status, self.stop.clone())),
            Some((step, End { status, reason, .. })) => {
                Some((*status, reason.as_ref().map(|it| Why::clone(&it.why).in_step(&step.plan.name).into())))
            }
        }
    }
}
