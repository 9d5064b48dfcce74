//! Measures jetjob, and its peers, under load from real cron jobs.

mod bare_queue;
mod binary;
mod chaos;
mod clock;
mod evidence;
mod executor;
mod growth;
mod harness;
mod http;
mod jetjob;
mod journal;
mod options;
mod peer;
mod plan;
mod processes;
mod program;
mod report;
mod scenarios;
mod starts;
mod tally;
mod turns;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::harness::Harness;
use crate::options::Options;
use crate::scenarios::Scenario;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures jetjob, and its peers, under load from real cron jobs.
///
/// Starts its own nats-server, admin and no-op executors on loopback, unless given a cluster or a peer.
/// Exits with 1 if a tick was missed or doubled or another check failed, and with 2 if it could not measure.
#[derive(Parser)]
#[command(version, args_override_self = true, mut_args = |arg| arg.global(true).required(false))]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Scenario(Scenario),
    /// Kill, freeze and cut off parts of a three-node cluster, and check that every tick ran once
    Chaos(chaos::Chaos),
    /// Run a scenario on jetjob and on a peer by turns, and give medians, ranges and ratios
    Turns(turns::Turns),
    /// An admin's time and memory at ten times the jobs, apps, executors, waiting runs and history
    Growth(growth::Growth),
    #[command(hide = true)]
    Executor(executor::Settings),
    #[command(hide = true)]
    ChaosExecutor(chaos::Worker),
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { command, options } = Cli::parse();
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let ended = match command {
        Command::Scenario(scenario) => measure(&scenario, options).await,
        Command::Chaos(chaos) => cause_faults(chaos, options).await,
        Command::Growth(growth) => growth.run(&options).await,
        Command::Turns(turns) => turns.run(&options).await,
        Command::ChaosExecutor(worker) => worker.serve(options.given.nats).await.map(|()| ExitCode::SUCCESS),
        Command::Executor(settings) => executor::serve(settings, options).await.map(|()| ExitCode::SUCCESS),
    };
    ended.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

async fn measure(scenario: &Scenario, options: Options) -> Result<ExitCode> {
    let needs = scenario.needs(&options);
    options.check(&needs)?;
    let mut interrupted = std::pin::pin!(interruption()?);
    let harness = tokio::select! {
        harness = Harness::start(options, &needs) => harness?,
        error = &mut interrupted => return Err(error),
    };
    let figures = tokio::select! {
        figures = scenario.run(&harness) => figures,
        error = &mut interrupted => Err(error),
    };
    // The figures come first: they stand even if cleaning up fails.
    let code = figures.map(|figures| report::print(&harness, needs.name, figures));
    let cleaned = tokio::select! {
        cleaned = harness.clean_up() => cleaned,
        error = interruption()? => Err(error),
    };
    if let Err(error) = cleaned {
        eprintln!("warning: jobs of the app {} are left behind: {error:#}", harness.app);
    }
    code
}

async fn cause_faults(chaos: chaos::Chaos, options: Options) -> Result<ExitCode> {
    tokio::select! {
        error = interruption()? => Err(error),
        code = chaos.run(options) => code,
    }
}

fn interruption() -> Result<impl Future<Output = anyhow::Error>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => anyhow!("interrupted"),
            _ = terminate.recv() => anyhow!("terminated"),
        }
    })
}
