//! Turns the pages of an executor's log into lines, and remembers how far it has read.

use jetjob_protocol::limits::LOG_BYTES;
use jetjob_protocol::wire::LogSource;
use serde::{Deserialize, Serialize};

const LINE_BYTES: usize = 16 * 1024;
/// A line counts as at least this many bytes against the log's limit, because it is stored with a time.
const LEAST_LINE_COST: usize = 16;
/// Java executors break their own remarks into lines with HTML.
const JAVA_BREAK: (&str, &str) = ("<br>-----------", "\n-----------");

/// The end of a log, from the line that was asked for.
pub struct LogPage {
    pub text: String,
    pub last_line: i64,
    /// There was more than any attempt may log.
    pub is_cut: bool,
}

/// How far a log has been copied. Lines that are copied again get the same offsets, and readers drop them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The executor's number of the last line read. It is read again, since it may have been half written.
    pub line: i64,
    line_bytes: usize,
    pub offset: u64,
    spent: usize,
    pub is_cut: bool,
}

impl Position {
    /// The lines that are new on a page which begins with the last one read.
    pub fn advance(&mut self, page: &LogPage) -> Vec<(LogSource, String)> {
        let mut lines: Vec<&str> = page.text.lines().collect();
        let mut new = Vec::new();
        if page.last_line >= self.line.max(1) && !lines.is_empty() {
            let is_reread = self.line > 0;
            if is_reread {
                // A custom log reader may send the whole log, whichever line was asked for.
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

    /// Splits at carriage returns too, so that each update of a progress bar becomes a line.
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
