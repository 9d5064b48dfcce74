//! Creates the streams, buckets and consumers. Several admins may do so at once.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jetjob_format::STORAGE;
use jetjob_protocol::subjects::{self, CLUSTER_KEY, META_BUCKET, SNAPSHOTS_BUCKET, TRIGGERS_STREAM};
use jetjob_protocol::{ClusterInfo, WIRE};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tracing::{info, warn};
use uuid::Uuid;

use super::keeping::{JOURNAL_MEGABYTES, Keeping};
use super::{Level, RETRY_PAUSE, Store, StoreError, bucket_stream, bucket_subject, code, snapshots, to_json};
use crate::Options;
use crate::access::{FORGIVE_AFTER, SESSION_LASTS, TRIES_BUCKET};

/// The key in a stream's metadata that tells it from an earlier stream of the same name.
pub const INCARNATION: &str = "jetjob_incarnation";
/// The key in the meta bucket that marks a restore which has not finished.
pub const RESTORING_KEY: &str = "restoring";

const MIB: u64 = 1 << 20;
const DEFAULT_PARTITIONS: u16 = 16;
pub const JOB_VERSIONS: u32 = 32;
const DAY: u64 = 86_400;
const SAY_WAITING_EVERY: Duration = Duration::from_secs(10);
/// A new consumer starts this far back, for triggers sent while it was being made.
const TRIGGERS_BACK: u64 = 256;

fn nanos(duration: Duration) -> u64 {
    duration.as_nanos().min(i64::MAX as u128) as u64
}

fn seconds(seconds: u64) -> u64 {
    nanos(Duration::from_secs(seconds))
}

pub struct Layout {
    /// The configuration of every stream, the meta bucket first.
    streams: Vec<Value>,
    pub keeping: Keeping,
}

impl Layout {
    fn new(options: &Options, keeping: Keeping, store: &Store) -> Self {
        let is_clustered = store.client().server_info().cluster.is_some();
        let replicas = options.stream_replicas.unwrap_or(if is_clustered { 3 } else { 1 });
        let stream = |name: &str, subjects: &[&str], special: Value| {
            let mut config = json!({
                "name": name, "subjects": subjects, "num_replicas": replicas,
                "storage": "file", "retention": "limits", "discard": "new", "duplicate_window": seconds(1),
                "max_age": 0, "max_bytes": -1, "max_msgs": -1, "max_msgs_per_subject": -1,
                "max_msg_size": -1, "max_consumers": -1,
            });
            special.as_object().into_iter().flatten().for_each(|(key, value)| config[key] = value.clone());
            config
        };
        let bucket = |name: &str, versions: u32| {
            let special = json!({
                "max_msgs_per_subject": versions, "allow_rollup_hdrs": true, "deny_delete": true, "allow_direct": true,
            });
            stream(&bucket_stream(name), &[&bucket_subject(name, ">")], special)
        };
        let objects = [&format!("$O.{SNAPSHOTS_BUCKET}.C.>")[..], &format!("$O.{SNAPSHOTS_BUCKET}.M.>")];
        let retention = nanos(keeping.retention.into());
        let mut jobs = bucket(subjects::JOBS_BUCKET, JOB_VERSIONS);
        // Lets many jobs be saved with one sync to disk.
        if store.client().is_server_compatible(2, 12, 0) {
            jobs["allow_atomic"] = json!(true);
        }
        let expiring = |name: &str, versions: u32, age: Duration, bytes: u64| {
            let mut config = bucket(name, versions);
            (config["max_age"], config["max_bytes"]) = (json!(nanos(age)), json!(bytes));
            config["discard"] = json!("old");
            config
        };
        let streams = vec![
            bucket(META_BUCKET, 1),
            jobs,
            bucket(subjects::TICKS_BUCKET, 1),
            stream(&snapshots::stream(), &objects, json!({"allow_rollup_hdrs": true, "allow_direct": true})),
            // No limit of the server's may remove a subject's last entry, so an admin trims these two.
            stream(subjects::JOURNAL_STREAM, &["jetjob.journal.*"], json!({})),
            stream(
                subjects::CALLBACKS_STREAM,
                &["jetjob.callback.*.*", "jetjob.command.*"],
                json!({"max_bytes": 512 * MIB, "duplicate_window": seconds(30)}),
            ),
            stream(
                TRIGGERS_STREAM,
                &["jetjob.trigger.*"],
                json!({"discard": "old", "max_age": seconds(60), "max_bytes": 128 * MIB}),
            ),
            stream(
                subjects::HEARTBEATS_STREAM,
                &["jetjob.heartbeat.*.*"],
                json!({
                    "discard": "old", "max_age": seconds(600), "max_bytes": 128 * MIB, "max_msgs_per_subject": 1,
                    "duplicate_window": seconds(10),
                }),
            ),
            stream(
                subjects::LOGS_STREAM,
                &["jetjob.log.*.*"],
                json!({
                    "discard": "old", "max_age": retention, "max_bytes": keeping.log_megabytes * MIB,
                    "duplicate_window": seconds(30).min(retention),
                    "metadata": {JOURNAL_MEGABYTES: keeping.journal_megabytes.to_string()},
                }),
            ),
            expiring(subjects::SESSIONS_BUCKET, 1, SESSION_LASTS.into(), 16 * MIB),
            expiring(TRIES_BUCKET, 1, FORGIVE_AFTER.into(), 16 * MIB),
            expiring(subjects::ALERTS_BUCKET, 16, Duration::from_secs(45 * DAY), 112 * MIB),
            stream(
                subjects::AUDIT_STREAM,
                &[subjects::AUDIT],
                json!({
                    "discard": "old", "max_age": seconds(400 * DAY), "max_bytes": 128 * MIB,
                    "duplicate_window": seconds(30),
                }),
            ),
        ];
        Self { streams, keeping }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.streams.iter().map(name_of)
    }

