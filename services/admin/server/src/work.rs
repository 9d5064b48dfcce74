//! Joins the cluster, puts the admin's parts together, and runs them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jetjob_admin_channels::{Channels, Keys, keep_sealed};
use jetjob_admin_clock::Clock;
use jetjob_admin_control::{
    AuditTrail, Control, People, Shares, answer_requests, keep_room_for_logs, purge_deleted, raise_level, reconcile,
    watch_shares,
};
use jetjob_admin_history::{Index, IndexOptions, answer_questions, note_late_logs, uses};
use jetjob_admin_insight::{Alerts, Metrics, deliver_alerts, questions, watch_alerts};
use jetjob_admin_scheduler::{AdminId, History, Scheduler};
use jetjob_admin_traces::Traces;
use jetjob_engine::command::Evidence;
use jetjob_engine::state::Run;
use jetjob_jetstream::{Store, StoreError};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::options::Options;
use crate::shared::{Services, Shared};
use crate::token::kept_token;

const BULK_PATIENCE: Duration = Duration::from_secs(5);
/// Short, so that joining goes on soon after a leader has been elected.
const JOIN_PATIENCE: Duration = Duration::from_secs(2);
const CHANNEL_KEY_FILE: &str = "channel-key";

struct Indexed(Arc<Control>);

impl History for Indexed {
    fn unsettled_runs(&self, partition: u16, numbers: Vec<u64>) -> BoxFuture<'_, Option<Vec<Run>>> {
        self.0.index.unsettled_runs(partition, numbers).boxed()
    }

    fn tick_evidence(&self, job: JobKey, due: Timestamp) -> BoxFuture<'_, Option<Evidence>> {
        async move { self.0.index.evidence(&job, (due - 1, due)).await }.boxed()
    }

    fn ranked_apps(&self) -> BoxFuture<'_, Option<BTreeSet<SmolStr>>> {
        self.0.index.jobs(uses::ranked_apps).map(Result::ok).boxed()
    }

    fn archive(&self, through: Option<Timestamp>, room: u64) -> BoxFuture<'_, anyhow::Result<()>> {
        self.0.index.archive(through, room).boxed()
    }
}

pub async fn work(options: Options, shared: Shared, stop: CancellationToken) -> anyhow::Result<()> {
    let Some(joined) = stop.run_until_cancelled(join(&options, &shared, &stop)).await else { return Ok(()) };
    let (control, halted) = joined?;
    let public_url = options.console_url(&control.scheduler.admin.host);
    let alerts = Arc::new(Alerts::new(control.clone(), public_url, options.remind_after));
    let metrics = Metrics::new(control.clone());
    shared.services.get_or_init(|| Services { control: control.clone(), alerts: alerts.clone(), metrics });

    // The careful tasks finish what they are doing before the admin stops.
    let (mut endless, mut careful) = (JoinSet::new(), JoinSet::new());
    control.scheduler.spawn(Arc::new(Indexed(control.clone())), &stop, &mut endless, &mut careful);
    endless.spawn(watch_shares(control.clone()));
    endless.spawn(keep_room_for_logs(control.clone()));
    endless.spawn(answer_requests(control.clone()));
    endless.spawn(reconcile(control.clone()));
    endless.spawn(raise_level(control.clone()));
    endless.spawn(purge_deleted(control.clone()));
    endless.spawn(note_late_logs(control.index.clone()));
    if options.slice.of > 1 {
        endless.spawn(answer_questions(control.index.clone(), questions()));
    }
    endless.spawn(watch_alerts(alerts.clone()));
    careful.spawn(deliver_alerts(alerts, stop.clone()).map(Ok));
    let (stopping, scheduler) = (stop.clone(), control.scheduler.clone());
    careful.spawn(async move { keep_sealed(&control.channels, &control.clock, stopping).map(Ok).await });

    // An admin with a part missing would be worse than none: the others would not take over from it.
    let mut outcome = tokio::select! {
        Some(ended) = careful.join_next() => ended.unwrap_or_else(|panic| Err(panic.into())),
        Ok(cause) = halted => Err(cause.into()),
        Some(ended) = endless.join_next() => Err(anyhow!("a part of the admin has stopped: {ended:?}")),
    };
    stop.cancel();
    while let Some(ended) = careful.join_next().await {
        outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
    }
    endless.shutdown().await;
    if outcome.is_ok() {
        scheduler.heartbeats.take_leave().await;
    }
    outcome
}

/// The receiver hears of stored data that this version cannot read.
async fn join(
    options: &Options,
    Shared { root_token, providers, .. }: &Shared,
    stop: &CancellationToken,
) -> anyhow::Result<(Arc<Control>, tokio::sync::oneshot::Receiver<StoreError>)> {
    let admin = AdminId::make()?;
    let traces = Traces::start(&admin.id)?;
    let store = Store::connect(&options.nats, &admin.connection_name("bulk"), BULK_PATIENCE).await?;
    let cluster = Arc::new(jetjob_jetstream::join(&store.with_patience(JOIN_PATIENCE), &options.of_cluster()).await?);
    let keys =
        Keys::load(root_token.to_string(), &kept_token(&options.data_dir, CHANNEL_KEY_FILE)?, cluster.info.id).await?;
    let clock = Clock::start();
    let mut scheduler = Scheduler::connect(
        admin.clone(),
        cluster.clone(),
        clock.clone(),
        store.clone(),
        (&options.nats, &options.data_dir),
    )
    .await?;
    scheduler.traces = traces;
    info!("admin {} has joined cluster {}", admin.id, cluster.info.id);
    let sources = (store.clone(), cluster.clone(), clock.clone());
    let (data_dir, limit_bytes) = (options.data_dir.clone(), options.index_megabytes << 20);
    let of_index = IndexOptions { data_dir, limit_bytes, slice: options.slice, questions: questions().names() };
    let (index, halted) = Index::start(sources, of_index, stop.clone())?;
    let channels = Channels::new(&store, keys);
    let people = People::new(&store, root_token.to_string(), providers.clone(), options.token_lifetime);
    let (scheduler, trail) = (Arc::new(scheduler), AuditTrail::new(&store));
    Ok((
        Arc::new(Control {
            cluster,
            clock,
            store,
            scheduler,
            index,
            channels,
            people,
            trail,
            shares: Shares::default(),
        }),
        halted,
    ))
}
