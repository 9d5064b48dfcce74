//! Asks JetStream how it is, past the proxies and without jetjob.

use std::time::Duration;

use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::{Client, HeaderMap, Request};
use futures_util::future::join_all;
use jetjob_jetstream::subjects::{CALLBACKS_STREAM, HEARTBEATS_STREAM, JOURNAL_STREAM, TRIGGERS_STREAM};
use jetjob_protocol::Timestamp;
use jetjob_testkit::Nats;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::load::APP;

/// The streams that a run passes through, each with one of its subjects.
pub const STREAMS: [(&str, &str); 5] = [
    (JOURNAL_STREAM, "jetjob.journal.probe"),
    ("KV_jetjob_ticks", "$KV.jetjob_ticks.probe"),
    (TRIGGERS_STREAM, "jetjob.trigger.probe"),
    (CALLBACKS_STREAM, "jetjob.command.probe"),
    (HEARTBEATS_STREAM, "jetjob.heartbeat.probe.probe"),
];
const WRONG_LAST_SEQUENCE: u64 = 10071;
const PATIENCE: Duration = Duration::from_millis(500);
const ASK_EVERY: Duration = Duration::from_millis(50);

pub struct Probe(Client);

impl Probe {
    pub async fn on(node: &Nats) -> Self {
        Self(node.client().await)
    }

    /// `None` if JetStream refuses, or does not answer.
    pub async fn call(&self, endpoint: &str) -> Option<Value> {
        let reply = self.request(format!("$JS.API.{endpoint}"), Request::new()).await;
        reply.filter(|reply| reply["error"].is_null())
    }

    async fn request(&self, subject: String, request: Request) -> Option<Value> {
        let reply = timeout(PATIENCE, self.0.send_request(subject, request)).await.ok()?.ok()?;
        serde_json::from_slice(&reply.payload).ok()
    }

    /// The number of the node that leads the stream.
    pub async fn leader_of(&self, stream: &str) -> Option<usize> {
        let info = self.call(&format!("STREAM.INFO.{stream}")).await?;
        info["cluster"]["leader"].as_str()?.strip_prefix("node-")?.parse().ok()
    }

    /// Waits until each stream's leader judges a write, and returns when the last of them was asked.
    /// The write names a wrong sequence, so nothing is stored.
    pub async fn writable(&self) -> Timestamp {
        let streams = STREAMS.map(|(_, subject)| async move {
            loop {
                let mut headers = HeaderMap::new();
                headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, "1");
                let asked_at = Timestamp::now();
                let reply = self.request(subject.into(), Request::new().headers(headers)).await;
                if reply.is_some_and(|reply| reply["error"]["err_code"] == WRONG_LAST_SEQUENCE) {
                    return asked_at;
                }
                sleep(ASK_EVERY).await;
            }
        });
        join_all(streams).await.into_iter().max().unwrap_or_default()
    }

    /// Names a stream or the consumer, if it lacks a leader or a replica that is up to date.
    pub async fn lagging(&self) -> Option<String> {
        let streams = STREAMS.iter().map(|(stream, _)| format!("STREAM.INFO.{stream}"));
        for endpoint in streams.chain([format!("CONSUMER.INFO.{TRIGGERS_STREAM}.{APP}")]) {
            let is_whole = self.call(&endpoint).await.is_some_and(|info| {
                let mut replicas = info["cluster"]["replicas"].as_array().into_iter().flatten();
                info["cluster"]["leader"].is_string() && replicas.all(keeps_up)
            });
            if !is_whole {
                return Some(endpoint.replace(".INFO.", " ").to_lowercase());
            }
        }
        None
    }
}

/// Under load, a healthy replica is often a few writes behind.
fn keeps_up(replica: &Value) -> bool {
    let number = |name: &str| replica[name].as_u64().unwrap_or(0);
    replica["current"] == true || number("lag") < 20 && (1..1_000_000_000).contains(&number("active"))
}
