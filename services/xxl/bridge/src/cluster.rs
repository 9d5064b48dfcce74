//! Joins a cluster, checks that the bridge stays on it, and makes the bridge's stream there.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::ensure;
use async_nats::jetstream::stream::Config;
use jetjob_connect::NatsOptions;
use jetjob_jetstream::streams;
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_protocol::subjects::HEARTBEATS_STREAM;
use jetjob_protocol::{ClusterInfo, WIRE};
use tokio::time::sleep;
use tracing::{info, warn};
use uuid::Uuid;

use crate::store::{ANSWER_WITHIN, Result, Store};
use crate::throttle::Throttle;

const CHECK_EVERY: Duration = Duration::from_millis(100);
const TRY_ELSEWHERE_EVERY: Duration = Duration::from_secs(10);

/// Waits for NATS and for an admin as long as it takes.
pub async fn join(nats: &NatsOptions) -> anyhow::Result<(Store, Uuid)> {
    let link = nats.connect("jetjob xxl-bridge", Some("jetjob.xxl.inbox")).await?;
    let waiting = Throttle::default();
    loop {
        if link.is_connected()
            && let Ok(Some(ClusterInfo { format, id, .. })) = link.read_cluster().await
        {
            ensure!(format <= WIRE, "the cluster has format {format}, and this bridge knows only {WIRE}: upgrade it");
            info!("joined cluster {id}");
            let nats = jetjob_jetstream::Store::over(link, ANSWER_WITHIN).await?;
            nats.bind(id);
            _ = nats.check().await;
            return Ok((Store::new(nats), id));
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
        if store.connection().is_some() || !store.nats.link().is_connected() {
            settled_at = Instant::now();
        } else if store.nats.check().await.is_ok() {
            info!("back on cluster {cluster}");
        } else if settled_at.elapsed() > TRY_ELSEWHERE_EVERY {
            warn!(
                "refusing this NATS: it does not show cluster {cluster} in format {WIRE}. \
                 Check that the servers are one NATS cluster, or restart the bridge to move it"
            );
            settled_at = Instant::now();
            store.nats.link().try_elsewhere().await;
        }
        if store.lacks_stream.load(Ordering::Relaxed) {
            match make_stream(store).await {
                Ok(()) => store.lacks_stream.store(false, Ordering::Relaxed),
                Err(cause) => store.complain(&format!("make the stream {XXL_STREAM}"), cause),
            }
        }
        sleep(CHECK_EVERY).await;
    }
}

/// The stream gets as many replicas as the admins gave their streams.
async fn make_stream(store: &Store) -> Result<()> {
    let num_replicas = store.nats.info(HEARTBEATS_STREAM).await?.config.num_replicas;
    store.nats.create_or_update(&Config { num_replicas, ..streams::of_bridges() }).await
}
