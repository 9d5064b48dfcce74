//! A share of a job's runs that tries out some executors.

use jetjob_protocol::Labels;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// While an executor with these labels is online, it gets this share of the runs. The rest go elsewhere.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Canary {
    pub labels: Labels,
    pub percent: u8,
}
