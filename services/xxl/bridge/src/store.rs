//! The bridge's way to NATS. Every read goes to a stream's leader, since a direct get may be stale.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::RawMessage;
use async_nats::{HeaderMap, Request, Subscriber};
use bytes::Bytes;
use jetjob_connect::Link;
use jetjob_protocol::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use tracing::warn;

use crate::Throttle;

pub const STREAM: &str = "JETJOB_XXL";
/// Of the bridge's own records.
const FORMAT: u32 = 1;
pub const NO_STREAM: u64 = 10059;
const NO_MESSAGE: u64 = 10037;
const WRONG_LAST_SEQUENCE: u64 = 10071;
const WRITE_IN_FLIGHT: u64 = 10164;
const ANSWER_WITHIN: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the bridge is not connected to its cluster")]
    Away,
    /// A write may still take effect.
    #[error("JetStream did not answer")]
    NoAnswer,
    #[error("another write came first")]
    Conflict,
    #[error("JetStream refused: {description}")]
    Refused { code: u64, description: String },
    #[error("{0}")]
    Unreadable(String),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

fn unreadable(cause: impl Display) -> StoreError {
    StoreError::Unreadable(cause.to_string())
}

pub fn to_json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("messages are plain data").into()
}

/// A struct as JSON, with the format's version.
pub fn versioned(value: &impl Serialize) -> Bytes {
    let mut value = serde_json::to_value(value).expect("records are plain data");
    value["format"] = FORMAT.into();
    to_json(&value)
}

pub fn read_versioned<T: DeserializeOwned>(place: impl Display, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let foreign = |cause| unreadable(format_args!("{place} was not written by jetjob ({cause})"));
    let Version { format } = serde_json::from_slice(bytes).map_err(foreign)?;
    if format > FORMAT {
        return Err(unreadable(format_args!(
            "{place} is in format {format}, and this bridge reads up to format {FORMAT}: upgrade it"
        )));
    }
    serde_json::from_slice(bytes).map_err(foreign)
}

pub struct Entry {
    pub subject: String,
    pub sequence: u64,
    pub payload: Bytes,
    pub stored_at: Timestamp,
}

impl Entry {
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        read_versioned(&self.subject, &self.payload)
    }
}

pub struct Store {
    pub link: Link,
    /// The connection that is known to lead to this bridge's cluster.
    pub verified: AtomicU64,
    pub lacks_stream: AtomicBool,
    complaints: Throttle,
}

impl Store {
    pub fn new(link: Link, verified: u64) -> Self {
        Self { link, verified: verified.into(), lacks_stream: true.into(), complaints: Throttle::default() }
    }

    /// What is sent and received counts only while this stays the same.
    pub fn connection(&self) -> Option<u64> {
        let is_verified = |number: &u64| self.link.is_connected() && *number == self.verified.load(Ordering::Relaxed);
        Some(self.link.connection()).filter(is_verified)
    }

    pub fn complain(&self, what: &str, cause: StoreError) {
        // The link reports an outage itself, and a missing stream is about to be made.
        let passes =
            matches!(cause, StoreError::Away | StoreError::Conflict | StoreError::Refused { code: NO_STREAM, .. });
        if !passes && self.complaints.is_due() {
            warn!("cannot {what}, and will try again: {}", cause.to_string().escape_debug());
        }
    }

    async fn request<T: DeserializeOwned>(&self, subject: String, headers: HeaderMap, payload: Bytes) -> Result<T> {
        let connection = self.connection().ok_or(StoreError::Away)?;
        // With an inbox of its own, a request that is never answered leaves nothing behind in the client.
        let request = Request::new().inbox(self.link.client.new_inbox()).headers(headers).payload(payload);
        let reply = timeout(ANSWER_WITHIN, self.link.client.send_request(subject, request)).await;
        let reply = reply.ok().and_then(Result::ok).filter(|_| self.connection() == Some(connection));
        let reply: Value = serde_json::from_slice(&reply.ok_or(StoreError::NoAnswer)?.payload).map_err(unreadable)?;
        let Some(error) = reply.get("error") else { return serde_json::from_value(reply).map_err(unreadable) };
        let description = error["description"].as_str().unwrap_or_default().into();
        Err(match error["err_code"].as_u64().unwrap_or(0) {
            WRONG_LAST_SEQUENCE | WRITE_IN_FLIGHT => StoreError::Conflict,
            code => {
                self.lacks_stream.fetch_or(code == NO_STREAM, Ordering::Relaxed);
                StoreError::Refused { code, description }
            }
        })
    }

