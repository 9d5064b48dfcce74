//! Writes a key, or many as one atomic batch, which a server that syncs every write syncs only once.

use async_nats::HeaderMap;
use async_nats::header::{NATS_EXPECTED_LAST_SEQUENCE, NATS_EXPECTED_LAST_SUBJECT_SEQUENCE};
use bytes::Bytes;
use futures_util::future::try_join_all;
use uuid::Uuid;

use crate::connection::Store;
use crate::error::StoreError;
use crate::message::KV_OPERATION;
use crate::subjects::bucket_stream;

/// The server's default limit.
pub const MOST_WRITES: usize = 1000;

pub struct Write {
    pub subject: String,
    pub expected: u64,
    /// `None` deletes the key.
    pub value: Option<Bytes>,
}

impl Write {
    /// With `last`, it is stored only if that is still the last revision of the whole bucket.
    pub async fn store(self, store: &Store, last: Option<u64>) -> Result<u64, StoreError> {
        let (subject, headers, value) = self.message(last);
        store.store(subject, headers, value).await
    }

    fn message(self, last: Option<u64>) -> (String, HeaderMap, Bytes) {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, self.expected.to_string());
        if let Some(last) = last {
            headers.insert(NATS_EXPECTED_LAST_SEQUENCE, last.to_string());
        }
        if self.value.is_none() {
            headers.insert(KV_OPERATION, "DEL");
        }
        (self.subject, headers, self.value.unwrap_or_default())
    }
}

/// NATS has batches from 2.12 on. An older server would store the messages one by one, unconfirmed.
pub async fn is_allowed(store: &Store, bucket: &str) -> bool {
    store.info(&bucket_stream(bucket)).await.is_ok_and(|info| info.config.allow_atomic_publish)
}

/// Stores all or none, under consecutive revisions, and returns the first.
pub async fn store(store: &Store, writes: Vec<Write>, last: Option<u64>) -> Result<u64, StoreError> {
    let (id, count) = (&Uuid::new_v4().simple().to_string(), writes.len() as u64);
    let requests = writes.into_iter().zip(1..).map(|(write, number)| async move {
        let (subject, mut headers, value) = write.message(last.filter(|_| number == 1));
        headers.insert("Nats-Batch-Id", id.as_str());
        headers.insert("Nats-Batch-Sequence", number.to_string());
        if number < count {
            // The commit is refused if any of these was.
            return store.request(subject, headers, value).await.map(|_| 0);
        }
        headers.insert("Nats-Batch-Commit", "1");
        store.store(subject, headers, value).await
    });
    // A request that tokio made yield could be overtaken, and the server refuses a batch that is out of order.
    let sequences = tokio::task::unconstrained(try_join_all(Vec::from_iter(requests))).await?;
    Ok(sequences.last().map_or(0, |last| last + 1 - count))
}
