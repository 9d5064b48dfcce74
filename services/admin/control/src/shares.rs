//! Works out what each app uses, and whether it takes more than its share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jetjob_admin_history::{Database, LogRoom, jobs};
use jetjob_api::Quotas;
use jetjob_messages::Excess;
use jetjob_protocol::Timestamp;
use tokio::time::sleep;
use tracing::debug;

use crate::known_shares::Share;
use crate::operations::Control;

const LOOK_EVERY: Duration = Duration::from_secs(2);
/// History that lasts this long, or half of the retention, is worth no warning.
const LONG_ENOUGH_MS: i64 = 86_400_000;
/// An app is told for this long after it has last given way.
const TELL_FOR_MS: i64 = 3_600_000;
/// A burst is over sooner.
const STEADY_SECONDS: usize = 5;
const RUN_BYTES: u64 = 200;
const MANY_EXECUTORS: usize = 1000;

type ByApp = BTreeMap<String, Share>;

/// What makes a cut of history or logs worth telling of.
#[derive(Clone, Copy)]
struct Bounds {
    now: Timestamp,
    long_enough_ms: i64,
}

impl Bounds {
    fn is_news(self, at: Timestamp, through: Timestamp) -> bool {
        self.now - at < TELL_FOR_MS && at - through < self.long_enough_ms
    }
}

pub async fn watch_shares(control: Arc<Control>) {
    loop {
        match look(&control).await {
            Ok(shares) => *control.shares.0.lock() = Some(Arc::new(shares)),
            Err(cause) => debug!("looking at the apps' shares: {cause:#}"),
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn look(control: &Control) -> anyhow::Result<ByApp> {
    let Control { cluster, clock, scheduler, index, channels, .. } = control;
    let bounds = Bounds { now: clock.now().wall, long_enough_ms: LONG_ENOUGH_MS.min(cluster.retention.0 / 2) };
    let quotas = scheduler.quotas.all();
    let mut shares = index.ask(move |database| in_index(database, &quotas, bounds)).await?;
    for (app, logs) in index.log_use.values().await? {
        let share = shares.entry(app).or_default();
        share.usage.log_bytes = logs.bytes;
        let cut = logs.cut.filter(|cut| bounds.is_news(cut.at, cut.through));
        share.excesses.extend(cut.map(|cut| Excess::Logs {
            bytes: logs.bytes,
            through: cut.through,
            quota: cut.quota,
        }));
    }
    for (job, pending) in scheduler.tasks.known().all_pending() {
        shares.entry(index.names().name_of(job).app().into()).or_default().usage.tasks += pending;
    }
    let mut add = |app: &str, excess| {
        let excesses = &mut shares.entry(app.into()).or_default().excesses;
        excesses.extend(Some(excess).filter(|excess| !excesses.contains(excess)));
    };
    let (roster, peers, quotas) = (scheduler.heartbeats.roster(), scheduler.heartbeats.peers(), scheduler.quotas.all());
    for (app, _) in roster.apps.iter().filter(|(_, executors)| executors.len() > MANY_EXECUTORS) {
        let expected = channels.settings.get(app).await?.value.map_or(0, |settings| settings.min_executors as usize);
        let online = roster.online(app).count();
        if online > MANY_EXECUTORS.max(2 * expected) {
            add(app, Excess::Executors { online });
        }
    }
    for beat in peers.values().filter(|peer| peer.is_online(&peers)).map(|peer| &peer.beat) {
        beat.floods.iter().for_each(|(app, flood)| add(app, Excess::Flood(*flood)));
        for (app, _) in beat.paced.iter().filter(|(_, paced)| paced.held_for as usize >= STEADY_SECONDS) {
            let quota = quotas.get(app.as_str()).and_then(|quotas| quotas.runs_per_second);
            quota.into_iter().for_each(|per_second| add(app, Excess::RunQuota { per_second }));
        }
    }
    Ok(shares)
}

fn in_index(database: &mut Database, quotas: &BTreeMap<String, Quotas>, bounds: Bounds) -> anyhow::Result<ByApp> {
    let mut shares = ByApp::new();
    // A quota says that an administrator has agreed to the rate.
    let is_allowed = |app: &str| quotas.get(app).is_some_and(|quotas| quotas.runs_per_second.is_some());
    for (app, rates) in database.runs.signals.rates(bounds.now) {
        let share = shares.entry(app.to_string()).or_default();
        share.usage.runs_per_second = (rates.iter().sum::<u64>() as f64 / rates.len() as f64 * 100.0).round() / 100.0;
        // The latest second may not be folded yet.
        let steady = &rates[1..=STEADY_SECONDS];
        let lasts_ms = |per_second: u64| (database.limit_bytes / (per_second * RUN_BYTES).max(1)).saturating_mul(1000);
        let is_too_fast = |rate: &u64| *rate > 0 && lasts_ms(*rate) < bounds.long_enough_ms as u64;
        if steady.iter().all(is_too_fast) && !is_allowed(app) {
            let per_second = steady.iter().sum::<u64>() / STEADY_SECONDS as u64;
            share.excesses.push(Excess::Runs { per_second, lasts_ms: lasts_ms(per_second) as i64 });
        }
    }
    for (app, history) in &database.runs.table.apps {
        let share = shares.entry(app.to_string()).or_default();
        share.usage.history_bytes = history.bytes();
        let cut = history.cut.filter(|cut| bounds.is_news(cut.at, cut.through) && !is_allowed(app));
        share.excesses.extend(cut.map(|cut| Excess::History { through: cut.through }));
    }
    for (job, runs) in database.crowded() {
        shares.entry(job.app().into()).or_default().excesses.push(Excess::Waiting { job, runs });
    }
    if quotas.values().any(|quotas| quotas.jobs.is_some()) {
        for (app, jobs) in jobs::counts(&database.sql)? {
            if let Some(quota) = quotas.get(&app).and_then(|quotas| quotas.jobs).filter(|quota| jobs > *quota) {
                shares.entry(app).or_default().excesses.push(Excess::Jobs { jobs, quota });
            }
        }
    }
    Ok(shares)
}

/// The caretaker does it. An admin of level 1 leaves it to NATS.
pub async fn keep_room_for_logs(control: Arc<Control>) {
    let is_mine = || control.store.level() >= 2 && control.scheduler.claims.is_caretaker();
    loop {
        if is_mine()
            && let Ok(mut room) = LogRoom::open(&control.index).await
        {
            while is_mine() {
                if let Err(cause) = room.take_turn(&control.scheduler.quotas.all()).await {
                    debug!("making room for logs: {cause:#}");
                }
            }
        }
        sleep(LOOK_EVERY / 4).await;
    }
}
