use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// The version of what executors and admins say to each other. What admins store has [its own](crate::STORAGE).
pub const WIRE: u32 = 1;

/// What is fixed when a cluster is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterInfo {
    pub format: u32,
    pub id: Uuid,
    pub partitions: u16,
    /// The time zone of cron schedules that name none.
    pub zone: String,
}
