//! A message as a stream holds it.

use async_nats::HeaderMap;
use bytes::Bytes;
use jetjob_format::DecodeError;
use jetjob_protocol::Timestamp;

use crate::error::StoreError;

#[derive(Clone, Debug)]
pub struct StoredMessage {
    pub subject: async_nats::Subject,
    pub payload: Bytes,
    pub sequence: u64,
    /// By the server's clock.
    pub stored_at: Timestamp,
}

impl StoredMessage {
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

pub const KV_OPERATION: &str = "KV-Operation";

/// An empty value stands for a deleted key, which NATS marks with a header. One without, such as a status
/// that was sent to the key as a reply subject, becomes a value that nothing accepts.
pub fn payload_of(subject: &str, payload: Bytes, headers: Option<&HeaderMap>) -> Bytes {
    let is_deletion = headers.is_some_and(|headers| headers.get(KV_OPERATION).is_some());
    if payload.is_empty() && !is_deletion && subject.starts_with("$KV.") { "null".into() } else { payload }
}

pub fn to_json(value: &impl serde::Serialize) -> Bytes {
    serde_json::to_vec(value).expect("messages are plain data").into()
}