    /// Creates the streams that are certainly absent, and returns their names.
    pub async fn restore(&self, store: &Store) -> Result<Vec<String>, StoreError> {
        let mut made = Vec::new();
        for config in &self.streams {
            if find_or_create(store, config).await?.is_none() {
                made.push(name_of(config).into());
            }
        }
        Ok(made)
    }
}

pub fn new_incarnation() -> String {
    fastrand::u64(1..1 << 53).to_string()
}

fn name_of(config: &Value) -> &str {
    config["name"].as_str().unwrap_or_default()
}

/// Returns the configuration of a stream that was there already.
async fn find_or_create(store: &Store, config: &Value) -> Result<Option<Value>, StoreError> {
    let name = name_of(config);
    match store.api::<Value>(&format!("STREAM.INFO.{name}"), &json!({})).await {
        Err(error) if error.has_code(code::NO_STREAM) => {}
        found => return Ok(Some(found?["config"].take())),
    }
    let mut config = config.clone();
    config["metadata"][INCARNATION] = json!(new_incarnation());
    match store.api::<IgnoredAny>(&format!("STREAM.CREATE.{name}"), &config).await {
        Err(error) if error.has_code(code::STREAM_EXISTS) => Ok(None),
        made => made.map(|_| None),
    }
}

/// Raises the replicas, and applies the settings for logs.
async fn create_or_update(store: &Store, wanted: &Value) -> Result<(), StoreError> {
    let Some(found) = find_or_create(store, wanted).await? else { return Ok(()) };
    let mut config = found.clone();
    config["num_replicas"] = json!(found["num_replicas"].as_u64().max(wanted["num_replicas"].as_u64()));
    if name_of(wanted) == subjects::LOGS_STREAM {
        ["max_age", "max_bytes", "duplicate_window"].into_iter().for_each(|key| config[key] = wanted[key].clone());
        config["metadata"][JOURNAL_MEGABYTES] = wanted["metadata"][JOURNAL_MEGABYTES].clone();
    }
    if config != found {
        store.api::<IgnoredAny>(&format!("STREAM.UPDATE.{}", name_of(wanted)), &config).await?;
        info!("updated the stream {} to this admin's settings", name_of(wanted));
    }
    Ok(())
}

