//! Copies an attempt's log from its executor to NATS.

use std::time::Duration;

use jetjob_jetstream::to_json;
use jetjob_protocol::limits::{LIST_BYTES, LIST_ITEMS, LOG_BYTES};
use jetjob_protocol::wire::{LogChunk, LogLine, LogSource};
use jetjob_protocol::{Timestamp, subjects};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::executor::Executor;
use crate::record::Record;
use crate::remote::{CallError, LogPage};
use crate::store::{Result, Store};

/// A result waits for its log, so this bounds how late it can be.
const TURN_WITHIN: Duration = Duration::from_secs(15);
const LINE_BYTES: usize = 16 * 1024;
/// What a short line counts for against the limit, since each line is stored with a time.
const LEAST_LINE_COST: usize = 16;
/// JSON takes up to six bytes for one, and a list must fit in a message.
const LIST_TEXT_BYTES: usize = LIST_BYTES / 2;
/// Java executors break their own remarks into lines with HTML.
const JAVA_BREAK: (&str, &str) = ("<br>-----------", "\n-----------");

/// How far a log has been copied. Lines that are copied again get the same offsets, and readers drop them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The executor's number of the last line read. It is read again, since it may have been half written.
    line: i64,
    line_bytes: usize,
    pub offset: u64,
    spent: usize,
    is_cut: bool,
}

impl Position {
    /// The lines that are new on a page which begins with the last one read.
    fn advance(&mut self, page: &LogPage) -> Vec<(LogSource, String)> {
        let mut lines: Vec<&str> = page.text.lines().collect();
        let mut new = Vec::new();
        if page.last_line >= self.line.max(1) && !lines.is_empty() {
            let is_reread = self.line > 0;
            if is_reread {
                // A home-made log reader may ignore where it is asked to begin.
                lines.drain(..lines.len().saturating_sub((page.last_line - self.line) as usize + 1));
            }
            let seen = std::mem::replace(&mut self.line_bytes, lines[lines.len() - 1].len());
            self.line = page.last_line;
            let grown = is_reread.then(|| lines.remove(0)).and_then(|line| line.get(seen..));
            for line in grown.filter(|rest| !rest.is_empty()).into_iter().chain(lines) {
                line.replace(JAVA_BREAK.0, JAVA_BREAK.1).split('\n').for_each(|line| self.add(line, &mut new));
            }
        }
        self.is_cut |= page.is_cut;
        if self.is_cut {
            new.push((LogSource::Executor, format!("[log cut: the attempt reached its limit of {LOG_BYTES} bytes]")));
        }
        new
    }

    /// Each drawing of a progress bar becomes a line.
    fn add(&mut self, line: &str, new: &mut Vec<(LogSource, String)>) {
        let mut line = line.trim_start_matches('\r');
        loop {
            let most = &line[..line.floor_char_boundary(LINE_BYTES)];
            let (piece, rest) = line.split_at(most.find('\r').unwrap_or(most.len()));
            self.spent += (piece.len() + 1).max(LEAST_LINE_COST);
            self.is_cut |= self.spent > LOG_BYTES;
            if !self.is_cut {
                new.push((LogSource::Stdout, piece.into()));
            }
            line = rest.trim_start_matches('\r');
            if line.is_empty() {
                return;
            }
        }
    }
}

/// Copies what is new, and moves the record's position. The inner error is the executor's.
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
        // pyxxl gives this many lines to a page. Asking on after a shorter one would never end with a busy writer.
        if record.log.line - before < 999 {
            break;
        }
    }
    Ok(Ok(()))
}

/// Adds a remark of the bridge's own.
pub async fn note(to: &Store, record: &mut Record, text: &str) -> Result<()> {
    store(to, record, vec![(LogSource::Executor, format!("[{text:.1000}]"))]).await
}

async fn store(store: &Store, record: &mut Record, lines: Vec<(LogSource, String)>) -> Result<()> {
    let at = Timestamp::now();
    let mut rest = lines.into_iter().peekable();
    while rest.peek().is_some() {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while let Some((source, text)) = rest.next_if(|_| lines.len() < LIST_ITEMS && bytes < LIST_TEXT_BYTES) {
            bytes += text.len();
            lines.push(LogLine { at, source, text });
        }
        let offset = record.log.offset;
        record.log.offset += lines.len() as u64;
        let chunk =
            LogChunk { run_id: record.run_id, shard: record.attempt.shard, attempt: record.number, offset, lines };
        store.write(&subjects::log(&record.job), None, to_json(&[chunk])).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pages: &[(&str, i64)]) -> Vec<String> {
        let mut position = Position::default();
        let pages = pages.iter().map(|(text, last_line)| LogPage {
            text: (*text).into(),
            last_line: *last_line,
            is_cut: false,
        });
        pages.flat_map(|page| position.advance(&page)).map(|(_, text)| text).collect()
    }

    #[test]
    fn each_line_comes_once_and_so_does_the_rest_of_a_half_written_one() {
        let pages = [("no file yet", 0), ("one\r\n\n下载\n", 3), ("下载\n", 3), ("下载 done\nfour\n", 4), ("", 0)];
        assert_eq!(read(&pages), ["one", "", "下载", " done", "four"]);
    }

    #[test]
    fn a_reader_that_ignores_the_first_line_asked_for_repeats_nothing() {
        assert_eq!(read(&[("placeholder", 2), ("placeholder", 2)]), ["placeholder"]);
        assert_eq!(read(&[("a\nb\n", 2), ("a\nb\nc\n", 3), ("a\nb\nc\n", 3)]), ["a", "b", "c"]);
    }

    #[test]
    fn the_drawings_of_a_progress_bar_become_lines() {
        assert_eq!(read(&[("\r10%\r20%", 1), ("\r10%\r20%\r30%\r\r\ndone\n", 2)]), ["10%", "20%", "30%", "done"]);
    }

    #[test]
    fn only_javas_own_breaks_become_lines() {
        assert_eq!(read(&[("a<br>----------- b<br>c\n", 1)]), ["a", "----------- b<br>c"]);
    }

    #[test]
    fn long_lines_are_split_and_a_long_log_is_cut_visibly() {
        let lines = read(&[(&"账".repeat(LOG_BYTES / 3 + 1), 1)]);
        let (note, kept) = lines.split_last().unwrap();
        assert!(kept.len() > 1000 && kept.iter().all(|line| line.len() == LINE_BYTES - 1));
        assert!(note.starts_with("[log cut"), "{note}");
    }
}
