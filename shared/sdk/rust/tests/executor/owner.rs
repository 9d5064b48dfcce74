//! As much of an admin as an executor needs: the streams, and an owner that grants what it offered.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::{self, kv, stream};
use async_nats::{Client, Subscriber};
use futures_util::StreamExt;
use jetjob_protocol::wire::{
    AttemptId, Callback, Directive, Grant, Heartbeat, LogChunk, LogLine, Offer, Report, StartReply, StartRequest,
    Trigger,
};
use jetjob_protocol::{ClusterInfo, WIRE, subjects};
use jetjob_sdk::{CancellationToken, Error, Executor, NatsOptions, Uuid};
use jetjob_testkit::{Nats, PATIENCE, eventually};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio_util::task::AbortOnDropHandle;

pub const APP: &str = "billing";
/// By the owner's clock, a grant for the handler `early` comes this long before its `scheduled_at`.
pub const EARLY_MS: i64 = 400;

/// Each offered attempt, with the instance and nonce it was granted to.
type Offers = Arc<Mutex<HashMap<AttemptId, (Grant, Option<(String, u64)>)>>>;

pub struct Owner {
    pub client: Client,
    jetstream: jetstream::Context,
    offers: Offers,
    _granting: AbortOnDropHandle<()>,
}

impl Owner {
    pub async fn start(nats: &Nats) -> Self {
        Self::start_with_format(nats, WIRE).await
    }

    pub async fn start_with_format(nats: &Nats, format: u32) -> Self {
        let client = nats.client().await;
        let jetstream = jetstream::new(client.clone());
        for (name, subject) in [
            (subjects::TRIGGERS_STREAM, "jetjob.trigger.>"),
            (subjects::CALLBACKS_STREAM, "jetjob.callback.>"),
            (subjects::HEARTBEATS_STREAM, "jetjob.heartbeat.>"),
            (subjects::LOGS_STREAM, "jetjob.log.>"),
        ] {
            let config = stream::Config { name: name.into(), subjects: vec![subject.into()], ..Default::default() };
            jetstream.create_stream(config).await.unwrap();
        }
        let meta = kv::Config { bucket: subjects::META_BUCKET.into(), ..Default::default() };
        let cluster = ClusterInfo { format, id: Uuid::new_v4(), partitions: 1, zone: "UTC".into() };
        let meta = jetstream.create_key_value(meta).await.unwrap();
        meta.put(subjects::CLUSTER_KEY, serde_json::to_vec(&cluster).unwrap().into()).await.unwrap();

        let (offers, requests) = (Offers::default(), client.subscribe(subjects::start(APP, 0)).await.unwrap());
        let granting = tokio::spawn(answer(client.clone(), requests, offers.clone()));
        Self { client, jetstream, offers, _granting: AbortOnDropHandle::new(granting) }
    }

    /// Offers on the app's subject. Like an admin, it creates the consumer only after a heartbeat.
    pub async fn offer(&self, grants: Vec<Grant>) {
        self.heartbeat(|_| true).await;
        let consumer = pull::Config {
            durable_name: Some(APP.into()),
            filter_subject: subjects::trigger(APP),
            ack_policy: AckPolicy::None,
            ..Default::default()
        };
        self.jetstream.create_consumer_on_stream(consumer, subjects::TRIGGERS_STREAM).await.unwrap();
        let trigger = serde_json::to_vec(&self.trigger(grants)).unwrap();
        self.jetstream.publish(subjects::trigger(APP), trigger.into()).await.unwrap().await.unwrap();
    }

    pub fn trigger(&self, grants: Vec<Grant>) -> Directive {
        let offers =
            grants.iter().map(|grant| Offer { attempt: grant.attempt, handler: grant.handler.clone(), rank: 0 });
        let (start, callback) = (subjects::start(APP, 0).into(), subjects::callback(APP, 0).into());
        let trigger = Trigger { start, callback, offers: offers.collect() };
        self.offers.lock().unwrap().extend(grants.into_iter().map(|grant| (grant.attempt, (grant, None))));
        Directive::Trigger(trigger)
    }

    pub async fn direct(&self, instance: &str, directive: &Directive) {
        let payload = serde_json::to_vec(directive).unwrap();
        self.client.publish(subjects::executor(APP, instance), payload.into()).await.unwrap();
    }

