//! Copies an attempt's log from its executor to NATS.

use std::time::Duration;

use jetjob_jetstream::{StoreError, to_json};
use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS};
use jetjob_protocol::wire::{LogChunk, LogLine, LogSource};
use jetjob_protocol::{JobKey, Timestamp, subjects};
use tokio::time::timeout;

use crate::executor::Executor;
use crate::record::Record;
use crate::remote::CallError;
use crate::store::{Result, Store};

/// How long to wait for a turn to copy. It is limited because a result is reported only after its log.
const TURN_WITHIN: Duration = Duration::from_secs(15);
/// JSON may escape one byte of text as six, and the list must still fit in a NATS message.
const LIST_TEXT_BYTES: usize = LIST_BYTES / 2;

/// Copies the new lines, and moves the record's position. The outer error is from NATS, the inner from the executor.
pub async fn copy(executor: &Executor, record: &mut Record) -> Result<Result<(), CallError>> {
    while !record.log.is_cut {
        let Ok(_turn) = timeout(TURN_WITHIN, executor.log_turns.acquire()).await else {
            return Ok(Err(CallError::NotSent("the executor is too slow with other logs".into())));
        };
        let page = match executor.remote.log(record, record.log.line.max(1)).await {
            Ok(page) => page,
            Err(cause) => return Ok(Err(cause)),
        };
        let before = record.log.line;
        let lines = record.log.advance(&page);
        store(&executor.bridge.store, record, lines).await?;
        // Only a full page of pyxxl's has more after it. Asking again after a shorter page would never end while a
        // handler keeps logging.
        if record.log.line - before < 999 {
            break;
        }
    }
    Ok(Ok(()))
}

/// Adds a line from the bridge itself to the attempt's log.
pub async fn note(to: &Store, record: &mut Record, text: &str) -> Result<()> {
    store(to, record, vec![(LogSource::Executor, format!("[{text:.1000}]"))]).await
}

async fn store(store: &Store, record: &mut Record, lines: Vec<(LogSource, String)>) -> Result<()> {
    let at = Timestamp::now();
    let here =
        JobKey::new(record.app(), record.job.name()).map_err(|cause| StoreError::Unreadable(cause.to_string()))?;
    let mut rest = lines.into_iter().peekable();
    while rest.peek().is_some() {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while let Some((source, text)) = rest.next_if(|_| lines.len() < LIST_ITEMS && bytes < LIST_TEXT_BYTES) {
            bytes += text.len();
            lines.push(LogLine { at, source, text });
        }
        let offset = record.log.offset;
        record.log.offset += lines.len() as u64;
        let (step, item, shard) = match &record.step {
            Some(step) => (Some(step.name.clone()), step.item, step.shard),
            None => (None, None, record.attempt.shard),
        };
        let chunk = LogChunk { run_id: record.run_id, step, item, shard, attempt: record.number, offset, lines };
        store.write(&subjects::log(&here), None, to_json(&[chunk])).await?;
    }
    Ok(())
}
