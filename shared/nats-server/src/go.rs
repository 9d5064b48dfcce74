//! Builds the server with `go install`, which checks the source against Go's checksum database.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{Instant, timeout};

use crate::Version;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_BUILD: Duration = Duration::from_secs(20 * 60);

pub(crate) async fn install(go: &Path, dir: PathBuf, report: &impl Fn(&str)) -> Result<(), String> {
    let version = Version::pinned();
    report(&format!("building nats-server {version} with go install; this happens once and can take a few minutes"));
    let mut command = Command::new(go);
    command.arg("install").arg(format!("github.com/nats-io/nats-server/v2@v{version}"));
    // The program must be for this machine, whatever the user cross-compiles for.
    command.env("GOBIN", &dir).env_remove("GOOS").env_remove("GOARCH");
    command.current_dir(&dir).stdin(Stdio::null()).kill_on_drop(true);

    let started = Instant::now();
    let mut build = pin!(command.output());
    let output = loop {
        match timeout(PROGRESS_INTERVAL, &mut build).await {
            Ok(output) => break output.map_err(|cause| format!("{go:?} cannot be run: {cause}"))?,
            Err(_) if started.elapsed() > LONGEST_BUILD => return Err(format!("not done after {LONGEST_BUILD:?}")),
            Err(_) => report(&format!("still building nats-server ({} s)", started.elapsed().as_secs())),
        }
    };
    if output.status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let complaints = complaints.lines().map(str::trim).filter(|line| !line.starts_with("go: downloading"));
    Err(format!("{} ({})", complaints.take(5).collect::<Vec<_>>().join(" "), output.status))
}
