//! Turns a stream of bytes into log lines of bounded length.

/// A longer line goes into the log in pieces.
pub const LINE_BYTES: usize = 16 * 1024;

/// What a progress bar sends to clear the rest of its line.
const ERASERS: [&str; 3] = ["\x1b[K", "\x1b[0K", "\x1b[2K"];

#[derive(Default)]
pub struct Lines {
    pending: Vec<u8>,
    /// The start of the pending line has been given out already.
    continued: bool,
    /// The pending line follows a carriage return.
    overwrites: bool,
}

pub struct Line {
    pub text: String,
    /// This is a later piece of a long line.
    pub continued: bool,
    /// It ends in a carriage return alone, so a terminal would draw over it.
    pub is_drawing: bool,
}

impl Lines {
    /// Takes in `bytes`, and returns the lines that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Line> {
        self.pending.extend_from_slice(bytes);
        let mut lines = Vec::new();
        let mut rest = &self.pending[..];
        loop {
            let end = rest.iter().take(LINE_BYTES + 1).position(|byte| b"\r\n".contains(byte));
            let (end, ending) = match end.map(|end| (end, &rest[end..])) {
                // A line feed may yet follow.
                Some((_, b"\r")) => break,
                Some((end, [b'\r', b'\n', ..])) => (end, &b"\r\n"[..]),
                Some((end, after)) => (end, &after[..1]),
                None if rest.len() <= LINE_BYTES => break,
                None => {
                    let is_continuation = |at: usize| rest[at] & 0xc0 == 0x80;
                    let end = (LINE_BYTES - 3..=LINE_BYTES).rfind(|&at| !is_continuation(at));
                    (end.unwrap_or(LINE_BYTES), &b""[..])
                }
            };
            let returns = ending == b"\r";
            let text = String::from_utf8_lossy(&rest[..end]);
            let is_of_a_bar = !ending.is_empty() && (returns || self.overwrites);
            let text = if is_of_a_bar { without_erasing(&text) } else { text.into() };
            lines.push(Line { text, continued: self.continued, is_drawing: returns && !self.continued });
            (self.continued, self.overwrites) = (ending.is_empty(), returns);
            rest = &rest[end + ending.len()..];
        }
        self.pending.drain(..self.pending.len() - rest.len());
        lines
    }

    /// What a progress bar has drawn last, if nothing has ended that drawing yet.
    pub fn open_drawing(&self) -> Option<String> {
        let is_drawing = !self.continued && (self.overwrites || self.pending.ends_with(b"\r"));
        is_drawing.then(|| without_erasing(String::from_utf8_lossy(&self.pending).trim_end_matches('\u{fffd}')))
    }

    /// The last line, if it had no newline.
    pub fn finish(mut self) -> Vec<Line> {
        if self.pending.is_empty() { Vec::new() } else { self.push(b"\n") }
    }
}

fn without_erasing(drawing: &str) -> String {
    ERASERS.iter().fold(drawing.to_string(), |text, eraser| text.replace(eraser, "")).trim_end().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(bytes: &[u8], chunk: usize) -> Vec<String> {
        let mut lines = Lines::default();
        let mut all = Vec::new();
        for chunk in bytes.chunks(chunk) {
            all.extend(lines.push(chunk));
            assert!(lines.pending.len() < LINE_BYTES + 2);
        }
        all.into_iter().chain(lines.finish()).map(|line| line.text).collect()
    }

    #[test]
    fn odd_bytes_cost_nothing_around_them_however_the_writes_fall() {
        let bytes = [b"gbk \xd6\xd0 end\r\n\nnul \0 end\n", "对账单\nlast".as_bytes()].concat();
        for chunk in 1..=bytes.len() {
            assert_eq!(split(&bytes, chunk), ["gbk \u{fffd}\u{fffd} end", "", "nul \0 end", "对账单", "last"]);
        }
    }

    #[test]
    fn a_carriage_return_ends_a_drawing_unless_a_line_feed_follows() {
        let bytes = b"one \r\n10%\r\x1b[K20%\rdone   \r\nlast\r";
        for chunk in 1..=bytes.len() {
            assert_eq!(split(bytes, chunk), ["one ", "10%", "20%", "done", "last"]);
        }
        let drawings: Vec<_> = Lines::default().push(bytes).iter().map(|line| line.is_drawing).collect();
        assert_eq!(drawings, [false, true, true, false]);
    }

    #[test]
    fn a_long_line_is_split_between_characters() {
        for prefix in ["", "a", "ab", "abc"] {
            let text = format!("{prefix}{}", "账😀".repeat(20_000));
            let pieces = split(text.as_bytes(), 5000);
            assert!(pieces.iter().all(|piece| piece.len() <= LINE_BYTES));
            assert_eq!(pieces.concat(), text);
        }
    }

    #[test]
    fn a_line_at_the_limit_gains_no_empty_piece() {
        let line = "x".repeat(LINE_BYTES);
        assert_eq!(split(format!("{line}\r\n{line}\n{line}y").as_bytes(), 999), [&line, &line, &line, "y"]);
    }
}
