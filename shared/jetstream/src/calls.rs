//! Calls to JetStream. Every read goes to a stream's leader, since a direct get may be stale.

use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::{NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{Config, Info, RawMessage};
use bytes::Bytes;
use jetjob_protocol::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::connection::Store;
use crate::error::{RETRY_PAUSE, StoreError, code};
use crate::message::{KV_OPERATION, StoredMessage, payload_of, to_json};
use crate::subjects::{bucket_stream, bucket_subject};

/// The key in a stream's metadata that tells it from an earlier stream of the same name.
pub const INCARNATION: &str = "jetjob_incarnation";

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

impl Store {
    /// Calls `$JS.API.<endpoint>`.
    pub async fn api<T: DeserializeOwned>(&self, endpoint: &str, request: &impl Serialize) -> Result<T, StoreError> {
        self.call(format!("$JS.API.{endpoint}"), HeaderMap::new(), to_json(request)).await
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
        let Ack { seq } = self.call(subject.into(), headers, payload.into()).await?;
        // NATS 2.10 answers so for a message whose first copy may never be stored.
        if seq == 0 { Err(StoreError::NoAnswer) } else { Ok(seq) }
    }

    /// Sends the message again until `within` has passed, under one ID so that it is stored once.
    pub async fn store_once(&self, subject: &str, payload: Bytes, within: Duration) -> Result<u64, StoreError> {
        let (store, deadline, mut headers) =
            (self.with_patience(within / 3), Instant::now() + within, HeaderMap::new());
        headers.insert(NATS_MESSAGE_ID, Uuid::new_v4().to_string());
        loop {
            match store.store(subject, headers.clone(), payload.clone()).await {
                Err(StoreError::NoAnswer | StoreError::NoResponders) if Instant::now() < deadline => {
                    sleep(RETRY_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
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
    pub async fn get(&self, bucket: &str, key: &str) -> Result<Option<StoredMessage>, StoreError> {
        self.last(&bucket_stream(bucket), &bucket_subject(bucket, key)).await
    }

    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<StoredMessage>, StoreError> {
        self.message(stream, json!({"last_by_subj": subject})).await
    }

    /// The first message on `subject` with this sequence or a later one.
    pub async fn next(&self, stream: &str, subject: &str, from: u64) -> Result<Option<StoredMessage>, StoreError> {
        self.message(stream, json!({"next_by_subj": subject, "seq": from.max(1)})).await
    }

    /// The values that a key has had after this revision, oldest first. The key may be a wildcard.
    pub async fn versions(&self, bucket: &str, key: &str, after: u64) -> Result<Vec<StoredMessage>, StoreError> {
        let (stream, subject, mut found) = (bucket_stream(bucket), bucket_subject(bucket, key), Vec::new());
        let from = |found: &[StoredMessage]| found.last().map_or(after, |last| last.sequence) + 1;
        while let Some(next) = self.next(&stream, &subject, from(&found)).await? {
            found.push(next);
        }
        Ok(found)
    }

    pub async fn at(&self, stream: &str, sequence: u64) -> Result<Option<StoredMessage>, StoreError> {
        self.message(stream, json!({"seq": sequence})).await
    }

    async fn message(&self, stream: &str, request: Value) -> Result<Option<StoredMessage>, StoreError> {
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
        Ok(Some(StoredMessage {
            payload: payload_of(&subject, payload, headers.as_ref()),
            subject,
            sequence,
            stored_at,
        }))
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

    pub async fn info(&self, stream: &str) -> Result<Info, StoreError> {
        self.api(&format!("STREAM.INFO.{stream}"), &json!({})).await
    }

    /// `None` if there certainly is no such stream.
    pub async fn config(&self, stream: &str) -> Result<Option<Config>, StoreError> {
        match self.info(stream).await {
            Err(error) if error.has_code(code::NO_STREAM) => Ok(None),
            found => Ok(Some(found?.config)),
        }
    }

    pub async fn create_stream(&self, config: &Config) -> Result<(), StoreError> {
        self.api::<IgnoredAny>(&format!("STREAM.CREATE.{}", config.name), config).await.map(drop)
    }

    pub async fn extent(&self, stream: &str) -> Result<Extent, StoreError> {
        let Info { config, state, cluster, .. } = self.info(stream).await?;
        // While there is no leader a follower answers, with what it happens to have.
        if cluster.is_some_and(|cluster| cluster.leader.is_none()) {
            return Err(StoreError::NoResponders);
        }
        Ok(Extent {
            first: state.first_sequence,
            last: state.last_sequence,
            messages: state.messages,
            bytes: state.bytes,
            subjects: state.subjects_count,
            incarnation: config.metadata.get(INCARNATION).and_then(|text| text.parse().ok()).unwrap_or(0),
        })
    }

    pub async fn delete_message(&self, stream: &str, sequence: u64) -> Result<(), StoreError> {
        let request = json!({"seq": sequence, "no_erase": true});
        self.api::<IgnoredAny>(&format!("STREAM.MSG.DELETE.{stream}"), &request).await.map(drop)
    }

    /// Removes the messages before this sequence.
    pub async fn trim(&self, stream: &str, before: u64) -> Result<(), StoreError> {
        self.purge(stream, "", before).await
    }

    /// The same for one subject.
    pub async fn purge(&self, stream: &str, subject: &str, before: u64) -> Result<(), StoreError> {
        // To some servers, 0 and 1 would mean everything.
        if before > 1 {
            let request = json!({"filter": subject, "seq": before});
            self.api::<IgnoredAny>(&format!("STREAM.PURGE.{stream}"), &request).await?;
        }
        Ok(())
    }
}
