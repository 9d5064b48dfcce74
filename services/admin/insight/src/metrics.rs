//! Prometheus metrics. Each admin counts the runs of the partitions that it owns, so sums hold for the cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jetjob_admin_control::{Caller, Control};
use jetjob_admin_history::{Index, IndexError, jobs};
use jetjob_admin_scheduler::Labels;
use jetjob_engine::permit::partition_of;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::ExecutorState;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::timeout;

const FRESH_FOR: Duration = Duration::from_millis(500);
/// A scrape must not time out because NATS is slow.
const CHANNELS_WITHIN: Duration = Duration::from_secs(1);

/// For each app, in these partitions: the runs that wait, those that run, and the steps that wait for approval.
pub async fn open_runs(index: Index, partitions: Vec<bool>) -> Result<BTreeMap<String, [u64; 3]>, IndexError> {
    let mut apps = BTreeMap::<String, [u64; 3]>::new();
    for (job, open) in index.ask(|database| Ok(database.openings())).await? {
        let partition = index.names().id_of(&job).partition(partitions.len() as u16);
        let (sums, share) = (apps.entry(job.app().into()).or_default(), u64::from(partitions[usize::from(partition)]));
        sums.iter_mut()
            .zip([open.waiting, open.running, open.approvals])
            .for_each(|(sum, count)| *sum += share * count);
    }
    Ok(apps)
}

pub struct Metrics {
    control: Arc<Control>,
    started_at: Timestamp,
    rendered: tokio::sync::Mutex<Option<(Instant, String)>>,
}

impl Metrics {
    pub fn new(control: Arc<Control>) -> Self {
        Self { control, started_at: Timestamp::now(), rendered: tokio::sync::Mutex::default() }
    }

    /// Without the apps that the caller does not see. A flood of requests shares one measurement.
    pub async fn render(&self, caller: &Caller) -> String {
        let mut rendered = self.rendered.lock().await;
        rendered.take_if(|(at, _)| at.elapsed() > FRESH_FOR);
        if rendered.is_none() {
            let text = self.measure().await;
            *rendered = Some((Instant::now(), text));
        }
        let is_shown = |line: &&str| {
            let app = line.split_once("app=\"").and_then(|(_, rest)| rest.split('"').next());
            app.is_none_or(|app| caller.sees(app))
        };
        rendered.iter().flat_map(|(_, text)| text.split_inclusive('\n')).filter(is_shown).collect()
    }