/// Finds the cluster, or founds it. Keeps trying while JetStream is not ready.
pub async fn join(store: &Store, options: &Options) -> anyhow::Result<(ClusterInfo, Layout)> {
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
        if cause.has_code(code::NOT_CLUSTERED) {
            bail!("--stream-replicas above 1 needs a NATS cluster, and this is a single server");
        } else if cause.has_code(code::NO_STORAGE) {
            bail!("NATS has too little storage for the streams: raise its max_file_store, or lower --log-megabytes");
        } else if cause != StoreError::Conflict && said_at.elapsed() >= SAY_WAITING_EVERY {
            warn!("waiting to set up the streams: {cause}");
            said_at = Instant::now();
        }
        sleep(RETRY_PAUSE).await;
    }
}

async fn try_to_join(store: &Store, options: &Options) -> anyhow::Result<(ClusterInfo, Layout)> {
    let layout = Layout::new(options, Keeping::settle(store, options).await?, store);
    find_or_create(store, &layout.streams[0]).await?;
    let found = store.get(META_BUCKET, CLUSTER_KEY).await?;
    let cluster = found.as_ref().filter(|found| !found.payload.is_empty()).map(|found| read_cluster(&found.payload));
    let cluster = cluster.transpose()?;
    if cluster.is_none() && store.get(META_BUCKET, RESTORING_KEY).await?.is_some_and(|mark| !mark.payload.is_empty()) {
        return Err(StoreError::other("a restore has not finished; if it broke off, run it again").into());
    }
    let (level_revision, _) = store.read_level().await?;
    for config in &layout.streams {
        create_or_update(store, config).await?;
    }
    if let Some(cluster) = cluster {
        let is_other_zone = options.zone.is_some_and(|zone| zone.name() != cluster.zone);
        if is_other_zone || options.partitions.is_some_and(|partitions| partitions != cluster.partitions) {
            let ClusterInfo { partitions, zone, .. } = &cluster;
            warn!("--partitions and --zone apply only to a new cluster; this one keeps {partitions} and {zone}");
        }
        return Ok((cluster, layout));
    }
    store.write_level(Level { format: STORAGE, migrated: STORAGE }, level_revision).await?;
    // Last, since executors take it to mean that the rest is there.
    let cluster = ClusterInfo {
        format: WIRE,
        id: Uuid::new_v4(),
        partitions: options.partitions.unwrap_or(DEFAULT_PARTITIONS),
        zone: options.zone.map_or("UTC", |zone| zone.name()).into(),
    };
    store.put(META_BUCKET, CLUSTER_KEY, Some(to_json(&cluster)), Some(found.map_or(0, |found| found.sequence))).await?;
    info!("created cluster {}, with {} partitions and the zone {}", cluster.id, cluster.partitions, cluster.zone);
    Ok((cluster, layout))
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

/// The apps that have a consumer of triggers.
pub async fn consumers(store: &Store) -> Result<Vec<String>, StoreError> {
    #[derive(serde::Deserialize)]
    struct Names {
        total: usize,
        consumers: Option<Vec<String>>,
    }
    let mut names = Vec::new();
    loop {
        let page: Names =
            store.api(&format!("CONSUMER.NAMES.{TRIGGERS_STREAM}"), &json!({"offset": names.len()})).await?;
        let Some(more) = page.consumers.filter(|more| !more.is_empty()) else { return Ok(names) };
        names.extend(more);
        if names.len() >= page.total {
            return Ok(names);
        }
    }
}

/// It takes no acknowledgements: an owner repeats what stays unstarted.
pub async fn create_consumer(store: &Store, app: &str) -> Result<(), StoreError> {
    let last = store.extent(TRIGGERS_STREAM).await?.last;
    let config = json!({
        "durable_name": app, "filter_subject": subjects::trigger(app),
        "deliver_policy": "by_start_sequence", "opt_start_seq": last.saturating_sub(TRIGGERS_BACK) + 1,
        "ack_policy": "none", "replay_policy": "instant", "max_deliver": -1, "max_ack_pending": -1,
        "max_waiting": 100_000, "mem_storage": true,
    });
    let request = json!({"stream_name": TRIGGERS_STREAM, "config": config, "action": "create"});
    store.api::<IgnoredAny>(&format!("CONSUMER.CREATE.{TRIGGERS_STREAM}.{app}"), &request).await.map(drop)
}
