//! A run, and how facts change it. The owner and the run index both fold facts with this.

use std::sync::Arc;

use jetjob_api::{ByHand, Cause, Status};
use jetjob_job::Route;
use jetjob_messages::Code;
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, Parent, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::fact::{Created, Ending, Fact, Holder, Origin, Repeat, Start, Target};
use crate::reason::{StoredReason, StoredRouting};
use crate::upgrade::prose::reason_in_shard;
use crate::work::Work;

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
    pub shards: Vec<Shard>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<StoredReason>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<End>,
}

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Ready,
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

    fn start(&mut self, start: &Start, holder: &Arc<Holder>, routing: Option<&Arc<StoredRouting>>, at: Timestamp) {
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

    fn finish(&mut self, ending: &Ending, retry_at: Option<Timestamp>, at: Timestamp) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.lost_at = (ending.status == Status::Lost).then_some(at);
            attempt.ended = Some((ending.clone(), at));
        }
        self.void_offer(self.serial);
        self.phase = retry_at.map_or(Phase::Done, Phase::RetryAt);
    }

    /// The position of the attempt that a late result from this holder would correct.
    pub fn lost_attempt(&self, serial: u32, instance: &str, nonce: u64) -> Option<usize> {
        let is_it = |attempt: &Attempt| attempt.serial == serial && attempt.is_held_by(instance, nonce);
        self.attempts.iter().position(|attempt| is_it(attempt) && attempt.status() == Status::Lost)
    }

    fn correct(&mut self, position: usize, ending: &Ending, at: Timestamp) {
        self.attempts[position].ended = Some((ending.clone(), at));
        if ending.status == Status::Succeeded && (self.is_waiting() || position + 1 == self.attempts.len()) {
            self.void_offer(self.serial);
            self.phase = Phase::Done;
        }
    }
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

    pub fn parent(&self) -> Option<&Parent> {
        self.origin.as_ref()?.parent.as_deref()
    }

    /// The job's own tick that it stands for. A child's due time is that of another job's tick.
    pub fn tick(&self) -> Option<Timestamp> {
        self.due.filter(|_| self.parent().is_none())
    }

    pub fn is_running(&self) -> bool {
        self.shards.iter().any(|shard| shard.phase == Phase::Running)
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

    /// Whether running handlers are told to stop, as opposed to being left to finish.
    pub fn is_interrupted(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| matches!(stop.code, Code::Killed | Code::Covered))
    }

    /// How the run ends, once nothing of it runs or waits.
    pub fn verdict(&self) -> Option<(Status, Option<StoredReason>)> {
        let stopped = || {
            let stop = self.stop.clone()?;
            Some((if stop.code == Code::HistoryLost { Status::Lost } else { Status::Cancelled }, Some(stop)))
        };
        if self.shards.is_empty() {
            return stopped();
        }
        if !self.shards.iter().all(|shard| matches!(shard.phase, Phase::Done | Phase::Dropped)) {
            return None;
        }
        for (index, shard) in self.shards.iter().enumerate() {
            match shard.outcome() {
                None if shard.phase == Phase::Done => {}
                None => return stopped(),
                Some(ending) if ending.status == Status::Succeeded => {}
                Some(ending) if self.shards.len() == 1 => return Some((ending.status, ending.reason.clone())),
                Some(ending) => {
                    return Some((ending.status, ending.reason.as_ref().map(|it| reason_in_shard(index, it))));
                }
            }
        }
        Some((Status::Succeeded, None))
    }

    fn halt(&mut self) {
        for shard in self.shards.iter_mut().filter(|shard| shard.is_waiting()) {
            shard.void_offer(shard.serial);
            shard.phase = Phase::Dropped;
        }
    }
}

impl Fact {
    /// Calls `with` for each existing run that this fact changes, with its number and the change.
    /// [`Fact::Created`] is not among them: see [`Run::new`].
    pub fn change_runs(&self, at: Timestamp, mut with: impl FnMut(u64, &dyn Fn(&mut Run))) {
        let mut on_shard = |attempt: &AttemptId, change: &dyn Fn(&mut Shard)| {
            with(attempt.run, &|run| {
                if let Some(shard) = run.shards.get_mut(usize::from(attempt.shard)) {
                    change(shard);
                }
                if run.stop.is_some() {
                    run.halt();
                }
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
                let succeeded = shard.attempts.iter().any(|earlier| earlier.status() == Status::Succeeded);
                shard.phase = if succeeded { Phase::Done } else { Phase::Ready };
            }),
            Self::Overdue(attempt) => on_shard(attempt, &|shard| {
                if let Some(attempt) = shard.attempts.last_mut() {
                    attempt.overdue = true;
                }
            }),
            Self::Finished { attempt, ending, retry_at } => {
                on_shard(attempt, &|shard| shard.finish(ending, *retry_at, at));
            }
            Self::Corrected { attempt, executor, nonce, ending } => on_shard(attempt, &|shard| {
                if let Some(position) = shard.lost_attempt(attempt.serial, executor, *nonce) {
                    shard.correct(position, ending, at);
                }
            }),
            Self::Split { run, shards } => with(*run, &|run| run.shards = vec![Shard::default(); (*shards).into()]),
            Self::Stopping { run, reason } => with(*run, &|run| {
                run.stop = Some(reason.clone());
                run.halt();
            }),
            Self::Ended { run, status, reason, .. } => {
                with(*run, &|run| run.end = Some(End { status: *status, reason: reason.clone(), at }));
            }
            _ => {}
        }
    }
}
