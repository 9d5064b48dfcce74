use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

/// The version of everything that is stored in NATS or sent between processes.
pub const FORMAT: u32 = 1;

/// What is fixed when a cluster is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ClusterInfo {
    pub format: u32,
    pub id: Uuid,
    pub partitions: u16,
    /// The time zone of cron schedules that name none.
    pub zone: String,
}
