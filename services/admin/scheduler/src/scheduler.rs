//! What the parts of one admin share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jetjob_engine::presence::Roster;
use jetjob_engine::{Claim, Clock, Config, Now};
use jetjob_format::{DecodeError, Stored};
use jetjob_protocol::{ClusterInfo, Period, SmolStr, Timestamp};
use jetjob_schedule::{Tz, parse_zone};
use tokio::sync::watch;
use tracing::warn;
use uuid::Uuid;

use crate::access::People;
use crate::alerts::{Alerts, Keys};
use crate::apps::PausedApps;
use crate::heartbeats::Peer;
use crate::logins::Allowances;
use crate::metrics::RunMetrics;
use crate::relay::Relay;
use crate::store::setup::{self, Layout};
use crate::store::{self, Store, StoreError};
use crate::{Options, lock};

pub use crate::questions::ANSWER_WITHIN;

/// Short, so that work goes on soon after a new leader has been elected.
const PATIENCE: Duration = Duration::from_secs(1);
const BULK_PATIENCE: Duration = Duration::from_secs(5);
const UNREADY_AFTER_MS: i64 = 4000;
/// Longer than a handover or a takeover.
const UNSERVED_AFTER_MS: i64 = 3000;
const LEAST_TAIL_BYTES: usize = 256 * 1024;

pub struct Node {
    /// Unique to this process.
    pub id: SmolStr,
    pub host: String,
    /// With no slash at its end.
    pub public_url: String,
    pub remind_after: Period,
    pub cluster: ClusterInfo,
    pub zone: Tz,
    pub retention: Duration,
    pub journal_bytes: u64,
    pub layout: Layout,
    /// Claims and heartbeats have a connection of their own, so that no burst of work delays them.
    pub control: Store,
    /// Appends, triggers, grants and results.
    pub data: Store,
    /// Snapshots, jobs, the run index and the API.
    pub bulk: Store,
    pub relay: Relay,
    pub clock: Mutex<Clock>,
    /// `None` until this admin has heard its own first beat.
    pub roster: watch::Sender<Option<Arc<Roster>>>,
    pub paused_apps: watch::Sender<Option<Arc<PausedApps>>>,
    pub partitions: Mutex<Vec<Standing>>,
    /// The admins that were heard lately, this one included.
    pub peers: Mutex<BTreeMap<SmolStr, Peer>>,
    pub metrics: Arc<RunMetrics>,
    pub people: People,
    pub logins: Allowances,
    pub alerts: Alerts,
    /// When a beat of this admin's last came back, by the monotonic clock.
    pub echoed_at: AtomicI64,
    /// Why JetStream has been refusing those beats, as when it is full.
    pub refusal: Mutex<Option<String>>,
    /// Why this admin cannot go on.
    halt: watch::Sender<Option<String>>,
    has_been_ready: AtomicBool,
    malformed: AtomicU64,
    born: Instant,
}

/// What this admin knows of a partition.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub claim: Claim,
    /// This admin owns it, and has recovered it.
    pub is_firing: bool,
}

impl Node {
    pub async fn join(options: &Options, root_token: String) -> anyhow::Result<Self> {
        let id = SmolStr::from(&Uuid::new_v4().simple().to_string()[..12]);
        let name = |purpose: &str| format!("jetjob admin {id} {purpose}");
        let bulk = Store::connect(&options.nats, &name("bulk"), BULK_PATIENCE).await?;
        let (cluster, layout) = setup::join(&bulk.with_patience(2 * PATIENCE), options).await?;
        let control = Store::connect(&options.nats, &name("control"), PATIENCE).await?;
        let data = Store::connect(&options.nats, &name("data"), PATIENCE).await?;
        let relay = Store::connect(&options.nats, &name("relay"), PATIENCE).await?;
        [&bulk, &control, &data, &relay].into_iter().for_each(|store| store.bind(cluster.id));
        let host = nix::unistd::gethostname()?.to_string_lossy().into_owned();
        let public_url = match &options.public_url {
            Some(url) => url.as_str().trim_end_matches('/').into(),
            None if options.listen.ip().is_unspecified() => format!("http://{host}:{}", options.listen.port()),
            None => format!("http://{}", options.listen),
        };
        Ok(Self {
            metrics: Arc::new(RunMetrics::new(signature(&id, &host))),
            people: People::new(&bulk),
            alerts: Alerts::new(&bulk, Keys::load(root_token, &options.data_dir, cluster.id).await?),
            logins: Allowances::default(),
            peers: Mutex::default(),
            id,
            host,
            public_url,
            remind_after: options.remind_after,
            zone: parse_zone(&cluster.zone)?,
            retention: layout.keeping.retention.into(),
            journal_bytes: layout.keeping.journal_megabytes << 20,
            layout,
            control,
            data,
            bulk,
            relay: Relay::new(relay),
            clock: Mutex::new(Clock::new(Now { wall: Timestamp::now(), mono: 0 })),
            roster: watch::Sender::default(),
            paused_apps: watch::Sender::default(),
            partitions: Mutex::new(vec![Standing::default(); cluster.partitions.into()]),
            echoed_at: AtomicI64::new(-UNREADY_AFTER_MS),
            refusal: Mutex::default(),
            halt: watch::Sender::default(),
            has_been_ready: AtomicBool::new(false),
            malformed: AtomicU64::new(0),
            born: Instant::now(),
            cluster,
        })
    }

