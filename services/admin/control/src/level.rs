//! The cluster's level: the newest storage format that all of its admins read.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jetjob_format::STORAGE;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::OFFLINE_AFTER_MS;
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::node::Node;
use crate::questions::Question;
use crate::store::{Level, StoreError};
use crate::{lock, upgrade};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// With more time between two of this admin's beats, NATS was away, and others' silence means nothing.
const UNBROKEN_MS: i64 = 2500;

impl Node {
    pub fn level(&self) -> u32 {
        *self.bulk.level().borrow()
    }

    /// The admins that are online and do not read this format, each as `ID on HOST`.
    pub fn admins_below(&self, format: u32) -> Vec<String> {
        let peers = lock(&self.peers);
        let older = peers.iter().filter(|(_, peer)| peer.beat.format < format && peer.is_online(&peers));
        older.map(|(id, peer)| format!("{id} on {}", peer.beat.host)).collect()
    }
}

/// Raises the level once no older admin is left, and then migrates what was stored before.
pub async fn raise(node: Arc<Node>) {
    // The first and the last of an unbroken series of this admin's beats.
    let mut heard: Option<(Timestamp, Timestamp)> = None;
    loop {
        sleep(LOOK_EVERY).await;
        let peers = lock(&node.peers).clone();
        let Some(last) = peers.get(&node.id).map(|own| own.stored_at) else { continue };
        let first = heard.filter(|(_, before)| last - *before < UNBROKEN_MS).map_or(last, |(first, _)| first);
        heard = Some((first, last));
        let mut older = peers.values().filter(|peer| peer.beat.format < STORAGE);
        let may_rise = older.all(|peer| last - peer.stored_at.max(first) >= OFFLINE_AFTER_MS);
        match step(&node, may_rise).await {
            Ok(true) => return std::future::pending().await,
            Ok(false) => {}
            Err(cause) => debug!("raising the level: {cause}"),
        }
    }
}

/// Returns whether nothing is left to do.
async fn step(node: &Node, may_rise: bool) -> Result<bool, StoreError> {
    let (revision, level) = node.bulk.read_level().await?;
    if level.format < STORAGE && may_rise {
        node.bulk.write_level(Level { format: STORAGE, ..level }, revision).await?;
        info!("every admin reads storage format {STORAGE}, which is now the cluster's level");
    } else if level.migrated < level.format && node.is_caretaker() {
        if let Err(cause) = upgrade::migrate(node, level.migrated).await {
            warn!("stored data is not yet migrated to format {}, and this will be tried again: {cause}", level.format);
            sleep(100 * LOOK_EVERY).await;
            return Ok(false);
        }
        node.bulk.write_level(Level { migrated: level.format, ..level }, revision).await?;
        info!("stored data is migrated to format {}", level.format);
    }
    Ok(level.migrated == STORAGE)
}

/// An admin of format 1 does not look at the level. It stops when it is given a partition in a newer format, so one
/// that starts too late is given one at once.
pub async fn stop_older_admins(node: Arc<Node>) {
    let (mut beats, mut stopped) = (node.roster.subscribe(), BTreeSet::new());
    while beats.changed().await.is_ok() {
        let peers = lock(&node.peers).clone();
        stopped.retain(|id| peers.contains_key(id));
        for (id, _) in peers.iter().filter(|(_, peer)| peer.beat.format < node.level() && peer.is_online(&peers)) {
            // Not partition 0, whose owner has further duties.
            let (partition, question) = (node.cluster.partitions - 1, Question::HandOver { to: id.clone() });
            let is_mine = lock(&node.partitions)[usize::from(partition)].is_firing;
            if is_mine && !stopped.contains(id) && node.ask(partition, &question).await == Some(true) {
                warn!("admin {id} is too old for this cluster, which is in format {}", node.level());
                stopped.insert(id.clone());
            }
        }
    }
}
