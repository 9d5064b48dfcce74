//! A shard and its attempts. An item of a `for_each` is a shard too.

use std::sync::Arc;

use jetjob_api::Status;
use jetjob_protocol::{Timestamp, is_default};
use serde::{Deserialize, Serialize};

use crate::fact::{Checkpoint, Ending, Holder, Start, Target};
use crate::reason::{StoredReason, StoredRouting};

/// Of a run or a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<StoredReason>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Of the offer that is out, or of the attempt that runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial: u32,
    pub phase: Phase,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Box<Target>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// How many of them came before its run was last resumed. They spend no retry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub before_resume: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Box<Checkpoint>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Ready,
    /// Its step has yet to release it.
    Held,
    RetryAt(Timestamp),
    Running,
    /// Its last attempt says how it went. With none, it has succeeded in an earlier run.
    Done,
    /// It had an attempt to come when the run was stopped.
    Dropped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    #[serde(default, skip_serializing_if = "is_default")]
    pub serial: u32,
    pub holder: Arc<Holder>,
    pub routing: Option<Arc<StoredRouting>>,
    pub token: u64,
    pub revision: u64,
    pub started_at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub overdue: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<(Ending, Timestamp)>,
}

impl Attempt {
    pub fn ending(&self) -> Option<&Ending> {
        self.ended.as_ref().map(|(ending, _)| ending)
    }

    pub fn status(&self) -> Status {
        self.ending().map_or(Status::Running, |ending| ending.status)
    }

    pub fn is_held_by(&self, instance: &str, nonce: u64) -> bool {
        self.holder.nonce == nonce && self.holder.instance == instance
    }
}

impl Shard {
    pub fn is_waiting(&self) -> bool {
        matches!(self.phase, Phase::Ready | Phase::RetryAt(_))
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        if let Phase::RetryAt(at) = self.phase { Some(at) } else { None }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Done | Phase::Dropped)
    }

    /// Whether any of its attempts has, a lost one included.
    pub fn has_succeeded(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.status() == Status::Succeeded)
    }

    pub fn output(&self) -> Option<&str> {
        self.attempts.iter().find_map(|attempt| attempt.ending()?.output.as_deref())
    }

    /// Lets no further attempt start.
    pub(super) fn halt(&mut self) {
        if self.is_waiting() || self.phase == Phase::Held {
            self.void_offer(self.serial);
            self.phase = Phase::Dropped;
        }
    }

    /// The first success to be heard of gives the output, so that it never changes.
    fn keep(&self, ending: &Ending) -> Ending {
        Ending { output: ending.output.clone().filter(|_| !self.has_succeeded()), ..ending.clone() }
    }

    pub fn running(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|_| self.phase == Phase::Running)
    }

    pub(crate) fn late_success(&self) -> Option<&Ending> {
        self.attempts.iter().filter_map(Attempt::ending).find(|ending| ending.late_success)
    }

    /// How it went, unless it was stopped with an attempt to come.
    pub(crate) fn outcome(&self) -> Option<&Ending> {
        self.late_success().or(self.attempts.last().and_then(Attempt::ending).filter(|_| self.phase == Phase::Done))
    }

    pub(crate) fn void_offer(&mut self, serial: u32) {
        self.serial = serial.wrapping_add(1);
        self.target = None;
    }

    pub(super) fn start(
        &mut self,
        start: &Start,
        holder: &Arc<Holder>,
        routing: Option<&Arc<StoredRouting>>,
        at: Timestamp,
    ) {
        let routed = self.target.take().map(|target| target.routing);
        self.serial = start.attempt.serial;
        self.phase = Phase::Running;
        self.attempts.reserve_exact(1);
        self.attempts.push(Attempt {
            serial: self.serial,
            holder: holder.clone(),
            routing: routing.cloned().or(routed),
            token: start.token,
            revision: start.revision,
            started_at: at,
            overdue: false,
            lost_at: None,
            ended: None,
        });
    }

    pub(super) fn finish(&mut self, ending: &Ending, retry_at: Option<Timestamp>, at: Timestamp) {
        let ending = self.keep(ending);
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.lost_at = (ending.status == Status::Lost).then_some(at);
            attempt.ended = Some((ending, at));
        }
        self.void_offer(self.serial);
        self.checkpoint.take_if(|_| retry_at.is_none());
        self.phase = retry_at.map_or(Phase::Done, Phase::RetryAt);
    }

    /// The position of the attempt that a late result from this holder would correct.
    pub fn lost_attempt(&self, serial: u32, instance: &str, nonce: u64) -> Option<usize> {
        let is_it = |attempt: &Attempt| attempt.serial == serial && attempt.is_held_by(instance, nonce);
        self.attempts.iter().position(|attempt| is_it(attempt) && attempt.status() == Status::Lost)
    }

    pub(super) fn correct(&mut self, position: usize, ending: &Ending, at: Timestamp) {
        self.attempts[position].ended = Some((self.keep(ending), at));
        let has_attempt_to_come = self.is_waiting() || self.phase == Phase::Held;
        if ending.status == Status::Succeeded && (has_attempt_to_come || position + 1 == self.attempts.len()) {
            self.void_offer(self.serial);
            self.phase = Phase::Done;
        }
    }
}
