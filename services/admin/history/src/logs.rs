//! A run's log, page by page.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use jetjob_admin_clock::Clock;
use jetjob_api::LogPage;
use jetjob_jetstream::subjects::{self, LOGS_STREAM};
use jetjob_jetstream::{Store, StoreError};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::LogChunk;

use crate::index::Index;
use crate::late_logs;
use crate::log_cursor::{Lines, LogCursor};
use crate::record::Record;

const PAGE_BYTES: usize = 1 << 20;
/// A page ends after this long, even with no lines: the messages may all be other runs'.
const SEARCH_FOR: Duration = Duration::from_millis(500);
/// An admin's clock and the NATS server's may differ.
const CLOCKS_DIFFER_MS: i64 = 6000;
/// For this long after the result, any new message of the job may be followed by lines of the run.
const TRAILS_MS: i64 = 10_000;
/// A log that trails its result is complete once nothing has been added for this long.
const QUIET_MS: i64 = 1000;

/// `record` must have been read before this, so that no line can slip in between the last read and the end.
pub async fn log_page(
    index: &Index,
    clock: &Clock,
    record: &Record,
    mut cursor: LogCursor,
    most: usize,
) -> anyhow::Result<LogPage> {
    let (head, store) = (record.head(), &index.store);
    let (id, ended_at) = (head.id, record.settled_at());
    let Some(started_at) = started_at(record) else {
        return Ok(LogPage { items: Vec::new(), next_cursor: ended_at.is_none().then(|| cursor.to_string()) });
    };
    if cursor.sequence == 0 {
        cursor.sequence = store.sequence_at(LOGS_STREAM, started_at - CLOCKS_DIFFER_MS).await?.max(1);
    }

    // An attempt writes under the name that its job had at its start.
    let names = index.names().all_of(&index.names().id_of(head.job));
    let (subjects, began) = (Vec::from_iter(names.iter().map(subjects::log)), Instant::now());
    let mut page = Lines { items: Vec::new(), most, bytes_left: PAGE_BYTES };
    let is_complete = loop {
        let next =
            try_join_all(subjects.iter().map(|subject| store.next(LOGS_STREAM, subject, cursor.sequence))).await?;
        let Some(message) = next.into_iter().flatten().min_by_key(|message| message.sequence) else {
            break !is_trailing(store, clock, record).await?;
        };
        let is_late = record.is_log_late(message.stored_at);
        if is_late {
            let wanted = index.jobs(move |sql| late_logs::next(sql, id, message.sequence)).await?;
            if wanted > message.sequence {
                cursor.skip_to(wanted);
                continue;
            }
        }
        if page.is_full() {
            break false;
        }
        let chunks = serde_json::from_slice(&message.payload).unwrap_or_else(|cause| {
            store.count_malformed(&message.subject, &cause);
            Vec::new()
        });
        cursor.read(message.sequence, chunks, id, &mut page);
        if cursor.sequence == message.sequence || began.elapsed() > SEARCH_FOR {
            // A job may write faster than this reads. What it has only just written is left for the next reader.
            break is_late && page.items.is_empty() && clock.now().wall - message.stored_at < TRAILS_MS;
        }
    };
    Ok(LogPage { items: page.items, next_cursor: (!is_complete).then(|| cursor.to_string()) })
}

/// When the run could first write.
fn started_at(record: &Record) -> Option<Timestamp> {
    match record {
        Record::Run(run) => run.attempts().map(|attempt| attempt.started_at).min(),
        Record::Digest(..) => Some(record.head().created_at),
        Record::Skip(_) => None,
    }
}

/// Whether more lines are to be expected. An executor holds a result back for its log, but only briefly.
async fn is_trailing(store: &Store, clock: &Clock, record: &Record) -> Result<bool, StoreError> {
    let (Some(ended_at), head) = (record.settled_at(), record.head()) else { return Ok(true) };
    let last = store.last(LOGS_STREAM, &subjects::log(head.job)).await?;
    let now = clock.now().wall;
    Ok(last.filter(|last| last.stored_at > ended_at && now - last.stored_at < QUIET_MS).is_some_and(|last| {
        let chunks = || serde_json::from_slice::<Vec<LogChunk>>(&last.payload).unwrap_or_default();
        now - ended_at <= TRAILS_MS || chunks().iter().any(|chunk| chunk.run_id == head.id)
    }))
}
