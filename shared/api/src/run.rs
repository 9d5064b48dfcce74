//! Runs, as the API and events show them.

pub use jetjob_messages::Status;
use jetjob_messages::{Lang, Reason};
use jetjob_protocol::{JobKey, Parent, Timestamp};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::attempt::Attempt;
use crate::workflow::{Action, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: Uuid,
    pub app: String,
    /// The job's name, without its app.
    pub job: String,
    pub status: Status,
    /// Present with every status but `running` and `succeeded`, and with `running` once the run has
    /// been asked to stop or its executor is silent.
    pub reason: Option<Reason>,
    pub cause: Cause,
    /// The key of the task that it is for. `by_hand` then says who set that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub scheduled_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// 0 until it is known how many there are.
    pub shards: u16,
    /// A workflow's are under its steps.
    pub attempts: Vec<Attempt>,
    /// Of a workflow that has begun. Each comes after those that it waits for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// What people have done to a workflow's run, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// The ticks that a `skipped` record stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<SkippedTicks>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<ByHand>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Reason>,
    /// What its last attempt was given. Absent if that is not on record, or in a list if it is over 4 KiB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    /// The run that it repeats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun_of: Option<Uuid>,
    /// The later runs that repeat it, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reruns: Vec<Uuid>,
    /// The shards that a rerun leaves out, since they have succeeded before.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shards_done: Vec<u16>,
    /// It is a failure that nothing has resolved yet.
    #[serde(default)]
    pub unresolved: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunPage {
    pub items: Vec<Run>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
    /// Why runs may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Reason>,
}

/// What a kill of all matching runs has done. In a dry run, what it would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Killed {
    pub waiting: u64,
    pub running: u64,
    /// The 100 with the most such runs, most first.
    pub jobs: Vec<KilledOfJob>,
    pub more_jobs: u64,
    /// When the newest of them was made. Give it as `to`, so that no run from after a dry run is killed.
    pub newest: Option<Timestamp>,
    /// Some of the kills are stored, and will be carried out by their jobs' next owners.
    pub is_pending: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KilledOfJob {
    pub job: JobKey,
    pub waiting: u64,
    pub running: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KillAllRequest {
    /// Must be true, so that an empty request does nothing.
    pub all: bool,
    /// Declare running attempts lost, without waiting for them to stop.
    pub force: bool,
    /// Count them, and kill none.
    pub dry_run: bool,
}

/// What closed a failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Resolution {
    /// This run did the same work.
    Mended {
        at: Timestamp,
        run_id: Uuid,
    },
    /// This run succeeded within the job's `make_up_within`.
    MadeUp {
        at: Timestamp,
        run_id: Uuid,
    },
    Dismissed {
        at: Timestamp,
        by: String,
        note: String,
    },
}

impl Run {
    /// With nothing but its outcome.
    pub fn new(id: Uuid, job: &JobKey, status: Status, created_at: Timestamp) -> Self {
        Self {
            id,
            app: job.app().into(),
            job: job.name().into(),
            status,
            reason: None,
            cause: Cause::default(),
            task: None,
            scheduled_at: None,
            created_at,
            ended_at: None,
            shards: 0,
            attempts: Vec::new(),
            steps: Vec::new(),
            actions: Vec::new(),
            skipped: None,
            by_hand: None,
            parent: None,
            warnings: Vec::new(),
            params: None,
            rerun_of: None,
            reruns: Vec::new(),
            shards_done: Vec::new(),
            unresolved: false,
            resolution: None,
        }
    }

    /// The due time of the tick that it stands for. A task's time is none.
    pub fn tick(&self) -> Option<Timestamp> {
        self.scheduled_at.filter(|_| self.task.is_none())
    }

    /// Its own attempts, and those of its steps.
    pub fn all_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().chain(self.steps.iter().flat_map(|step| &step.attempts))
    }

    /// The step that failed first, of those that count.
    pub fn deciding_step(&self) -> Option<&Step> {
        let has_failed =
            |step: &&Step| step.status.has_ended() && !matches!(step.status, Status::Succeeded | Status::Skipped);
        self.steps.iter().filter(|step| !step.optional).filter(has_failed).min_by_key(|step| step.ended_at)
    }

    /// The attempt that its reason is about: the last one of the first shard that did not succeed.
    pub fn deciding_attempt(&self) -> Option<&Attempt> {
        let attempts = self.deciding_step().map_or(&self.attempts, |step| &step.attempts);
        let shards = attempts.chunk_by(|one, next| (one.shard, one.item) == (next.shard, next.item));
        let mut failed = shards.filter(|attempts| attempts.iter().all(|attempt| attempt.status != Status::Succeeded));
        failed.next()?.last()
    }

    /// Puts its reasons, and its attempts' reasons and routing, in this language.
    pub fn localise(&mut self, lang: Lang) {
        self.reason.iter_mut().chain(&mut self.warnings).for_each(|reason| reason.localise(lang));
        self.attempts.iter_mut().for_each(|attempt| attempt.localise(lang));
        for step in &mut self.steps {
            step.reason.iter_mut().for_each(|reason| reason.localise(lang));
            step.attempts.iter_mut().for_each(|attempt| attempt.localise(lang));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SkippedTicks {
    pub from: Timestamp,
    pub through: Timestamp,
    pub count: u64,
}

impl From<jetjob_schedule::Span> for SkippedTicks {
    fn from(span: jetjob_schedule::Span) -> Self {
        Self { from: Timestamp(span.first), through: Timestamp(span.last), count: span.count }
    }
}

/// What was asked for with a run by hand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ByHand {
    pub by: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    /// A name or an instance ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
    #[serde(skip_serializing_if = "jetjob_protocol::is_default")]
    pub force: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    #[default]
    Schedule,
    /// A tick that was missed, made up for by the misfire policy.
    CatchUp,
    Backfill,
    ByHand,
    Parent,
    Rerun,
    Task,
}

jetjob_protocol::display_as_serialized!(Cause);

/// Published when a run's status changes. Nothing stores it, so a watcher may miss some.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub id: Uuid,
    pub job: JobKey,
    pub status: Status,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// The name of the executor of the latest attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub executor: Option<SmolStr>,
}
