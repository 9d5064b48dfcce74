//! What processes consume, read from /proc, and a way to make sure that they end.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::Result;
use serde::Serialize;

/// The unit of times in /proc, whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// Process IDs by label.
pub type Pids = BTreeMap<String, u32>;

#[derive(Clone, Copy, Serialize)]
pub struct Usage {
    pub cpu_seconds: f64,
    pub cores: f64,
    pub rss_mb: f64,
    /// Since the process began.
    pub peak_rss_mb: f64,
}

pub struct Meter {
    began: Instant,
    cpu_seconds: BTreeMap<u32, f64>,
}

impl Meter {
    pub fn start(pids: &Pids) -> Self {
        let cpu_seconds = pids.values().filter_map(|&pid| Some((pid, cpu_seconds(pid)?))).collect();
        Self { began: Instant::now(), cpu_seconds }
    }

    /// Leaves out processes that have ended, and all of them on a system without /proc.
    pub fn read(&self, pids: &Pids) -> BTreeMap<String, Usage> {
        let usage = |pid| {
            let cpu_seconds = cpu_seconds(pid)? - self.cpu_seconds.get(&pid).unwrap_or(&0.0);
            let cores = cpu_seconds / self.began.elapsed().as_secs_f64();
            Some(Usage { cpu_seconds, cores, rss_mb: memory(pid, "VmRSS:")?, peak_rss_mb: memory(pid, "VmHWM:")? })
        };
        pids.iter().filter_map(|(label, &pid)| Some((label.clone(), usage(pid)?))).collect()
    }
}

fn cpu_seconds(pid: u32) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // User and system time, counted from the end of the program's name, which may hold spaces.
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(times.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / TICKS_PER_SECOND)
}

fn memory(pid: u32, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes: f64 =
        status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next())?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

pub fn disk_mb(path: &Path) -> f64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| disk_mb(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0.0, |file| file.len() as f64 / 1e6),
    }
}

/// Kills a child if this program dies without dropping anything, as by SIGKILL: a shell waits for
/// the end of a pipe from here.
pub struct Tether(Child);

impl Tether {
    pub fn new(pid: u32) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"read -r line; kill -KILL "$0""#, &pid.to_string()]);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
