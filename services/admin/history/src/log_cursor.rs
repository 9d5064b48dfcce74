//! A reader's place in a run's log, which is spread over the messages of its job's subject.

use std::fmt;
use std::hash::BuildHasher;
use std::str::FromStr;

use jetjob_api::LogEntry;
use jetjob_protocol::wire::LogChunk;
use rustc_hash::FxBuildHasher;
use uuid::Uuid;

/// Attempts for which a repeat is still recognised on the next page. A cursor has to fit in a URL.
const WRITERS_CARRIED: usize = 64;
/// What a line costs in a page, beside its text.
const LINE_BYTES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LogCursor {
    /// Of the next message to read. 0 until the run has started.
    pub sequence: u64,
    /// How many of that message's chunks have been read.
    chunks: usize,
    /// A hash of each attempt with the offset of its next line, the latest to write last.
    writers: Vec<(u64, u64)>,
}

/// The part of a run's log that is asked for. The default is all.
#[derive(Clone, Debug, Default)]
pub struct LogPart {
    pub step: Option<String>,
    pub item: Option<u16>,
}

impl LogPart {
    fn has(&self, chunk: &LogChunk) -> bool {
        self.step.as_deref().is_none_or(|step| chunk.step.as_deref() == Some(step))
            && self.item.is_none_or(|item| chunk.item == Some(item))
    }
}

/// A page in the making.
pub struct Lines {
    pub part: LogPart,
    pub items: Vec<LogEntry>,
    pub most: usize,
    pub bytes_left: usize,
}

impl Lines {
    pub fn is_full(&self) -> bool {
        self.items.len() >= self.most || self.bytes_left == 0
    }
}

impl LogCursor {
    pub fn skip_to(&mut self, sequence: u64) {
        (self.sequence, self.chunks) = (sequence, 0);
    }

    /// Moves the run's unread lines from one message to the page, as far as they fit.
    pub fn read(&mut self, sequence: u64, chunks: Vec<LogChunk>, run: Uuid, page: &mut Lines) {
        let skipped = if sequence == self.sequence { self.chunks } else { 0 };
        for (position, chunk) in chunks.into_iter().enumerate().skip(skipped).filter(|(_, it)| it.run_id == run) {
            if !page.part.has(&chunk) {
                continue;
            }
            let LogChunk { item, shard, attempt, .. } = chunk;
            let writer = FxBuildHasher.hash_one((&chunk.step, item, shard, attempt));
            let known = self.writers.iter().rposition(|(other, _)| *other == writer);
            let mut next = known.map_or(0, |known| self.writers.remove(known).1).max(chunk.offset);
            let mut unread = chunk.lines.into_iter().skip((next - chunk.offset) as usize);
            while !page.is_full()
                && let Some(line) = unread.next()
            {
                page.bytes_left = page.bytes_left.saturating_sub(line.text.len() + LINE_BYTES);
                let step = chunk.step.as_deref().map(String::from);
                page.items.push(LogEntry {
                    at: line.at,
                    step,
                    item,
                    shard,
                    attempt,
                    source: line.source,
                    text: line.text,
                });
                next = next.saturating_add(1);
            }
            self.writers.push((writer, next));
            if unread.next().is_some() {
                (self.sequence, self.chunks) = (sequence, position);
                return;
            }
        }
        self.skip_to(sequence + 1);
    }
}

impl fmt::Display for LogCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.sequence, self.chunks)?;
        let carried = &self.writers[self.writers.len().saturating_sub(WRITERS_CARRIED)..];
        carried.iter().try_for_each(|(writer, next)| write!(f, "-{writer}-{next}"))
    }
}

impl FromStr for LogCursor {
    type Err = ();
    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers: Vec<u64> = text.split('-').map(str::parse).collect::<Result<_, _>>().map_err(drop)?;
        let [sequence, chunks, writers @ ..] = numbers.as_slice() else { return Err(()) };
        let (writers, []) = writers.as_chunks() else { return Err(()) };
        if writers.len() > WRITERS_CARRIED {
            return Err(());
        }
        let writers = writers.iter().map(|[writer, next]| (*writer, *next));
        Ok(Self { sequence: *sequence, chunks: *chunks as usize, writers: writers.collect() })
    }
}

#[cfg(test)]
mod tests {
    use jetjob_protocol::Timestamp;
    use jetjob_protocol::wire::{LogLine, LogSource};

    use super::*;

    const RUN: Uuid = Uuid::from_u128(1);

    fn chunk(run_id: Uuid, shard: u16, lines: std::ops::Range<u64>) -> LogChunk {
        let line = |number| LogLine { at: Timestamp(0), source: LogSource::Stdout, text: format!("{shard}:{number}") };
        LogChunk {
            run_id,
            step: None,
            item: None,
            shard,
            attempt: 1,
            offset: lines.start,
            lines: lines.map(line).collect(),
        }
    }

    #[test]
    fn pages_of_any_size_give_each_line_once_although_messages_repeat() {
        let first = vec![chunk(RUN, 0, 0..3), chunk(Uuid::nil(), 0, 0..9), chunk(RUN, 1, 0..2)];
        let messages = [first.clone(), vec![chunk(RUN, 0, 3..4)], first, vec![chunk(RUN, 1, 1..3)]];
        for most in 1..9 {
            let (mut text, mut read) = ("1-0".to_string(), Vec::new());
            while let Some(mut cursor) = text.parse::<LogCursor>().ok().filter(|cursor| cursor.sequence <= 4) {
                let mut page = Lines { part: LogPart::default(), items: Vec::new(), most, bytes_left: usize::MAX };
                while let Some(message) = messages.get(cursor.sequence as usize - 1).filter(|_| !page.is_full()) {
                    cursor.read(cursor.sequence, message.clone(), RUN, &mut page);
                }
                assert!(page.items.len() <= most);
                read.extend(page.items.into_iter().map(|entry| entry.text));
                text = cursor.to_string();
            }
            assert_eq!(read, ["0:0", "0:1", "0:2", "1:0", "1:1", "0:3", "1:2"], "pages of {most}");
        }
    }
}
