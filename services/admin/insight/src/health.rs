//! The state of the admins and of NATS.

use async_nats::jetstream::stream::{Info, PeerInfo};
use futures_util::future::join_all;
use jetjob_admin_control::Control;
use jetjob_api::{AdminHealth, Health, StreamHealth};
use jetjob_jetstream::{Account, Store, StoreError};
use jetjob_protocol::wire::OFFLINE_AFTER_MS;

/// A copy that trails by fewer messages is only a moment behind.
const LAGS_BY: u64 = 10_000;

pub async fn health(control: &Control) -> Result<Health, StoreError> {
    let account = account(control).await?;
    let streams =
        join_all(control.cluster.streams.iter().map(|config| stream_health(&control.store, &config.name))).await;
    let peers = control.scheduler.heartbeats.peers();
    let admins = peers.iter().map(|(id, peer)| AdminHealth {
        id: id.to_string(),
        is_online: peer.is_online(&peers),
        last_seen: peer.stored_at,
        clock_ahead_ms: peer.clock_ahead_ms(),
        host: peer.beat.host.clone(),
        version: peer.beat.version.clone(),
    });
    Ok(Health {
        admins: admins.collect(),
        nats_version: control.store.server_info().version,
        stored_bytes: account.stored_bytes,
        limit_bytes: account.max_bytes,
        streams,
    })
}

/// An account with tiers has limits for each number of copies, and another admin may have raised that.
pub async fn account(control: &Control) -> Result<Account, StoreError> {
    let meta = &control.cluster.streams[0];
    let replicas = control.store.info(&meta.name).await.map_or(meta.num_replicas, |info| info.config.num_replicas);
    control.store.account(Some(replicas as u8)).await
}

async fn stream_health(store: &Store, name: &str) -> StreamHealth {
    let Info { config, state, cluster, .. } = match store.info(name).await {
        Ok(info) => info,
        Err(cause) => return StreamHealth { name: name.into(), error: Some(cause.to_string()), ..Default::default() },
    };
    let lags = |copy: &PeerInfo| {
        copy.offline || copy.lag > Some(LAGS_BY) || copy.active.as_millis() > OFFLINE_AFTER_MS as u128
    };
    StreamHealth {
        name: name.into(),
        messages: state.messages,
        bytes: state.bytes,
        limit_bytes: config.max_bytes.try_into().ok(),
        replicas: config.num_replicas as u32,
        lagging: cluster.into_iter().flat_map(|cluster| cluster.replicas).filter(lags).map(|copy| copy.name).collect(),
        error: None,
    }
}

pub async fn describe_cluster(control: &Control) -> jetjob_api::Cluster {
    jetjob_api::Cluster {
        index_lag: control.index.measure_lag().await.0,
        is_loading: control.index.is_any_loading(),
        info: control.cluster.info.clone(),
        level: control.store.level(),
        admin: control.scheduler.admin.id.to_string(),
        owners: control.scheduler.claims.all().into_iter().map(|claim| claim.owner.map(String::from)).collect(),
        malformed_messages: control.store.malformed(),
    }
}
