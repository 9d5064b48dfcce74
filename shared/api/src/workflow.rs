//! The steps of a run, and the requests about them.

use jetjob_job::When;
use jetjob_messages::{Reason, Status};
use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::attempt::Attempt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub name: String,
    /// `skipped` if its `when` was not met.
    pub status: Status,
    pub reason: Option<Reason>,
    /// Null unless it has succeeded with one, and in a brief run.
    pub output: Value,
    /// A brief run has only those of the first 20 items that have not succeeded. A list of runs has none.
    pub attempts: Vec<Attempt>,
    pub after: Vec<String>,
    pub when: When,
    pub optional: bool,
    pub approval: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_each: Option<String>,
    /// If the step names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    /// When the steps before it had ended, and it could first start.
    pub began_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// Once a `for_each` has its list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub items: Option<ItemCounts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ItemCounts {
    pub total: u32,
    pub waiting: u32,
    pub running: u32,
    pub succeeded: u32,
    /// Those that have ended in any other way.
    pub failed: u32,
}

/// One element of a `for_each`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Item {
    /// From 0.
    pub index: u16,
    pub item: Value,
    pub status: Status,
    pub output: Value,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Action {
    pub kind: ActionKind,
    /// For a resume, the step that it was from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub by: String,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionKind {
    Resume,
    Approve,
    Reject,
    MarkSucceeded,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResumeRequest {
    /// Redo this step and all after it, also those that have succeeded.
    pub from: Option<String>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DecisionRequest {
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MarkRequest {
    /// What the steps after it get as its output.
    pub output: Option<Value>,
    pub note: Option<String>,
}
