//! Backs a live cluster up to one file, and restores it into an empty NATS.
//!
//! Streams cannot be copied at one instant, so the order makes them fit together: each partition's
//! snapshot, then the journal, then what the journal refers to. A restore ends each partition's journal
//! with an entry that names the snapshot in the file and begins a new generation.

mod file;
mod reframe;
mod restore;
mod save;
mod transfer;

use std::time::Duration;

use jetjob_connect::NatsOptions;
use jetjob_engine::journal::Entry;
use jetjob_format::{DecodeError, Stored as _};
use jetjob_protocol::subjects::{self, JOURNAL_STREAM};
use jetjob_protocol::{ClusterInfo, Timestamp};
use serde::Serialize;
use tokio::time::{Instant, sleep, timeout};

use crate::store::{Item, RETRY_PAUSE, Start, Store, StoreError, Stored};
pub use restore::restore;
pub use save::backup;

const CONNECT_WITHIN: Duration = Duration::from_secs(5);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
/// Longer than JetStream takes to elect a leader.
const PATIENCE: Duration = Duration::from_secs(30);

/// The errors that a caller may want to tell apart.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    BadFile(String),
    /// NATS holds a cluster where it must not, or none where it must.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

/// What a file holds.
#[derive(Debug, Serialize)]
pub struct Summary {
    pub cluster: ClusterInfo,
    pub taken_at: Timestamp,
    pub bytes: u64,
}

/// Hears what is being copied, and how many bytes of the file are done, of how many if that is known.
pub type Progress<'a> = &'a mut dyn FnMut(&str, u64, Option<u64>);

async fn connect(nats: &NatsOptions, name: &str) -> anyhow::Result<Store> {
    let connected = timeout(CONNECT_WITHIN, Store::connect(nats, name, ANSWER_WITHIN)).await;
    connected.map_err(|_| Failure::Unavailable("NATS cannot be reached: check --nats".into()))?
}

/// Repeats a request through an election.
async fn patiently<T, F: Future<Output = Result<T, StoreError>>>(attempt: impl Fn() -> F) -> Result<T, StoreError> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(cause) if is_passing(&cause) && began.elapsed() < PATIENCE => sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

fn is_passing(cause: &StoreError) -> bool {
    use crate::store::code::UNAVAILABLE;
    matches!(cause, StoreError::Disconnected | StoreError::NoAnswer | StoreError::NoResponders)
        || cause.has_code(UNAVAILABLE)
}

/// Says that NATS is at fault, if it is.
fn classify(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<StoreError>() {
        Some(cause) if is_passing(cause) => Failure::Unavailable(format!("{error:#}")).into(),
        _ => error,
    }
}

/// Shows `each` the messages on `subject`, as far as the stream goes now.
async fn read_all(store: &Store, stream: &str, subject: &str, mut each: impl FnMut(Stored)) -> Result<(), StoreError> {
    let mut items = store.read(stream, vec![subject.into()], Start::default());
    let mut heard_at = Instant::now();
    loop {
        match tokio::time::timeout_at(heard_at + PATIENCE, items.recv()).await {
            Ok(Some(Item::Message(message))) => {
                heard_at = Instant::now();
                each(message);
            }
            Ok(Some(Item::Opened(_))) => {}
            Ok(Some(Item::CaughtUp(_))) => return Ok(()),
            _ => return Err(StoreError::NoAnswer),
        }
    }
}

/// The last sequence of a partition's subject, and the last of its messages that is an entry.
async fn last_entry(store: &Store, partition: u16) -> anyhow::Result<(u64, Option<Entry>)> {
    let subject = subjects::journal(partition);
    let Some(last) = patiently(|| store.last(JOURNAL_STREAM, &subject)).await? else { return Ok((0, None)) };
    let mut entry = None;
    match Entry::decode(&last.payload) {
        Ok(last) => entry = Some(last),
        Err(DecodeError::Foreign(_)) => {
            let keep = |message: Stored| entry = Entry::decode(&message.payload).ok().or(entry.take());
            read_all(store, JOURNAL_STREAM, &subject, keep).await?;
        }
        Err(cause) => anyhow::bail!("partition {partition} was {cause}"),
    }
    Ok((last.sequence, entry))
}

fn now() -> Timestamp {
    Timestamp(std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
}
