//! Starts the scheduler's work.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::history::History;
use crate::job_edits::JobEdits;
use crate::scheduler::Scheduler;
use crate::{consumers, housekeeping, partition, relay, roll_call, upgrade};

impl Scheduler {
    /// `endless` gets the work that can be dropped at any time, and `careful` that which ends by itself after `stop`.
    pub fn spawn(
        self: &Arc<Self>,
        history: Arc<dyn History>,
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
        let stopping = stop.clone();
        careful
            .spawn(async move { Ok(stopping.run_until_cancelled(d.meta.follow(&d.control)).await.unwrap_or(Ok(()))?) });
        let (stopping, own) = (stop.clone(), self.clone());
        careful.spawn(async move {
            stopping.run_until_cancelled(own.tasks.follow()).await.map_or(Ok(()), |cause| Err(cause.into()))
        });
        endless.spawn(follow_direct_apps(self.clone(), history.clone()));
        endless.spawn(async move { e.drains.enforce(&e.heartbeats).await });
        endless.spawn(upgrade::stop_older_admins(self.clone()));
        endless.spawn(roll_call::answer(self.clone()));
        endless.spawn(roll_call::call(self.clone()));
        endless.spawn(follow_quotas(self.clone()));
        endless.spawn(consumers::keep(self.clone()));
        endless.spawn(housekeeping::run(self.clone(), history.clone()));
        endless.spawn(partition::even_out(self.clone()));
        for number in 0..self.cluster.info.partitions {
            careful.spawn(partition::drive(self.clone(), number, feed.clone(), history.clone(), stop.clone()));
        }
    }
}

async fn follow_direct_apps(scheduler: Arc<Scheduler>, history: Arc<dyn History>) {
    loop {
        let apps = history.ranked_apps().await.map(|ranked| &ranked | &scheduler.unqueued_apps.lock());
        if let Some(apps) = apps.filter(|apps| *apps != **scheduler.direct_apps.borrow()) {
            scheduler.direct_apps.send_replace(Arc::new(apps));
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

async fn follow_quotas(scheduler: Arc<Scheduler>) {
    loop {
        // Without NATS, those that were last read hold.
        let _ = scheduler.quotas.refresh().await;
        let peers = scheduler.heartbeats.peers();
        let others = peers.iter().filter(|(id, peer)| **id != scheduler.admin.id && peer.is_online(&peers));
        scheduler.quotas.rates.hear_of_others(others.map(|(_, peer)| &peer.beat.paced));
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
