//! What a program asks of the admins, within its own app: tasks, checks of its jobs, and checkpoints.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Timestamp;
use crate::wire::AttemptId;

/// Repeated unchanged until it is answered. A repeat changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Request {
    /// The sender's instance ID.
    #[schema(value_type = String)]
    pub executor: SmolStr,
    /// From 1, and higher in each new request of this instance.
    pub number: u64,
    pub ask: Ask,
}

/// An object with one key, which says the kind. A `job` is a name without its app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    SetTasks {
        job: String,
        tasks: Vec<NewTask>,
    },
    CancelTasks {
        job: String,
        keys: Vec<String>,
    },
    ReadTasks {
        job: String,
        keys: Vec<String>,
    },
    /// Those that are pending, soonest first.
    ListTasks {
        job: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cursor: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limit: Option<u32>,
    },
    /// The `jobs` of a heartbeat. Nothing is saved.
    CheckJobs(Vec<Value>),
    Checkpoint {
        attempt: AttemptId,
        text: String,
    },
}

/// It has either `at` or `after_ms`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NewTask {
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// From when the admin has the request, by its clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_ms: Option<i64>,
    /// In place of the job's own, like the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Response {
    /// As they are after the request, in its order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// For the program's log.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The request was refused as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    /// As in the HTTP API.
    pub code: String,
    pub message: String,
}

/// One future run of a job, under the caller's key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub key: String,
    pub status: TaskStatus,
    /// Absent if it is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
    /// Once it has fired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_id: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    /// It has its run. After a request to set or cancel it, this means that the request came too late.
    Fired,
    /// It will never start, unless it is set again.
    Cancelled,
    /// There is no such task, or it ended over a day ago.
    #[default]
    #[serde(other)]
    Unknown,
}

crate::display_as_serialized!(TaskStatus);
