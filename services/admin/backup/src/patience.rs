//! Calls to NATS that wait out an election.

use std::time::Duration;

use jetjob_connect::NatsOptions;
use jetjob_engine::journal::Entry;
use jetjob_format::{DecodeError, Stored as _};
use jetjob_jetstream::subjects::{self, JOURNAL_STREAM};
use jetjob_jetstream::{Item, RETRY_PAUSE, Start, Store, StoreError, StoredMessage};
use tokio::time::{Instant, sleep, timeout};

use crate::outcome::Failure;

const CONNECT_WITHIN: Duration = Duration::from_secs(5);
pub const ANSWER_WITHIN: Duration = Duration::from_secs(5);
/// Longer than JetStream takes to elect a leader.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub async fn connect(nats: &NatsOptions, name: &str) -> anyhow::Result<Store> {
    let connected = timeout(CONNECT_WITHIN, Store::connect(nats, name, ANSWER_WITHIN)).await;
    connected.map_err(|_| Failure::Unavailable("NATS cannot be reached: check --nats".into()))?
}

/// Repeats a request through an election.
pub async fn patiently<T, F: Future<Output = Result<T, StoreError>>>(attempt: impl Fn() -> F) -> Result<T, StoreError> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(cause) if cause.is_passing() && began.elapsed() < PATIENCE => sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

/// Says that NATS is at fault, if it is.
pub fn classify(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<StoreError>() {
        Some(cause) if cause.is_passing() => Failure::Unavailable(format!("{error:#}")).into(),
        _ => error,
    }
}

/// Shows `each` the messages on `subject`, as far as the stream goes now.
pub async fn read_all(
    store: &Store,
    stream: &str,
    subject: &str,
    mut each: impl FnMut(StoredMessage),
) -> Result<(), StoreError> {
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
pub async fn last_entry(store: &Store, partition: u16) -> anyhow::Result<(u64, Option<Entry>)> {
    let subject = subjects::journal(partition);
    let Some(last) = patiently(|| store.last(JOURNAL_STREAM, &subject)).await? else { return Ok((0, None)) };
    let mut entry = None;
    match Entry::decode(&last.payload) {
        Ok(last) => entry = Some(last),
        Err(DecodeError::Foreign(_)) => {
            let keep = |message: StoredMessage| entry = Entry::decode(&message.payload).ok().or(entry.take());
            read_all(store, JOURNAL_STREAM, &subject, keep).await?;
        }
        Err(cause) => anyhow::bail!("partition {partition} was {cause}"),
    }
    Ok((last.sequence, entry))
}
