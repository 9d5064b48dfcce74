//! Keeps the store bounded and whole. The owner of partition 0 does it; two at once would do no harm.

use std::sync::Arc;
use std::time::Duration;

use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_format::Stored;
use jetjob_jetstream::subjects::{self, CALLBACKS_STREAM, HISTORY_STREAM, JOURNAL_STREAM};
use jetjob_jetstream::{StoreError, to_json};
use tokio::time::sleep;
use tracing::{debug, warn};

use crate::history::History;
use crate::owners::OwnerRequest;
use crate::scheduler::Scheduler;

const TIDY_EVERY: Duration = Duration::from_secs(3);
/// A smaller inbox is trimmed only with the rare chores.
const INBOX_BYTES: u64 = 8 << 20;
const RARE_CHORES_EVERY_MS: i64 = 300_000;

pub async fn run(scheduler: Arc<Scheduler>, history: Arc<dyn History>) {
    // The journal waits for the index, and the inbox must not: it refuses results when it is full.
    tokio::join!(keep_journal(&scheduler, &*history), keep_the_rest(&scheduler));
}

async fn keep_journal(scheduler: &Scheduler, history: &dyn History) {
    let mut aged_at = i64::MIN;
    loop {
        sleep(TIDY_EVERY).await;
        if !scheduler.claims.is_caretaker() {
            continue;
        }
        let now = scheduler.clock.now().mono;
        // Each trim by age may cost every partition a snapshot, so it is done in steps of some size.
        let has_aged = aged_at < now - (scheduler.cluster.retention.0 / 20).min(3_600_000);
        match trim_journal(scheduler, history, has_aged).await {
            Ok(true) if has_aged => aged_at = now,
            Ok(_) => {}
            Err(cause) => debug!("trimming the journal: {cause}"),
        }
    }
}

async fn keep_the_rest(scheduler: &Scheduler) {
    let mut rare_chores_at = scheduler.clock.now().mono;
    loop {
        sleep(TIDY_EVERY).await;
        // Any admin makes a missing stream, since without it there may be no owner.
        if let Err(cause) = make_missing_streams(scheduler).await {
            debug!("checking the streams: {cause}");
        }
        if !scheduler.claims.is_caretaker() {
            continue;
        }
        let now = scheduler.clock.now().mono;
        let has_rare_chores = now - rare_chores_at > RARE_CHORES_EVERY_MS;
        let outcome = async {
            trim_inbox(scheduler, if has_rare_chores { 0 } else { INBOX_BYTES }).await?;
            if has_rare_chores {
                rare_chores_at = now;
                let before = scheduler.clock.now().wall - 2 * RARE_CHORES_EVERY_MS;
                let newest = newest_snapshots(scheduler).await?;
                scheduler.bulk.sweep_snapshots(|name| is_superseded(name, &newest), before).await?;
            }
            Ok::<_, StoreError>(())
        };
        if let Err(cause) = outcome.await {
            debug!("trimming: {cause}");
        }
    }
}

async fn make_missing_streams(scheduler: &Scheduler) -> Result<(), StoreError> {
    for config in &scheduler.cluster.streams {
        if scheduler.bulk.find_or_create(config).await?.is_none() {
            warn!("the stream {} was gone, and has been made again", config.name);
        }
    }
    Ok(())
}

fn is_superseded(name: &str, newest: &[Option<SnapshotRef>]) -> bool {
    let parts: Vec<u64> = name.split('.').filter_map(|part| part.parse().ok()).collect();
    let [partition, epoch, sequence] = parts[..] else { return false };
    let newest = newest.get(partition as usize).copied().flatten();
    newest.is_some_and(|newest| (epoch, sequence) < (newest.epoch, newest.sequence))
}

/// By the journal itself, which no stale claim can contradict.
async fn newest_snapshots(scheduler: &Scheduler) -> Result<Vec<Option<SnapshotRef>>, StoreError> {
    let mut snapshots = Vec::new();
    for partition in 0..scheduler.cluster.info.partitions {
        let last = scheduler.bulk.last(JOURNAL_STREAM, &subjects::journal(partition)).await?;
        snapshots.push(last.and_then(|last| Entry::decode(&last.payload).ok()?.snapshot));
    }
    Ok(snapshots)
}

/// Returns whether it got as far as it wanted. If not, it has asked for the snapshots it needs.
async fn trim_journal(scheduler: &Scheduler, history: &dyn History, by_age: bool) -> Result<bool, StoreError> {
    let extent = scheduler.bulk.extent(JOURNAL_STREAM).await?;
    let mut wanted = extent.first;
    if by_age {
        let oldest = scheduler.clock.now().wall - scheduler.cluster.retention.0;
        wanted = scheduler.bulk.sequence_at(JOURNAL_STREAM, oldest).await?;
    }
    // Its archive takes up to half of its room.
    let limit = scheduler.cluster.journal_bytes;
    let room = limit - scheduler.bulk.extent(HISTORY_STREAM).await?.bytes.min(limit / 2);
    if extent.bytes > room {
        let excess = 1.0 - 0.8 * room as f64 / extent.bytes as f64;
        let kept = (extent.first + (extent.messages as f64 * excess).ceil() as u64).min(extent.last);
        let through = scheduler.bulk.next(JOURNAL_STREAM, ">", kept).await?.map(|first| first.stored_at);
        let through = through.map_or(scheduler.clock.now().wall, |at| scheduler.clock.time_of(at));
        match history.archive(Some(through), limit / 2).await {
            Ok(()) => {}
            // A full disk would stop everything.
            Err(cause) if extent.bytes > room + limit / 4 => {
                warn!("trimming the journal, although a new admin will then lack its oldest runs: {cause:#}")
            }
            Err(cause) => return Err(StoreError::other(cause)),
        }
        wanted = wanted.max(kept);
    } else if let Err(cause) = history.archive(None, limit / 2).await {
        debug!("bringing the archive up to date: {cause:#}");
    }
    if wanted <= extent.first {
        return Ok(true);
    }
    let mut allowed = wanted;
    for (snapshot, partition) in newest_snapshots(scheduler).await?.into_iter().zip(0..) {
        let sequence = snapshot.map_or(0, |snapshot| snapshot.sequence);
        allowed = allowed.min(sequence);
        if sequence < wanted {
            scheduler
                .bulk
                .publish(subjects::owner(partition), to_json(&OwnerRequest::Snapshot { from: wanted }))
                .await?;
        }
    }
    scheduler.bulk.trim(JOURNAL_STREAM, allowed).await?;
    Ok(allowed == wanted)
}

async fn trim_inbox(scheduler: &Scheduler, least_bytes: u64) -> Result<(), StoreError> {
    let extent = scheduler.bulk.extent(CALLBACKS_STREAM).await?;
    if extent.bytes <= least_bytes {
        return Ok(());
    }
    let mut first_unread = extent.last + 1;
    for (claim, partition) in scheduler.claims.all().into_iter().zip(0..) {
        let read = if claim.inbox.incarnation == extent.incarnation { claim.inbox.sequence } else { 0 };
        for subject in [subjects::callback("*", partition), subjects::command(partition)] {
            let unread = scheduler.bulk.next(CALLBACKS_STREAM, &subject, read + 1).await?;
            first_unread = unread.map_or(first_unread, |unread| first_unread.min(unread.sequence));
        }
    }
    scheduler.bulk.trim(CALLBACKS_STREAM, first_unread).await
}
