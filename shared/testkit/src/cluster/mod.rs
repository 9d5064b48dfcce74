//! A whole jetjob: NATS, admins and executors, driven as a user would.

mod admin;
mod api;
mod executor;
mod node;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs};

use tempfile::TempDir;

use crate::wait::until;
use crate::{Nats, NatsCluster, Output, PATIENCE, run};
pub use admin::{Admin, AdminBuilder};
pub use api::{Api, Response};
pub use executor::{Executor, ExecutorBuilder};

/// Of the `JETJOB_` variables in the test's own environment, only these reach its processes.
const INHERITED: [&str; 2] = ["JETJOB_CACHE_DIR", "JETJOB_NATS_DOWNLOAD_URL"];

/// NATS and the jetjob processes on it. It begins with no admin and no executor.
pub struct Cluster {
    executors: Mutex<Vec<Executor>>,
    admins: Mutex<Vec<Admin>>,
    nats: NatsCluster,
    binary: PathBuf,
    token: String,
    dir: TempDir,
}

impl Cluster {
    /// On one new server. `binary` is the path of `jetjob`, such as `env!("CARGO_BIN_EXE_jetjob")`.
    pub async fn new(binary: impl Into<PathBuf>) -> Self {
        Self::on(binary, Nats::start().await)
    }

    /// Admins and executors are given the server's credentials.
    pub fn on(binary: impl Into<PathBuf>, nats: Nats) -> Self {
        Self::on_nats_cluster(binary, NatsCluster { nodes: vec![nats] })
    }

    /// Admins are given as many stream replicas as there are nodes.
    pub fn on_nats_cluster(binary: impl Into<PathBuf>, nats: NatsCluster) -> Self {
        Self {
            executors: Mutex::default(),
            admins: Mutex::default(),
            nats,
            binary: std::path::absolute(binary.into()).expect("the binary has a path"),
            token: uuid::Uuid::new_v4().simple().to_string(),
            dir: TempDir::with_prefix("jetjob-test-").expect("a temporary directory can be made"),
        }
    }

    /// The server, or the first of several.
    pub fn nats(&self) -> &Nats {
        &self.nats.nodes[0]
    }

    pub fn nats_cluster(&self) -> &NatsCluster {
        &self.nats
    }

    pub fn nats_url(&self) -> String {
        self.nats.url()
    }

    /// The root token of every admin.
    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn admin(&self) -> AdminBuilder<'_> {
        let mut command = self.service("admin");
        command.env("JETJOB_ROOT_TOKEN", &self.token);
        if self.nats.nodes.len() > 1 {
            command.env("JETJOB_STREAM_REPLICAS", self.nats.nodes.len().to_string());
        }
        AdminBuilder { started: &self.admins, token: &self.token, command, nats: self.nats_url() }
    }

    /// Starts admins all at once, and waits until each is ready.
    pub async fn start_admins(&self, count: usize) -> Vec<Admin> {
        let admins: Vec<_> = (0..count).map(|_| self.admin().spawn()).collect();
        for admin in &admins {
            admin.wait_until_ready().await;
        }
        admins
    }

    /// A stock executor that allows scripts.
    pub fn executor(&self, app: &str, name: &str) -> ExecutorBuilder<'_> {
        let mut command = self.service("executor");
        command.args(["--app", app, "--name", name]);
        let label = format!("executor {name} of {app}");
        ExecutorBuilder { started: &self.executors, label, command, nats: self.nats_url(), allow_scripts: true }
    }

    /// The API of the first admin that is running and not frozen.
    pub fn api(&self) -> Api {
        self.live_admin().expect("an admin is running").api().clone()
    }

    /// Runs `jetjob` to its end, as [`command`](Self::command) sets it up.
    pub async fn cli(&self, args: &[&str]) -> Output {
        run(self.command(args)).await
    }

    /// `jetjob` in the test's directory, with `JETJOB_URL` and `JETJOB_TOKEN` for the admin of
    /// [`api`](Self::api), if there is one. For [`run`] or [`Process::spawn`](crate::Process::spawn).
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.jetjob();
        // A debug build on a busy machine can take longer than the default, and speed is for the benchmarks to judge.
        command.args(args).env("JETJOB_REQUEST_TIMEOUT", format!("{}s", PATIENCE.as_secs()));
        if let Some(admin) = self.live_admin() {
            command.env("JETJOB_URL", admin.url()).env("JETJOB_TOKEN", &self.token);
        }
        command
    }

    /// A path in the test's directory, where handlers can leave their evidence.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The whole lines written so far to a file of the test's directory. None if it does not exist.
    pub fn lines(&self, name: &str) -> Vec<String> {
        let bytes = fs::read(self.path(name)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(String::from).collect()
    }

    /// Waits for at least `count` [`lines`](Self::lines).
    pub async fn wait_for_lines(&self, name: &str, count: usize) -> Vec<String> {
        let what = format!("{count} lines in {name}");
        until(&what, || async { Some(self.lines(name)).filter(|lines| lines.len() >= count) }).await
    }

    fn live_admin(&self) -> Option<Admin> {
        self.admins.lock().unwrap().iter().find(|admin| admin.is_running() && !admin.is_frozen()).cloned()
    }

    /// Keeps the developer's own settings, and a `jetjob dev` that they may be running, out of the test.
    fn jetjob(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(self.dir.path()).stdin(Stdio::null());
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            if (name.starts_with("JETJOB_") || name.starts_with("OTEL_")) && !INHERITED.contains(&name.as_str()) {
                command.env_remove(name);
            }
        }
        for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"] {
            command.env(name, self.path(".home"));
        }
        command.env("NO_PROXY", "127.0.0.1,localhost");
        command
    }

    fn service(&self, subcommand: &str) -> Command {
        let mut command = self.jetjob();
        command.arg(subcommand).envs(self.nats().login_variables());
        command
    }
}
