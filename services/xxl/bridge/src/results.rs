//! Takes results into their records, and from there to the partitions' owners.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_jetstream::to_json;
use jetjob_protocol::wire::{Callback, Report};
use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout_at};

use crate::record::{self, Ending, Record};
use crate::registry;
use crate::store::{Reader, Result, Store};
use crate::tokens::Scope;

const AT_A_TIME: usize = 32;
const SWEEP_EVERY: Duration = Duration::from_secs(600);
const KEEP_LOST_FOR_MS: i64 = 86_400_000;

/// One item of an executor's callback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Received {
    pub log_id: i64,
    pub ending: Ending,
    /// By the caller's token. `logId`s are easy to guess.
    #[serde(default)]
    pub scope: Scope,
}

/// Returns the results that may not be stored.
pub async fn store_all(store: &Store, results: Vec<Received>, deadline: Instant) -> Vec<Received> {
    let store_one = |result: Received| async move {
        let subject = record::subject("*", "*", &result.log_id.to_string());
        match timeout_at(deadline, end(store, &subject, &result.ending, &result.scope)).await {
            Ok(Ok(())) => return None,
            Ok(Err(cause)) => store.complain("store a result", cause),
            Err(_) => {}
        }
        Some(result)
    };
    stream::iter(results).map(store_one).buffered(AT_A_TIME).filter_map(std::future::ready).collect().await
}

/// The first ending counts. One without a record is a repeat, or answers an XXL-JOB admin.
pub async fn end(store: &Store, subject: &str, ending: &Ending, scope: &Scope) -> Result<()> {
    let end = |record: &mut Record| {
        if scope.has(record.app()) {
            record.end(ending);
        }
    };
    match record::update(store, subject, end).await? {
        // Nobody follows it any more.
        Some((record, sequence)) if record.lost && record.ending.is_some() => settle(store, &record, sequence).await?,
        Some((record, _)) => store.wake(&record.log_id.to_string()).await,
        None => {}
    }
    Ok(())
}

/// Reports a record's ending, if it has one, and then deletes the record.
pub async fn settle(store: &Store, record: &Record, sequence: u64) -> Result<()> {
    if let Some(ending) = &record.ending {
        report(store, &record.callback, &record.instance, record.report(ending)).await?;
    }
    store.delete(sequence).await
}

/// The owner ignores a repeat, so any bridge may send this any number of times.
pub async fn report(store: &Store, subject: &str, instance: &SmolStr, report: Report) -> Result<()> {
    let callback = Callback { executor: instance.clone(), results: vec![report] };
    store.write(subject, None, to_json(&callback)).await.map(drop)
}

/// Clears away the records that nobody follows.
pub async fn sweep(store: &Store) {
    loop {
        sleep(SWEEP_EVERY).await;
        if let Err(cause) = sweep_once(store).await {
            store.complain("clear away old records", cause);
        }
    }
}

async fn sweep_once(store: &Store) -> Result<()> {
    let mut records = Reader::new(XXL_STREAM, record::subject("*", "*", "*"));
    while let Some(entry) = records.next(store).await? {
        let Ok(record) = crate::store::read::<Record>(&entry) else { continue };
        let is_due = record.ending.is_some() || Timestamp::now() - entry.stored_at > KEEP_LOST_FOR_MS;
        let executor = registry::subject(record.app(), &record.instance);
        if is_due && (record.lost || store.last(XXL_STREAM, &executor).await?.is_none()) {
            settle(store, &record, entry.sequence).await?;
        }
    }
    Ok(())
}
