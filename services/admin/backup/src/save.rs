//! Writes a backup. It only reads from the cluster.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail};
use jetjob_connect::NatsOptions;
use jetjob_engine::journal::SnapshotRef;
use jetjob_format::STORAGE;
use jetjob_jetstream::subjects::{
    AUDIT_STREAM, CALLBACKS_STREAM, CLUSTER_KEY, HISTORY_STREAM, JOBS_BUCKET, JOURNAL_STREAM, LOGS_STREAM, META_BUCKET,
    SNAPSHOTS_BUCKET, TASKS_STREAM, TICKS_BUCKET, VERSIONS_BUCKET,
};
use jetjob_jetstream::{
    RESTORING_KEY, RETRY_PAUSE, Store, StoredMessage, bucket_stream, bucket_subject, code, read_cluster,
    snapshots_stream,
};
use jetjob_protocol::Timestamp;
use tokio::time::{Instant, sleep};
use tracing::warn;

use crate::file::{Part, Writer};
use crate::outcome::{Failure, Progress, Summary};
use crate::patience::{PATIENCE, classify, connect, last_entry, patiently, read_all};
use crate::transfer::download;

const TRIES: u32 = 10;

pub async fn backup(nats: &NatsOptions, path: &Path, progress: Progress<'_>) -> anyhow::Result<Summary> {
    // A path that cannot be written is named before anything is waited for.
    drop(Writer::create(path, STORAGE)?);
    let store = connect(nats, "jetjob backup").await?;
    for _ in 0..TRIES {
        match try_backup(&store, path, progress).await.map_err(classify)? {
            Some(summary) => return Ok(summary),
            None => warn!("the journal was trimmed while it was being copied; starting again"),
        }
    }
    bail!("the journal is trimmed faster than it can be copied: raise --journal-megabytes or --retention")
}

/// `None` if the journal was trimmed past a snapshot in the file.
async fn try_backup(store: &Store, path: &Path, progress: Progress<'_>) -> anyhow::Result<Option<Summary>> {
    let found = match patiently(|| store.get(META_BUCKET, CLUSTER_KEY)).await {
        Err(cause) if cause.has_code(code::NO_STREAM) => None,
        found => found?.filter(|found| !found.payload.is_empty()),
    };
    let found = found.ok_or_else(|| Failure::Refused("this NATS holds no jetjob cluster".into()))?;
    let (cluster, taken_at) = (read_cluster(&found.payload)?, Timestamp::now());
    store.bind(cluster.id);
    let mut file = Writer::create(path, patiently(|| store.read_level()).await?.1.format)?;
    file.part(&Part::Cluster { cluster: cluster.clone(), taken_at, nats_version: store.server_info().version })?;
    for stream in [bucket_stream(META_BUCKET), bucket_stream(TICKS_BUCKET), snapshots_stream()] {
        file.part(&Part::Empty { config: patiently(|| store.info(&stream)).await?.config })?;
    }

    let first = patiently(|| store.extent(JOURNAL_STREAM)).await?.first;
    let mut needed_from = u64::MAX;
    for partition in 0..cluster.partitions {
        progress(SNAPSHOTS_BUCKET, file.bytes, None);
        let newest = newest_snapshot(store, partition).await?;
        needed_from = needed_from.min(newest.as_ref().map_or(0, |(snapshot, _)| snapshot.sequence + 1));
        if let Some((snapshot, bytes)) = newest {
            file.part(&Part::Snapshot { partition, snapshot })?;
            file.data(&bytes)?;
        }
    }
    copy(store, JOURNAL_STREAM, &mut file, progress).await?;
    if patiently(|| store.extent(JOURNAL_STREAM)).await?.first > needed_from.max(first).max(1) {
        return Ok(None);
    }
    // A cluster that no admin of this version has joined lacks these.
    for stream in [&bucket_stream(VERSIONS_BUCKET), HISTORY_STREAM, TASKS_STREAM] {
        if patiently(|| store.config(stream)).await?.is_some() {
            copy(store, stream, &mut file, progress).await?;
        }
    }
    for stream in [&bucket_stream(JOBS_BUCKET), CALLBACKS_STREAM, LOGS_STREAM, AUDIT_STREAM] {
        copy(store, stream, &mut file, progress).await?;
    }
    copy_settings(store, &mut file).await?;
    Ok(Some(Summary { cluster, taken_at, bytes: file.finish()? }))
}

async fn copy(store: &Store, stream: &str, file: &mut Writer, progress: Progress<'_>) -> anyhow::Result<()> {
    download(store, stream, file, progress).await.with_context(|| format!("cannot copy {stream}"))
}

/// An owner deletes a snapshot as soon as the journal names a newer one, so this may take several tries.
async fn newest_snapshot(store: &Store, partition: u16) -> anyhow::Result<Option<(SnapshotRef, Vec<u8>)>> {
    let began = Instant::now();
    loop {
        let Some(snapshot) = last_entry(store, partition).await?.1.and_then(|entry| entry.snapshot) else {
            return Ok(None);
        };
        let cause = match store.load_snapshot(snapshot.name(partition)).await {
            Ok(Some(bytes)) => return Ok(Some((snapshot, bytes))),
            Ok(None) => "it is gone or damaged".into(),
            Err(cause) => cause.to_string(),
        };
        if began.elapsed() > PATIENCE {
            bail!("cannot copy the snapshot {}: {cause}", snapshot.name(partition));
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn copy_settings(store: &Store, file: &mut Writer) -> anyhow::Result<()> {
    let (prefix, mut settings) = (bucket_subject(META_BUCKET, ""), BTreeMap::new());
    let keep =
        |message: StoredMessage| drop(settings.insert(message.subject[prefix.len()..].to_owned(), message.payload));
    read_all(store, &bucket_stream(META_BUCKET), &format!("{prefix}>"), keep).await?;
    for (key, value) in settings {
        if !value.is_empty() && key != CLUSTER_KEY && key != RESTORING_KEY {
            file.part(&Part::Setting { key })?;
            file.data(&value)?;
        }
    }
    Ok(())
}
