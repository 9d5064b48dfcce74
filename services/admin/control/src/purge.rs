//! Removes what deleted jobs, users, tokens, channels and apps leave behind, once it is past retention.
//!
//! Logs need nothing: their stream drops them at that age.

use std::sync::Arc;
use std::time::Duration;

use jetjob_protocol::subjects::{JOBS_BUCKET, META_BUCKET};
use jetjob_protocol::{JobKey, Timestamp};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::sleep;
use tracing::debug;

use crate::consumers;
use crate::index::{Freshness, Index, Source, purged};
use crate::node::Node;
use crate::store::{StoreError, Stored, bucket_stream};

const SOONEST: Duration = Duration::from_secs(2);
const LATEST: Duration = Duration::from_secs(3600);
const KEYS_PER_QUERY: usize = 1000;

pub async fn run(node: Arc<Node>, index: Index) {
    loop {
        let outcome = round(&node, &index).await.inspect_err(|cause| debug!("purging: {cause}"));
        sleep(if outcome.is_ok() { (node.retention / 20).clamp(SOONEST, LATEST) } else { SOONEST }).await;
    }
}

/// The caretaker purges, and every admin brings its index into line.
async fn round(node: &Node, index: &Index) -> anyhow::Result<()> {
    let horizon = node.now().wall - node.retention.as_millis() as i64;
    anyhow::ensure!(index.catch_up(Source::Jobs).await? == Freshness::Current, "the index is behind");
    review_jobs(node, index, horizon, Some(horizon)).await?;
    // An admin that was away from before a deletion until its purge never saw it.
    let bucket = node.bulk.extent(&bucket_stream(JOBS_BUCKET)).await?;
    if index.ask(move |database| database.rows_through(bucket.last)).await? > bucket.subjects {
        review_jobs(node, index, horizon, None).await?;
    }
    if may_purge(node) {
        let (stream, mut from) = (bucket_stream(META_BUCKET), 1);
        while let Some(stored) = node.bulk.next(&stream, ">", from).await? {
            from = stored.sequence + 1;
            if is_old_marker(node, &stored, horizon) {
                purge(node, &stream, &stored).await?;
            }
        }
        consumers::delete_unused(node, index.jobs(purged::apps).await?, horizon).await?;
    }
    Ok(())
}

/// An admin of level 1 would keep in its index a job whose deletion it has missed.
fn may_purge(node: &Node) -> bool {
    node.level() >= 2 && node.is_caretaker()
}

fn is_old_marker(node: &Node, stored: &Stored, horizon: Timestamp) -> bool {
    stored.payload.is_empty() && node.time_of(stored.stored_at) < horizon
}

async fn review_jobs(
    node: &Node,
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
            if is_gone(node, &key, horizon).await? {
                index.ask(move |database| database.forget_job(&key, revision)).await?;
            }
        }
    }
}

/// Purges the key if that is due.
async fn is_gone(node: &Node, key: &JobKey, horizon: Timestamp) -> Result<bool, StoreError> {
    let Some(last) = node.bulk.get(JOBS_BUCKET, &key.dotted()).await? else { return Ok(true) };
    // An owner that has not journalled the deletion would fire the job for ever.
    Ok(may_purge(node)
        && is_old_marker(node, &last, horizon)
        && node.confirm(key.partition(node.cluster.partitions), last.sequence, 0).await
        && purge(node, &bucket_stream(JOBS_BUCKET), &last).await?)
}

/// Removes a key up to its marker, and so nothing that was written since. Returns whether the marker went too:
/// a bucket keeps its last message, by which a reader knows at once that it has read everything.
async fn purge(node: &Node, stream: &str, marker: &Stored) -> Result<bool, StoreError> {
    let is_followed = node.bulk.extent(stream).await?.last > marker.sequence;
    let before = marker.sequence + u64::from(is_followed);
    // To some servers, 1 would mean everything.
    if before > 1 {
        let request = json!({"filter": marker.subject, "seq": before});
        node.bulk.api::<IgnoredAny>(&format!("STREAM.PURGE.{stream}"), &request).await?;
    }
    Ok(is_followed)
}
