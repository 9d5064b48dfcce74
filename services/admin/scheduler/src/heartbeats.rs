//! Listens to executors' heartbeats, and sends this admin's own through the same stream.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use jetjob_engine::presence::{ADMIN_BEAT_EVERY_MS, Presence};
use jetjob_engine::{ClockChange, Now};
use jetjob_format::STORAGE;
use jetjob_protocol::limits::{CONCURRENCY, HANDLER_BYTES};
use jetjob_protocol::subjects::{self, ADMIN_APP, HEARTBEATS_STREAM};
use jetjob_protocol::wire::{Heartbeat, OFFLINE_AFTER_MS};
use jetjob_protocol::{Period, SmolStr, Timestamp, check_name};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use tracing::{info, warn};

use crate::lock;
use crate::node::Node;
use crate::store::{Item, RETRY_PAUSE, Start, StoreError, Stored, to_json};

const FORGET_PEER_AFTER_MS: i64 = 600_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct AdminBeat {
    /// The newest storage format that it reads.
    pub format: u32,
    /// Milliseconds since this admin started.
    uptime_ms: i64,
    #[serde(default)]
    pub host: String,
    #[serde(default)]
    pub version: String,
    #[serde(default = "crate::upgrade::unnamed_zone_data")]
    pub zone_data: String,
    /// What its machine's clock showed.
    wall: Option<Timestamp>,
    /// The time that it goes by, which differs after a jump that it did not believe.
    believed: Option<Timestamp>,
    /// It has found that its clock disagrees with the server's.
    #[serde(default)]
    pub skewed: bool,
}

/// An admin, as its last beat shows it.
#[derive(Clone)]
pub struct Peer {
    pub beat: AdminBeat,
    pub stored_at: Timestamp,
}

impl Peer {
    /// Goes by the last beat of any admin, so that an outage of NATS makes none look gone.
    pub fn is_online(&self, peers: &BTreeMap<SmolStr, Peer>) -> bool {
        peers.values().all(|other| other.stored_at - self.stored_at < OFFLINE_AFTER_MS)
    }

    /// How far the times in its claims are ahead of the server's, if that is more than noise.
    pub fn claims_ahead_ms(&self) -> i64 {
        self.beat.believed.filter(|_| self.beat.skewed).map_or(0, |believed| believed - self.stored_at)
    }

    pub fn clock_ahead_ms(&self) -> i64 {
        self.beat.wall.map_or(0, |wall| wall - self.stored_at)
    }
}

pub async fn beat(node: Arc<Node>) {
    let _ = crate::relay::let_executors_beat(&node).await;
    loop {
        let Now { mono: uptime_ms, wall } = node.local_time();
        let mut headers = HeaderMap::new();
        headers.insert(NATS_MESSAGE_ID, format!("{}-{uptime_ms}", node.id));
        let (host, version) = (node.host.clone(), env!("CARGO_PKG_VERSION").into());
        let skewed = lock(&node.clock).is_skewed().unwrap_or(false);
        let beat = to_json(&AdminBeat {
            format: STORAGE,
            uptime_ms,
            host,
            version,
            zone_data: jetjob_schedule::ZONE_DATA.into(),
            wall: Some(wall),
            believed: Some(node.now().wall),
            skewed,
        });
        let outcome = node.control.store(subjects::heartbeat(ADMIN_APP, &node.id), headers, beat).await;
        note_refusal(&node, &outcome);
        sleep(if outcome.is_ok() { Duration::from_millis(ADMIN_BEAT_EVERY_MS as u64) } else { RETRY_PAUSE }).await;
    }
}

/// Every write is repeated quietly, so this is the one place that says why none is stored.
fn note_refusal(node: &Node, outcome: &Result<u64, StoreError>) {
    let mut refusal = lock(&node.refusal);
    match outcome {
        Err(StoreError::Refused { description, .. }) if refusal.as_ref() != Some(description) => {
            warn!("JetStream refuses writes, and nothing fires until it takes them: {}", description.escape_debug());
            *refusal = Some(description.clone());
        }
        Ok(_) if refusal.take().is_some() => info!("JetStream takes writes again"),
        _ => {}
    }
}

pub async fn listen(node: Arc<Node>) {
    let mut items = node.control.read(HEARTBEATS_STREAM, Vec::new(), Start::default());
    let mut presence = Presence::default();
    let mut has_news = false;
    while let Some(item) = items.recv().await {
        if let Item::Message(message) = item {
            has_news |= hear(&node, &mut presence, &message).unwrap_or(false);
        }
        if has_news && items.is_empty() {
            has_news = false;
            node.roster.send_replace(presence.roster().map(Arc::new));
        }
    }
}

/// Returns whether the roster should be passed on.
fn hear(node: &Node, presence: &mut Presence, message: &Stored) -> Option<bool> {
    let (app, instance) = message.subject.strip_prefix("jetjob.heartbeat.")?.split_once('.')?;
    let local = node.local_time();
    if app == ADMIN_APP {
        let beat: AdminBeat = node.parse(&message.subject, &message.payload)?;
        let sent = beat.uptime_ms.clamp(0, local.mono);
        let mut peers = lock(&node.peers);
        peers.retain(|_, peer| message.stored_at - peer.stored_at < FORGET_PEER_AFTER_MS);
        let is_new = peers.insert(instance.into(), Peer { beat, stored_at: message.stored_at }).is_none();
        drop(peers);
        if instance != node.id {
            return Some(is_new);
        }
        // Silence means nothing while relayed heartbeats may not be getting through.
        if node.relay.is_current(local.mono) {
            presence.handle_echo(sent, message.stored_at);
        }
        node.echoed_at.store(local.mono, Ordering::Relaxed);
        let changes = lock(&node.clock).handle_server_time(message.stored_at, sent, local);
        changes.into_iter().for_each(report);
        return Some(true);
    }
    let beat: Heartbeat = node.parse(&message.subject, &message.payload)?;
    let is_too_long = |text: &str| text.len() > HANDLER_BYTES;
    let has_long_text =
        [&beat.name, &beat.sdk].into_iter().chain(&beat.problem).chain(&beat.handlers).any(|text| is_too_long(text));
    if check_name(app).and(check_name(instance)).is_err() || has_long_text || beat.slots as usize > CONCURRENCY {
        node.count_malformed(&message.subject, "a name or the number of slots is past its limit");
        return None;
    }
    Some(presence.handle_heartbeat(app, instance, beat, message.stored_at, local.mono))
}

fn report(change: ClockChange) {
    let amount = |millis: i64| Period((millis.abs() + 500) / 1000 * 1000);
    let way = |millis: i64| if millis > 0 { "ahead" } else { "back" };
    match change {
        ClockChange::JumpIgnored(by) => {
            warn!("the clock jumped {} {}, and NATS's did not: keeping to the old time", amount(by), way(by));
        }
        ClockChange::JumpBelieved(by) => {
            warn!("the clock jumped {} {}, and now agrees with NATS's", amount(by), way(by))
        }
        ClockChange::Skewed(by) => {
            let side = if by > 0 { "ahead of" } else { "behind" };
            warn!("the clock is {} {side} NATS's: any admin whose clock agrees gets the partitions", amount(by));
        }
        ClockChange::Agrees => info!("the clock agrees with NATS's again"),
    }
}
