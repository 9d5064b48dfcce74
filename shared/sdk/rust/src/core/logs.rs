//! Log lines, from a handler until JetStream has stored them.

use std::collections::{BTreeMap, VecDeque};

use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS};
use jetjob_protocol::wire::{AttemptId, Grant, LogChunk, LogLine, LogSource};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use uuid::Uuid;

use super::messages::{Kind, Output, Sender, encoded_len};

const MIB: usize = 1024 * 1024;
pub(super) const LINE_BYTES: usize = 16 * 1024;
/// What a short line counts for against an attempt's limit, since each line is stored with a time.
const LEAST_LINE_COST: usize = 16;
/// A line and a chunk as JSON, at most, without text and lines.
const LINE_OVERHEAD: usize = 64;
const CHUNK_OVERHEAD: usize = 224;
/// Handlers that wait for the log do so above this.
const BEHIND_BYTES: usize = 4 * MIB;
/// Lines are dropped above this.
pub(super) const BUFFER_BYTES: usize = 32 * MIB;
/// Kept beyond the buffer for the notes that say what is missing.
const NOTES_BYTES: usize = 4 * MIB;
const IN_FLIGHT_LISTS: usize = 256;
const IN_FLIGHT_BYTES: usize = 2 * MIB;
const RESEND_AFTER_MS: i64 = 1000;
/// With a list unacknowledged for this long, handlers no longer wait for the log.
const STALLED_AFTER_MS: i64 = 3000;

pub(super) struct AttemptLog {
    attempt: AttemptId,
    /// With the executor's app, which for a step may be another than the job's.
    job: JobKey,
    run_id: Uuid,
    step: Option<SmolStr>,
    item: Option<u16>,
    shard: u16,
    number: u32,
    lines: u64,
    spent: usize,
    is_cut: bool,
    /// How many lines were dropped since the last one that was kept, and when the first of them was written.
    dropped: Option<(u64, Timestamp)>,
}

impl AttemptLog {
    pub fn new(app: &str, grant: &Grant) -> Self {
        let step = grant.step.as_deref();
        let here = step.and_then(|_| JobKey::new(app, grant.job.name()).ok());
        Self {
            attempt: grant.attempt,
            job: here.unwrap_or_else(|| grant.job.clone()),
            run_id: grant.run_id,
            step: step.map(|step| step.name.clone()),
            item: step.and_then(|step| step.item_index),
            shard: grant.shard_index,
            number: grant.number,
            lines: 0,
            spent: 0,
            is_cut: false,
            dropped: None,
        }
    }
}

#[derive(Default)]
struct List {
    chunks: Vec<LogChunk>,
    /// The attempt of each chunk.
    attempts: Vec<AttemptId>,
    lines: usize,
    bytes: usize,
}

struct InFlight {
    job: JobKey,
    list: List,
    first_sent: i64,
    resend_at: i64,
}

#[derive(Default)]
pub(super) struct Logs {
    /// A job is in here while it is in `ready` or has a list in flight, and never both.
    gathered: BTreeMap<JobKey, VecDeque<List>>,
    ready: VecDeque<JobKey>,
    in_flight: BTreeMap<u64, InFlight>,
    in_flight_bytes: usize,
    unsent_chunks: BTreeMap<AttemptId, usize>,
    bytes: usize,
    lists: u64,
}

impl Logs {
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    pub fn can_send(&self) -> bool {
        !self.ready.is_empty() && self.in_flight.len() < IN_FLIGHT_LISTS && self.in_flight_bytes < IN_FLIGHT_BYTES
    }

    pub fn is_behind(&self, now: i64) -> bool {
        let stalled = |(_, oldest): (_, &InFlight)| now - oldest.first_sent >= STALLED_AFTER_MS;
        self.bytes > BEHIND_BYTES && !self.in_flight.first_key_value().is_some_and(stalled)
    }

    pub fn write(&mut self, log: &mut AttemptLog, limit: usize, source: LogSource, text: &str, at: Timestamp) {
        for line in text.lines().chain(text.is_empty().then_some("")).flat_map(drawings).flat_map(pieces) {
            if log.is_cut {
                return;
            }
            if self.bytes >= BUFFER_BYTES {
                log.dropped.get_or_insert((0, at)).0 += 1;
                continue;
            }
            self.note_dropped(log);
            let room = limit.saturating_sub(log.spent);
            log.spent += (line.len() + 1).max(LEAST_LINE_COST);
            log.is_cut = room == 0 || line.len() > room;
            let kept = &line[..line.floor_char_boundary(room)];
            if !log.is_cut || !kept.is_empty() {
                self.append(log, LogLine { at, source, text: kept.into() });
            }
            if log.is_cut {
                self.note(log, format!("[log cut: the attempt reached its limit of {limit} bytes]"), at);
            }
        }
    }

