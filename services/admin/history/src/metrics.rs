//! Prometheus metrics. Each admin counts the runs of the partitions that it owns, so sums hold for the cluster.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jetjob_engine::journal::{Entry, Position};
use jetjob_protocol::wire::ExecutorState;
use jetjob_protocol::{SmolStr, Timestamp};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tokio::time::timeout;

use crate::access::Caller;
use crate::index::signals::OUTCOMES;
use crate::index::{Index, jobs};
use crate::lock;
use crate::node::Node;

/// Apps with a label of their own. The rest share [`OTHER_APPS`].
const MOST_APPS: usize = 100;
const OTHER_APPS: &str = "@other";
const FRESH_FOR: Duration = Duration::from_millis(500);
/// A scrape must not time out because NATS is slow.
const CHANNELS_WITHIN: Duration = Duration::from_secs(1);
const LATENESS_SECONDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0, 3600.0];
const DURATION_SECONDS: [f64; 11] = [0.01, 0.1, 0.5, 1.0, 5.0, 30.0, 60.0, 300.0, 1800.0, 7200.0, 43_200.0];

type Labels = Vec<(&'static str, String)>;

pub struct AppSeries {
    label: String,
    pub outcomes: [Counter; OUTCOMES.len()],
    pub lateness: Histogram,
    pub duration: Histogram,
}

pub struct RunMetrics {
    admin: SmolStr,
    started_at: Timestamp,
    /// For each partition, the last entry of this admin's that was counted.
    counted: Mutex<BTreeMap<u16, Position>>,
    apps: Mutex<BTreeMap<String, Arc<AppSeries>>>,
    outcomes: Family<Labels, Counter>,
    lateness: Family<Labels, Histogram>,
    duration: Family<Labels, Histogram>,
    rendered: tokio::sync::Mutex<Option<(Instant, String)>>,
}

impl RunMetrics {
    pub fn new(admin: SmolStr) -> Self {
        Self {
            admin,
            started_at: Timestamp::now(),
            rendered: tokio::sync::Mutex::default(),
            counted: Mutex::default(),
            apps: Mutex::default(),
            outcomes: Family::default(),
            lateness: Family::new_with_constructor(|| Histogram::new(LATENESS_SECONDS)),
            duration: Family::new_with_constructor(|| Histogram::new(DURATION_SECONDS)),
        }
    }

    /// Whether this admin wrote the entry and has yet to count it. An index that is built again reads it twice.
    pub fn claim(&self, partition: u16, entry: &Entry) -> bool {
        let (mut counted, position) = (lock(&self.counted), entry.position());
        let last = counted.get(&partition).copied().unwrap_or_default();
        let is_own = entry.takeover.as_ref().map_or(entry.epoch == last.epoch, |takeover| takeover.admin == self.admin);
        let is_new = is_own && position > last;
        counted.extend(is_new.then_some((partition, position)));
        is_new
    }

    pub fn series(&self, app: &str) -> Arc<AppSeries> {
        let mut apps = lock(&self.apps);
        let label = if apps.len() < MOST_APPS || apps.contains_key(app) { app } else { OTHER_APPS };
        let labels = vec![("app", label.to_string())];
        let outcome =
            |status: String| self.outcomes.get_or_create(&[&labels[..], &[("status", status)]].concat()).clone();
        let series = apps.entry(label.into()).or_insert_with(|| {
            Arc::new(AppSeries {
                label: label.into(),
                outcomes: OUTCOMES.map(|status| outcome(status.to_string())),
                lateness: self.lateness.get_or_create(&labels).clone(),
                duration: self.duration.get_or_create(&labels).clone(),
            })
        });
        series.clone()
    }
}

/// Without the apps that the caller does not see. A flood of requests shares one measurement.
pub async fn render(node: &Node, index: &Index, caller: &Caller) -> String {
    let mut rendered = node.metrics.rendered.lock().await;
    rendered.take_if(|(at, _)| at.elapsed() > FRESH_FOR);
    if rendered.is_none() {
        let text = measure(node, index).await;
        *rendered = Some((Instant::now(), text));
    }
    let is_shown = |line: &&str| {
        let app = line.split_once("app=\"").and_then(|(_, rest)| rest.split('"').next());
        app.is_none_or(|app| caller.sees(app))
    };
    rendered.iter().flat_map(|(_, text)| text.split_inclusive('\n')).filter(is_shown).collect()
}

async fn measure(node: &Node, index: &Index) -> String {
    let (mut registry, metrics) = (Registry::with_prefix("jetjob"), &node.metrics);
    registry.register("runs", "Runs that ended, and ticks that were skipped", metrics.outcomes.clone());
    registry.register("run_lateness_seconds", "From a tick's time to its first start", metrics.lateness.clone());
    registry.register("run_duration_seconds", "From a run's first start to its end", metrics.duration.clone());
    let malformed: Counter = Counter::default();
    malformed.inc_by(node.malformed());
    registry.register("malformed_messages", "Messages that could not be read", malformed);

    let mut gauge = |name: &str, help: &str| {
        let family = Family::<Labels, Gauge>::default();
        registry.register(name, help, family.clone());
        move |labels: Labels, add: usize| _ = family.get_or_create(&labels).inc_by(add as i64)
    };
    let of_app = |app: &str| vec![("app", metrics.series(app).label.clone())];
    let (waiting, running) = (gauge("runs_waiting", "Runs that wait"), gauge("runs_running", "Runs under way"));
    let executors = gauge("executors", "Executors by state, which every admin reports");
    for (app, members) in &node.roster().apps {
        for state in [ExecutorState::Online, ExecutorState::Draining, ExecutorState::Offline] {
            let count = members.iter().filter(|member| member.state() == state).count();
            executors([of_app(app), vec![("state", state.to_string())]].concat(), count);
        }
        waiting(of_app(app), 0);
        running(of_app(app), 0);
    }
    let owned: Vec<bool> = lock(&node.partitions).iter().map(|standing| standing.is_firing).collect();
    let (lag, indexed, channels) = tokio::join!(
        index.measure_lag(),
        index.ask(|database| Ok((database.openings(), jobs::counts(&database.sql)?))),
        timeout(CHANNELS_WITHIN, node.alerts.channel_states(node.now().wall)),
    );
    let (openings, apps) = indexed.unwrap_or_default();
    // A counter that first appears at 1 shows no increase.
    apps.keys().for_each(|app| drop(metrics.series(app)));
    let channels = channels.ok().and_then(Result::ok).unwrap_or_default();
    let failing = channels.values().filter(|it| it.is_locked || it.setback.is_some() || !it.refusals.is_empty());
    for (job, open) in openings {
        let share = usize::from(owned[usize::from(job.partition(node.cluster.partitions))]);
        waiting(of_app(job.app()), share * open.waiting as usize);
        running(of_app(job.app()), share * open.running as usize);
    }
    for (name, help, value) in [
        ("partitions", "The cluster's partitions", owned.len()),
        ("partitions_owned", "Partitions whose jobs this admin fires", owned.iter().filter(|it| **it).count()),
        ("index_lag_entries", "Journal entries that this admin's index has yet to take in", lag as usize),
        ("channels_failing", "Alert channels that fail, wholly or for some addresses", failing.count()),
        ("start_time_seconds", "When this admin started, in Unix time", metrics.started_at.0 as usize / 1000),
        ("ready", "1 if this admin can work", node.readiness().is_ok().into()),
        ("clock_skewed", "1 if its clock disagrees with NATS's", (lock(&node.clock).is_skewed() == Some(true)).into()),
    ] {
        let single: Gauge = Gauge::default();
        single.set(value as i64);
        registry.register(name, help, single);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("a string takes any text");
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_apps_makes_a_bounded_number_of_labels() {
        let metrics = RunMetrics::new("admin".into());
        let labels: std::collections::BTreeSet<_> =
            (0..1000).map(|number| metrics.series(&format!("app-{number}")).label.clone()).collect();
        assert_eq!(labels.len(), MOST_APPS + 1);
        assert_eq!((&metrics.series("app-7").label[..], &metrics.series("app-700").label[..]), ("app-7", OTHER_APPS));
    }
}
