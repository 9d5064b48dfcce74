//! Restores a backup. The cluster's key is written last, and until then a mark keeps admins waiting.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::HeaderMap;
use async_nats::jetstream::stream::Config;
use futures_util::future::join_all;
use jetjob_connect::NatsOptions;
use jetjob_engine::Claim;
use jetjob_engine::journal::{Entry, SnapshotRef, Takeover};
use jetjob_jetstream::subjects::{self, CALLBACKS_STREAM, CLUSTER_KEY, META_BUCKET, TICKS_BUCKET};
use jetjob_jetstream::{
    Account, INCARNATION, RESTORING_KEY, Store, StoreError, bucket_stream, code, new_incarnation, to_json,
};
use jetjob_protocol::{Timestamp, WIRE};
use serde_json::json;

use crate::file::{Part, Reader};
use crate::outcome::{Failure, Progress, Summary};
use crate::patience::{classify, connect, last_entry, patiently};
use crate::transfer::upload;

const SPARE_BYTES: u64 = 16 << 20;

/// What a first reading of the file finds.
struct Contents {
    summary: Summary,
    nats_version: String,
    /// Their configurations, the meta bucket first.
    streams: Vec<Config>,
    /// Of the snapshots and settings, which go into streams that begin empty.
    loose_bytes: u64,
}

/// With no `replicas`, streams get 3 on a NATS cluster and 1 on a single server.
pub async fn restore(
    nats: &NatsOptions,
    path: &Path,
    replicas: Option<u8>,
    progress: Progress<'_>,
) -> anyhow::Result<Summary> {
    let mut file = Reader::open(path)?;
    let contents = verify(&mut file, progress)?;
    let store = connect(nats, "jetjob restore").await?;
    let is_clustered = patiently(|| store.is_clustered()).await.map_err(|cause| classify(cause.into()))?;
    let account = patiently(|| store.account(replicas)).await.map_err(|cause| classify(cause.into()))?;
    let single = "--stream-replicas above 1 needs a NATS cluster, and this is a single server";
    ensure!(is_clustered || account.replicas == 1, Failure::Refused(single.into()));
    refuse_if_in_use(&store, &contents).await.map_err(classify)?;
    let written = write(&store, &mut file, &contents, &account, progress).await;
    written.context("the restore broke off, and can be run again").map_err(classify)?;
    Ok(contents.summary)
}

fn verify(file: &mut Reader, progress: Progress<'_>) -> Result<Contents, Failure> {
    let Some(Part::Cluster { cluster, taken_at, nats_version }) = file.part()? else { return Err(file.damaged()) };
    let (mut streams, mut loose_bytes) = (Vec::new(), 0);
    while let Some(part) = file.part()? {
        let is_loose = matches!(part, Part::Snapshot { .. } | Part::Setting { .. });
        if let Part::Empty { config } | Part::Stream { config, .. } = part {
            streams.push(config);
        }
        while let Some(data) = file.data()? {
            loose_bytes += if is_loose { data.len() as u64 } else { 0 };
            progress("checking the file", file.bytes, Some(file.size));
        }
    }
    if cluster.format > WIRE {
        let format = cluster.format;
        let why = format!("the backup is in format {format}, and this jetjob reads up to format {WIRE}: upgrade it");
        return Err(Failure::BadFile(why));
    } else if streams.first().is_none_or(|first| first.name != bucket_stream(META_BUCKET)) {
        return Err(file.damaged());
    }
    file.rewind()?;
    Ok(Contents { summary: Summary { cluster, taken_at, bytes: file.size }, nats_version, streams, loose_bytes })
}

fn absent_is_none<T>(outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(cause) if cause.has_code(code::NO_STREAM) => Ok(None),
        outcome => outcome.map(Some),
    }
}

async fn refuse_if_in_use(store: &Store, contents: &Contents) -> anyhow::Result<()> {
    let has = async |key| {
        let found = absent_is_none(patiently(|| store.get(META_BUCKET, key)).await)?.flatten();
        Ok::<_, StoreError>(found.is_some_and(|found| !found.payload.is_empty()))
    };
    let refusal = |why: &str| Failure::Refused(format!("nothing was restored: {why}"));
    ensure!(!has(CLUSTER_KEY).await?, refusal("this NATS holds a jetjob cluster already; restore into an empty one"));
    if !has(RESTORING_KEY).await? {
        for stream in contents.streams[1..].iter().map(|config| &config.name) {
            let extent = absent_is_none(patiently(|| store.extent(stream)).await)?;
            let why = format!("this NATS holds data in {stream}; restore into an empty one");
            ensure!(extent.is_none_or(|extent| extent.messages == 0), refusal(&why));
        }
    }
    // An owner from before would carry on from its memory, in a journal that is no longer its own.
    let (store, question) = (store.with_patience(Duration::from_secs(2)), json!({"inspect": {"jobs": [], "runs": []}}));
    let ask = |partition| store.request(subjects::owner(partition), HeaderMap::new(), to_json(&question));
    let answers = join_all((0..contents.summary.cluster.partitions).map(ask)).await;
    let is_alone = answers.iter().all(|answer| matches!(answer, Err(StoreError::NoResponders)));
    ensure!(is_alone, refusal("an admin, or a watcher of jetjob.owner.*, is connected to this NATS; stop it first"));
    Ok(())
}