    /// Ends an attempt's log, and says whether some of it is unsent.
    pub fn close(&mut self, mut log: AttemptLog) -> bool {
        self.note_dropped(&mut log);
        self.unsent_chunks.contains_key(&log.attempt)
    }

    /// Calls `flushed` for each attempt that now has nothing unsent.
    pub fn stored(&mut self, number: u64, mut flushed: impl FnMut(&AttemptId)) {
        let Some(InFlight { job, list, .. }) = self.in_flight.remove(&number) else { return };
        self.bytes -= list.bytes;
        self.in_flight_bytes -= list.bytes;
        for attempt in &list.attempts {
            let left = self.unsent_chunks.entry(*attempt).or_insert(1);
            *left -= 1;
            if *left == 0 {
                self.unsent_chunks.remove(attempt);
                flushed(attempt);
            }
        }
        if self.gathered[&job].is_empty() {
            self.gathered.remove(&job);
        } else {
            self.ready.push_back(job);
        }
    }

    pub fn resend_all(&mut self, now: i64) {
        for sent in self.in_flight.values_mut() {
            (sent.first_sent, sent.resend_at) = (now, now);
        }
    }

    pub fn send(&mut self, sender: &mut Sender) {
        let now = sender.now;
        while self.can_send()
            && let Some(job) = self.ready.pop_front()
            && let Some(list) = self.gathered.get_mut(&job).and_then(VecDeque::pop_front)
        {
            self.lists += 1;
            self.in_flight_bytes += list.bytes;
            self.in_flight.insert(self.lists, InFlight { job, list, first_sent: now, resend_at: now });
        }
        for (&number, sent) in self.in_flight.iter_mut().filter(|(_, sent)| sent.resend_at <= now) {
            sent.resend_at = now + RESEND_AFTER_MS;
            sender.outputs.push_back(Output::Log {
                job: sent.job.clone(),
                id: sender.message_id(Kind::Log, number),
                chunks: sent.list.chunks.clone(),
                ticket: sender.ticket(Kind::Log, number),
            });
        }
    }

    pub fn next_send(&self) -> Option<i64> {
        self.in_flight.values().map(|sent| sent.resend_at).min()
    }

    fn note_dropped(&mut self, log: &mut AttemptLog) {
        if let Some((count, at)) = log.dropped.take() {
            self.note(log, format!("[{count} lines dropped: NATS was away or could not keep up]"), at);
        }
    }

    fn note(&mut self, log: &mut AttemptLog, text: String, at: Timestamp) {
        if self.bytes < BUFFER_BYTES + NOTES_BYTES {
            self.append(log, LogLine { at, source: LogSource::Executor, text });
        }
    }

    fn append(&mut self, log: &mut AttemptLog, line: LogLine) {
        let lists = self.gathered.entry(log.job.clone()).or_insert_with(|| {
            self.ready.push_back(log.job.clone());
            VecDeque::new()
        });
        if lists.back().is_none_or(|list| list.lines >= LIST_ITEMS || list.bytes >= LIST_BYTES) {
            lists.push_back(List::default());
        }
        let list = lists.back_mut().expect("there is an open list");
        let mut bytes = LINE_OVERHEAD + encoded_len(&line.text);
        if let Some(index) = list.attempts.iter().rposition(|attempt| *attempt == log.attempt) {
            list.chunks[index].lines.push(line);
        } else {
            let (run_id, shard, attempt, offset) = (log.run_id, log.shard, log.number, log.lines);
            let (step, item) = (log.step.clone(), log.item);
            list.chunks.push(LogChunk { run_id, step, item, shard, attempt, offset, lines: vec![line] });
            list.attempts.push(log.attempt);
            *self.unsent_chunks.entry(log.attempt).or_default() += 1;
            bytes += CHUNK_OVERHEAD;
        }
        log.lines += 1;
        list.lines += 1;
        list.bytes += bytes;
        self.bytes += bytes;
    }
}

/// What a line shows between its carriage returns, as a progress bar does. An empty line stays one.
fn drawings(line: &str) -> impl Iterator<Item = &str> {
    let is_empty = line.trim_matches('\r').is_empty();
    line.split('\r').filter(|drawing| !drawing.is_empty()).chain(is_empty.then_some(""))
}

/// Splits a long line between characters. An empty line is one piece.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let (piece, after) = text.split_at(text.floor_char_boundary(LINE_BYTES));
        rest = Some(after).filter(|after| !after.is_empty());
        Some(piece)
    })
}
