//! What a child is told of the run that started it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{JobKey, Timestamp};

/// The run whose success started a child.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Parent {
    pub job: JobKey,
    pub run_id: Uuid,
    pub scheduled_at: Option<Timestamp>,
    /// Its result message; with several shards, theirs, one to a line.
    pub result: String,
    /// How many ancestors the child has.
    pub depth: u16,
    /// Absent if the chain did not begin with a tick.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
}

/// What passes from a tick to all the children that follow from it, beside its due time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Chain {
    /// A hash of the jobs that led here. It tells apart two chains that reach one child for the same due time.
    pub path: String,
    /// The zone of the job that began the chain, and the due time there.
    pub tz: String,
    pub scheduled_local: String,
}

impl Parent {
    /// The due time of its children.
    pub fn chain_due(&self) -> Option<Timestamp> {
        self.chain.as_ref().and(self.scheduled_at)
    }
}
