//! A cluster under load: setting it going, waiting for it to recover, and gathering the evidence.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jetjob_api::Run;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Admin, Method};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::audit::{Audit, Evidence, Finding};
use super::caller::{self, Answers};
use super::load::{self, CHILD, Job, POOL, POOL_LIMIT, Role, TASKS};
use super::notes::{Notes, most_at_once};
use super::probe::Probe;
use super::rig::{EACH, NOTES, Rig};
use super::strike::Strike;
use crate::clock::progress;

/// Past this, the cluster counts as not recovering.
pub const PATIENCE: Duration = Duration::from_secs(120);
const SAY_WAITING_EVERY: Duration = Duration::from_secs(10);
const LAST_RESULTS_WITHIN: Duration = Duration::from_secs(45);

pub struct Trial {
    pub rig: Rig,
    pub jobs: Vec<Job>,
    pub notes: Notes,
    pub quick: bool,
    answers: Arc<Mutex<Answers>>,
    caller: JoinSet<()>,
    /// Recovery waits for ticks that are less late than this.
    pub on_time_ms: i64,
    /// Ticks in this range, but for its start, must be accounted for.
    pub due: (Timestamp, Timestamp),
}

/// Repeats `check` until it passes, saying now and then why it does not.
pub async fn until<T>(what: &str, mut check: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let (began, mut reminders) = (Instant::now(), 1);
    loop {
        match check().await {
            Ok(value) => return Ok(value),
            Err(cause) if began.elapsed() > PATIENCE => bail!("waited {PATIENCE:?} in vain for {what}: {cause:#}"),
            Err(cause) if began.elapsed() > SAY_WAITING_EVERY * reminders => {
                progress(format_args!("waiting for {what}: {cause:#}"));
                reminders += 1;
            }
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

fn saved((status, text): (u16, String)) -> Result<()> {
    ensure!(matches!(status, 200 | 201), "the admin answers {status}: {text}");
    Ok(())
}

impl Trial {
    pub async fn start(binary: &Path, dir: &Path, quick: bool, admin_env: &[(String, String)]) -> Result<Self> {
        let partitions = if quick { 4 } else { 16 };
        let notes = Notes::create(&dir.join(NOTES))?;
        let rig = Rig::start(binary, dir, partitions, admin_env).await?;
        let now = Timestamp::now();
        Ok(Self {
            rig,
            jobs: load::jobs(partitions, now),
            notes,
            quick,
            answers: Arc::default(),
            caller: JoinSet::new(),
            on_time_ms: 1000,
            due: (now, now),
        })
    }

    pub async fn begin_load(&mut self) -> Result<()> {
        until("the cluster to form", async || self.rig.check_whole().await).await?;
        let (path, pool) = (format!("/api/v1/pools/{POOL}"), json!({"limit": POOL_LIMIT}));
        until("the pool to be saved", async || saved(self.rig.ask(0, Method::PUT, &path, Some(&pool)).await?)).await?;
        self.save(&load::unscheduled(CHILD, json!({"overlap": "parallel", "max_waiting": 100}))).await?;
        for job in &self.jobs {
            self.save(&job.definition(false)).await?;
        }
        self.save(&load::unscheduled(TASKS, json!({}))).await?;
        self.caller
            .spawn(caller::call(self.rig.admins.iter().map(Admin::api).cloned().collect(), self.answers.clone()));
        self.due = (Timestamp::now(), Timestamp::now());
        self.recover().await
    }

    async fn save(&self, job: &Value) -> Result<()> {
        until("a job to be saved", async || saved(self.rig.save(0, job).await?)).await
    }

    /// Waits until every tick since `after` of the jobs that wait for nothing has started.
    pub async fn carry_on(&mut self, after: Timestamp) -> Result<()> {
        let through = Timestamp::now();
        until("the others to carry on", async || {
            self.notes.read_on()?;
            for job in self.jobs.iter().filter(|job| job.is_prompt()) {
                if let Some(due) = job.ticks(after, through).find(|due| self.notes.start_of(&job.name, *due).is_none())
                {
                    bail!("the tick {due} of {} has not started", job.name);
                }
            }
            Ok(())
        })
        .await
    }

    /// Waits until the cluster is whole, and runs start and end on time.
    pub async fn recover(&mut self) -> Result<()> {
        let (mended, probe) = (Timestamp::now(), Probe::on(self.rig.node(0)).await);
        let on_time = self.on_time_ms;
        until("the cluster to recover", async || {
            if let Err(cause) = self.rig.check_running() {
                return Ok(Err(cause));
            }
            self.notes.read_on()?;
            // The serial job starts a run only once the result of the one before has arrived.
            for job in self.jobs.iter().filter(|job| job.role == Role::Queued || job.name == "serial") {
                let is_on_time = |due| self.notes.start_of(&job.name, due).is_some_and(|at| at - due < on_time);
                ensure!(job.ticks(mended, Timestamp::now()).any(is_on_time), "{} is not on time", job.name);
            }
            // Leaked permits would let fewer than the limit run at once.
            let pooled = |job: &str| self.jobs.iter().any(|it| it.role == Role::Pooled && it.name == job);
            let notes = self.notes.all.iter().rev().take_while(|note| note.at > mended);
            let most = most_at_once(notes.filter(|note| pooled(&note.job))).0;
            ensure!(most >= POOL_LIMIT, "the pool has run at most {most} at once");
            self.rig.check_whole().await?;
            match probe.lagging().await {
                Some(name) => bail!("the {name} lacks a leader or a replica"),
                None => Ok(Ok(())),
            }
        })
        .await??;
        self.due.1 = Timestamp::now();
        Ok(())
    }

    pub async fn end_load(&mut self) -> Result<()> {
        self.due.1 = Timestamp::now();
        self.caller.shutdown().await;
        for job in &self.jobs {
            self.save(&job.definition(true)).await?;
        }
        Ok(())
    }

    /// Audits until the last results are in, or have had their time.
    pub async fn audit(&mut self, strikes: &[Strike]) -> Result<(Audit, Vec<Run>)> {
        let began = Instant::now();
        loop {
            let history = self.rig.history(0).await.context("cannot read the history")?;
            self.notes.read_on()?;
            let tasks = &self.answers.lock().unwrap().clone();
            let evidence =
                Evidence { jobs: &self.jobs, due: self.due, notes: &self.notes.all, history: &history, strikes, tasks };
            let mut audit = evidence.audit();
            for admin in 1..EACH {
                if self.rig.history(admin).await.ok().as_ref() != Some(&history) {
                    audit.found(Finding::Unexplained, format!("admin-0 and admin-{admin} show different histories"));
                }
            }
            if audit.is_clean() || began.elapsed() > LAST_RESULTS_WITHIN {
                return Ok((audit, history));
            }
            sleep(Duration::from_secs(1)).await;
        }
    }
}
