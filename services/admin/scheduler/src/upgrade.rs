//! Stops admins that are too old for the cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use tracing::warn;

use crate::owners::OwnerRequest;
use crate::scheduler::Scheduler;

/// An admin of format 1 does not look at the level. It stops when it is given a partition in a newer format, so one
/// that starts too late is given one at once.
pub async fn stop_older_admins(scheduler: Arc<Scheduler>) {
    let (mut beats, mut stopped) = (scheduler.heartbeats.watch_roster(), BTreeSet::new());
    while beats.changed().await.is_ok() {
        let peers = scheduler.heartbeats.peers();
        stopped.retain(|id| peers.contains_key(id));
        for (id, _) in
            peers.iter().filter(|(_, peer)| peer.beat.format < scheduler.bulk.level() && peer.is_online(&peers))
        {
            // Not partition 0, whose owner has further duties.
            let (partition, request) =
                (scheduler.cluster.info.partitions - 1, OwnerRequest::HandOver { to: id.clone() });
            let is_mine = scheduler.claims.lock()[usize::from(partition)].is_firing;
            if is_mine && !stopped.contains(id) && scheduler.owners.ask(partition, &request).await == Some(true) {
                warn!("admin {id} is too old for this cluster, which is in format {}", scheduler.bulk.level());
                stopped.insert(id.clone());
            }
        }
    }
}
