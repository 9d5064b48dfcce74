//! Finds the cluster in a NATS, or founds it. Several admins may do so at once.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use async_nats::HeaderMap;
use async_nats::header::NATS_EXPECTED_STREAM;
use async_nats::jetstream::stream::{Config, DiscardPolicy};
use jetjob_format::STORAGE;
use jetjob_messages::Lang;
use jetjob_protocol::{ClusterInfo, JobKey, Period, WIRE};
use jetjob_schedule::{Tz, parse_zone};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};
use uuid::Uuid;

use crate::account::{Account, reserved_by};
use crate::connection::Store;
use crate::error::{RETRY_PAUSE, StoreError, code};
use crate::history_limits::{GivenLimits, HistoryLimits};
use crate::level::Level;
use crate::message::to_json;
use crate::shortfall::Shortfall;
use crate::streams;
use crate::subjects::{AUDIT, CLUSTER_KEY, LOGS_STREAM, META_BUCKET, bucket_stream};

/// The key in the meta bucket that marks a restore which has not finished.
pub const RESTORING_KEY: &str = "restoring";

const DEFAULT_PARTITIONS: u16 = 16;
const SAY_WAITING_EVERY: Duration = Duration::from_secs(10);

/// What an admin was started with.
pub struct ClusterOptions {
    pub replicas: Option<u8>,
    pub partitions: Option<u16>,
    pub zone: Option<Tz>,
    pub limits: GivenLimits,
}

pub struct Cluster {
    pub info: ClusterInfo,
    /// Of schedules that name none.
    pub zone: Tz,
    pub retention: Period,
    pub journal_bytes: u64,
    pub log_bytes: u64,
    /// The meta bucket comes first.
    pub streams: Vec<Config>,
}

impl Cluster {
    pub fn partition_of(&self, job: &JobKey) -> u16 {
        job.partition(self.info.partitions)
    }
}

