//! Finds the `jetjob` to measure.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

pub async fn find(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = given {
        ensure!(path.is_file(), "--jetjob: there is no file at {}", path.display());
        return Ok(path.into());
    }
    let beside = env::current_exe()?.with_file_name("jetjob");
    if beside.is_file() { Ok(beside) } else { build().await.context("cannot build jetjob; name one with --jetjob") }
}

async fn build() -> Result<PathBuf> {
    eprintln!("There is no jetjob beside this program, so cargo builds one.");
    let cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--package", "jetjob", "--message-format", "json-render-diagnostics"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let output = cargo.wait_with_output().await?;
    ensure!(output.status.success(), "cargo ended with {}", output.status);
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map_while(Result::ok);
    let path = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from)).last();
    path.context("cargo named no executable")
}
