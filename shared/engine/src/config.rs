//! What an owner is told of its partition.

use jetjob_schedule::Tz;

use crate::trace::Tracer;

#[derive(Clone, Debug)]
pub struct Config {
    pub partition: u16,
    pub partitions: u16,
    /// The cluster's level when the partition was taken over.
    pub level: u32,
    /// Of cron schedules that name none.
    pub zone: Tz,
    /// For the `random` route, and the order of ticks that are due together.
    pub seed: u64,
    /// No snapshot is taken for less journal than this.
    pub least_tail_bytes: usize,
    /// `None` while tracing is off.
    pub tracer: Option<Tracer>,
}
