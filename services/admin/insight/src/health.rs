//! The state of the admins and of NATS.

use futures_util::future::join_all;
use jetjob_api::{AdminHealth, Health, StreamHealth};
use jetjob_protocol::wire::OFFLINE_AFTER_MS;
use serde_json::{Value, json};

use crate::lock;
use crate::node::Node;
use crate::store::StoreError;

/// A copy that trails by fewer messages is only a moment behind.
const LAGS_BY: u64 = 10_000;

impl Node {
    pub async fn health(&self) -> Result<Health, StoreError> {
        let account: Value = self.bulk.api("INFO", &json!({})).await?;
        let streams = join_all(self.layout.names().map(|name| self.stream_health(name))).await;
        // An account with tiers has a limit for each number of replicas.
        let tier = &account["tiers"][format!("R{}", streams[0].replicas)];
        let usage = if tier.is_object() { tier } else { &account };
        let peers = lock(&self.peers).clone();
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
            nats_version: self.bulk.server_info().version,
            stored_bytes: usage["storage"].as_u64().unwrap_or(0),
            limit_bytes: usage["limits"]["max_storage"].as_u64().filter(|limit| *limit > 0),
            streams,
        })
    }

    async fn stream_health(&self, name: &str) -> StreamHealth {
        let answer = self.bulk.api::<Value>(&format!("STREAM.INFO.{name}"), &json!({})).await;
        let error = answer.as_ref().err().map(ToString::to_string);
        let info = answer.unwrap_or_default();
        let copies = info["cluster"]["replicas"].as_array().into_iter().flatten();
        let is_silent = |copy: &Value| copy["active"].as_u64().unwrap_or(0) / 1_000_000 > OFFLINE_AFTER_MS as u64;
        let lagging =
            copies.filter(|copy| copy["offline"] == true || copy["lag"].as_u64() > Some(LAGS_BY) || is_silent(copy));
        StreamHealth {
            name: name.into(),
            messages: info["state"]["messages"].as_u64().unwrap_or(0),
            bytes: info["state"]["bytes"].as_u64().unwrap_or(0),
            limit_bytes: info["config"]["max_bytes"].as_u64(),
            replicas: info["config"]["num_replicas"].as_u64().unwrap_or(0) as u32,
            lagging: lagging.filter_map(|copy| Some(copy["name"].as_str()?.into())).collect(),
            error,
        }
    }
}
