//! The scenarios. Each gives its figures as a JSON object, and leaves the verdict to the harness.

mod beside;
mod history;
mod isolation;
mod misdeeds;
mod placement;
mod size;
mod strain;
mod tasks;
mod throughput;
mod timing;
mod workflows;

use anyhow::Result;
use serde_json::Value;

use crate::clock::progress;
use crate::harness::Harness;
use crate::options::{MOST_JOBS, Needs, Options, RunsOn, up_to};
use crate::peer::Kind;
use crate::plan::Load;

#[derive(clap::Subcommand)]
pub enum Scenario {
    /// The highest rate held with p99 lateness under 1 s, beside a bare JetStream work queue
    Throughput(throughput::Search),
    /// 10,000 jobs due in one second: the time until the last has started
    Burst(Jobs),
    /// 1,000 jobs due every second: percentiles of lateness
    Lateness(Jobs),
    /// One job on a quiet cluster: percentiles of lateness
    Quiet,
    /// A million daily jobs: the admin's memory, and its time to be ready after a crash
    Scale(Jobs),
    /// One of two admins is killed, with 100,000 daily jobs: the time until its jobs fire again
    Takeover(Jobs),
    /// An admin with 1,000 daily jobs and nothing to do: CPU and memory
    Idle(Jobs),
    /// The time to apply 10,000 jobs
    Apply(Jobs),
    /// The time for pages and searches of run history, and for a new admin to answer, with 10 million runs kept
    History(history::Sizes),
    /// CPU per run as history grows tenfold to 3 million runs, then with ten times the jobs
    Flat(history::Sizes),
    /// Memory and disk through 10 minutes of 2,000 jobs due every second, with short retention
    Soak(Jobs),
    /// A burst of 100,000 jobs must only be late; then, at three times capacity, skips must be on record
    Overload(Jobs),
    /// How 200 one-second handlers spread over 8 executors with 5 slots each
    Spread(Jobs),
    /// A quiet app's lateness, answers and history, while another app misbehaves in each of eight ways
    Isolation(isolation::Choice),
    /// 40 steps in a row, 400 in parallel, a fan-out of 10,000, and then 10,000 steps a second
    Workflows(workflows::Choice),
    /// 5,000 runs a second with no labels, with labels, in one pool and under 100,000 keys; the reuse of a permit
    Placement(Jobs),
    /// Tasks set in batches and one at a time; 5,000 due a second; 100,000 due at once beside cron jobs
    Tasks(tasks::Choice),
    /// 10 million pending tasks: the admins' memory, and a takeover with and without them
    Pending(Jobs),
}

#[derive(clap::Args)]
pub struct Jobs {
    /// How many jobs, in place of the scenario's number
    #[arg(long, value_name = "N", value_parser = up_to(MOST_JOBS))]
    jobs: Option<u32>,
}

impl Scenario {
    pub fn needs(&self, options: &Options) -> Needs {
        use RunsOn::{AnyCluster, OwnCluster, PeersToo};
        let on = |name, runs_on| Needs { name, runs_on, admins: 1, executors: 1, slots: 10_000, admin_env: Vec::new() };
        match self {
            Self::Throughput(_) => on("throughput", PeersToo),
            Self::Burst(_) => on("burst", PeersToo),
            Self::Lateness(_) => on("lateness", PeersToo),
            Self::Quiet => on("quiet", PeersToo),
            Self::Scale(_) => on("scale", OwnCluster),
            Self::Takeover(_) => Needs { admins: 2, ..on("takeover", OwnCluster) },
            Self::Idle(_) => on("idle", OwnCluster),
            Self::Apply(_) => on("apply", AnyCluster),
            Self::History(_) => on("history", AnyCluster),
            Self::Flat(_) => on("flat", OwnCluster),
            Self::Soak(_) => Needs { admin_env: strain::short_retention(options), ..on("soak", OwnCluster) },
            Self::Overload(_) => {
                Needs { admins: 2, slots: options.size(None, 10_000, 100), ..on("overload", AnyCluster) }
            }
            Self::Isolation(_) => on("isolation", OwnCluster),
            Self::Workflows(_) => on("workflows", OwnCluster),
            Self::Tasks(_) => on("tasks", OwnCluster),
            Self::Pending(_) => Needs { admins: 2, ..on("pending", OwnCluster) },
            Self::Placement(_) => on("placement", OwnCluster),
            Self::Spread(_) => Needs { executors: 8, slots: 5, ..on("spread", AnyCluster) },
        }
    }

    pub async fn run(&self, harness: &Harness) -> Result<Value> {
        if harness.options.peer.peer == Some(Kind::XxlJob) && !harness.options.quick {
            progress("warming up the peer's JVM");
            harness.measure(harness.schedule(Load::new(300, 50)).await?).await?;
        }
        let size = |asked: &Jobs, usual, quick| harness.options.size(asked.jobs, usual, quick);
        match self {
            Self::Throughput(search) => throughput::run(harness, search).await,
            Self::Burst(jobs) => timing::burst(harness, size(jobs, 10_000, 10_000)).await,
            Self::Lateness(jobs) => timing::steady(harness, size(jobs, 1000, 1000), (30, 10)).await,
            Self::Quiet => timing::steady(harness, 1, (200, 20)).await,
            Self::Scale(jobs) => size::scale(harness, size(jobs, 1_000_000, 50_000)).await,
            Self::Takeover(jobs) => size::takeover(harness, size(jobs, 100_000, 20_000)).await,
            Self::Idle(jobs) => size::idle(harness, size(jobs, 1000, 1000)).await,
            Self::Apply(jobs) => size::apply(harness, size(jobs, 10_000, 10_000)).await,
            Self::History(sizes) => history::pages(harness, sizes).await,
            Self::Flat(sizes) => history::flat(harness, sizes).await,
            Self::Soak(jobs) => strain::soak(harness, size(jobs, 2000, 1000)).await,
            Self::Overload(jobs) => strain::overload(harness, size(jobs, 100_000, 5000)).await,
            Self::Isolation(choice) => isolation::run(harness, choice).await,
            Self::Workflows(choice) => workflows::run(harness, choice).await,
            Self::Tasks(choice) => tasks::rates(harness, choice).await,
            Self::Pending(jobs) => tasks::pending(harness, size(jobs, 10_000_000, 100_000)).await,
            Self::Placement(jobs) => placement::run(harness, size(jobs, 5000, 1000)).await,
            Self::Spread(jobs) => timing::spread(harness, size(jobs, 200, 200)).await,
        }
    }
}
