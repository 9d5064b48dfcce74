//! A blackout: a time in which some jobs do not start by themselves.

use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::choices::InBlackout;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Blackout {
    pub from: Timestamp,
    /// The first instant after it.
    pub to: Timestamp,
    pub reason: String,
    /// All jobs of these apps.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub apps: Vec<SmolStr>,
    /// They are stored by identity, and shown by their present names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<JobKey>,
    #[serde(default)]
    pub ticks: InBlackout,
}

impl Blackout {
    pub fn holds(&self, at: Timestamp) -> bool {
        (self.from..self.to).contains(&at)
    }
}
