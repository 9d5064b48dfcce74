//! Jobs, apps and executors, and the requests about them.

use std::collections::BTreeMap;

use jetjob_job::{Blackout, Calendar, FieldError, Job, ManagedBy, Pause, Pool};
use jetjob_messages::{Code, Lang, Reason};
use jetjob_protocol::wire::{ExecutorState, LogSource};
use jetjob_protocol::{ClusterInfo, JobKey, Labels, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::shares::{Quotas, Usage};

use crate::Status;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

/// An error, as RFC 9457 describes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub r#type: String,
    pub title: String,
    pub status: u16,
    pub detail: String,
    /// A stable word for programs.
    pub code: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
}

/// A job with its defaults written out. It can be sent back as it is: `revision`, `pause`, `managed_by`, `state` and
/// `warnings` are ignored on saving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobView {
    #[serde(flatten)]
    pub job: Job,
    /// Also sent as the `ETag`.
    pub revision: u64,
    /// Present while it is paused by hand. `paused` is then true, whatever the definition says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// Where its definition came from, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<ManagedBy>,
    /// Absent while no admin answers for the job.
    pub state: Option<JobState>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JobState {
    /// Absent if the job is paused, has no schedule, or has no time left in it.
    pub next_at: Option<Timestamp>,
    pub app_paused: bool,
    /// Tasks that have yet to fire.
    #[serde(default, skip_serializing_if = "jetjob_protocol::is_default")]
    pub pending_tasks: u64,
    pub running: u32,
    pub waiting: u32,
    /// Ticks of catch-ups and backfills that are yet to become runs, and reruns that are in line.
    pub backlog: u32,
    /// Why the oldest waiting run waits.
    pub waiting_reason: Option<Reason>,
    pub last_run: Option<LastRun>,
    /// Its latest runs, newest first, if a list was asked for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent: Vec<RecentRun>,
}

impl JobState {
    pub fn localise(&mut self, lang: Lang) {
        self.waiting_reason.iter_mut().for_each(|reason| reason.localise(lang));
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RecentRun {
    pub id: Uuid,
    pub status: Status,
    /// Of the reason for its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LastRun {
    pub id: Uuid,
    pub status: Status,
    pub ended_at: Timestamp,
}

/// Saves several jobs, or none if any is wrong. Errors name fields as `jobs[2].schedule.cron`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    #[schema(value_type = Vec<Job>)]
    pub jobs: Vec<serde_json::Value>,
    /// Apps whose other jobs are deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prune: Vec<String>,
    /// By name, like the next two. They are saved before the jobs, and never pruned.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Calendar>)]
    pub calendars: BTreeMap<String, serde_json::Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Pool>)]
    pub pools: BTreeMap<String, serde_json::Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, Blackout>)]
    pub blackouts: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    pub job: JobKey,
    pub change: Change,
    pub revision: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created,
    Updated,
    /// By `renamed_from`, perhaps with other changes.
    Renamed,
    Unchanged,
    /// Only with `prune`.
    Deleted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// In place of the job's own.
    pub params: Option<String>,
    /// The name or instance ID of the executor that must run it.
    pub executor: Option<String>,
    /// In place of the job's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
    /// The tick that this run stands for. It then carries that tick's idempotency key.
    pub scheduled_at: Option<Timestamp>,
    /// Run the tick although it already has a run, with an idempotency key of its own.
    pub force: bool,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RenameRequest {
    pub to: JobKey,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PauseRequest {
    /// Why, for whoever comes across the job.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KillRequest {
    /// Declare running attempts lost, without waiting for them to stop.
    pub force: bool,
}

/// Answers with status 202: the request is stored, and will be carried out by the job's next owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pending {
    /// The run concerned, if any.
    pub id: Option<Uuid>,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogPage {
    pub items: Vec<LogEntry>,
    /// Where to go on reading, now or once there is more. Absent when the run has ended and all of
    /// its log has been read.
    pub next_cursor: Option<String>,
    /// On the first page, if the log or its beginning has been removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone: Option<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogEntry {
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<u16>,
    pub shard: u16,
    pub attempt: u32,
    pub source: LogSource,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Executor {
    pub app: String,
    pub instance: String,
    pub name: String,
    pub state: ExecutorState,
    pub handlers: Vec<String>,
    #[serde(default)]
    #[schema(required)]
    pub labels: Labels,
    /// It takes only work that names all of its labels.
    #[serde(default)]
    #[schema(required)]
    pub reserved: bool,
    pub slots: u32,
    /// Slots that it offers, which is none while it is draining.
    pub free: u32,
    /// Attempts that it has asked for, runs, or has yet to report. At 0 a draining executor is safe to stop.
    #[serde(default)]
    #[schema(required)]
    pub holding: u32,
    /// An operator has drained its name, which lasts through restarts.
    #[serde(default)]
    #[schema(required)]
    pub drained: bool,
    pub sdk: String,
    pub last_seen: Timestamp,
    /// Why it cannot work, in its own words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct App {
    pub name: String,
    pub paused: bool,
    pub jobs: u64,
    pub executors_online: u32,
    #[serde(default)]
    #[schema(required)]
    pub usage: Usage,
    #[serde(default)]
    #[schema(required)]
    pub quotas: Quotas,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cluster {
    #[serde(flatten)]
    pub info: ClusterInfo,
    /// The newest storage format that all admins read. `format` is the version of the executor protocol.
    #[serde(default)]
    pub level: u32,
    /// The instance ID of the admin that answers.
    pub admin: String,
    /// Each partition's owner, by instance ID.
    pub owners: Vec<Option<String>>,
    /// Messages that this admin skipped because it could not read them.
    pub malformed_messages: u64,
    /// Journal entries that this admin's run index has yet to take in.
    pub index_lag: u64,
    /// This admin has the recent runs, and is still loading older ones.
    #[serde(default)]
    #[schema(required)]
    pub is_loading: bool,
}
