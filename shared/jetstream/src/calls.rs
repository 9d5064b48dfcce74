//! What the admin keeps in JetStream, and how it gets at it.
//!
//! Every read goes to a stream's leader, since a direct get may be stale.

mod connection;
mod keeping;
mod level;
mod reader;
mod requests;
pub mod setup;
mod shelf;
mod snapshots;

use std::fmt::Display;
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::RawMessage;
use bytes::Bytes;
use jetjob_format::DecodeError;
use jetjob_protocol::Timestamp;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use uuid::Uuid;

pub use connection::Store;
pub use level::Level;
pub use reader::{Item, Start};
pub use shelf::{Kept, Shelf};

pub const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// JetStream's error codes.
pub mod code {
    pub const UNAVAILABLE: u64 = 10008;
    pub const NO_MESSAGE: u64 = 10037;
    pub const NO_STORAGE: u64 = 10047;
    pub const STREAM_EXISTS: u64 = 10058;
    pub const NO_STREAM: u64 = 10059;
    pub const SUBJECTS_TAKEN: u64 = 10065;
    pub const WRONG_LAST_SEQUENCE: u64 = 10071;
    pub const NOT_CLUSTERED: u64 = 10074;
    pub const WRITE_IN_FLIGHT: u64 = 10164;
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("not connected to NATS")]
    Disconnected,
    #[error(
        "refusing this NATS: it holds {found}, and this admin belongs to cluster {ours}. \
         Check that every address in --nats is part of one NATS cluster"
    )]
    Foreign { ours: Uuid, found: String },
    /// A write may still take effect.
    #[error("JetStream did not answer in time")]
    NoAnswer,
    #[error("JetStream is not available; it may be electing a leader")]
    NoResponders,
    #[error("another write came first")]
    Conflict,
    #[error("JetStream refused: {description}")]
    Refused { code: u64, description: String },
    /// It is ours, and this version cannot read it whole. Waiting does not help.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    fn other(cause: impl Display) -> Self {
        Self::Other(cause.to_string())
    }

    pub fn has_code(&self, wanted: u64) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub subject: async_nats::Subject,
    pub payload: Bytes,
    pub sequence: u64,
    /// By the server's clock.
    pub stored_at: Timestamp,
}

impl Stored {
    /// `None` for a deleted key or a foreign message.
    pub fn decode<T: jetjob_format::Stored>(&self) -> Result<Option<T>, StoreError> {
        match T::decode(&self.payload) {
            Err(DecodeError::Foreign(_)) => Ok(None),
            decoded => decoded.map(Some).map_err(|cause| self.unreadable(cause)),
        }
    }

    pub fn unreadable(&self, cause: DecodeError) -> StoreError {
        StoreError::Unreadable(format!("message {} on {} was {cause}", self.sequence, self.subject))
    }
}

const KV_OPERATION: &str = "KV-Operation";

/// An empty value stands for a deleted key, which NATS marks with a header. One without, such as a status
/// that was sent to the key as a reply subject, becomes a value that nothing accepts.
fn payload_of(subject: &str, payload: Bytes, headers: Option<&HeaderMap>) -> Bytes {
    let is_deletion = headers.is_some_and(|headers| headers.get(KV_OPERATION).is_some());
    if payload.is_empty() && !is_deletion && subject.starts_with("$KV.") { "null".into() } else { payload }
}

/// What a stream holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent {
    pub first: u64,
    pub last: u64,
    pub messages: u64,
    pub bytes: u64,
    pub subjects: u64,
    /// Differs between two streams that had the same name.
    pub incarnation: u64,
}

pub fn bucket_stream(bucket: &str) -> String {
    format!("KV_{bucket}")
}

pub fn bucket_subject(bucket: &str, key: &str) -> String {
    format!("$KV.{bucket}.{key}")
}

pub fn to_json(value: &impl serde::Serialize) -> Bytes {
    serde_json::to_vec(value).expect("messages are plain data").into()
}

fn read_reply<T: DeserializeOwned>(reply: &[u8]) -> Result<T, StoreError> {
    #[derive(Deserialize)]
    struct Failure {
        error: Option<Refusal>,
    }
    #[derive(Deserialize)]
    struct Refusal {
        #[serde(default)]
        err_code: u64,
        #[serde(default)]
        description: String,
    }
    match serde_json::from_slice::<Failure>(reply).map_err(StoreError::other)?.error {
        Some(Refusal { err_code: code::WRONG_LAST_SEQUENCE | code::WRITE_IN_FLIGHT, .. }) => Err(StoreError::Conflict),
        Some(Refusal { err_code, description }) => Err(StoreError::Refused { code: err_code, description }),
        None => serde_json::from_slice(reply).map_err(StoreError::other),
    }
}

impl Store {
    /// Calls `$JS.API.<endpoint>`.
    pub async fn api<T: DeserializeOwned>(&self, endpoint: &str, request: &Value) -> Result<T, StoreError> {
        read_reply(&self.request(format!("$JS.API.{endpoint}"), HeaderMap::new(), to_json(request)).await?.payload)
    }

