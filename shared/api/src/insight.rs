//! What the admin concludes from the record.

use std::collections::BTreeMap;

use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Status;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub job: JobKey,
    /// The zone in which the sentences give times.
    pub zone: String,
    /// The tick that is explained, if there is one.
    pub due: Option<Timestamp>,
    /// The answer in one sentence.
    pub summary: String,
    /// How it came about, in order.
    pub story: Vec<Sentence>,
    /// What to do next.
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sentence {
    pub at: Option<Timestamp>,
    pub text: String,
    /// The run or skip that it tells of.
    pub run_id: Option<Uuid>,
}

/// A time in which a job's schedule was not in effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub from: Timestamp,
    /// Absent while it lasts.
    pub until: Option<Timestamp>,
    pub cause: GapCause,
    pub by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GapCause {
    JobPaused,
    AppPaused,
    Deleted,
    NoSchedule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Work is not being done, or soon will not be.
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub severity: Severity,
    /// A stable word for programs, such as `no_executor`.
    pub code: String,
    /// Absent if it concerns the cluster.
    pub app: Option<String>,
    /// A job's name, without its app.
    pub job: Option<String>,
    pub run_id: Option<Uuid>,
    pub cause: String,
    pub cure: String,
}

impl Finding {
    pub fn new(severity: Severity, code: &str, cause: String, cure: String) -> Self {
        Self { severity, code: code.into(), app: None, job: None, run_id: None, cause, cure }
    }

    pub fn of_app(self, app: &str) -> Self {
        Self { app: Some(app.into()), ..self }
    }

    pub fn of_job(self, job: &JobKey) -> Self {
        Self { job: Some(job.name().into()), ..self.of_app(job.app()) }
    }

    pub fn of_run(self, job: &JobKey, run: Uuid) -> Self {
        Self { run_id: Some(run), ..self.of_job(job) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// Errors first.
    pub findings: Vec<Finding>,
    /// The codes of which there may be more findings than are listed.
    pub incomplete: Vec<String>,
    /// The release of this admin's time zone rules, such as `2026f`.
    #[serde(default)]
    pub zone_data: String,
}

/// The runs of one stretch of time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub from: Timestamp,
    /// The runs that ended, by status. `skipped` counts ticks.
    pub outcomes: BTreeMap<String, u64>,
    /// Scheduled runs that started, and how long after they were due to fire.
    pub started: u64,
    pub mean_lateness_ms: u64,
    pub most_lateness_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Upcoming {
    pub at: Timestamp,
    pub job: JobKey,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Link {
    pub parent: JobKey,
    pub child: JobKey,
    /// There is no job with the child's name.
    #[serde(default)]
    #[schema(required)]
    pub missing: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FailingJob {
    pub job: JobKey,
    /// How many of its failures are unresolved.
    pub count: u64,
    /// The newest of them, how it ended, and when.
    pub run_id: Uuid,
    pub status: Status,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Health {
    /// Those heard from in the last ten minutes that have not stopped in good order.
    pub admins: Vec<AdminHealth>,
    /// Of the server that this admin is connected to.
    pub nats_version: String,
    /// What JetStream holds for jetjob's account, all copies counted.
    pub stored_bytes: u64,
    /// The account's limit. NATS does not tell a client the server's own.
    pub limit_bytes: Option<u64>,
    pub streams: Vec<StreamHealth>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AdminHealth {
    pub id: String,
    pub host: String,
    pub version: String,
    pub is_online: bool,
    pub last_seen: Timestamp,
    /// How far its clock is ahead of the NATS server's.
    pub clock_ahead_ms: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StreamHealth {
    pub name: String,
    pub messages: u64,
    pub bytes: u64,
    pub limit_bytes: Option<u64>,
    pub replicas: u32,
    /// Servers whose copy is offline or behind.
    pub lagging: Vec<String>,
    /// Why the stream cannot be asked.
    pub error: Option<String>,
}
