//! Listens to executors' heartbeats, and sends this admin's own through the same stream.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use jetjob_admin_clock::Clock;
use jetjob_engine::Now;
use jetjob_engine::presence::{ADMIN_BEAT_EVERY_MS, Presence, Roster};
use jetjob_format::STORAGE;
use jetjob_jetstream::subjects::{self, ADMIN_APP, HEARTBEATS_STREAM};
use jetjob_jetstream::{Item, RETRY_PAUSE, Start, Store, StoreError, StoredMessage, to_json};
use jetjob_messages::Flood;
use jetjob_protocol::limits::{CONCURRENCY, HANDLER_BYTES};
use jetjob_protocol::wire::{HEARTBEAT_EVERY_MS, Heartbeat, OFFLINE_AFTER_MS};
use jetjob_protocol::{SmolStr, Timestamp, check_name};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{info, warn};

use crate::admin_id::AdminId;
use crate::floods::{Floods, Meter};
use crate::quotas::{Paced, Rates};
use crate::relay::{HEARTBEAT_EVERY, Relay};

const UNREADY_AFTER_MS: i64 = 4000;
/// Each new roster costs every owner some work.
const ROSTERS_APART: Duration = Duration::from_millis(25);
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
    #[serde(default = "zone_data_of_format_1")]
    pub zone_data: String,
    /// What its machine's clock showed.
    wall: Option<Timestamp>,
    /// The time that it goes by, which differs after a jump that it did not believe.
    believed: Option<Timestamp>,
    /// It has found that its clock disagrees with the server's.
    #[serde(default)]
    pub skewed: bool,
    /// The apps that flood it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub floods: Vec<(SmolStr, Flood)>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub paced: BTreeMap<SmolStr, Paced>,
    /// Its last: it has stopped in good order.
    #[serde(default, skip_serializing_if = "jetjob_protocol::is_default")]
    stopped: bool,
}

