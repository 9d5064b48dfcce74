//! Reads and writes the bridge's records in NATS.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::{HeaderMap, Subscriber};
use bytes::Bytes;
use jetjob_jetstream::code::NO_STREAM;
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_jetstream::{StoreError, StoredMessage, to_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::throttle::Throttle;

/// The format version of the bridge's own records.
const FORMAT: u32 = 1;
/// Of a step's record alone. A bridge that knows no steps refuses it, and so cannot drop its output.
pub const STEP_FORMAT: u32 = 2;
pub const ANSWER_WITHIN: Duration = Duration::from_secs(3);

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

fn unreadable(cause: impl Display) -> StoreError {
    StoreError::Unreadable(cause.to_string())
}

/// A struct as JSON, with the format's version.
pub fn versioned(value: &impl Serialize) -> Bytes {
    in_format(FORMAT, value)
}

pub fn in_format(format: u32, value: &impl Serialize) -> Bytes {
    let mut value = serde_json::to_value(value).expect("records are plain data");
    value["format"] = format.into();
    to_json(&value)
}

pub fn read_versioned<T: DeserializeOwned>(place: impl Display, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let foreign = |cause| unreadable(format_args!("{place} was not written by jetjob ({cause})"));
    let Version { format } = serde_json::from_slice(bytes).map_err(foreign)?;
    if format > STEP_FORMAT {
        return Err(unreadable(format_args!(
            "{place} is in format {format}, and this bridge reads up to format {STEP_FORMAT}: upgrade it"
        )));
    }
    serde_json::from_slice(bytes).map_err(foreign)
}

pub fn read<T: DeserializeOwned>(message: &StoredMessage) -> Result<T> {
    read_versioned(&message.subject, &message.payload)
}

pub struct Store {
    pub nats: jetjob_jetstream::Store,
    pub lacks_stream: AtomicBool,
    complaints: Throttle,
}

impl Store {
    pub fn new(nats: jetjob_jetstream::Store) -> Self {
        Self { nats, lacks_stream: true.into(), complaints: Throttle::default() }
    }

    /// Notes a stream that is missing, so that it is made again.
    fn noting<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|cause| _ = self.lacks_stream.fetch_or(cause.has_code(NO_STREAM), Ordering::Relaxed))
    }

    /// Identifies the connection, if it leads to the right cluster. Trust a reply only if this has not changed since
    /// the request.
    pub fn connection(&self) -> Option<u64> {
        self.nats.verified_connection()
    }

    pub fn complain(&self, what: &str, cause: StoreError) {
        // The link reports an outage itself, and a missing stream is about to be made.
        let passes = matches!(
            cause,
            StoreError::Disconnected
                | StoreError::Foreign { .. }
                | StoreError::Conflict
                | StoreError::Refused { code: NO_STREAM, .. }
        );
        if !passes && self.complaints.is_due() {
            warn!("cannot {what}, and will try again: {}", cause.to_string().escape_debug());
        }
    }

    /// Stores a message and returns its sequence. With `after`, fails unless that is the subject's last sequence.
    pub async fn write(&self, subject: &str, after: Option<u64>, payload: Bytes) -> Result<u64> {
        self.noting(match after {
            Some(after) => self.nats.store_after(subject.into(), after, payload).await,
            None => self.nats.store(subject, HeaderMap::new(), payload).await,
        })
    }

    /// Fails if the record has been replaced or deleted since.
    pub async fn delete(&self, sequence: u64) -> Result<()> {
        self.noting(self.nats.delete_message(XXL_STREAM, sequence).await)
    }

    pub async fn last(&self, stream: &str, subject: &str) -> Result<Option<StoredMessage>> {
        self.noting(self.nats.last(stream, subject).await)
    }

    /// Sends a request without confirmation, so it may be lost.
    pub async fn ask(&self, subject: &str, reply: &str, payload: Bytes) {
        if self.connection().is_some() {
            let link = self.nats.link();
            _ = link.client.publish_with_reply(link.route(subject.to_owned()), reply.to_owned(), payload).await;
        }
    }

    pub async fn subscribe(&self, subject: String) -> Subscriber {
        self.nats
            .link()
            .client
            .subscribe(subject)
            .await
            .expect("subjects are made of names, and the client is never closed")
    }

    /// Makes every bridge read a record now, without waiting for its next regular check.
    pub async fn wake(&self, name: &str) {
        if self.connection().is_some() {
            _ = self.nats.link().client.publish(format!("jetjob.xxl.wake.{name}"), Bytes::new()).await;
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

    pub async fn next(&mut self, store: &Store) -> Result<Option<StoredMessage>> {
        // The stream may have been restored meanwhile, with other sequences.
        if std::mem::replace(&mut self.connection, store.connection()) != self.connection {
            self.rewind();
        }
        let entry = store.noting(store.nats.next(&self.stream, &self.filter, self.after + 1).await);
        match &entry {
            Ok(Some(entry)) => self.after = entry.sequence,
            Err(StoreError::Refused { code: NO_STREAM, .. }) => self.rewind(),
            _ => {}
        }
        entry
    }
}