/// Finds the cluster, or founds it. Keeps trying while JetStream is not ready.
pub async fn join(store: &Store, options: &ClusterOptions) -> anyhow::Result<Cluster> {
    let (mut said_at, mut overlaps) = (Instant::now() - SAY_WAITING_EVERY + Duration::from_secs(1), 0);
    loop {
        let cause = match try_to_join(store, options).await.map_err(anyhow::Error::downcast::<StoreError>) {
            Ok(joined) => return Ok(joined),
            Err(Err(fatal)) => return Err(fatal),
            Err(Ok(unreadable @ StoreError::Unreadable(_))) => return Err(unreadable.into()),
            Err(Ok(cause)) => cause,
        };
        // Admins that start together can see each other's half-made streams as an overlap.
        overlaps += u32::from(cause.has_code(code::SUBJECTS_TAKEN));
        ensure!(overlaps < 50, "another stream on this NATS already takes subjects under jetjob.>: remove it");
        if cause != StoreError::Conflict && said_at.elapsed() >= SAY_WAITING_EVERY {
            match store.link().domain().filter(|_| cause == StoreError::NoResponders) {
                Some(domain) => warn!(
                    "waiting for the JetStream domain {domain}, which does not answer: check --nats-domain, and that \
                     the leaf node is connected to its hub"
                ),
                None => warn!("waiting to set up the streams: {cause}"),
            }
            said_at = Instant::now();
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// The account, and the streams as they fit into it.
async fn plan(store: &Store, options: &ClusterOptions) -> Result<(Account, HistoryLimits, Vec<Config>), StoreError> {
    let (mut account, has_batches) = (store.account(options.replicas).await?, has_batches(store));
    account.leave_out(store, &streams::of_admins(HistoryLimits::USUAL, &account, has_batches)).await?;
    let fits = |limits: HistoryLimits| {
        let streams = streams::of_admins(limits, &account, has_batches);
        let unreserved = if account.requires_sizes { 0 } else { limits.journal_megabytes << 20 };
        let is_allowed = |config: &Config| account.max_stream_bytes.is_none_or(|most| config.max_bytes <= most as i64);
        streams.iter().all(is_allowed) && account.has_room_for(reserved_by(&streams) + unreserved)
    };
    let limits = HistoryLimits::settle(store, options.limits, fits).await?;
    let streams = streams::of_admins(limits, &account, has_batches);
    Ok((account, limits, streams))
}

/// A leaf node's version says nothing of the hub's.
fn has_batches(store: &Store) -> bool {
    store.link().domain().is_none() && store.client().is_server_compatible(2, 12, 0)
}

/// Leaf nodes pass `jetjob.>` on, so the streams of a second cluster would take the first one's messages.
async fn refuse_if_in_another_domain(store: &Store) -> anyhow::Result<()> {
    if store.config(&bucket_stream(META_BUCKET)).await?.is_some() {
        return Ok(());
    }
    // A stream refuses this, and so shows that it is there.
    let mut headers = HeaderMap::new();
    headers.insert(NATS_EXPECTED_STREAM, "JETJOB_NO_SUCH_STREAM");
    let answer = store.store(AUDIT, headers, "").await;
    if !answer.is_err_and(|error| error.has_code(code::OTHER_STREAM)) {
        return Ok(());
    }
    let here: Value = store.api("STREAM.NAMES", &json!({"subject": AUDIT})).await?;
    ensure!(
        here["total"] != 0,
        "this NATS account has a jetjob cluster in another JetStream domain: set --nats-domain (JETJOB_NATS_DOMAIN) to \
         that domain, or use another account"
    );
    Ok(())
}

async fn try_to_join(store: &Store, options: &ClusterOptions) -> anyhow::Result<Cluster> {
    refuse_if_in_another_domain(store).await?;
    let (account, limits, streams) = plan(store, options).await?;
    let explain = |error: StoreError, stream: &Config| match account.explain(&error, &stream.name, &streams) {
        Some(limit) => anyhow!(limit),
        None => error.into(),
    };
    store.find_or_create(&streams[0]).await.map_err(|error| explain(error, &streams[0]))?;
    let found = store.get(META_BUCKET, CLUSTER_KEY).await?;
    let cluster = found.as_ref().filter(|found| !found.payload.is_empty()).map(|found| read_cluster(&found.payload));
    let cluster = cluster.transpose()?;
    if cluster.is_none() && store.get(META_BUCKET, RESTORING_KEY).await?.is_some_and(|mark| !mark.payload.is_empty()) {
        return Err(StoreError::other("a restore has not finished; if it broke off, run it again").into());
    }
    let (level_revision, level) = store.read_level().await?;
    for config in streams.iter().filter(|_| cluster.is_none() && account.requires_sizes) {
        store.shrink_unused(config).await?;
    }
    for mut config in streams.iter().cloned() {
        // An admin of level 1 makes no room for logs.
        if config.name == LOGS_STREAM && cluster.is_some() && level.format < 2 {
            config.discard = DiscardPolicy::Old;
        }
        store.create_or_update(&config).await.map_err(|error| explain(error, &config))?;
    }
    let joined = |info: ClusterInfo| {
        let (retention, journal_bytes) = (limits.retention, limits.journal_megabytes << 20);
        store.bind(info.id);
        for shortfall in Shortfall::find(store, &account, info.partitions) {
            warn!("{} {}", shortfall.cause(Lang::En), shortfall.cure(Lang::En));
        }
        Ok(Cluster {
            zone: parse_zone(&info.zone)?,
            info,
            retention,
            journal_bytes,
            log_bytes: limits.log_megabytes << 20,
            streams,
        })
    };
    if let Some(cluster) = cluster {
        let is_other_zone = options.zone.is_some_and(|zone| zone.name() != cluster.zone);
        if is_other_zone || options.partitions.is_some_and(|partitions| partitions != cluster.partitions) {
            let ClusterInfo { partitions, zone, .. } = &cluster;
            warn!("--partitions and --zone apply only to a new cluster; this one keeps {partitions} and {zone}");
        }
        return joined(cluster);
    }
    store.write_level(Level { format: STORAGE, migrated: STORAGE }, level_revision).await?;
    // Each partition reads its results with a consumer of its own.
    let usual_partitions = account.max_consumers.unwrap_or(u64::MAX).min(DEFAULT_PARTITIONS.into()) as u16;
    // Last, since executors take it to mean that the rest is there.
    let cluster = ClusterInfo {
        format: WIRE,
        id: Uuid::new_v4(),
        partitions: options.partitions.unwrap_or(usual_partitions),
        zone: options.zone.map_or("UTC", |zone| zone.name()).into(),
    };
    store.put(META_BUCKET, CLUSTER_KEY, Some(to_json(&cluster)), Some(found.map_or(0, |found| found.sequence))).await?;
    info!("created cluster {}, with {} partitions and the zone {}", cluster.id, cluster.partitions, cluster.zone);
    info!("it keeps up to {} MiB of runs and {} MiB of logs", limits.journal_megabytes, limits.log_megabytes);
    joined(cluster)
}

pub fn read_cluster(bytes: &[u8]) -> anyhow::Result<ClusterInfo> {
    let unreadable = || format!("the key {CLUSTER_KEY} in the bucket {META_BUCKET} was not written by jetjob");
    let value: Value = serde_json::from_slice(bytes).with_context(unreadable)?;
    let format = value["format"].as_u64().unwrap_or(0);
    ensure!(
        format <= WIRE.into(),
        "the cluster is in format {format}, and this jetjob reads up to format {WIRE}: upgrade it"
    );
    let cluster: ClusterInfo = serde_json::from_value(value).with_context(unreadable)?;
    ensure!(cluster.partitions > 0, unreadable());
    Ok(cluster)
}
