//! Starts the scheduler's work.

use std::sync::Arc;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::job_edits::JobEdits;
use crate::lost_runs::LostRuns;
use crate::scheduler::Scheduler;
use crate::{consumers, housekeeping, partition, relay, upgrade};

impl Scheduler {
    /// `endless` gets the tasks that can be dropped at any time, and `careful` those that end by themselves after `stop`.
    pub fn spawn(
        self: &Arc<Self>,
        lost_runs: LostRuns,
        stop: &CancellationToken,
        endless: &mut JoinSet<()>,
        careful: &mut JoinSet<anyhow::Result<()>>,
    ) {
        let (feed, reading) = JobEdits::new(self.bulk.clone(), self.cluster.info.partitions);
        let [a, b, c, d, e] = [(); 5].map(|()| self.clone());
        endless.spawn(reading);
        endless.spawn(async move { relay::serve(&a.heartbeats.relay, &a.admin.id, a.heartbeats.watch_roster()).await });
        endless.spawn(async move { b.heartbeats.listen().await });
        endless.spawn(async move { c.heartbeats.beat().await });
        endless.spawn(async move { d.paused_apps.follow(&d.control).await });
        endless.spawn(async move { e.drains.enforce(&e.heartbeats).await });
        endless.spawn(upgrade::stop_older_admins(self.clone()));
        endless.spawn(consumers::keep(self.clone()));
        endless.spawn(housekeeping::run(self.clone()));
        endless.spawn(partition::even_out(self.clone()));
        for number in 0..self.cluster.info.partitions {
            careful.spawn(partition::drive(self.clone(), number, feed.clone(), lost_runs.clone(), stop.clone()));
        }
    }
}
