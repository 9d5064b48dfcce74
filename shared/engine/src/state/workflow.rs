//! Where the steps of a run stand. Their shards lie one after another in the run's list.

use std::ops::Range;
use std::sync::Arc;

use jetjob_api::{Action, ActionKind, Status};
use jetjob_protocol::{SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};

use super::shard::{End, Phase, Shard};
use crate::fact::PlannedStep;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    /// Of the definition that serves for a step which the job no longer has.
    pub revision: u64,
    /// Each comes after those that it waits for.
    pub steps: Vec<Step>,
    /// In the order of their shards.
    pub rounds: Vec<Round>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// It has succeeded once, and so has started its children.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_succeeded: bool,
    /// The last time that it went on after it had ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reopened_at: Option<Timestamp>,
    /// Shards with an attempt running. This and the other counts spare each result a walk through thousands.
    pub running: u32,
    pub output_bytes: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub plan: PlannedStep,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<usize>,
    /// The rounds that were redone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redone: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub began_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
    /// The steps in its `after` that had not succeeded when it began. Its inputs stay as they were then.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<u16>,
    /// The output that an approval or a mark gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<Arc<str>>,
}

/// The shards that a step was given. A resume tries them again, and a redo begins a new round.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub step: u16,
    pub first: u16,
    pub count: u16,
    pub is_list: bool,
    pub unended: u16,
    pub held: u16,
    /// No shard before this is held.
    pub next: u16,
}

impl Round {
    pub fn shards(&self) -> Range<u16> {
        self.first..self.first + self.count
    }

    pub fn of<'a>(&self, shards: &'a [Shard]) -> &'a [Shard] {
        &shards[self.first.into()..][..self.count.into()]
    }
}

impl Step {
    pub fn ended_as(&self) -> Option<Status> {
        self.end.as_ref().map(|end| end.status)
    }

    pub fn has_failed(&self) -> bool {
        !matches!(self.ended_as(), None | Some(Status::Succeeded | Status::Skipped))
    }

    pub fn is_under_way(&self) -> bool {
        self.began_at.is_some() && self.end.is_none()
    }

    pub fn awaits_approval(&self) -> bool {
        self.plan.approval && self.is_under_way()
    }
}

impl Workflow {
    pub fn place_of(&self, name: &str) -> Option<u16> {
        self.steps.iter().position(|step| step.plan.name == name).map(|place| place as u16)
    }

    pub fn step(&self, place: u16) -> &Step {
        &self.steps[usize::from(place)]
    }

    /// The round that a shard of the run is in. One from before the job became a workflow has none.
    pub fn round_at(&self, shard: u16) -> Option<&Round> {
        self.round_place(shard).map(|place| &self.rounds[place])
    }

    fn round_place(&self, shard: u16) -> Option<usize> {
        let place = self.rounds.partition_point(|round| round.shards().end <= shard);
        self.rounds.get(place).filter(|round| round.first <= shard).map(|_| place)
    }

    /// A step whose `for_each` goes over this one's output.
    pub fn list_for(&self, step: u16) -> Option<&SmolStr> {
        let mut later = self.steps[usize::from(step)..].iter().map(|later| &later.plan);
        later.find(|later| later.for_each == Some(step)).map(|later| &later.name)
    }

    /// How often the run has been reopened, or may have been.
    pub(super) fn version(&self) -> usize {
        self.actions.iter().filter(|it| matches!(it.kind, ActionKind::Resume | ActionKind::MarkSucceeded)).count()
    }

    /// Makes a change to one shard, and keeps the counts.
    pub(super) fn change(&mut self, index: u16, shard: &mut Shard, change: impl FnOnce(&mut Shard)) {
        let place = self.round_place(index);
        let mut count = |shard: &Shard, sign: i8| {
            let by = |is_so: bool| sign * i8::from(is_so);
            self.running = self.running.wrapping_add_signed(by(shard.phase == Phase::Running).into());
            let output_bytes = shard.output().map_or(0, str::len) as isize;
            self.output_bytes = self.output_bytes.wrapping_add_signed(isize::from(sign) * output_bytes);
            if let Some(round) = place.map(|place| &mut self.rounds[place]) {
                round.unended = round.unended.wrapping_add_signed(by(!shard.has_ended()).into());
                round.held = round.held.wrapping_add_signed(by(shard.phase == Phase::Held).into());
            }
        };
        count(shard, -1);
        change(shard);
        count(shard, 1);
    }
}
