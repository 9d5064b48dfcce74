//! The NATS server of `jetjob dev`.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use jetjob_executor::process::{Exit, Supervisor, Tree};
use jetjob_nats_server::{ANY_PORT, listening_port, loopback_config, write_config};
use tokio::time::{sleep, timeout};

use crate::output;

const GRACE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub struct Nats {
    tree: Tree,
    directory: PathBuf,
}

impl Nats {
    pub async fn spawn(directory: &Path, port: Option<u16>, token: &str) -> anyhow::Result<Self> {
        let server = jetjob_nats_server::find(|line| output::note(line)).await.map_err(|error| {
            let text = error.to_string();
            let (sources, advice) = text.rsplit_once('\n').unwrap_or(("", &text));
            sources.lines().for_each(output::note);
            anyhow!("{advice}")
        })?;
        let log = take_log(directory).await.with_context(|| format!("cannot use {}", directory.display()))?;
        let config = loopback_config(directory, port.map_or(ANY_PORT, i32::from), Some(token))?;
        let mut command = Supervisor::this_binary()?.command(&server.path, GRACE, None);
        command.arg("-c").arg(write_config(directory, &config)?).stdout(log.try_clone()?).stderr(log);
        Ok(Self { tree: Tree::spawn(command).context("cannot start nats-server")?, directory: directory.into() })
    }

    /// Waits until the server accepts clients.
    pub async fn url(&mut self) -> anyhow::Result<String> {
        loop {
            if let Some(port) = listening_port(&self.directory) {
                return Ok(format!("nats://127.0.0.1:{port}"));
            }
            if let Ok(error) = timeout(LOOK_EVERY, self.failure()).await {
                return Err(error);
            }
        }
    }

    /// Completes if the server exits.
    pub async fn failure(&mut self) -> anyhow::Error {
        let how = match self.tree.ended().await.exit {
            Exit::Code(code) => format!("exited with code {code}"),
            Exit::Signal(signal) => format!("was ended by signal {signal}"),
            Exit::NotFound => "is no longer there".into(),
            Exit::Broken(cause) => format!("cannot run: {cause}"),
        };
        let path = log_path(&self.directory);
        let log = fs::read_to_string(&path).unwrap_or_default();
        let fatal = log.lines().find_map(|line| line.split_once("[FTL] ")).map(|(_, cause)| format!(": {cause}"));
        anyhow!("nats-server {how}{}; see {}", fatal.unwrap_or_default(), path.display())
    }

    pub async fn stop(mut self) {
        self.tree.stop(GRACE).await;
        self.tree.ended().await;
    }
}

fn log_path(directory: &Path) -> PathBuf {
    directory.join("nats-server.log")
}

/// The server inherits the log and with it the lock. So the server of a dev that was killed a
/// moment ago has let go of the store by the time this returns.
async fn take_log(directory: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(directory)?;
    let log = File::options().create(true).append(true).open(log_path(directory))?;
    let released = async {
        while matches!(log.try_lock(), Err(TryLockError::WouldBlock)) {
            sleep(LOOK_EVERY).await;
        }
    };
    timeout(2 * GRACE, released).await.map_err(|_| anyhow!("an earlier nats-server is still running there"))?;
    log.set_len(0)?;
    Ok(log)
}
