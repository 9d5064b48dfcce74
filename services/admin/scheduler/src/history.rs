//! What the scheduler needs from the run index.

use std::collections::BTreeSet;

use futures_util::future::BoxFuture;
use jetjob_engine::command::Evidence;
use jetjob_engine::state::Run;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};

pub trait History: Send + Sync {
    /// Finds a partition's runs by their numbers, once its owner has forgotten them. `None` means "ask again".
    fn unsettled_runs(&self, partition: u16, numbers: Vec<u64>) -> BoxFuture<'_, Option<Vec<Run>>>;

    /// What the owner of the job with this identity may have forgotten of one tick. `None` if the index cannot say now.
    fn tick_evidence(&self, job: JobKey, due: Timestamp) -> BoxFuture<'_, Option<Evidence>>;

    /// The apps on which some job or step has a priority. `None` if the index cannot say now.
    fn ranked_apps(&self) -> BoxFuture<'_, Option<BTreeSet<SmolStr>>>;

    /// Archives the runs that were made up to this time, which the journal is about to lose, within `room` bytes in all.
    /// With no time, only what has become of those that it has lost already.
    fn archive(&self, through: Option<Timestamp>, room: u64) -> BoxFuture<'_, anyhow::Result<()>>;
}
