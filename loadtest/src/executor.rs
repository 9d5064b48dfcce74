//! The no-op executor: a process of its own that notes each start in memory and hands the notes over by HTTP.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use futures_util::future::try_join_all;
use jetjob_sdk::{CancellationToken, Context, Executor, Failure, NatsOptions};
use jetjob_testkit::{Process, free_port};
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::clock::{now_us, wait_until};
use crate::options::Options;
use crate::peer::{self, PeerOptions};
use crate::plan::{HANDLER, LABEL, LIST_HANDLER, LOGGING_HANDLER, STEP_HANDLER, TASK_HANDLER, job_number};
use crate::processes::Tether;
use crate::starts::{NOTES, START_BYTES, Start, TASKS, Totals, note_start, note_step};

#[derive(clap::Args)]
pub struct Settings {
    /// `{}` stands for the number of each copy.
    app: String,
    port: u16,
    concurrency: usize,
    data_dir: PathBuf,
    /// Executors in this one process.
    copies: u32,
}

pub async fn serve(settings: Settings, options: Options) -> Result<()> {
    let listener = TcpListener::bind(("127.0.0.1", settings.port)).await?.tap_io(|socket| {
        let _ = socket.set_nodelay(true);
    });
    let routes = Router::new()
        .route("/totals", get(async || Json(NOTES.lock().unwrap().0)))
        .route("/tasks", post(async || Json(std::mem::take(&mut *TASKS.lock().unwrap()))))
        .route("/alerts", post(note_alerts).get(async || Json(ALERTS.load(Ordering::Relaxed))))
        .route("/starts", post(async || std::mem::take(&mut NOTES.lock().unwrap().1)));
    if options.peer.peer.is_some() {
        let protocol = peer::executor::join(&options.peer, &settings.app, &url(settings.port)).await?;
        return Ok(axum::serve(listener, routes.merge(protocol)).await?);
    }
    tokio::spawn(axum::serve(listener, routes).into_future());
    let executor = |copy: u32| {
        Executor::new(&settings.app.replace("{}", &copy.to_string()), options.given.nats.clone())
            .name(format!("noop-{}-{copy}", settings.port))
            .data_dir(settings.data_dir.join(format!("{copy}")))
            .concurrency(settings.concurrency)
            .label(LABEL.0, LABEL.1)
            .handler(HANDLER, noop)
            .handler(TASK_HANDLER, task)
            .handler(LOGGING_HANDLER, log)
            .handler(STEP_HANDLER, step)
            .handler(LIST_HANDLER, list)
            .run(CancellationToken::new())
    };
    try_join_all((0..settings.copies).map(executor).map(tokio::spawn))
        .await?
        .into_iter()
        .try_for_each(|ended| Ok(ended?))
}

/// The notices that have come about jobs whose names begin with [`FAILING`].
static ALERTS: AtomicUsize = AtomicUsize::new(0);
pub const FAILING: &str = "failing-";

async fn note_alerts(notices: String) {
    ALERTS.fetch_add(notices.matches(&format!("\"job\":\"{FAILING}")).count(), Ordering::Relaxed);
}

async fn noop(context: Context) -> Result<(), Failure> {
    note_start(job_number(context.job().name()), context.scheduled_at().map(|due| due.0));
    if let Ok(milliseconds) = context.params().parse() {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
    Ok(())
}

async fn task(context: Context) -> Result<(), Failure> {
    let late_us = now_us() - context.scheduled_at().unwrap_or_default().0 * 1000;
    TASKS.lock().unwrap().push((context.params().parse()?, late_us.try_into()?));
    Ok(())
}

async fn step(context: Context) -> Result<(), Failure> {
    note_step();
    Ok(context.set_output(context.item_index())?)
}

async fn list(context: Context) -> Result<(), Failure> {
    Ok(context.set_output(Vec::from_iter(0..context.params().parse::<u32>()?))?)
}

/// Logs as many lines of a kilobyte as its params say.
async fn log(context: Context) -> Result<String, Failure> {
    for line in 0..context.params().parse::<u32>()? {
        context.log_ready().await;
        context.log(format!("{line:1000}"));
    }
    Ok(format!("logged {}", context.params()))
}

fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// A running no-op executor, as the harness sees it.
pub struct Noop {
    _tether: Tether,
    pub process: Process,
    pub url: String,
    http: reqwest::Client,
    _data_dir: TempDir,
}

impl Noop {
    pub async fn start(app: &str, (copies, slots): (u32, u32), nats: &NatsOptions, peer: &PeerOptions) -> Result<Self> {
        let (port, data_dir) = (free_port(), TempDir::with_prefix("jetjob-noop-")?);
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(["executor", app, &port.to_string(), &slots.to_string()])
            .arg(data_dir.path())
            .arg(copies.to_string());
        pass_nats(nats, &mut command);
        peer.pass_to(&mut command);
        let process = Process::spawn("the no-op executor", command);
        let _tether = Tether::new(process.pid())?;
        let noop = Self { _tether, process, url: url(port), http: crate::http::client()?, _data_dir: data_dir };
        let answers = async || {
            noop.check()?;
            Ok(noop.totals().await.is_ok())
        };
        wait_until("an executor to start", answers).await?;
        Ok(noop)
    }

    pub fn check(&self) -> Result<()> {
        match self.process.exit_status() {
            Some(exit) => bail!("an executor has ended ({exit}): {}", self.process.output().trim_end()),
            None => Ok(()),
        }
    }

    pub async fn totals(&self) -> Result<Totals> {
        self.check()?;
        let response = self.http.get(format!("{}/totals", self.url)).send().await;
        Ok(response.context("an executor does not answer")?.json().await?)
    }

    /// The tasks that have started since the last call.
    pub async fn take_tasks(&self) -> Result<Vec<(u32, i32)>> {
        self.check()?;
        Ok(self.http.post(format!("{}/tasks", self.url)).send().await?.json().await?)
    }

    /// Hands over the starts since the last call, and tells how many there were.
    pub async fn take_starts(&self, take: impl FnMut(Start)) -> Result<usize> {
        self.check()?;
        let bytes = self.http.post(format!("{}/starts", self.url)).send().await?.bytes().await?;
        bytes.as_chunks().0.iter().map(Start::from_bytes).for_each(take);
        Ok(bytes.len() / START_BYTES)
    }
}

pub async fn totals(executors: &[Noop]) -> Result<Totals> {
    let mut sum = Totals::default();
    for executor in executors {
        let Totals { started, steps, reported } = executor.totals().await?;
        sum = Totals { started: sum.started + started, steps: sum.steps + steps, reported: sum.reported + reported };
    }
    Ok(sum)
}

/// As variables, which other users cannot read.
pub fn pass_nats(nats: &NatsOptions, command: &mut Command) {
    let texts = [
        ("JETJOB_NATS", Some(nats.nats.join(",")).filter(|urls| !urls.is_empty())),
        ("JETJOB_NATS_USER", nats.nats_user.clone()),
        ("JETJOB_NATS_PASSWORD", nats.nats_password.clone()),
        ("JETJOB_NATS_TOKEN", nats.nats_token.clone()),
    ];
    let files = [
        ("JETJOB_NATS_CREDS", nats.nats_creds.clone()),
        ("JETJOB_NATS_TLS_CA", nats.nats_tls_ca.clone()),
        ("JETJOB_NATS_TLS_CERT", nats.nats_tls_cert.clone()),
        ("JETJOB_NATS_TLS_KEY", nats.nats_tls_key.clone()),
    ];
    for (name, value) in texts.map(|(name, text)| (name, text.map(PathBuf::from))).into_iter().chain(files) {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}
