//! How the ticks of an app's jobs in shadow compare with what XXL-JOB fired.

use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The most that a comparison takes as JSON.
pub const COMPARISON_BYTES: usize = 200 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    pub app: String,
    pub from: Timestamp,
    pub to: Timestamp,
    /// Those that agree least come first.
    pub jobs: Vec<JobComparison>,
    /// How many more jobs there were than fit.
    pub left_out: u64,
}

/// Counts of ticks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobComparison {
    pub job: JobKey,
    pub xxl_job_id: i64,
    pub agreed: u64,
    /// By XXL-JOB, like the next.
    pub missed: u64,
    pub doubled: u64,
    pub differing: u64,
    /// The first five of each kind.
    pub discrepancies: Vec<Discrepancy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Discrepancy {
    pub kind: DiscrepancyKind,
    /// The tick, or the firing if it has none.
    pub at: Timestamp,
    /// Rows of XXL-JOB's log.
    pub log_ids: Vec<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiscrepancyKind {
    NotFired,
    NotDelivered,
    FiredTwice,
    Late,
    NoTick,
    OtherWork,
}

impl JobComparison {
    pub fn new(job: JobKey, xxl_job_id: i64) -> Self {
        Self { job, xxl_job_id, agreed: 0, missed: 0, doubled: 0, differing: 0, discrepancies: Vec::new() }
    }

    pub fn count_of(&mut self, kind: Option<DiscrepancyKind>) -> &mut u64 {
        match kind {
            None => &mut self.agreed,
            Some(DiscrepancyKind::NotFired | DiscrepancyKind::NotDelivered) => &mut self.missed,
            Some(DiscrepancyKind::FiredTwice) => &mut self.doubled,
            Some(_) => &mut self.differing,
        }
    }
}
