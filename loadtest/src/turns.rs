//! Runs one scenario on jetjob and on a peer by turns, so that both meet the same machine.

use std::collections::BTreeMap;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use jetjob_testkit::Process;
use serde_json::{Value, json};

use crate::clock::{progress, wait_until};
use crate::options::{Options, up_to};
use crate::processes::Tether;
use crate::report;

#[derive(clap::Args)]
pub struct Turns {
    /// Turns of each
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = up_to(100))]
    turns: u32,
    /// A shell command that becomes the peer. Each turn starts it anew, in an empty directory that is also its home
    #[arg(long, value_name = "COMMAND")]
    peer_command: Option<String>,
    /// More arguments for the peer's turns, such as '--from 10000'
    #[arg(long, value_name = "ARGUMENTS", allow_hyphen_values = true)]
    peer_arguments: Option<String>,
    /// The scenario with its arguments, after --
    #[arg(last = true)]
    scenario: Vec<String>,
}

/// Each figure's value in each turn.
type Figures = BTreeMap<&'static str, Vec<f64>>;

impl Turns {
    pub async fn run(&self, options: &Options) -> Result<ExitCode> {
        let (peer, url) = options.peer.target()?;
        let command = self.peer_command.as_ref().context("turns needs --peer-command")?;
        let (mut ours, mut theirs, mut is_faultless) = (Figures::new(), Figures::new(), true);
        for turn in 1..=self.turns {
            progress(format_args!("turn {turn} of {}", self.turns));
            is_faultless &= self.measure(&[], &mut ours).await?;
            let (directory, mut shell) = (tempfile::tempdir()?, Command::new("sh"));
            // ratch-job keeps its data under the home directory.
            shell.args(["-c", &format!("exec {command}")]).current_dir(&directory).env("HOME", directory.path());
            let process = Process::spawn(peer.name(), shell);
            let (_tether, pid) = (Tether::new(process.pid())?, process.pid().to_string());
            wait_until("the peer", async || Ok(crate::peer::is_ready(peer, url).await)).await?;
            let arguments = ["--peer", peer.name(), "--peer-url", url, "--peer-pid", &pid].into_iter();
            let more = self.peer_arguments.iter().flat_map(|more| more.split_whitespace());
            self.measure(&Vec::from_iter(arguments.chain(more)), &mut theirs).await?;
        }
        let mut figures = serde_json::Map::new();
        for (name, ours) in &mut ours {
            let (ours, theirs) = (spread(ours), theirs.get_mut(name).map(|theirs| spread(theirs)));
            let ratio = theirs.map(|theirs| ours[0] / theirs[0]);
            let shown = |[median, least, most]: [f64; 3]| json!({"median": median, "least": least, "most": most});
            figures
                .insert((*name).into(), json!({"jetjob": shown(ours), peer.name(): theirs.map(shown), "ratio": ratio}));
        }
        report::write(figures.into(), options.json);
        Ok(ExitCode::from(u8::from(!is_faultless)))
    }

    /// Returns whether its checks have passed.
    async fn measure(&self, more: &[&str], figures: &mut Figures) -> Result<bool> {
        let mut command = tokio::process::Command::new(std::env::current_exe()?);
        command.args(&self.scenario).args(more).arg("--json").stdout(Stdio::piped()).kill_on_drop(true);
        let output = command.spawn()?.wait_with_output().await?;
        let report: Value = serde_json::from_slice(&output.stdout).context("a turn could not be measured")?;
        let memory = |left_out: &[&str]| {
            let processes = report["processes"].as_object()?.iter();
            let counted = processes.filter(|(name, _)| left_out.iter().all(|other| !name.starts_with(other)));
            counted.map(|(_, usage)| usage["rss_mb"].as_f64()).sum::<Option<f64>>()
        };
        for (name, value) in [
            ("runs_per_second", report["runs_per_second"].as_f64()),
            ("burst_seconds", report["burst_seconds"].as_f64()),
            ("p50_ms", report["lateness_ms"]["p50"].as_f64()),
            ("p99_ms", report["lateness_ms"]["p99"].as_f64()),
            ("cpu_us_per_run", report["cpu_us_per_run"].as_f64()),
            ("scheduler_mb", memory(&["executor", "loadtest", "nats"])),
            ("with_store_mb", memory(&["executor", "loadtest"])),
        ] {
            value.into_iter().for_each(|value| figures.entry(name).or_default().push(value));
        }
        Ok(output.status.success())
    }
}

/// The median, the least and the most.
fn spread(values: &mut [f64]) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [values[values.len() / 2], values[0], values[values.len() - 1]]
}
