//! IDs that follow from what a record is for, so that the same thing never gets two.

use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

const ID_NAMESPACE: Uuid = Uuid::from_u128(0x6a65_746a_6f62_4a54_8d3c_51f0_9be2_77a4);

/// A UUIDv5 of a job and what sets one of its records apart.
pub(crate) fn record_id(job: &JobKey, kind: u8, distinction: &[u8]) -> Uuid {
    Uuid::new_v5(&ID_NAMESPACE, &[job.as_str().as_bytes(), &[0, kind], distinction].concat())
}

/// The ID of the run that a tick gets by its schedule, a catch-up or a backfill.
pub fn tick_id(job: &JobKey, due: Timestamp) -> Uuid {
    record_id(job, b't', &due.0.to_be_bytes())
}

/// The ID of the rerun that follows this run. There can be only one, however often it is asked for.
pub fn rerun_id(job: &JobKey, latest: Uuid) -> Uuid {
    record_id(job, b'r', latest.as_bytes())
}