fn zone_data_of_format_1() -> String {
    jetjob_engine::ZONE_DATA_OF_FORMAT_1.into()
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

pub struct Heartbeats {
    pub relay: Relay,
    pub(crate) floods: Floods,
    rates: Arc<Rates>,
    admin: AdminId,
    store: Store,
    clock: Clock,
    /// `None` until this admin has heard its own first beat.
    roster: watch::Sender<Option<Arc<Roster>>>,
    peers: Mutex<BTreeMap<SmolStr, Peer>>,
    /// When a beat of this admin's last came back, by the monotonic clock.
    echoed_at: AtomicI64,
    /// Why JetStream has been refusing those beats, as when it is full.
    refusal: Mutex<Option<String>>,
}

impl Heartbeats {
    pub(crate) fn new(admin: AdminId, store: Store, clock: Clock, relay: Relay, rates: Arc<Rates>) -> Self {
        let (roster, peers, refusal, floods) = Default::default();
        Self {
            relay,
            floods,
            rates,
            admin,
            store,
            clock,
            roster,
            peers,
            echoed_at: AtomicI64::new(-UNREADY_AFTER_MS),
            refusal,
        }
    }

    /// The executors. `None` until this admin has heard their heartbeats.
    pub fn known_roster(&self) -> Option<Arc<Roster>> {
        self.roster.borrow().clone()
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.known_roster().unwrap_or_default()
    }

    pub(crate) fn watch_roster(&self) -> watch::Receiver<Option<Arc<Roster>>> {
        self.roster.subscribe()
    }

    /// The admins that were heard lately, this one included.
    pub fn peers(&self) -> BTreeMap<SmolStr, Peer> {
        self.peers.lock().clone()
    }

    /// The admins that are online and do not read this format, each as `ID on HOST`.
    pub fn admins_below(&self, format: u32) -> Vec<String> {
        let peers = self.peers.lock();
        let older = peers.iter().filter(|(_, peer)| peer.beat.format < format && peer.is_online(&peers));
        older.map(|(id, peer)| format!("{id} on {}", peer.beat.host)).collect()
    }

    /// Fails if this admin's own beats have stopped coming back.
    pub(crate) fn check_writes(&self) -> Result<(), String> {
        if self.clock.now().mono - self.echoed_at.load(Ordering::Relaxed) < UNREADY_AFTER_MS {
            return Ok(());
        }
        let cause = self.refusal.lock().as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        Err(format!("JetStream is not taking this admin's writes{cause}"))
    }

    pub(crate) async fn beat(&self) {
        let _ = self.let_executors_beat().await;
        loop {
            let outcome = self.send_beat(false).await;
            self.note_refusal(&outcome);
            sleep(if outcome.is_ok() { Duration::from_millis(ADMIN_BEAT_EVERY_MS as u64) } else { RETRY_PAUSE }).await;
        }
    }

    /// Tells the other admins not to miss this one. Call it once its regular beats have ended.
    pub async fn take_leave(&self) {
        let _ = self.send_beat(true).await;
    }

    async fn send_beat(&self, stopped: bool) -> Result<u64, StoreError> {
        let Now { mono: uptime_ms, wall } = self.clock.local_time();
        let mut headers = HeaderMap::new();
        headers.insert(NATS_MESSAGE_ID, format!("{}-{uptime_ms}-{stopped}", self.admin.id));
        let beat = to_json(&AdminBeat {
            format: STORAGE,
            uptime_ms,
            host: self.admin.host.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            zone_data: jetjob_schedule::ZONE_DATA.into(),
            wall: Some(wall),
            believed: Some(self.clock.now().wall),
            skewed: self.clock.is_skewed().unwrap_or(false),
            floods: self.floods.recent(uptime_ms),
            paced: self.rates.take_used(uptime_ms),
            stopped,
        });
        self.store.store(subjects::heartbeat(ADMIN_APP, &self.admin.id), headers, beat).await
    }

    /// While no admin ran, apps could not beat. Routes must not choose among the few that happen to be back first.
    async fn let_executors_beat(&self) -> Result<(), StoreError> {
        let last = self.store.extent(HEARTBEATS_STREAM).await?.last;
        let has_aged = |stored_at| self.clock.now().wall - stored_at > HEARTBEAT_EVERY_MS;
        if last > 0 && self.store.at(HEARTBEATS_STREAM, last).await?.is_none_or(|beat| has_aged(beat.stored_at)) {
            sleep(HEARTBEAT_EVERY).await;
        }
        Ok(())
    }

    /// Every write is repeated quietly, so this is the one place that says why none is stored.
    fn note_refusal(&self, outcome: &Result<u64, StoreError>) {
        let mut refusal = self.refusal.lock();
        match outcome {
            Err(StoreError::Refused { description, .. }) if refusal.as_ref() != Some(description) => {
                warn!(
                    "JetStream refuses writes, and nothing fires until it takes them: {}",
                    description.escape_debug()
                );
                *refusal = Some(description.clone());
            }
            Ok(_) if refusal.take().is_some() => info!("JetStream takes writes again"),
            _ => {}
        }
    }

    pub(crate) async fn listen(&self) {
        let mut items = self.store.read(HEARTBEATS_STREAM, Vec::new(), Start::default());
        let (mut presence, mut meter) = (Presence::default(), Meter::of(Flood::Heartbeats));
        let (mut has_news, mut next_roster) = (false, Instant::now());
        loop {
            tokio::select! {
                item = items.recv() => match item {
                    Some(Item::Message(message)) => has_news |= self.hear(&mut presence, &mut meter, &message).unwrap_or(false),
                    Some(_) => {}
                    None => return,
                },
                () = sleep_until(next_roster), if has_news => {
                    (has_news, next_roster) = (false, Instant::now() + ROSTERS_APART);
                    self.roster.send_replace(presence.roster().map(Arc::new));
                }
            }
        }
    }

    /// Returns whether the roster should be passed on.
    fn hear(&self, presence: &mut Presence, meter: &mut Meter, message: &StoredMessage) -> Option<bool> {
        let (app, instance) = message.subject.strip_prefix("jetjob.heartbeat.")?.split_once('.')?;
        let local = self.clock.local_time();
        if app == ADMIN_APP {
            let beat: AdminBeat = self.store.parse(&message.subject, &message.payload)?;
            let sent = beat.uptime_ms.clamp(0, local.mono);
            let mut peers = self.peers.lock();
            if beat.stopped {
                peers.remove(instance);
                return None;
            }
            peers.retain(|_, peer| message.stored_at - peer.stored_at < FORGET_PEER_AFTER_MS);
            let is_new = peers.insert(instance.into(), Peer { beat, stored_at: message.stored_at }).is_none();
            drop(peers);
            if instance != self.admin.id {
                return Some(is_new);
            }
            // Silence means nothing while relayed heartbeats may not be getting through.
            if self.relay.is_current(local.mono) {
                presence.handle_echo(sent, message.stored_at);
            }
            self.echoed_at.store(local.mono, Ordering::Relaxed);
            self.clock.compare(message.stored_at, sent, local);
            return Some(true);
        }
        meter.count(&self.floods, app, || presence.count(app), local.mono);
        let beat: Heartbeat = self.store.parse(&message.subject, &message.payload)?;
        let is_too_long = |text: &str| text.len() > HANDLER_BYTES;
        let has_long_text = [&beat.name, &beat.sdk]
            .into_iter()
            .chain(&beat.problem)
            .chain(&beat.handlers)
            .any(|text| is_too_long(text));
        if check_name(app).and(check_name(instance)).is_err() || has_long_text || beat.slots as usize > CONCURRENCY {
            self.store.count_malformed(&message.subject, "a name or the number of slots is past its limit");
            return None;
        }
        Some(presence.handle_heartbeat(app, instance, beat, message.stored_at, local.mono))
    }
}
