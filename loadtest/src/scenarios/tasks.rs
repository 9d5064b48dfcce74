//! How quickly tasks are set and fired, and what many pending ones cost.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_protocol::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use super::beside;
use crate::clock::{progress, sleep_until};
use crate::harness::Harness;
use crate::plan::{Load, TASK_HANDLER};
use crate::processes::Meter;
use crate::tally::Percentiles;

const BATCH: u32 = 1000;
const BATCHES_AT_ONCE: usize = 4;
const CALLERS: usize = 64;
const DUE_PER_SECOND: u32 = 5000;
/// Enough that every partition has some.
const JOBS: u32 = 64;
const DAY_MS: i64 = 86_400_000;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Choice {
    /// Then measure a peer with this shell command, such as `node loadtest/bullmq/measure.mjs`
    #[arg(long, value_name = "COMMAND")]
    beside: Option<String>,
}

/// Keys come in no order, which is the harder case for an index.
fn key(number: u32) -> String {
    format!("order-{:08x}", number.wrapping_mul(0x9e37_79b1))
}

struct Tasks<'a> {
    harness: &'a Harness,
    /// Tasks go to this many jobs, a batch to each in turn.
    jobs: u32,
    next: u32,
}

impl<'a> Tasks<'a> {
    async fn new(harness: &'a Harness, jobs: u32) -> Result<Self> {
        let job = |number| json!({"app": harness.app, "name": format!("tasks-{number}"), "handler": TASK_HANDLER});
        harness.jetjob()?.apply(jobs, job).await?;
        Ok(Self { harness, jobs, next: 0 })
    }

    /// `at` is given each task's place. Returns their numbers, and how many were set a second.
    async fn set(&mut self, count: u32, batch: u32, at: impl Fn(u32) -> Timestamp) -> Result<(Range<u32>, f64)> {
        let (numbers, began, jetjob) = (self.next..self.next + count, Instant::now(), self.harness.jetjob()?);
        self.next = numbers.end;
        let task = |number| json!({"key": key(number), "at": at(number - numbers.start), "params": number.to_string()});
        let send = async |first: u32| {
            let (job, key) = (format!("tasks-{}", first / batch % self.jobs), key(first));
            let path = ["apps", &self.harness.app, "jobs", &job, "tasks", &key];
            match batch {
                1 => jetjob.call(Method::PUT, &path, &task(first)).await.map(drop),
                _ => {
                    let tasks = Vec::from_iter((first..numbers.end.min(first + batch)).map(task));
                    jetjob.call(Method::POST, &path[..5], &json!({"tasks": tasks})).await.map(drop)
                }
            }
        };
        let firsts = stream::iter(numbers.clone().step_by(batch as usize));
        firsts
            .map(send)
            .buffer_unordered(if batch == 1 { CALLERS } else { BATCHES_AT_ONCE })
            .try_collect::<()>()
            .await?;
        Ok((numbers.clone(), f64::from(count) / began.elapsed().as_secs_f64()))
    }

    /// Waits until handlers have seen each of these once, and no other.
    async fn lateness(&self, numbers: Range<u32>) -> Result<Percentiles> {
        let (mut starts, began) = (Vec::new(), Instant::now());
        while starts.len() < numbers.len() {
            ensure!(began.elapsed() < PATIENCE, "{} of {} tasks have started", starts.len(), numbers.len());
            tokio::time::sleep(Duration::from_millis(500)).await;
            for executor in &self.harness.executors {
                starts.extend(executor.take_tasks().await?);
            }
        }
        starts.sort_unstable();
        self.harness
            .expect(starts.iter().map(|(number, _)| *number).eq(numbers), "a task has not started exactly once");
        self.harness.expect(starts.iter().all(|(_, late)| *late >= 0), "a task has started early");
        Percentiles::of(starts.into_iter().map(|(_, late)| late).collect()).context("there was no task")
    }
}

pub async fn rates(harness: &Harness, choice: &Choice) -> Result<Value> {
    let (mut tasks, options) = (Tasks::new(harness, 1).await?, &harness.options);
    let (many, singles, seconds) =
        (options.size(None, 100_000, 5000), options.size(None, 20_000, 500), options.seconds(10, 1));
    let far = Timestamp::now() + DAY_MS;
    let (_, in_batches) = tasks.set(many, BATCH, |place| far + place.into()).await?;
    let (_, one_at_a_time) = tasks.set(singles, 1, |place| far + place.into()).await?;
    progress(format_args!("set {in_batches:.0} a second in batches, and {one_at_a_time:.0} one at a time"));

    let lead_ms = |count: u32| 1000 + (2000.0 * f64::from(count) / in_batches) as i64;
    let (count, first) = (DUE_PER_SECOND * seconds, Timestamp::now() + lead_ms(DUE_PER_SECOND * seconds));
    let (numbers, _) = tasks.set(count, BATCH, |place| first + (place * 1000 / DUE_PER_SECOND).into()).await?;
    sleep_until((first.0 + i64::from(seconds) * 1000) * 1000).await;
    let steady = tasks.lateness(numbers).await?;

    let lead = lead_ms(many) / 1000 + 1;
    let ticks = harness.schedule(Load::new(JOBS, lead as u32 + options.size(None, 8, 2))).await?;
    let instant = Timestamp((ticks.plan.first + lead) * 1000 - 100);
    let (numbers, _) = tasks.set(many, BATCH, |_| instant).await?;
    let ticks = harness.finish(ticks).await?.lateness()?;
    let burst = tasks.lateness(numbers).await?;

    let mut figures = json!({
        "set_in_batches_per_second": in_batches.round(),
        "set_one_at_a_time_per_second": one_at_a_time.round(),
        "lateness_ms": steady,
        "burst_seconds": burst.max / 1000.0,
        "latest_tick_in_burst_ms": ticks.max,
    });
    if let Some(command) = &choice.beside {
        figures["peer"] = beside::measure(command, &[many, singles, DUE_PER_SECOND, seconds]).await?;
    }
    Ok(figures)
}

/// Seconds by which the latest task is late, of those that are due while an admin is killed.
async fn takeover(tasks: &mut Tasks<'_>) -> Result<f64> {
    let (own, first) = (tasks.harness.own()?, Timestamp::now() + 3000);
    let (numbers, _) = tasks.set(JOBS * 40, 40, |place| first + (place % 40 * 50).into()).await?;
    sleep_until((first.0 + 500) * 1000).await;
    own.kill(&own.admins[1]);
    Ok(tasks.lateness(numbers).await?.max / 1000.0)
}

pub async fn pending(harness: &Harness, count: u32) -> Result<Value> {
    let (mut tasks, own) = (Tasks::new(harness, JOBS).await?, harness.own()?);
    let without = takeover(&mut tasks).await?;
    own.revive(&own.admins[1]).await?;
    harness.jetjob()?.wait_until_shared_evenly().await?;
    let (far, meter, began) = (Timestamp::now() + DAY_MS, Meter::start(&harness.pids()), Instant::now());
    for done in (0..count).step_by(1_000_000) {
        let (_, rate) = tasks.set((count - done).min(1_000_000), BATCH, |place| far + (done + place).into()).await?;
        progress(format_args!("{rate:.0} a second, after {done}"));
    }
    let (rate, processes) = (f64::from(count) / began.elapsed().as_secs_f64(), meter.read(&harness.pids()));
    let with = takeover(&mut tasks).await?;
    Ok(json!({
        "pending": count,
        "set_per_second": rate.round(),
        "takeover_seconds": {"with_none": without, "with_all": with},
        "processes": processes,
    }))
}
