//! Turns a stream of bytes into log lines of bounded length.

/// A longer line goes into the log in pieces.
pub const LINE_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Lines {
    pending: Vec<u8>,
    /// The start of the pending line has been given out already.
    continued: bool,
}

pub struct Line {
    pub text: String,
    /// This is a later piece of a long line.
    pub continued: bool,
}

impl Lines {
    /// Takes in `bytes`, and returns the lines that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Line> {
        self.pending.extend_from_slice(bytes);
        let mut lines = Vec::new();
        let mut rest = &self.pending[..];
        loop {
            // Room for a line of exactly the limit with its CR and LF.
            let window = &rest[..rest.len().min(LINE_BYTES + 2)];
            let line = window.iter().position(|&byte| byte == b'\n').map(|end| (without_return(&rest[..end]), end + 1));
            let (text, used, whole) = match line {
                Some((text, used)) if text.len() <= LINE_BYTES => (text, used, true),
                _ if window.len() == LINE_BYTES + 2 => {
                    let is_continuation = |at: usize| rest[at] & 0xc0 == 0x80;
                    let end = (LINE_BYTES - 3..=LINE_BYTES).rfind(|&at| !is_continuation(at)).unwrap_or(LINE_BYTES);
                    (&rest[..end], end, false)
                }
                _ => break,
            };
            lines.push(Line { text: String::from_utf8_lossy(text).into(), continued: self.continued });
            self.continued = !whole;
            rest = &rest[used..];
        }
        self.pending.drain(..self.pending.len() - rest.len());
        lines
    }

    /// The last line, if it had no newline.
    pub fn finish(mut self) -> Vec<Line> {
        if self.pending.is_empty() { Vec::new() } else { self.push(b"\n") }
    }
}

fn without_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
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
