//! A file in which handlers note each of their starts.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use jetjob_protocol::Timestamp;
use jetjob_sdk::{CancellationToken, Context, Executor, NatsOptions};
use jetjob_testkit::{Api, Cluster, PATIENCE, Run, Status, json};
use serde_json::Value;
use tokio::time::{Duration, Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::support::{APP, key, next_second, path, script, with};

const FILE: &str = "ledger";
/// Shell that makes an entry.
pub const NOTE: &str = r#"echo "${JETJOB_JOB#*/},$JETJOB_SCHEDULED_AT,$JETJOB_RUN_ID,$JETJOB_FENCING_TOKEN" >> ledger"#;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub job: String,
    pub due: Option<Timestamp>,
    pub run: String,
    pub fencing_token: u64,
}

pub fn entries(cluster: &Cluster) -> Vec<Entry> {
    let read = |line: &String| {
        let [job, due, run, token] = line.split(',').collect::<Vec<_>>()[..] else { panic!("a torn entry: {line}") };
        Entry { job: job.into(), due: due.parse().ok(), run: run.into(), fencing_token: token.parse().unwrap() }
    };
    cluster.lines(FILE).iter().map(read).collect()
}

pub fn entries_of(cluster: &Cluster, name: &str) -> Vec<Entry> {
    entries(cluster).into_iter().filter(|entry| entry.job == name).collect()
}

/// In order, with any repeats.
pub fn dues_of(cluster: &Cluster, name: &str) -> Vec<Timestamp> {
    let mut dues: Vec<_> = entries_of(cluster, name).iter().filter_map(|entry| entry.due).collect();
    dues.sort();
    dues
}

pub fn noting(name: &str) -> Value {
    script(name, NOTE)
}

/// An executor on the Rust SDK whose handler `note` makes an entry. It starts no process for a run,
/// so a small machine can serve hundreds of jobs each second.
pub fn sdk_executor(cluster: &Cluster) -> AbortOnDropHandle<()> {
    let file = Arc::new(File::options().create(true).append(true).open(cluster.path(FILE)).unwrap());
    let note = move |context: Context| {
        let (job, due) = (context.job().name(), context.scheduled_at().unwrap());
        let line = format!("{job},{due},{},{}\n", context.run_id(), context.fencing_token());
        let written = (&*file).write_all(line.as_bytes());
        async move { Ok(written?) }
    };
    let executor = Executor::new(APP, NatsOptions::at(&cluster.nats_url())).concurrency(1000);
    let executor = executor.data_dir(cluster.path("sdk")).handler("note", note);
    AbortOnDropHandle::new(tokio::spawn(async { executor.run(CancellationToken::new()).await.unwrap() }))
}

/// Jobs that are due each second, and that skip no tick however slow the machine is.
pub struct Tickers<'a> {
    cluster: &'a Cluster,
    pub names: Vec<String>,
    /// A tick that all of them have.
    first: Timestamp,
}

impl<'a> Tickers<'a> {
    pub async fn scripts(cluster: &'a Cluster, count: usize) -> Self {
        Self::save(cluster, count, noting).await
    }

    /// For [`sdk_executor`].
    pub async fn handlers(cluster: &'a Cluster, count: usize) -> Self {
        Self::save(cluster, count, |name| json!({"app": APP, "name": name, "handler": "note", "overlap": "parallel"}))
            .await
    }

    async fn save(cluster: &'a Cluster, count: usize, job: impl Fn(&str) -> Value) -> Self {
        let names: Vec<_> = (0..count).map(|number| format!("tick-{number}")).collect();
        let settings = json!({"schedule": {"cron": "* * * * * ?"}, "max_waiting": 1000, "misfire_after": "1h"});
        let jobs: Vec<_> = names.iter().map(|name| with(job(name), settings.clone())).collect();
        cluster.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();
        Self { cluster, names, first: next_second() }
    }

    /// Waits until each job has run every tick up to one that is still to come, and asserts that none ran twice.
    pub async fn keep_ticking(&self) {
        self.wait_through(next_second()).await;
    }

    pub async fn wait_through(&self, last: Timestamp) {
        let (mut awaited, mut since) = (None, Instant::now());
        loop {
            let (looked_at, entries) = (Instant::now(), entries(self.cluster));
            let mut ran = BTreeSet::new();
            for entry in entries.iter().filter(|entry| entry.due.is_some()) {
                assert!(ran.insert((&entry.job, entry.due)), "a tick ran twice: {entry:?}");
            }
            let dues = (self.first.0..=last.0).step_by(1000).map(|due| Some(Timestamp(due)));
            let mut ticks = dues.flat_map(|due| self.names.iter().map(move |name| (name, due)));
            let Some((name, due)) = ticks.find(|tick| !ran.contains(tick)) else { return };
            if awaited.replace((name, due)) != Some((name, due)) {
                since = Instant::now();
            } else if since.elapsed() > PATIENCE {
                let run = self.cluster.api().runs(&key(name)).await.into_iter().find(|run| run.scheduled_at == due);
                panic!("{name} never ran for {due:?}; on record is {run:#?}");
            }
            // A long ledger takes a while to read, and the executor may be on this thread.
            sleep(Duration::from_millis(200) + 4 * looked_at.elapsed()).await;
        }
    }

    /// Pauses the jobs, and asserts that the record shows just what the handlers did.
    pub async fn assert_history(&self, api: &Api) {
        let last = next_second() - 1000;
        api.post(&format!("/api/v1/apps/{APP}/pause"), json!({})).await.success();
        self.wait_through(last).await;
        let entries = entries(self.cluster);
        for name in &self.names {
            let noted: Vec<_> = entries.iter().filter(|entry| entry.job == *name && entry.due <= Some(last)).collect();
            if api.get(&path(name)).await.success().body["overlap"] == "serial" {
                assert!(noted.is_sorted_by(|a, b| a.due < b.due && a.fencing_token < b.fencing_token), "{noted:#?}");
            }

            let is_done = |run: &Run| run.scheduled_at == Some(last) && run.status.has_ended();
            let mut runs = api.wait_for_runs(&key(name), |runs| runs.iter().any(is_done)).await;
            runs.retain(|run| run.scheduled_at <= Some(last));
            for run in &runs {
                assert_eq!((run.status, run.attempts.len()), (Status::Succeeded, 1), "{run:#?}");
            }
            let recorded: BTreeMap<_, _> = runs.iter().map(|run| (run.id.to_string(), run.scheduled_at)).collect();
            assert_eq!(recorded, noted.iter().map(|entry| (entry.run.clone(), entry.due)).collect());
        }
    }
}
