//! The ways in which one app misbehaves.

use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_jetstream::subjects;
use jetjob_protocol::JobKey;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::clock::wait_until;
use crate::executor::Noop;
use crate::harness::Harness;
use crate::jetjob::connect;
use crate::plan::{HANDLER, LOGGING_HANDLER};

const FLOOD_PER_MS: usize = 20;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Misdeed {
    /// Logs 15 MB five times a second
    Logs,
    /// Runs 5,000 jobs a second
    Runs,
    /// Has 10,000 runs waiting under parallel with busyover
    Waiting,
    /// Sends 20,000 results a second, of attempts that do not exist
    Results,
    /// Sends 20,000 start requests a second, for attempts that do not exist
    Starts,
    /// Sends 20,000 heartbeats a second, each with another state than the last
    Heartbeats,
    /// Has 2,000 executors, and 2,000 jobs a second for them
    Executors,
    /// Has 20,000 jobs a second in one partition, and keeps editing 1,000 of them
    Congestion,
    /// Has 50,000 ticks skipped each second, since no executor has their handler
    Skips,
}

/// An app that is ready to misbehave.
pub struct Loud<'a> {
    harness: &'a Harness,
    misdeed: Misdeed,
    pub app: String,
    /// Of its jobs, the first of which has runs.
    pub names: Vec<String>,
    partitions: u16,
}

impl<'a> Loud<'a> {
    /// With its executors. `divisor` makes it smaller.
    pub async fn begin(harness: &'a Harness, misdeed: Misdeed, divisor: u32) -> Result<(Self, Noop)> {
        let (jetjob, app) = (harness.jetjob()?, format!("loud-{misdeed:?}").to_lowercase());
        let partitions = jetjob.cluster().await?.info.partitions;
        let (jobs, (copies, slots)) = match misdeed {
            Misdeed::Logs => (5, (1, 5)),
            Misdeed::Runs => (5000 / divisor, (1, 10_000)),
            Misdeed::Waiting => (1, (4, 10)),
            Misdeed::Executors => (2000 / divisor, (2000 / divisor, 1)),
            Misdeed::Congestion => (20_000 / divisor, (1, 10_000)),
            Misdeed::Skips => (50_000 / divisor, (1, 1)),
            Misdeed::Results | Misdeed::Starts | Misdeed::Heartbeats => (1, (1, 1)),
        };
        let is_wanted = |name: &String| {
            !matches!(misdeed, Misdeed::Congestion)
                || JobKey::new(&app, name).is_ok_and(|key| key.partition(partitions) == 1)
        };
        let names = (0..).map(|number| format!("job-{number}")).filter(is_wanted).take(jobs as usize).collect();
        let loud = Self { harness, misdeed, app, names, partitions };
        if let Misdeed::Waiting = misdeed {
            loud.save(1, 0).await?;
            let (path, body) = (["apps", &loud.app, "jobs", &loud.names[0], "runs"], json!({}));
            let runs = stream::iter(0..10_000 / divisor).map(|_| jetjob.call(Method::POST, &path, &body));
            runs.buffer_unordered(32).map_ok(drop).try_collect::<()>().await?;
        }
        let executor = Noop::start(&loud.app, (copies, slots), &jetjob.nats, &harness.options.peer).await?;
        wait_until("the loud executors", async || Ok(jetjob.executors_online(&loud.app).await? >= copies as usize))
            .await?;
        loud.save(jobs, 0).await?;
        Ok((loud, executor))
    }

    async fn save(&self, count: u32, version: u32) -> Result<()> {
        let job = |number: u32| {
            let mut job = match self.misdeed {
                Misdeed::Logs => json!({"handler": LOGGING_HANDLER, "params": "15000", "overlap": "discard_later"}),
                Misdeed::Waiting => {
                    json!({"handler": HANDLER, "params": "15", "overlap": "parallel", "route": "busyover", "max_waiting": 10_000})
                }
                Misdeed::Skips => json!({"handler": "missing", "overlap": "discard_later"}),
                _ => json!({"handler": HANDLER}),
            };
            if !matches!(self.misdeed, Misdeed::Waiting) {
                job["schedule"] = json!({"cron": "* * * * * ?"});
            }
            (job["app"], job["name"]) = (json!(self.app), json!(self.names[number as usize]));
            job["description"] = version.to_string().into();
            job
        };
        self.harness.jetjob()?.apply(count, job).await.map(drop)
    }

    /// Goes on until it is dropped.
    pub async fn misbehave(&self) -> Result<()> {
        let app = &self.app;
        let message: fn(&str, u16, u64) -> (String, Value) = match self.misdeed {
            Misdeed::Results => |app, partition, number| {
                let result =
                    json!({"attempt": format!("{partition}-{number}-0-0"), "nonce": 1, "outcome": "succeeded"});
                (subjects::callback(app, partition), json!({"executor": "flood", "results": [result]}))
            },
            Misdeed::Starts => |app, partition, number| {
                let start = [format!("{partition}-{number}-0-0")];
                (
                    subjects::start(app, partition),
                    json!({"executor": "flood", "name": "flood", "nonce": number, "free": 1, "start": start}),
                )
            },
            Misdeed::Heartbeats => |app, _, number| {
                let state = if number % 2 == 0 { "online" } else { "draining" };
                (
                    subjects::heartbeat(app, "flood"),
                    json!({"format": 1, "name": "flood", "state": state, "handlers": [], "slots": 1, "free": 1}),
                )
            },
            Misdeed::Congestion => {
                for version in 1.. {
                    self.save(self.names.len() as u32 / 20, version).await?;
                    sleep(Duration::from_millis(500)).await;
                }
                return Ok(());
            }
            _ => return std::future::pending().await,
        };
        let (client, mut numbers) = (connect(&self.harness.jetjob()?.nats).await?, 1_u64..);
        let (reply, mut pace) = (format!("{}.flood", subjects::inbox_prefix(app)), interval(Duration::from_millis(1)));
        pace.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            pace.tick().await;
            for number in numbers.by_ref().take(FLOOD_PER_MS) {
                let (subject, payload) = message(app, (number % u64::from(self.partitions)) as u16, number);
                client.publish_with_reply(subject, reply.clone(), Bytes::from(payload.to_string())).await?;
            }
        }
    }

    pub async fn stop(self, executor: Noop) -> Result<()> {
        let jetjob = self.harness.jetjob()?;
        jetjob.call(Method::POST, &["apply"], &json!({"jobs": [], "prune": [self.app]})).await?;
        drop(executor);
        jetjob.wait_for_index().await
    }
}
