//! Joins a cluster, keeps the bridge to it, and makes the bridge's stream there.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::ensure;
use jetjob_connect::{Link, NatsOptions};
use jetjob_protocol::subjects::HEARTBEATS_STREAM;
use jetjob_protocol::{ClusterInfo, WIRE};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::time::sleep;
use tracing::{info, warn};
use uuid::Uuid;

use crate::Throttle;
use crate::store::{NO_STREAM, Result, STREAM, Store, StoreError};

const CHECK_EVERY: Duration = Duration::from_millis(100);
const TRY_ELSEWHERE_EVERY: Duration = Duration::from_secs(10);
const STREAM_BYTES: u64 = 64 << 20;

/// The cluster that this NATS holds, and the connection on which it said so.
async fn identify(link: &Link) -> Option<(ClusterInfo, u64)> {
    let connection = link.is_connected().then(|| link.connection())?;
    let found = link.read_cluster().await.ok()??;
    (link.connection() == connection).then_some((found, connection))
}

/// Waits for NATS and for an admin as long as it takes.
pub async fn join(nats: &NatsOptions) -> anyhow::Result<(Store, Uuid)> {
    let link = nats.connect("jetjob xxl-bridge", Some("jetjob.xxl.inbox")).await?;
    let waiting = Throttle::default();
    loop {
        if let Some((ClusterInfo { format, id, .. }, connection)) = identify(&link).await {
            ensure!(format <= WIRE, "the cluster has format {format}, and this bridge knows only {WIRE}: upgrade it");
            info!("joined cluster {id}");
            return Ok((Store::new(link, connection), id));
        }
        if waiting.is_due() {
            warn!("waiting for an admin: this NATS shows no jetjob cluster yet");
        }
        sleep(CHECK_EVERY).await;
    }
}

pub async fn keep_to(store: &Store, cluster: Uuid) {
    let mut settled_at = Instant::now();
    loop {
        if store.connection().is_some() || !store.link.is_connected() {
            settled_at = Instant::now();
        } else if let Some((found, connection)) = identify(&store.link).await
            && found.id == cluster
            && found.format <= WIRE
        {
            store.verified.store(connection, Ordering::Relaxed);
            info!("back on cluster {cluster}");
        } else if settled_at.elapsed() > TRY_ELSEWHERE_EVERY {
            warn!(
                "refusing this NATS: it does not show cluster {cluster} in format {WIRE}. \
                 Check that the servers are one NATS cluster, or restart the bridge to move it"
            );
            settled_at = Instant::now();
            store.link.try_elsewhere().await;
        }
        if store.lacks_stream.load(Ordering::Relaxed) {
            match make_stream(store).await {
                Ok(()) => store.lacks_stream.store(false, Ordering::Relaxed),
                Err(cause) => store.complain(&format!("make the stream {STREAM}"), cause),
            }
        }
        sleep(CHECK_EVERY).await;
    }
}

/// With as many replicas as the admins gave their streams.
async fn make_stream(store: &Store) -> Result<()> {
    let config_of = async |stream| Ok(store.api::<Value>("INFO", stream, &json!({})).await?["config"].take());
    let replicas = config_of(HEARTBEATS_STREAM).await?["num_replicas"].take();
    let (call, mut config) = match config_of(STREAM).await {
        Ok(found) if found["num_replicas"].as_u64() >= replicas.as_u64() => return Ok(()),
        Ok(found) => ("UPDATE", found),
        Err(StoreError::Refused { code: NO_STREAM, .. }) => {
            let subjects = ["jetjob.xxl.executor.*.*", "jetjob.xxl.attempt.*.*.*", "jetjob.xxl.ids"];
            let config = json!({
                "name": STREAM, "subjects": subjects, "storage": "file", "retention": "limits", "discard": "new",
                "max_msgs_per_subject": 1, "max_bytes": STREAM_BYTES, "max_age": 0, "max_msgs": -1,
                "max_msg_size": -1, "max_consumers": -1, "duplicate_window": 1_000_000_000,
            });
            ("CREATE", config)
        }
        Err(cause) => return Err(cause),
    };
    config["num_replicas"] = replicas;
    store.api::<IgnoredAny>(call, STREAM, &config).await.map(drop)
}
