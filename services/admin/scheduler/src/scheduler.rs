//! The parts that scheduling is made of.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use jetjob_admin_clock::Clock;
use jetjob_admin_tasks::Tasks;
use jetjob_admin_traces::Traces;
use jetjob_connect::NatsOptions;
use jetjob_engine::trace::Tracer;
use jetjob_engine::{Claim, Config};
use jetjob_jetstream::{Cluster, Store};
use jetjob_protocol::SmolStr;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::admin_id::AdminId;
use crate::claims::{Claims, KnownClaim};
use crate::drains::Drains;
use crate::heartbeats::{Heartbeats, Peer};
use crate::meta::Meta;
use crate::metrics::RunMetrics;
use crate::owners::Owners;
use crate::quotas::AppQuotas;
use crate::relay::Relay;

/// Short, so that work goes on soon after a new leader has been elected.
const PATIENCE: Duration = Duration::from_secs(1);
/// Longer than a handover or a takeover.
const UNSERVED_AFTER_MS: i64 = 3000;
const LEAST_TAIL_BYTES: usize = 256 * 1024;

pub struct Scheduler {
    pub admin: AdminId,
    pub heartbeats: Heartbeats,
    pub claims: Claims,
    pub meta: Meta,
    pub drains: Drains,
    pub quotas: AppQuotas,
    pub owners: Owners,
    pub tasks: Tasks,
    pub traces: Option<Traces>,
    pub metrics: RunMetrics,
    /// The admins that have lost their connection.
    pub(crate) gone: watch::Sender<BTreeSet<SmolStr>>,
    /// The apps whose work goes straight to executors: those in which some job has a priority, and the next.
    pub(crate) direct_apps: watch::Sender<Arc<BTreeSet<SmolStr>>>,
    /// The apps that NATS refuses a consumer.
    pub unqueued_apps: Mutex<BTreeSet<SmolStr>>,
    /// One permit for each core. More partitions at a time would recover no sooner, and each holds its snapshot meanwhile.
    pub(crate) recovering: Semaphore,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) clock: Clock,
    /// Claims and heartbeats have a connection of their own, so that no burst of work delays them.
    pub(crate) control: Store,
    /// Appends, triggers and grants.
    pub(crate) data: Store,
    /// Start requests and results, of which an app can send any number.
    pub(crate) intake: Store,
    /// Snapshots and jobs. The index and the API use it too.
    pub(crate) bulk: Store,
    has_been_ready: AtomicBool,
}

impl Scheduler {
    pub async fn connect(
        admin: AdminId,
        cluster: Arc<Cluster>,
        clock: Clock,
        bulk: Store,
        (nats, data_dir): (&NatsOptions, &Path),
    ) -> anyhow::Result<Self> {
        let connect = async |purpose: &str| bulk.another(nats, &admin.connection_name(purpose), PATIENCE).await;
        let (control, data, intake) = (connect("control").await?, connect("data").await?, connect("intake").await?);
        let (relay, quotas) = (Relay::new(connect("relay").await?, clock.clone()), AppQuotas::new(&bulk));
        Ok(Self {
            heartbeats: Heartbeats::new(admin.clone(), control.clone(), clock.clone(), relay, quotas.rates.clone()),
            gone: watch::Sender::default(),
            direct_apps: watch::Sender::default(),
            unqueued_apps: Mutex::default(),
            recovering: Semaphore::new(tokio::runtime::Handle::current().metrics().num_workers()),
            quotas,
            intake,
            claims: Claims::new(admin.id.clone(), cluster.info.partitions),
            meta: Meta::new(bulk.clone()),
            drains: Drains::new(bulk.clone()),
            owners: Owners::new(bulk.clone(), cluster.info.partitions),
            tasks: Tasks::new(bulk.clone(), data_dir, cluster.info.id),
            has_been_ready: AtomicBool::new(false),
            traces: None,
            metrics: RunMetrics::new(),
            admin,
            cluster,
            clock,
            control,
            data,
            bulk,
        })
    }

    pub async fn close(&self) {
        join_all(self.traces.iter().map(Traces::close)).await;
        join_all([&self.control, &self.data, &self.intake, &self.bulk, &self.heartbeats.relay.store].map(Store::close))
            .await;
    }

    pub(crate) fn engine_config(&self, partition: u16) -> Config {
        let (partitions, level, zone) = (self.cluster.info.partitions, self.bulk.level(), self.cluster.zone);
        let tracer =
            self.traces.as_ref().map(|traces| Tracer { cluster: self.cluster.info.id, sampler: traces.sampler });
        Config {
            partition,
            partitions,
            level,
            zone,
            seed: fastrand::u64(..),
            least_tail_bytes: LEAST_TAIL_BYTES,
            tracer,
        }
    }

    /// The partitions whose jobs nobody fires.
    pub fn unserved(&self) -> Vec<u16> {
        let (now, peers) = (self.clock.now().wall, self.heartbeats.peers());
        let ahead = |admin: &SmolStr| peers.get(admin).map_or(0, Peer::claims_ahead_ms);
        let is_served = |KnownClaim { claim, .. }: &KnownClaim| {
            let owners_time = now - ahead(&self.admin.id) + claim.owner.as_ref().map_or(0, ahead);
            claim.through > owners_time - UNSERVED_AFTER_MS
        };
        self.claims.lock().iter().zip(0..).filter(|(it, _)| !is_served(it)).map(|(_, number)| number).collect()
    }

    pub fn readiness(&self) -> Result<(), String> {
        [&self.control, &self.data, &self.intake, &self.bulk]
            .into_iter()
            .try_for_each(Store::health)
            .map_err(|why| why.to_string())?;
        self.heartbeats.check_writes()?;
        let now = self.clock.now();
        // Partitions change hands in ordinary service, so only the start waits for them.
        if !self.has_been_ready.load(Ordering::Relaxed) {
            let is_served = |known: &KnownClaim| {
                let Claim { owner, through, .. } = &known.claim;
                known.is_firing || owner.as_ref().is_some_and(|owner| *owner != self.admin.id) && *through > now.wall
            };
            let waiting = self.claims.lock().iter().filter(|known| !is_served(known)).count();
            if waiting > 0 {
                return Err(format!("{waiting} partitions have no owner yet"));
            }
            self.has_been_ready.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}
