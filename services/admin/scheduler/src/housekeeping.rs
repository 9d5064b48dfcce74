//! Keeps the store bounded and whole. The owner of partition 0 does it; two at once would do no harm.

use std::sync::Arc;
use std::time::Duration;

use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_format::Stored;
use jetjob_protocol::subjects::{self, CALLBACKS_STREAM, JOURNAL_STREAM};
use tokio::time::sleep;
use tracing::{debug, warn};

use crate::node::Node;
use crate::questions::Question;
use crate::store::{StoreError, to_json};

const TIDY_EVERY: Duration = Duration::from_secs(3);
/// A smaller inbox is trimmed only with the rare chores.
const INBOX_BYTES: u64 = 8 << 20;
const RARE_CHORES_EVERY_MS: i64 = 300_000;

pub async fn run(node: Arc<Node>) {
    let (mut rare_chores_at, mut aged_at) = (node.now().mono, i64::MIN);
    loop {
        sleep(TIDY_EVERY).await;
        // Any admin makes a missing stream, since without it there may be no owner.
        match node.layout.restore(&node.bulk).await {
            Ok(made) => made.iter().for_each(|name| warn!("the stream {name} was gone, and has been made again")),
            Err(cause) => debug!("checking the streams: {cause}"),
        }
        if !node.is_caretaker() {
            continue;
        }
        let now = node.now().mono;
        let has_rare_chores = now - rare_chores_at > RARE_CHORES_EVERY_MS;
        // Each trim by age may cost every partition a snapshot, so it is done in steps of some size.
        let has_aged = aged_at < now - (node.retention.as_millis() as i64 / 20).min(3_600_000);
        let outcome = async {
            if trim_journal(&node, has_aged).await? && has_aged {
                aged_at = now;
            }
            trim_inbox(&node, if has_rare_chores { 0 } else { INBOX_BYTES }).await?;
            if has_rare_chores {
                rare_chores_at = now;
                let before = node.now().wall - 2 * RARE_CHORES_EVERY_MS;
                node.bulk.sweep_snapshots(&newest_snapshots(&node).await?, before).await?;
            }
            Ok::<_, StoreError>(())
        };
        if let Err(cause) = outcome.await {
            debug!("trimming: {cause}");
        }
    }
}

/// By the journal itself, which no stale claim can contradict.
async fn newest_snapshots(node: &Node) -> Result<Vec<Option<SnapshotRef>>, StoreError> {
    let mut snapshots = Vec::new();
    for partition in 0..node.cluster.partitions {
        let last = node.bulk.last(JOURNAL_STREAM, &subjects::journal(partition)).await?;
        snapshots.push(last.and_then(|last| Entry::decode(&last.payload).ok()?.snapshot));
    }
    Ok(snapshots)
}

/// Returns whether it got as far as it wanted. If not, it has asked for the snapshots it needs.
async fn trim_journal(node: &Node, by_age: bool) -> Result<bool, StoreError> {
    let extent = node.bulk.extent(JOURNAL_STREAM).await?;
    let mut wanted = extent.first;
    if by_age {
        let oldest = node.now().wall - node.retention.as_millis() as i64;
        wanted = node.bulk.sequence_at(JOURNAL_STREAM, oldest).await?;
    }
    if extent.bytes > node.journal_bytes {
        let excess = 1.0 - 0.8 * node.journal_bytes as f64 / extent.bytes as f64;
        wanted = wanted.max(extent.first + (extent.messages as f64 * excess).ceil() as u64);
    }
    if wanted <= extent.first {
        return Ok(true);
    }
    let mut allowed = wanted;
    for (snapshot, partition) in newest_snapshots(node).await?.into_iter().zip(0..) {
        let sequence = snapshot.map_or(0, |snapshot| snapshot.sequence);
        allowed = allowed.min(sequence);
        if sequence < wanted {
            node.bulk.publish(subjects::owner(partition), to_json(&Question::Snapshot { from: wanted })).await?;
        }
    }
    node.bulk.trim(JOURNAL_STREAM, allowed).await?;
    Ok(allowed == wanted)
}

async fn trim_inbox(node: &Node, least_bytes: u64) -> Result<(), StoreError> {
    let extent = node.bulk.extent(CALLBACKS_STREAM).await?;
    if extent.bytes <= least_bytes {
        return Ok(());
    }
    let mut first_unread = extent.last + 1;
    for (claim, partition) in node.claims().into_iter().zip(0..) {
        let read = if claim.inbox.incarnation == extent.incarnation { claim.inbox.sequence } else { 0 };
        for subject in [subjects::callback("*", partition), subjects::command(partition)] {
            let unread = node.bulk.next(CALLBACKS_STREAM, &subject, read + 1).await?;
            first_unread = unread.map_or(first_unread, |unread| first_unread.min(unread.sequence));
        }
    }
    node.bulk.trim(CALLBACKS_STREAM, first_unread).await
}
