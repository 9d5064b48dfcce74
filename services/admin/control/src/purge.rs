//! Removes what deleted jobs, users, tokens, channels, apps and executors leave behind, once it is past retention.
//!
//! Logs need nothing: their stream drops them at that age.

use std::sync::Arc;
use std::time::Duration;

use jetjob_admin_history::{Freshness, Index, Source, purged};
use jetjob_admin_scheduler::delete_unused_consumers;
use jetjob_jetstream::subjects::{JOBS_BUCKET, META_BUCKET, VERSIONS_BUCKET};
use jetjob_jetstream::{StoreError, StoredMessage, bucket_stream};
use jetjob_job::Alias;
use jetjob_protocol::{JobKey, Timestamp};
use tokio::time::sleep;
use tracing::debug;

use crate::operations::Control;

const SOONEST: Duration = Duration::from_secs(2);
const LATEST: Duration = Duration::from_secs(3600);
const KEYS_PER_QUERY: usize = 1000;

pub async fn purge_deleted(control: Arc<Control>) {
    loop {
        let outcome = round(&control, &control.index).await.inspect_err(|cause| debug!("purging: {cause}"));
        sleep(if outcome.is_ok() {
            (Duration::from(control.cluster.retention) / 20).clamp(SOONEST, LATEST)
        } else {
            SOONEST
        })
        .await;
    }
}

/// The caretaker purges, and every admin brings its index into line.
async fn round(control: &Control, index: &Index) -> anyhow::Result<()> {
    let horizon = control.clock.now().wall - control.cluster.retention.0;
    anyhow::ensure!(index.catch_up(Source::Jobs).await? == Freshness::Current, "the index is behind");
    review_jobs(control, index, horizon, Some(horizon)).await?;
    // An admin that was away from before a deletion until its purge never saw it.
    let bucket = control.store.extent(&bucket_stream(JOBS_BUCKET)).await?;
    if index.ask(move |database| database.rows_through(bucket.last)).await? > bucket.subjects {
        review_jobs(control, index, horizon, None).await?;
    }
    review_aliases(control, index).await?;
    if may_purge(control) {
        for stored in control.store.versions(META_BUCKET, ">", 0).await? {
            if is_old_marker(control, &stored, horizon) {
                purge(control, &bucket_stream(META_BUCKET), &stored).await?;
            }
        }
        if let Some(roster) = control.scheduler.heartbeats.known_roster() {
            control.scheduler.drains.purge(&roster, control.clock.now().wall, horizon).await?;
        }
        delete_unused_consumers(&control.scheduler, index.jobs(purged::apps).await?, horizon).await?;
    }
    Ok(())
}

/// An admin of level 1 would keep in its index a job whose deletion it has missed.
fn may_purge(control: &Control) -> bool {
    control.store.level() >= 2 && control.scheduler.claims.is_caretaker()
}

fn is_old_marker(control: &Control, stored: &StoredMessage, horizon: Timestamp) -> bool {
    stored.payload.is_empty() && control.clock.time_of(stored.stored_at) < horizon
}

async fn review_jobs(
    control: &Control,
    index: &Index,
    horizon: Timestamp,
    deleted_before: Option<Timestamp>,
) -> anyhow::Result<()> {
    let mut after = String::new();
    loop {
        let page = index.jobs(move |sql| purged::page(sql, deleted_before, &after, KEYS_PER_QUERY)).await?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = last.as_str().into();
        for (key, revision) in page {
            if is_gone(control, &index.names().id_of(&key), horizon).await? {
                index.ask(move |database| database.forget_job(&key, revision)).await?;
            }
        }
    }
}

/// Purges the key if that is due.
async fn is_gone(control: &Control, key: &JobKey, horizon: Timestamp) -> Result<bool, StoreError> {
    let Some(last) = control.store.get(JOBS_BUCKET, &key.dotted()).await? else { return Ok(true) };
    // An owner that has not journalled the deletion would fire the job for ever.
    Ok(may_purge(control)
        && is_old_marker(control, &last, horizon)
        && control.scheduler.owners.confirm(key.partition(control.cluster.info.partitions), last.sequence, 0).await
        && purge_job(control, key, &last).await?)
}

async fn purge_job(control: &Control, id: &JobKey, marker: &StoredMessage) -> Result<bool, StoreError> {
    if let Some(kept) = control.store.get(VERSIONS_BUCKET, &id.dotted()).await? {
        control.store.purge(&bucket_stream(VERSIONS_BUCKET), &kept.subject, kept.sequence + 1).await?;
    }
    purge(control, &bucket_stream(JOBS_BUCKET), marker).await
}

/// Frees the later names of jobs that are purged.
async fn review_aliases(control: &Control, index: &Index) -> anyhow::Result<()> {
    for (name, id) in index.names().aliases() {
        if control.store.get(JOBS_BUCKET, &id.dotted()).await?.is_some() {
            continue;
        }
        let is_gone = match control.store.get(JOBS_BUCKET, &name.dotted()).await? {
            None => true,
            Some(alias) if may_purge(control) && Alias::read(&alias.payload) == Some(id) => {
                purge(control, &bucket_stream(JOBS_BUCKET), &alias).await?
            }
            Some(_) => false,
        };
        if is_gone {
            index.ask(move |database| database.forget_alias(&name)).await?;
        }
    }
    Ok(())
}

/// Removes a key up to its marker, and so nothing that was written since. Returns whether the marker went too:
/// a bucket keeps its last message, by which a reader knows at once that it has read everything.
async fn purge(control: &Control, stream: &str, marker: &StoredMessage) -> Result<bool, StoreError> {
    let is_followed = control.store.extent(stream).await?.last > marker.sequence;
    control.store.purge(stream, &marker.subject, marker.sequence + u64::from(is_followed)).await?;
    Ok(is_followed)
}