    async fn measure(&self) -> String {
        let (control, index) = (&self.control, &self.control.index);
        let (mut registry, metrics) = (Registry::with_prefix("jetjob"), &control.scheduler.metrics);
        registry.register("runs", "Runs that ended, and ticks that were skipped", metrics.outcomes.clone());
        registry.register("run_lateness_seconds", "From a tick's time to its first start", metrics.lateness.clone());
        registry.register("run_duration_seconds", "From a run's first start to its end", metrics.duration.clone());
        registry.register("steps", "Steps of workflows that ended", metrics.steps.clone());
        registry.register("step_duration_seconds", "From a step's beginning to its end", metrics.step_duration.clone());
        let malformed: Counter = Counter::default();
        malformed.inc_by(control.store.malformed());
        registry.register("malformed_messages", "Messages that could not be read", malformed);

        let mut gauge = |name: &str, help: &str| {
            let family = Family::<Labels, Gauge>::default();
            registry.register(name, help, family.clone());
            move |labels: Labels, add: usize| _ = family.get_or_create(&labels).inc_by(add as i64)
        };
        let of_app = |app: &str| vec![("app", metrics.series(app).label.clone())];
        let (waiting, running) = (gauge("runs_waiting", "Runs that wait"), gauge("runs_running", "Runs under way"));
        let approvals = gauge("approvals_waiting", "Steps that wait for a yes or a no");
        let executors = gauge("executors", "Executors by state, which every admin reports");
        for (app, members) in &control.scheduler.heartbeats.roster().apps {
            for state in [ExecutorState::Online, ExecutorState::Draining, ExecutorState::Offline] {
                let count = members.iter().filter(|member| member.state() == state).count();
                executors([of_app(app), vec![("state", state.to_string())]].concat(), count);
            }
            waiting(of_app(app), 0);
            running(of_app(app), 0);
            approvals(of_app(app), 0);
        }
        let log_bytes = gauge("log_bytes", "The size of each app's logs, which every admin reports");
        let history_bytes = gauge("history_bytes", "The size of each app's runs in the index");
        let over_share = gauge("over_share", "In how many ways each app takes more than its share");
        for (app, share) in control.shares.known().iter().flat_map(|shares| shares.iter()) {
            log_bytes(of_app(app), share.usage.log_bytes as usize);
            history_bytes(of_app(app), share.usage.history_bytes as usize);
            over_share(of_app(app), share.excesses.len());
        }
        let owned = control.scheduler.claims.firing();
        let (pending, due) =
            (gauge("tasks_pending", "Tasks that have not fired"), gauge("tasks_due", "Those of them that are due"));
        let (tasks, now) = (&control.scheduler.tasks, control.clock.now().wall);
        let jobs = Vec::from_iter(tasks.known().all_pending().map(|(job, count)| (job.clone(), count)));
        for (job, count) in jobs {
            let (share, app) = (
                usize::from(owned[usize::from(control.cluster.partition_of(&job))]),
                of_app(index.names().name_of(&job).app()),
            );
            let late =
                if share == 0 { 0 } else { tasks.with(move |copy| copy.count_due(&job, now)).await.unwrap_or(0) };
            pending(app.clone(), share * count as usize);
            due(app, late as usize);
        }
        let (holding, wanting) =
            (gauge("pool_holding", "Permits that are held"), gauge("pool_waiting", "Attempts that wait for one"));
        let mut pools = BTreeSet::from_iter(control.scheduler.meta.rules().pools.keys().cloned());
        pools.retain(|pool| owned[usize::from(partition_of(pool, control.cluster.info.partitions))]);
        let (pools, (lag, _), open, apps, channels) = tokio::join!(
            control.scheduler.owners.pool_states(pools, 0),
            index.measure_lag(),
            index.try_each(open_runs, owned.clone()),
            index.jobs(jobs::counts),
            timeout(CHANNELS_WITHIN, control.channels.channel_states(control.clock.now().wall)),
        );
        for (pool, state) in pools {
            holding(vec![("pool", pool.to_string())], state.holding as usize);
            wanting(vec![("pool", pool.to_string())], state.waiting as usize);
        }
        let apps = apps.unwrap_or_default();
        // A counter that first appears at 1 shows no increase.
        apps.keys().for_each(|app| drop(metrics.series(app)));
        // An autoscaler needs its series also while the app has no executor.
        apps.keys().for_each(|app| [&pending, &due, &waiting].into_iter().for_each(|gauge| gauge(of_app(app), 0)));
        let channels = channels.ok().and_then(Result::ok).unwrap_or_default();
        let failing = channels.values().filter(|it| it.is_locked || it.setback.is_some() || !it.refusals.is_empty());
        for (app, counts) in open.into_iter().flatten().flatten() {
            [&waiting, &running, &approvals]
                .iter()
                .zip(counts)
                .for_each(|(gauge, it)| gauge(of_app(&app), it as usize));
        }
        for (name, help, value) in [
            ("partitions", "The cluster's partitions", owned.len()),
            ("partitions_owned", "Partitions whose jobs this admin fires", owned.iter().filter(|it| **it).count()),
            ("index_lag_entries", "Journal entries that this admin's index has yet to take in", lag as usize),
            ("channels_failing", "Alert channels that fail, wholly or for some addresses", failing.count()),
            ("start_time_seconds", "When this admin started, in Unix time", self.started_at.0 as usize / 1000),
            ("ready", "1 if this admin can work", control.scheduler.readiness().is_ok().into()),
            ("clock_skewed", "1 if its clock disagrees with NATS's", (control.clock.is_skewed() == Some(true)).into()),
        ] {
            let single: Gauge = Gauge::default();
            single.set(value as i64);
            registry.register(name, help, single);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}
