//! Requests that make up for the past: reruns, dismissals and backfills.

use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::run::SkippedTicks;

/// What is left out is as the repeated run had it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RerunRequest {
    pub params: Option<String>,
    /// The name or instance ID of the executor that must run it. Empty leaves the choice to the job's route.
    pub executor: Option<String>,
    /// Another tick to stand for, with that tick's idempotency key.
    pub scheduled_at: Option<Timestamp>,
    /// In place of the parent's result.
    pub parent_result: Option<String>,
    /// Also the shards that have succeeded.
    pub all_shards: bool,
    /// Run all shards although the work is done, with an idempotency key of its own.
    pub force: bool,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DismissRequest {
    /// Why it needs no mending.
    pub note: String,
}

/// Several failures: those with these `ids`, or else the unresolved ones that match.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FailuresRequest {
    /// Whole or short IDs.
    pub ids: Vec<String>,
    /// Must be true if there are no `ids`, so that an empty request does nothing.
    pub unresolved: bool,
    pub app: Option<String>,
    /// A job's name, without its app.
    pub job: Option<String>,
    /// Only runs created from this time on.
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// A dismissal needs one.
    pub note: Option<String>,
    /// Say which they are, and change nothing.
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HandledFailures {
    /// Oldest first.
    pub items: Vec<HandledFailure>,
    /// More match than one request takes.
    pub has_more: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct HandledFailure {
    pub id: Uuid,
    pub job: JobKey,
    pub scheduled_at: Option<Timestamp>,
    /// How many ticks it stands for, or else 1.
    pub ticks: u64,
    /// The run that repeats it, also one that was under way already. Several skipped ticks become a backfill instead.
    pub rerun: Option<Uuid>,
    /// Why nothing was done about it.
    pub refusal: Option<String>,
}

/// Runs the ticks from `from` through `to` that have no run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BackfillRequest {
    pub from: Timestamp,
    pub to: Timestamp,
    /// Also rerun the ticks whose run did not succeed.
    #[serde(default)]
    pub include_failed: bool,
    /// Also run ticks from before the job existed.
    #[serde(default)]
    pub before_created: bool,
    /// Count, and run nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Backfilled {
    /// Ticks that will run, oldest first, as room appears. In a dry run, those that would.
    pub queued: u64,
    /// The other ticks of the range.
    pub left_out: u64,
    /// Ticks that have succeeded.
    #[serde(default)]
    pub succeeded: u64,
    /// Ticks whose run did not succeed. They count as `queued` under `include_failed`.
    #[serde(default)]
    pub failed: u64,
    /// Ticks that are running, or waiting to.
    #[serde(default)]
    pub under_way: u64,
    /// Ticks that are left out because the job did not exist yet.
    #[serde(default)]
    pub before_created: u64,
    /// Ticks that may or may not have had a run, such as those past retention.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<SkippedTicks>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BackfillStopped {
    /// Ticks and reruns that will now not start.
    pub stopped: u64,
}