    /// How the journal names this admin.
    pub fn signature(&self) -> SmolStr {
        signature(&self.id, &self.host)
    }

    /// What this machine's clocks show.
    pub fn local_time(&self) -> Now {
        Now { wall: Timestamp::now(), mono: self.born.elapsed().as_millis() as i64 }
    }

    /// The time that this admin believes.
    pub fn now(&self) -> Now {
        lock(&self.clock).now(self.local_time())
    }

    /// The time by this admin's clock at which the server stamped something.
    pub fn time_of(&self, stamp: Timestamp) -> Timestamp {
        lock(&self.clock).from_server(stamp)
    }

    pub fn engine_config(&self, partition: u16) -> Config {
        let (partitions, level, zone) = (self.cluster.partitions, self.level(), self.zone);
        Config { partition, partitions, level, zone, seed: fastrand::u64(..), least_tail_bytes: LEAST_TAIL_BYTES }
    }

    pub fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone().unwrap_or_default()
    }

    pub fn claims(&self) -> Vec<Claim> {
        lock(&self.partitions).iter().map(|standing| standing.claim.clone()).collect()
    }

    pub fn owners(&self) -> Vec<Option<String>> {
        self.claims().into_iter().map(|claim| claim.owner.map(String::from)).collect()
    }

    /// The admin that does what only one should, although two at once must do no harm.
    pub fn is_caretaker(&self) -> bool {
        lock(&self.partitions)[0].claim.owner.as_ref() == Some(&self.id)
    }

    /// The partitions whose jobs nobody fires.
    pub fn unserved(&self) -> Vec<u16> {
        let (now, peers) = (self.now().wall, lock(&self.peers).clone());
        let ahead = |admin: &SmolStr| peers.get(admin).map_or(0, Peer::claims_ahead_ms);
        let is_served = |Standing { claim, .. }: &Standing| {
            let owners_time = now - ahead(&self.id) + claim.owner.as_ref().map_or(0, ahead);
            claim.through > owners_time - UNSERVED_AFTER_MS
        };
        lock(&self.partitions).iter().zip(0..).filter(|(it, _)| !is_served(it)).map(|(_, number)| number).collect()
    }

    pub fn readiness(&self) -> Result<(), String> {
        [&self.control, &self.data, &self.bulk]
            .into_iter()
            .try_for_each(Store::health)
            .map_err(|why| why.to_string())?;
        let now = self.now();
        if now.mono - self.echoed_at.load(Ordering::Relaxed) >= UNREADY_AFTER_MS {
            let cause = lock(&self.refusal).as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
            return Err(format!("JetStream is not taking this admin's writes{cause}"));
        }
        // Partitions change hands in ordinary service, so only the start waits for them.
        if !self.has_been_ready.load(Ordering::Relaxed) {
            let is_served = |standing: &Standing| {
                let Claim { owner, through, .. } = &standing.claim;
                standing.is_firing || owner.as_ref().is_some_and(|owner| *owner != self.id) && *through > now.wall
            };
            let waiting = lock(&self.partitions).iter().filter(|standing| !is_served(standing)).count();
            if waiting > 0 {
                return Err(format!("{waiting} partitions have no owner yet"));
            }
            self.has_been_ready.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Logs ever more rarely, so that a flood does not fill the disk.
    pub fn count_malformed(&self, subject: &str, cause: impl Display) {
        let count = self.malformed.fetch_add(1, Ordering::Relaxed) + 1;
        if count <= 10 || count.is_power_of_two() {
            let cause: String = cause.to_string().chars().take(200).collect();
            warn!("skipped a malformed message on {subject:?} ({count} so far): {}", cause.escape_debug());
        }
    }

    pub fn malformed(&self) -> u64 {
        self.malformed.load(Ordering::Relaxed)
    }

    /// Reads what is stored. A foreign message is counted and gives `None`. After an error, stop.
    pub fn decode<T: Stored>(&self, message: &store::Stored) -> Result<Option<T>, StoreError> {
        let decoded = T::decode(&message.payload).inspect(|stored| self.bulk.note_level(stored.format()));
        match decoded {
            Err(DecodeError::Foreign(cause)) => self.count_malformed(&message.subject, cause),
            decoded => return decoded.map(Some).map_err(|cause| message.unreadable(cause)),
        }
        Ok(None)
    }

    /// Stops the admin, for a part of it that cannot return an error.
    pub fn halt(&self, cause: impl Display) {
        self.halt.send_replace(Some(cause.to_string()));
    }

    pub async fn halted(&self) -> String {
        let mut halt = self.halt.subscribe();
        halt.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone()).unwrap_or_default()
    }

    /// Reads a message, or counts it as malformed.
    pub fn parse<T: serde::de::DeserializeOwned>(&self, subject: &str, payload: &[u8]) -> Option<T> {
        jetjob_protocol::from_json(payload).map_err(|cause| self.count_malformed(subject, cause)).ok()
    }
}

fn signature(id: &str, host: &str) -> SmolStr {
    format!("{id}@{host}").into()
}
