//! A run's log, page by page.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use jetjob_admin_clock::Clock;
use jetjob_api::LogPage;
use jetjob_jetstream::subjects::{self, LOGS_STREAM};
use jetjob_jetstream::{Store, StoreError, StoredMessage};
use jetjob_messages::{Reason, Why};
use jetjob_protocol::wire::LogChunk;
use jetjob_protocol::{JobKey, Timestamp};

use crate::index::Index;
use crate::late_logs;
use crate::log_cursor::{Lines, LogCursor, LogPart};
use crate::record::Record;

const PAGE_BYTES: usize = 1 << 20;
/// A page ends after this long, even with no lines: the messages may all be other runs'.
const SEARCH_FOR: Duration = Duration::from_millis(500);
/// An admin's clock and the NATS server's may differ.
pub const CLOCKS_DIFFER_MS: i64 = 6000;
/// For this long after the result, any new message of the job may be followed by lines of the run.
const TRAILS_MS: i64 = 10_000;
/// A log that trails its result is complete once nothing has been added for this long.
const QUIET_MS: i64 = 1000;

/// `record` must have been read before this, so that no line can slip in between the last read and the end.
pub async fn log_page(
    index: &Index,
    record: &Record,
    (part, mut cursor): (LogPart, LogCursor),
    most: usize,
) -> anyhow::Result<LogPage> {
    let (head, Index { store, clock, .. }) = (record.head(), index);
    let (id, ended_at) = (head.id, record.settled_at());
    let Some(started_at) = part_started_at(record, &part) else {
        return Ok(LogPage {
            items: Vec::new(),
            next_cursor: ended_at.is_none().then(|| cursor.to_string()),
            gone: None,
        });
    };
    let is_first_page = cursor.sequence == 0;
    if is_first_page {
        cursor.sequence = store.sequence_at(LOGS_STREAM, started_at - CLOCKS_DIFFER_MS).await?.max(1);
    }

    let names = record.log_names(index.names());
    let (copies, mut subjects) =
        (names.iter().map(|name| subjects::kept_log(name, id)), Vec::from_iter(names.iter().map(subjects::log)));
    let copy =
        first_on(store, &Vec::from_iter(copies.filter(|_| record.version() > 0 || ended_at.is_some())), 1).await?;
    // A copy has only what its own app's executors wrote, before any resume.
    let is_copy_all = record.run().is_none_or(|run| run.workflow.is_none());
    if let Some(copy) = &copy {
        subjects.retain(|_| !is_copy_all);
        subjects.push(copy.subject.to_string());
    }
    let is_kept = |message: &StoredMessage| message.subject.starts_with("jetjob.kept.");
    let (mut page, began) = (Lines { part, items: Vec::new(), most, bytes_left: PAGE_BYTES }, Instant::now());
    let mut first_offset = None;
    let is_complete = loop {
        let Some(message) = first_on(store, &subjects, cursor.sequence).await? else {
            break copy.is_some() && ended_at.is_some() || !is_trailing(store, clock, record).await?;
        };
        let is_late = !is_kept(&message) && record.is_log_late(message.stored_at);
        if is_late {
            let wanted = index.ask_about(head.job, late_logs::next_late_log, (id, message.sequence)).await?;
            let wanted = copy.iter().map(|it| it.sequence).filter(|it| *it > message.sequence).fold(wanted, u64::min);
            if wanted > message.sequence {
                cursor.skip_to(wanted);
                continue;
            }
        }
        if page.is_full() {
            break false;
        }
        let chunks: Vec<LogChunk> = serde_json::from_slice(&message.payload).unwrap_or_else(|cause| {
            store.count_malformed(&message.subject, &cause);
            Vec::new()
        });
        first_offset = first_offset.or(chunks.iter().find(|chunk| chunk.run_id == id).map(|chunk| chunk.offset));
        cursor.read(message.sequence, chunks, id, &mut page);
        if cursor.sequence == message.sequence || began.elapsed() > SEARCH_FOR {
            // A job may write faster than this reads. What it has only just written is left for the next reader.
            break is_late && page.items.is_empty() && clock.now().wall - message.stored_at < TRAILS_MS;
        }
    };
    let has_one_writer = matches!(record, Record::Run(run) if run.attempts().count() == 1);
    let is_whole = first_offset == Some(0) && (has_one_writer || copy.is_some());
    let gone = if is_first_page && !is_whole { index.why_gone(&names, started_at).await? } else { None };
    Ok(LogPage {
        items: page.items,
        next_cursor: (!is_complete).then(|| cursor.to_string()),
        gone: gone.map(Reason::new),
    })
}

async fn first_on(store: &Store, subjects: &[String], from: u64) -> Result<Option<StoredMessage>, StoreError> {
    let next = try_join_all(subjects.iter().map(|subject| store.next(LOGS_STREAM, subject, from))).await?;
    Ok(next.into_iter().flatten().min_by_key(|message| message.sequence))
}

/// When the run could first write.
pub fn started_at(record: &Record) -> Option<Timestamp> {
    match record {
        Record::Run(run) => run.attempts().map(|attempt| attempt.started_at).min(),
        Record::Digest(..) => Some(record.head().created_at),
        Record::Skip(_) => None,
    }
}

/// A step that has not started has no lines, so there is no need to go through those of the others.
fn part_started_at(record: &Record, part: &LogPart) -> Option<Timestamp> {
    let Some((run, name)) = record.run().zip(part.step.as_deref()) else { return started_at(record) };
    let rounds = run.workflow.iter().flat_map(|workflow| &workflow.rounds);
    let rounds = rounds.filter(|round| run.steps()[usize::from(round.step)].plan.name == name);
    let shards = rounds.flat_map(|round| round.of(&run.shards).iter().zip(0..));
    let shards = shards.filter(|(_, index)| part.item.is_none_or(|item| item == *index));
    shards.filter_map(|(shard, _)| Some(shard.attempts.first()?.started_at)).min()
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

impl Index {
    /// Why lines that a job with these names wrote at this time would be gone.
    async fn why_gone(&self, names: &[JobKey], at: Timestamp) -> Result<Option<Why>, StoreError> {
        if at < self.clock.now().wall - self.cluster.retention.0 {
            return Ok(Some(Why::LogPastRetention { retention: self.cluster.retention }));
        }
        let all = self.log_use.all().await?;
        let cut_of = |app: &str| all.get(app)?.value?.cut.filter(|cut| at <= cut.through);
        if let Some((app, cut)) = names.iter().find_map(|name| Some((name.app(), cut_of(name.app())?))) {
            return Ok(Some(Why::LogCut { app: app.into(), through: cut.through, quota: cut.quota }));
        }
        // NATS drops the oldest itself at level 1, and when --log-megabytes is lowered.
        let (extent, config) = (self.store.extent(LOGS_STREAM).await?, self.store.config(LOGS_STREAM).await?);
        let limit = config.and_then(|config| config.max_bytes.try_into().ok()).unwrap_or(self.cluster.log_bytes);
        if extent.first <= 1 || extent.bytes < limit / 4 * 3 || all.keys().any(|app| cut_of(app).is_some()) {
            return Ok(None);
        }
        let first = self.store.next(LOGS_STREAM, ">", 1).await?.map(|first| self.clock.time_of(first.stored_at));
        Ok(first.filter(|through| at < *through).map(|through| Why::LogDropped { through }))
    }
}