    pub async fn api<T: DeserializeOwned>(&self, call: &str, stream: &str, request: &Value) -> Result<T> {
        self.request(format!("$JS.API.STREAM.{call}.{stream}"), HeaderMap::new(), to_json(request)).await
    }

    /// Stores a message, with `after` only if that is its subject's last sequence. Returns its own.
    pub async fn write(&self, subject: &str, after: Option<u64>, payload: Bytes) -> Result<u64> {
        let mut headers = HeaderMap::new();
        if let Some(after) = after {
            headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, after.to_string());
        }
        let ack: Value = self.request(subject.into(), headers, payload).await?;
        ack["seq"].as_u64().filter(|sequence| *sequence > 0).ok_or(StoreError::NoAnswer)
    }

    /// Fails if the record has been replaced or deleted since.
    pub async fn delete(&self, sequence: u64) -> Result<()> {
        self.api::<IgnoredAny>("MSG.DELETE", STREAM, &json!({"seq": sequence, "no_erase": true})).await.map(drop)
    }

    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<Entry>> {
        self.get(stream, json!({"last_by_subj": subject})).await
    }

    async fn get(&self, stream: &str, request: Value) -> Result<Option<Entry>> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let message = match self.api::<Found>("MSG.GET", stream, &request).await {
            Err(StoreError::Refused { code: NO_MESSAGE, .. }) => return Ok(None),
            found => found?.message,
        };
        let StreamMessage { subject, sequence, payload, time, .. } =
            RawMessage { headers: None, ..message }.try_into().map_err(unreadable)?;
        let stored_at = Timestamp(time.unix_timestamp() * 1000);
        Ok(Some(Entry { subject: subject.to_string(), sequence, payload, stored_at }))
    }

    /// The message may be lost.
    pub async fn ask(&self, subject: &str, reply: &str, payload: Bytes) {
        if self.connection().is_some() {
            _ = self.link.client.publish_with_reply(subject.to_owned(), reply.to_owned(), payload).await;
        }
    }

    pub async fn subscribe(&self, subject: String) -> Subscriber {
        self.link.client.subscribe(subject).await.expect("subjects are made of names, and the client is never closed")
    }

    /// Makes every bridge look at a record now, and not at its next turn.
    pub async fn wake(&self, name: &str) {
        if self.connection().is_some() {
            _ = self.link.client.publish(format!("jetjob.xxl.wake.{name}"), Bytes::new()).await;
        }
    }

    pub async fn wakes(&self, name: &str) -> Subscriber {
        self.subscribe(format!("jetjob.xxl.wake.{name}")).await
    }
}

/// Reads what is new under some subjects of a stream.
pub struct Reader {
    stream: String,
    filter: String,
    after: u64,
    connection: Option<u64>,
}

impl Reader {
    pub fn new(stream: &str, filter: String) -> Self {
        Self { stream: stream.into(), filter, after: 0, connection: None }
    }

    /// Makes the next read begin at the start.
    pub fn rewind(&mut self) {
        self.after = 0;
    }

    pub async fn next(&mut self, store: &Store) -> Result<Option<Entry>> {
        // The stream may have been restored meanwhile, with other sequences.
        if std::mem::replace(&mut self.connection, store.connection()) != self.connection {
            self.rewind();
        }
        let entry = store.get(&self.stream, json!({"next_by_subj": self.filter, "seq": self.after + 1})).await;
        match &entry {
            Ok(Some(entry)) => self.after = entry.sequence,
            Err(StoreError::Refused { code: NO_STREAM, .. }) => self.rewind(),
            _ => {}
        }
        entry
    }
}
