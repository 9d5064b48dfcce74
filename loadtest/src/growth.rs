//! Whether ten times the size costs an admin more than ten times the time or the memory.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::ValueEnum;
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_protocol::Timestamp;
use reqwest::Method;
use serde_json::{Map, json};

use crate::clock::{progress, wait_until};
use crate::executor::Noop;
use crate::jetjob::Jetjob;
use crate::options::{Needs, Options, RunsOn};
use crate::plan::{HANDLER, job_name};
use crate::processes::Meter;
use crate::report;

const TIMES: u32 = 10;
const APP: &str = "growth";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Dimension {
    /// 20,000 jobs are saved, and run once
    Jobs,
    /// 50 apps each have an executor, and a job that runs five times
    Apps,
    /// One app has 100 executors, and as many such jobs
    Executors,
    /// 1,000 runs wait under parallel with busyover, and are then worked off
    Waiting,
    /// 20,000 jobs run twice
    History,
}

#[derive(clap::Args)]
pub struct Growth {
    /// Only these [default: all]
    #[arg(long, value_delimiter = ',')]
    of: Vec<Dimension>,
}

impl Growth {
    pub async fn run(&self, options: &Options) -> Result<ExitCode> {
        let needs =
            Needs { name: "growth", runs_on: RunsOn::OwnCluster, admins: 1, executors: 0, slots: 0, admin_env: vec![] };
        options.check(&needs)?;
        let (mut figures, mut holds) = (Map::new(), true);
        for dimension in if self.of.is_empty() { Dimension::value_variants() } else { &self.of } {
            let (name, mut costs) = (format!("{dimension:?}").to_lowercase(), Vec::new());
            for times in [1, TIMES] {
                progress(format_args!("{name}, times {times}"));
                let jetjob = Jetjob::start(APP, &options.own, &options.given, &needs).await?;
                let pids = jetjob.own.as_ref().context("this needs a cluster of its own")?.pids();
                let meter = Meter::start(&pids);
                work(&jetjob, options, *dimension, times).await?;
                costs.push(*meter.read(&pids).get("admin-1").context("the admin has ended")?);
            }
            for (unit, small, large) in [
                ("cpu_seconds", costs[0].cpu_seconds, costs[1].cpu_seconds),
                ("peak_mb", costs[0].peak_rss_mb, costs[1].peak_rss_mb),
            ] {
                holds &= large <= small * f64::from(TIMES);
                figures
                    .insert(format!("{name}_{unit}"), json!({"once": small, "tenfold": large, "ratio": large / small}));
            }
        }
        report::write(figures.into(), options.json);
        Ok(ExitCode::from(u8::from(!holds)))
    }
}

/// Returns once every handler has started, and the index has all runs.
async fn work(jetjob: &Jetjob, options: &Options, dimension: Dimension, times: u32) -> Result<()> {
    let many = |usual: u32| times * options.size(None, usual, usual / 10);
    let (jobs, runs_each, executors) = match dimension {
        Dimension::Jobs => (many(20_000), 1, (1, 10_000)),
        Dimension::Apps => (many(50), 5, (many(50), 1)),
        Dimension::Executors => (many(100), 5, (many(100), 1)),
        Dimension::Waiting => (1, many(1000), (4, 10)),
        Dimension::History => (options.size(None, 20_000, 2000), 2 * times, (1, 10_000)),
    };
    let app = if dimension == Dimension::Apps { "growth-{}" } else { APP };
    if dimension == Dimension::Waiting {
        let job = json!({"handler": HANDLER, "overlap": "parallel", "route": "busyover", "max_waiting": 10_000});
        jetjob.call(Method::PUT, &["apps", app, "jobs", "waiting"], &job).await?;
        let (path, body) = (["apps", app, "jobs", "waiting", "runs"], json!({}));
        let runs = stream::iter(0..runs_each).map(|_| jetjob.call(Method::POST, &path, &body));
        runs.buffer_unordered(32).map_ok(drop).try_collect::<()>().await?;
    }
    let executor = Noop::start(app, executors, &jetjob.nats, &options.peer).await?;
    if dimension != Dimension::Waiting {
        // This leaves the time to save them all.
        let start = Timestamp((Timestamp::now().0 / 1000 + 3 + i64::from(jobs / 10_000)) * 1000);
        let schedule = json!({"cron": "* * * * * ?", "start": start, "end": start + i64::from(runs_each - 1) * 1000});
        let job = |number: u32| {
            let app = app.replace("{}", &number.to_string());
            json!({"app": app, "name": job_name(number), "handler": HANDLER, "schedule": schedule})
        };
        jetjob.apply(jobs, job).await?;
    }
    wait_until("every handler", async || Ok(executor.totals().await?.started >= u64::from(jobs * runs_each))).await?;
    jetjob.wait_for_index().await
}
