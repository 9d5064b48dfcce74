//! Runs a command that measures a peer on the same work.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::clock::progress;

/// It is given the sizes as arguments, and prints its figures as JSON on its last line.
pub async fn measure<T: DeserializeOwned>(command: &str, sizes: &[u32]) -> Result<T> {
    progress("timing the peer");
    let (mut shell, sizes) = (tokio::process::Command::new("sh"), Vec::from_iter(sizes.iter().map(u32::to_string)));
    let output = shell.arg("-c").arg(format!("exec {command} {}", sizes.join(" "))).kill_on_drop(true).output().await?;
    ensure!(output.status.success(), "the peer's command failed: {}", String::from_utf8_lossy(&output.stderr));
    let last = output.stdout.trim_ascii().rsplit(|byte| *byte == b'\n').next();
    serde_json::from_slice(last.unwrap_or_default()).context("the peer's figures")
}
