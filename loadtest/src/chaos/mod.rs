//! Fault runs: a real cluster under a mixed load, struck by one fault after another.

mod audit;
mod caller;
mod impact;
mod inject;
mod kind;
mod load;
mod notes;
mod probe;
mod report;
mod rig;
mod strike;
mod trial;
mod worker;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use strike::Strike;
use tempfile::TempDir;

use crate::binary;
use crate::clock::{elapsed, progress};
use crate::options::{Options, up_to};
use kind::Kind;
use report::Report;
use rig::Part;
use trial::Trial;
pub use worker::Worker;

#[derive(clap::Args)]
pub struct Chaos {
    /// Decides the faults, their targets and their lengths [default: a random one, which is printed]
    #[arg(long)]
    seed: Option<u64>,
    /// How many faults to cause [default: 300, or 4 with --quick]
    #[arg(long, value_name = "N", value_parser = up_to(3000))]
    faults: Option<u32>,
    /// Cause only faults of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true)]
    only: Vec<Kind>,
    /// Report a missed limit without failing, as on a busy machine
    #[arg(long)]
    no_limits: bool,
    /// Keep the logs, the handlers' notes and the history even if all is well
    #[arg(long)]
    keep: bool,
}

impl Chaos {
    pub async fn run(self, options: Options) -> Result<ExitCode> {
        let Options { own, given, peer, .. } = &options;
        let sizes = [options.seconds, options.executors, options.slots, own.nodes, own.admins];
        ensure!(given.url.is_none() && peer.peer.is_none(), "chaos needs a cluster of its own");
        ensure!(
            sizes.iter().all(Option::is_none),
            "--seconds, --executors, --slots, --nodes and --admins do not apply to chaos"
        );
        ensure!(options.program.is_none(), "--program applies only to throughput");
        let binary = binary::find(own.jetjob.as_deref()).await?;
        let mut dir = TempDir::with_prefix("jetjob-chaos-")?;
        let seed = self.seed.unwrap_or_else(|| fastrand::u64(..1 << 32));
        progress(format_args!("seed {seed}: starting 3 NATS nodes, 3 admins and 3 executors"));
        let mut trial = Trial::start(&binary, dir.path(), options.quick, &own.admin_env).await?;
        if self.no_limits {
            trial.on_time_ms = i64::MAX;
        }
        let report = self.try_out(&mut trial, seed, &options, dir.path()).await;
        Part::all().try_for_each(|part| trial.rig.keep_output(part))?;

        let has_passed = report.as_ref().is_ok_and(|report| {
            report.breakdown.is_none() && report.audit.is_clean() && (self.no_limits || report.limits_missed.is_empty())
        });
        if self.keep || !has_passed {
            dir.disable_cleanup(true);
            progress(format_args!("the evidence is in {}", dir.path().display()));
        }
        let report = report?;
        if options.json {
            println!("{}", serde_json::to_string_pretty(&report)?);
        } else {
            print!("{report}");
        }
        Ok(ExitCode::from(u8::from(!has_passed)))
    }

    async fn try_out(&self, trial: &mut Trial, seed: u64, options: &Options, dir: &Path) -> Result<Report> {
        trial.begin_load().await?;
        let mut strikes = Vec::new();
        let count = options.size(self.faults, 300, 4) as usize;
        let mut breakdown = self.strike(trial, seed, count, &mut strikes).await.err();
        if let Some(cause) = &breakdown {
            progress(format_args!("{cause:#}"));
        } else {
            breakdown = trial.end_load().await.err();
        }
        progress("comparing the ticks, the handlers' notes and the history");
        let (audit, history) = trial.audit(&strikes).await?;
        let faults = impact::measure(trial, strikes, &history);
        let report = Report::new(seed, elapsed(), breakdown.map(|cause| format!("{cause:#}")), audit, faults);
        fs::write(dir.join("history.json"), serde_json::to_vec(&history)?)?;
        fs::write(dir.join("report.json"), serde_json::to_vec_pretty(&report)?)?;
        Ok(report)
    }

    async fn strike(&self, trial: &mut Trial, seed: u64, count: usize, strikes: &mut Vec<Strike>) -> Result<()> {
        let mut dice = Rng::with_seed(seed);
        for (kind, number) in kind::deal(&mut dice, count, &self.only).into_iter().zip(1..) {
            progress(format_args!("fault {number} of {count}: {kind}"));
            let failed = || format!("fault {number}, {kind}");
            trial.inject(kind, &mut dice, strikes).await.with_context(failed)?;
            trial.recover().await.with_context(failed)?;
        }
        Ok(())
    }
}
