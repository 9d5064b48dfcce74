//! Counts, for Prometheus, the runs that this admin has decided.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_api::Status;
use jetjob_engine::Measure;
use jetjob_protocol::SmolStr;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

/// Apps with a label of their own. The rest share [`OTHER_APPS`].
const MOST_APPS: usize = 100;
const OTHER_APPS: &str = "@other";
const LATENESS_SECONDS: [f64; 12] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0, 30.0, 300.0, 3600.0];
const DURATION_SECONDS: [f64; 11] = [0.01, 0.1, 0.5, 1.0, 5.0, 30.0, 60.0, 300.0, 1800.0, 7200.0, 43_200.0];

pub type Labels = Vec<(&'static str, String)>;

pub struct AppSeries {
    pub label: String,
    outcomes: [Counter; Status::OUTCOMES.len()],
    lateness: Histogram,
    duration: Histogram,
    steps: [Counter; Status::OUTCOMES.len()],
    step_duration: Histogram,
}

pub struct RunMetrics {
    apps: Mutex<BTreeMap<String, Arc<AppSeries>>>,
    pub outcomes: Family<Labels, Counter>,
    pub lateness: Family<Labels, Histogram>,
    pub duration: Family<Labels, Histogram>,
    pub steps: Family<Labels, Counter>,
    pub step_duration: Family<Labels, Histogram>,
}

impl RunMetrics {
    pub(crate) fn new() -> Self {
        Self {
            apps: Mutex::default(),
            outcomes: Family::default(),
            lateness: Family::new_with_constructor(|| Histogram::new(LATENESS_SECONDS)),
            duration: Family::new_with_constructor(|| Histogram::new(DURATION_SECONDS)),
            steps: Family::default(),
            step_duration: Family::new_with_constructor(|| Histogram::new(DURATION_SECONDS)),
        }
    }

    pub(crate) fn count(&self, measures: &[(SmolStr, Measure)]) {
        let seconds = |ms: i64| ms as f64 / 1000.0;
        let add = |counters: &[Counter], status, count| {
            Status::OUTCOMES.iter().position(|it| *it == status).inspect(|place| _ = counters[*place].inc_by(count));
        };
        for measures in measures.chunk_by(|one, other| one.0 == other.0) {
            let series = self.series(&measures[0].0);
            for (_, measure) in measures {
                match *measure {
                    Measure::Started { late_ms } => series.lateness.observe(seconds(late_ms)),
                    Measure::Skipped { ticks } => add(&series.outcomes, Status::Skipped, ticks),
                    Measure::Ended { status, took_ms } => {
                        add(&series.outcomes, status, 1);
                        took_ms.inspect(|ms| series.duration.observe(seconds(*ms)));
                    }
                    Measure::StepEnded { status, took_ms } => {
                        add(&series.steps, status, 1);
                        took_ms.inspect(|ms| series.step_duration.observe(seconds(*ms)));
                    }
                }
            }
        }
    }

    pub fn series(&self, app: &str) -> Arc<AppSeries> {
        let mut apps = self.apps.lock();
        let label = if apps.len() < MOST_APPS || apps.contains_key(app) { app } else { OTHER_APPS };
        if let Some(known) = apps.get(label) {
            return known.clone();
        }
        let labels = vec![("app", label.to_string())];
        let outcomes = |family: &Family<Labels, Counter>| {
            Status::OUTCOMES
                .map(|status| family.get_or_create(&[&labels[..], &[("status", status.to_string())]].concat()).clone())
        };
        let series = apps.entry(label.into()).or_insert_with(|| {
            Arc::new(AppSeries {
                label: label.into(),
                outcomes: outcomes(&self.outcomes),
                steps: outcomes(&self.steps),
                step_duration: self.step_duration.get_or_create(&labels).clone(),
                lateness: self.lateness.get_or_create(&labels).clone(),
                duration: self.duration.get_or_create(&labels).clone(),
            })
        });
        series.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_apps_makes_a_bounded_number_of_labels() {
        let metrics = RunMetrics::new();
        let labels: std::collections::BTreeSet<_> =
            (0..1000).map(|number| metrics.series(&format!("app-{number}")).label.clone()).collect();
        assert_eq!(labels.len(), MOST_APPS + 1);
        assert_eq!((&metrics.series("app-7").label[..], &metrics.series("app-700").label[..]), ("app-7", OTHER_APPS));
    }
}
