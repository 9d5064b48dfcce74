//! Works out what each app uses, and whether it takes more than its share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jetjob_admin_history::{HistoryCut, Index, IndexError, LogRoom, jobs};
use jetjob_api::Quotas;
use jetjob_messages::Excess;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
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
    let mut shares = in_index(index, &scheduler.quotas.all(), bounds).await?;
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

/// What the apps take of one slice of the index.
#[derive(Serialize, Deserialize)]
pub struct Uses {
    limit_bytes: u64,
    /// Runs in each second of the last minute, latest first.
    rates: Vec<(SmolStr, Vec<u64>)>,
    histories: Vec<(SmolStr, u64, Option<HistoryCut>)>,
    crowded: Vec<(JobKey, u64)>,
    /// Each with how far its runs have been taken in.
    put_off: Vec<(SmolStr, Timestamp)>,
}

pub async fn uses_of_index(index: Index, now: Timestamp) -> Result<Uses, IndexError> {
    let read = index.ask(move |database| {
        let (crowded, runs) = (database.crowded(), &database.runs);
        Ok(Uses {
            limit_bytes: database.limit_bytes,
            rates: runs.signals.rates(now).map(|(app, rates)| (app.clone(), rates.into())).collect(),
            histories: runs.table.apps.iter().map(|(app, it)| (app.clone(), it.bytes(), it.cut)).collect(),
            put_off: runs.put_off.apps.keys().map(|app| (app.clone(), runs.put_off.time)).collect(),
            crowded,
        })
    });
    read.await
}

/// Of the slices that answer.
async fn in_index(index: &Index, quotas: &BTreeMap<String, Quotas>, bounds: Bounds) -> Result<ByApp, IndexError> {
    let counts = index.jobs(jobs::counts).await?;
    let (mut shares, mut limit_bytes, mut all_rates) = (ByApp::new(), 0, BTreeMap::<SmolStr, Vec<u64>>::new());
    let (mut cuts, mut late) = (BTreeMap::<SmolStr, Timestamp>::new(), BTreeMap::<SmolStr, Timestamp>::new());
    // A quota says that an administrator has agreed to the rate.
    let is_allowed = |app: &str| quotas.get(app).is_some_and(|quotas| quotas.runs_per_second.is_some());
    for uses in index.try_each(uses_of_index, bounds.now).await.into_iter().flatten() {
        limit_bytes += uses.limit_bytes;
        for (app, rates) in uses.rates {
            let sums = all_rates.entry(app).or_insert_with(|| vec![0; rates.len()]);
            sums.iter_mut().zip(rates).for_each(|(sum, rate)| *sum += rate);
        }
        for (app, bytes, cut) in uses.histories {
            shares.entry(app.to_string()).or_default().usage.history_bytes += bytes;
            let cut = cut.filter(|cut| bounds.is_news(cut.at, cut.through) && !is_allowed(&app));
            cuts.extend(cut.map(|cut| cut.through).max(cuts.get(&app).copied()).map(|through| (app, through)));
        }
        for (job, runs) in uses.crowded {
            shares.entry(job.app().into()).or_default().excesses.push(Excess::Waiting { job, runs });
        }
        late.extend(
            uses.put_off.into_iter().filter(|(_, through)| bounds.now - *through > STEADY_SECONDS as i64 * 1000),
        );
    }
    for (app, rates) in all_rates {
        let share = shares.entry(app.to_string()).or_default();
        share.usage.runs_per_second = (rates.iter().sum::<u64>() as f64 / rates.len() as f64 * 100.0).round() / 100.0;
        // The latest second may not be folded yet.
        let steady = &rates[1..=STEADY_SECONDS];
        let lasts_ms = |per_second: u64| (limit_bytes / (per_second * RUN_BYTES).max(1)).saturating_mul(1000);
        let is_too_fast = |rate: &u64| *rate > 0 && lasts_ms(*rate) < bounds.long_enough_ms as u64;
        if steady.iter().all(is_too_fast) && !is_allowed(&app) {
            let per_second = steady.iter().sum::<u64>() / STEADY_SECONDS as u64;
            share.excesses.insert(0, Excess::Runs { per_second, lasts_ms: lasts_ms(per_second) as i64 });
        }
    }
    let mut add = |app: &str, excess| shares.entry(app.into()).or_default().excesses.push(excess);
    cuts.into_iter().for_each(|(app, through)| add(&app, Excess::History { through }));
    late.into_iter().for_each(|(app, through)| add(&app, Excess::PutOff { through }));
    for (app, jobs) in counts {
        if let Some(quota) = quotas.get(&app).and_then(|quotas| quotas.jobs).filter(|quota| jobs > *quota) {
            add(&app, Excess::Jobs { jobs, quota });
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