    /// Waits for such a heartbeat, and returns it with its instance.
    pub async fn heartbeat(&self, wanted: impl Fn(&Heartbeat) -> bool) -> (String, Heartbeat) {
        let (subject, heartbeat) = eventually("a heartbeat", async || {
            self.read(subjects::HEARTBEATS_STREAM).await.into_iter().find(|(_, heartbeat)| wanted(heartbeat))
        })
        .await;
        (subject.rsplit('.').next().unwrap().into(), heartbeat)
    }

    pub async fn callbacks(&self) -> Vec<Callback> {
        self.read(subjects::CALLBACKS_STREAM).await.into_iter().map(|(_, callback)| callback).collect()
    }

    /// Waits for this many results, and returns all there are in order of attempt.
    pub async fn reports(&self, count: usize) -> Vec<Report> {
        eventually("results", async || {
            let mut reports: Vec<_> = self.callbacks().await.into_iter().flat_map(|list| list.results).collect();
            reports.sort_by_key(|report| report.attempt);
            (reports.len() >= count).then_some(reports)
        })
        .await
    }

    pub async fn log(&self) -> Vec<LogLine> {
        let lists = self.read::<Vec<LogChunk>>(subjects::LOGS_STREAM).await;
        lists.into_iter().flat_map(|(_, chunks)| chunks).flat_map(|chunk| chunk.lines).collect()
    }

    async fn read<T: DeserializeOwned>(&self, stream: &str) -> Vec<(String, T)> {
        let stream = self.jetstream.get_stream(stream).await.unwrap();
        let mut messages = Vec::new();
        for sequence in 1..=stream.cached_info().state.last_sequence {
            let message = stream.get_raw_message(sequence).await.unwrap();
            messages.push((message.subject.to_string(), serde_json::from_slice(&message.payload).unwrap()));
        }
        messages
    }
}

async fn answer(client: Client, mut requests: Subscriber, offers: Offers) {
    while let Some(message) = requests.next().await {
        let request: StartRequest = serde_json::from_slice(&message.payload).unwrap();
        let (asker, mut reply) = ((request.executor.to_string(), request.nonce), StartReply::default());
        for attempt in request.start {
            match offers.lock().unwrap().get_mut(&attempt) {
                Some((grant, holder)) if holder.as_ref().is_none_or(|holder| *holder == asker) => {
                    *holder = Some(asker.clone());
                    reply.granted.push(grant.clone());
                    let until = grant.scheduled_at.filter(|_| request.waits && grant.handler == "early");
                    reply.wait = until.map(|until| jetjob_protocol::wire::Wait { until, ms: EARLY_MS });
                }
                _ => reply.refused.push(attempt),
            }
        }
        let inbox = message.reply.filter(|inbox| inbox.starts_with(&subjects::inbox_prefix(APP))).unwrap();
        client.publish(inbox, serde_json::to_vec(&reply).unwrap().into()).await.unwrap();
    }
}

pub fn grant(run: u64, handler: &str, params: &str) -> Grant {
    Grant {
        attempt: AttemptId { partition: 0, run, shard: 0, serial: 1 },
        number: 1,
        run_id: Uuid::from_u128(run.into()),
        job: "billing/send".parse().unwrap(),
        handler: handler.into(),
        script: None,
        task: None,
        checkpoint: None,
        secrets: Vec::new(),
        traceparent: None,
        params: params.into(),
        scheduled_at: None,
        scheduled_local: None,
        tz: None,
        shard_index: 0,
        shard_total: 1,
        idempotency_key: format!("key-{run}"),
        fencing_token: run,
        timeout_ms: None,
        lease_ms: None,
        parent: None,
        step: None,
    }
}

/// A machine for executors, with one data directory.
pub struct Host(TempDir);

impl Host {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn executor(&self, url: &str) -> Executor {
        Executor::new(APP, NatsOptions::at(url)).name("one").data_dir(self.path())
    }

    pub fn result_files(&self) -> usize {
        let inside = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        inside(self.path().join("results")).flat_map(inside).flat_map(inside).count()
    }
}

pub struct Running {
    shutdown: CancellationToken,
    task: AbortOnDropHandle<Result<(), Error>>,
}

pub fn run(executor: Executor) -> Running {
    let shutdown = CancellationToken::new();
    Running { task: AbortOnDropHandle::new(tokio::spawn(executor.run(shutdown.clone()))), shutdown }
}

impl Running {
    pub async fn stop(self) {
        self.shutdown.cancel();
        tokio::time::timeout(PATIENCE, self.task).await.unwrap().unwrap().unwrap();
    }
}
