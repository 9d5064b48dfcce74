//! What the scheduler needs from the run index.

use futures_util::future::BoxFuture;
use jetjob_engine::state::Run;
use jetjob_protocol::Timestamp;

pub trait History: Send + Sync {
    /// Finds a partition's lost runs by their numbers, once its owner has forgotten them. `None` means "ask again".
    fn lost_runs(&self, partition: u16, numbers: Vec<u64>) -> BoxFuture<'_, Option<Vec<Run>>>;

    /// Archives the runs that were made up to this time, which the journal is about to lose, within `room` bytes in all.
    /// With no time, only what has become of those that it has lost already.
    fn archive(&self, through: Option<Timestamp>, room: u64) -> BoxFuture<'_, anyhow::Result<()>>;
}
