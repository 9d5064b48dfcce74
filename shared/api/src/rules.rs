//! Calendars, pools and blackouts, as the API shows them.

use jetjob_job::RuleKind;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Change, Difference};

/// It can be sent back as it is: the fields that it adds are ignored on saving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Named<T> {
    pub name: String,
    #[serde(flatten)]
    pub rule: T,
    /// Also sent as the `ETag`.
    pub revision: u64,
    /// The first 100 jobs that name it, of those that the caller sees.
    pub used_by: Vec<JobKey>,
    /// Of a pool, while an admin answers for it. A list has only the counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<PoolState>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PoolState {
    pub holding: u64,
    pub waiting: u64,
    /// The first 100, by key.
    pub holders: Vec<PoolUser>,
    /// The first 100, by key and then in the order of their turns.
    pub waiters: Vec<PoolUser>,
}

/// An attempt that holds a permit, or waits for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PoolUser {
    pub job: JobKey,
    /// This and the key are absent if the caller does not see the job's app.
    pub run_id: Option<Uuid>,
    pub key: Option<String>,
    pub priority: i8,
    /// When it got its permit, or began to wait.
    pub since: Timestamp,
}

/// What a plan or an apply makes of a calendar, a pool or a blackout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RuleChange {
    pub kind: RuleKind,
    pub name: String,
    pub change: Change,
    pub differences: Vec<Difference>,
    pub warnings: Vec<String>,
}

/// An item of the answer to a plan or an apply. Rules come last, and only if the request had some.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum JobOr<T> {
    Job(T),
    Rule(RuleChange),
}

/// How the attempts of a job or a step with a canary have gone, in the job's latest runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CanaryComparison {
    pub step: Option<String>,
    pub canary: AttemptFigures,
    pub rest: AttemptFigures,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AttemptFigures {
    /// Those that have ended, unless they were cancelled.
    pub attempts: u64,
    pub failed: u64,
    /// How long those took that succeeded.
    pub median_ms: Option<i64>,
    pub p95_ms: Option<i64>,
}
