//! Tasks, and the requests about them.

use jetjob_protocol::requests::{NewTask, Task};
use jetjob_protocol::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Status;

/// It has either `at` or `after`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskRequest {
    /// It may be left out where the path has it.
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Period>,
    /// In place of the job's own, like the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
}

impl From<TaskRequest> for NewTask {
    fn from(TaskRequest { key, at, after, params, pool_key }: TaskRequest) -> Self {
        Self { key, at, after_ms: after.map(|after| after.0), params, pool_key }
    }
}

/// It has one of the two lists, with up to 10,000 items.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TasksRequest {
    /// To set.
    pub tasks: Vec<TaskRequest>,
    /// Their keys.
    pub cancel: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TaskView {
    #[serde(flatten)]
    pub task: Task,
    /// Of its run, once it has fired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_status: Option<Status>,
}