async fn write(
    store: &Store,
    file: &mut Reader,
    contents: &Contents,
    account: &Account,
    progress: Progress<'_>,
) -> anyhow::Result<()> {
    let (cluster, meta) = (&contents.summary.cluster, bucket_stream(META_BUCKET));
    if absent_is_none(patiently(|| store.extent(&meta)).await)?.is_none() {
        create(store, &adapt(contents.streams[0].clone(), account, contents.loose_bytes)?).await?;
    }
    let mark = patiently(|| store.put(META_BUCKET, RESTORING_KEY, Some(to_json(cluster)), None)).await?;
    // What an earlier try left, perhaps from another file.
    patiently(|| store.trim(&meta, mark)).await?;
    for stream in contents.streams[1..].iter().map(|config| &config.name) {
        let (endpoint, nothing) = (format!("$JS.API.STREAM.DELETE.{stream}"), HeaderMap::new);
        while absent_is_none(patiently(|| store.extent(stream)).await)?.is_some() {
            patiently(|| store.request(endpoint.clone(), nothing(), "".into())).await?;
        }
    }

    let mut snapshots = BTreeMap::new();
    while let Some(part) = file.part()? {
        match part {
            Part::Cluster { .. } => {}
            Part::Empty { config } if config.name == meta => {}
            Part::Empty { config } => create(store, &adapt(config, account, contents.loose_bytes)?).await?,
            Part::Snapshot { partition, snapshot } => {
                progress(subjects::SNAPSHOTS_BUCKET, file.bytes, Some(file.size));
                store.save_snapshot(snapshot.name(partition), &file.all_data()?).await?;
                snapshots.insert(partition, snapshot);
            }
            Part::Stream { config, state } => {
                let config = adapt(config, account, state["bytes"].as_u64().unwrap_or(0))?;
                upload(store, (&config, &state), file, progress).await.with_context(|| {
                    let (stream, here) = (&config.name, store.server_info().version);
                    format!("{stream}, from NATS {} into NATS {here}", contents.nats_version)
                })?;
            }
            Part::Setting { key } => {
                let value = bytes::Bytes::from(file.all_data()?);
                patiently(|| store.put(META_BUCKET, &key, Some(value.clone()), None)).await?;
            }
        }
    }
    for partition in 0..cluster.partitions {
        begin_generation(store, partition, snapshots.get(&partition).copied()).await?;
    }
    let standing = patiently(|| store.get(META_BUCKET, RESTORING_KEY)).await?;
    ensure!(standing.is_some_and(|standing| standing.sequence == mark), "another restore has begun on this NATS");
    store.put(META_BUCKET, CLUSTER_KEY, Some(to_json(cluster)), Some(0)).await?;
    // Beside a cluster's key the mark means nothing, so the restore is whole even if this fails.
    let _ = store.put(META_BUCKET, RESTORING_KEY, None, None).await;
    Ok(())
}

/// The configuration in this account of a stream that is to hold `bytes`.
fn adapt(mut config: Config, account: &Account, bytes: u64) -> Result<Config, Failure> {
    // The first admin raises this to the stream's usual size.
    if config.max_bytes <= 0 && account.requires_sizes {
        config.max_bytes = (bytes + bytes / 4 + SPARE_BYTES) as i64;
    }
    if let Some(most) = account.max_stream_bytes.filter(|most| config.max_bytes > *most as i64) {
        // NATS would drop the oldest messages to make them fit.
        if bytes > most {
            let why = format!("the account's disk_max_stream_bytes must be at least {bytes}, for {}", config.name);
            return Err(Failure::Refused(why));
        }
        config.max_bytes = most as i64;
    }
    // A stream will go on differently, and a new incarnation tells that to admins' run indexes.
    // The inbox keeps its own, which the journal refers to.
    let incarnation = config.metadata.get(INCARNATION).filter(|_| config.name == CALLBACKS_STREAM).cloned();
    let mut config = Config { num_replicas: account.replicas.into(), placement: None, ..config };
    // Keys with an underscore are the old server's own.
    config.metadata.retain(|key, _| !key.starts_with('_'));
    config.metadata.insert(INCARNATION.into(), incarnation.unwrap_or_else(new_incarnation));
    Ok(config)
}

async fn create(store: &Store, config: &Config) -> anyhow::Result<()> {
    patiently(|| store.create_stream(config)).await.with_context(|| format!("cannot create {}", config.name))
}

/// The journal's last entry may name a snapshot newer than the file's, so this one names the file's.
async fn begin_generation(store: &Store, partition: u16, snapshot: Option<SnapshotRef>) -> anyhow::Result<()> {
    let (sequence, last) = last_entry(store, partition).await?;
    let entry = Entry {
        journal: last.as_ref().map_or(1, |last| last.journal),
        epoch: last.as_ref().map_or(0, |last| last.epoch) + 1,
        batch: 0,
        generation: last.as_ref().map_or(0, |last| last.generation) + 1,
        at: Timestamp::now(),
        takeover: Some(Takeover { admin: "restore".into(), follows: last.as_ref().map(Entry::position) }),
        snapshot,
        facts: Vec::new(),
    };
    store.store_after(subjects::journal(partition), sequence, to_json(&entry)).await?;
    let claim = Claim { epoch: entry.epoch, through: entry.at, written: entry.position(), ..Claim::default() };
    let key = partition.to_string();
    patiently(|| store.put(TICKS_BUCKET, &key, Some(to_json(&claim)), None)).await?;
    Ok(())
}