    /// Publishes to a stream, and returns the sequence.
    pub async fn store(
        &self,
        subject: impl Into<String>,
        headers: HeaderMap,
        payload: impl Into<Bytes>,
    ) -> Result<u64, StoreError> {
        #[derive(Deserialize)]
        struct Ack {
            seq: u64,
        }
        let Ack { seq } = read_reply(&self.request(subject.into(), headers, payload.into()).await?.payload)?;
        // NATS 2.10 answers so for a message whose first copy may never be stored.
        if seq == 0 { Err(StoreError::NoAnswer) } else { Ok(seq) }
    }

    /// Stores the message only if `expected` is its subject's last sequence.
    pub async fn store_after(&self, subject: String, expected: u64, payload: Bytes) -> Result<u64, StoreError> {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, expected.to_string());
        self.store(subject, headers, payload).await
    }

    /// Writes a key, or with `None` deletes it. Returns the revision.
    pub async fn put(
        &self,
        bucket: &str,
        key: &str,
        value: Option<Bytes>,
        expected: Option<u64>,
    ) -> Result<u64, StoreError> {
        let mut headers = HeaderMap::new();
        if let Some(expected) = expected {
            headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, expected.to_string());
        }
        if value.is_none() {
            headers.insert(KV_OPERATION, "DEL");
        }
        self.store(bucket_subject(bucket, key), headers, value.unwrap_or_default()).await
    }

    /// A deleted key has an empty payload.
    pub async fn get(&self, bucket: &str, key: &str) -> Result<Option<Stored>, StoreError> {
        self.last(&bucket_stream(bucket), &bucket_subject(bucket, key)).await
    }

    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<Stored>, StoreError> {
        self.message(stream, json!({"last_by_subj": subject})).await
    }

    /// The first message on `subject` with this sequence or a later one.
    pub async fn next(&self, stream: &str, subject: &str, from: u64) -> Result<Option<Stored>, StoreError> {
        self.message(stream, json!({"next_by_subj": subject, "seq": from.max(1)})).await
    }

    pub async fn at(&self, stream: &str, sequence: u64) -> Result<Option<Stored>, StoreError> {
        self.message(stream, json!({"seq": sequence})).await
    }

    async fn message(&self, stream: &str, request: Value) -> Result<Option<Stored>, StoreError> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let message = match self.api::<Found>(&format!("STREAM.MSG.GET.{stream}"), &request).await {
            Err(error) if error.has_code(code::NO_MESSAGE) => return Ok(None),
            found => found?.message,
        };
        // Headers that cannot be parsed must not make a message unreadable.
        let headers = message.payload.is_empty().then(|| StreamMessage::try_from(message.clone()).ok()).flatten();
        let headers = headers.map(|message| message.headers);
        let StreamMessage { subject, sequence, payload, time, .. } =
            RawMessage { headers: None, ..message }.try_into().map_err(StoreError::other)?;
        let stored_at = Timestamp((time.unix_timestamp_nanos() / 1_000_000) as i64);
        Ok(Some(Stored { payload: payload_of(&subject, payload, headers.as_ref()), subject, sequence, stored_at }))
    }

    /// A sequence before which every message is older than `time`, and from which none is.
    pub async fn sequence_at(&self, stream: &str, time: Timestamp) -> Result<u64, StoreError> {
        let extent = self.extent(stream).await?;
        let (mut low, mut high) = (extent.first.max(1), extent.last + 1);
        // The answer is often the very first, so that is looked at first.
        let mut middle = low;
        while low < high {
            match self.next(stream, ">", middle).await? {
                Some(found) if found.stored_at < time => low = found.sequence + 1,
                _ => high = middle,
            }
            middle = low.midpoint(high);
        }
        Ok(low)
    }

    pub async fn extent(&self, stream: &str) -> Result<Extent, StoreError> {
        let info: Value = self.api(&format!("STREAM.INFO.{stream}"), &json!({})).await?;
        // While there is no leader a follower answers, with what it happens to have.
        if info["cluster"].is_object() && !info["cluster"]["leader"].is_string() {
            return Err(StoreError::NoResponders);
        }
        let number = |name: &str| info["state"][name].as_u64().unwrap_or(0);
        let incarnation = info["config"]["metadata"][setup::INCARNATION].as_str().and_then(|text| text.parse().ok());
        Ok(Extent {
            first: number("first_seq"),
            last: number("last_seq"),
            messages: number("messages"),
            bytes: number("bytes"),
            subjects: number("num_subjects"),
            incarnation: incarnation.unwrap_or(0),
        })
    }

    /// Removes the messages before this sequence.
    pub async fn trim(&self, stream: &str, before: u64) -> Result<(), StoreError> {
        // To the server, 0 would mean everything.
        if before > 1 {
            self.api::<IgnoredAny>(&format!("STREAM.PURGE.{stream}"), &json!({"seq": before})).await?;
        }
        Ok(())
    }
}
