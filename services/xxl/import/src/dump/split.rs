//! Cuts SQL into statements as it streams by. The parser takes only whole texts, and a run log may fill gigabytes.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use super::dialect::Dialect;

pub const CUT_SHORT: &str = "the file is cut short";
/// Above the most that a `mediumtext` holds, in hexadecimal.
pub const STATEMENT_BYTES: usize = 40 << 20;
/// The parser needs about a hundred bytes for each token.
const TOKENS: usize = 2 << 20;
/// A statement names its table, and a comment has its marks, within this much of its start.
const START_BYTES: usize = 300;
const OUTLINE_BYTES: usize = 64 << 10;
/// Commands of Oracle's and SQL Server's clients, which end with their line.
const COMMANDS: [&str; 7] = ["spool", "whenever", "set", "go", "/", "exit", "quit"];

pub enum Piece {
    /// Its start, in lower case and with single spaces.
    Comment(String),
    Statement(Statement),
}

#[derive(Default)]
pub struct Statement {
    pub line: u64,
    /// Its start, in lower case and with single spaces. Comments are left out, and strings are empty.
    pub outline: String,
    /// Without comments. Empty if it is not wanted.
    pub text: Vec<u8>,
    pub is_ended: bool,
    /// Where in its outline the first `\'` is. Dialects differ on what is a string from there on.
    pub uncertain_from: Option<usize>,
    is_dropped: bool,
    tokens: usize,
}

impl Statement {
    pub fn certain_outline(&self) -> &str {
        &self.outline[..self.uncertain_from.unwrap_or(self.outline.len())]
    }

    fn keep(&mut self, bytes: &[u8]) {
        if !self.is_dropped {
            self.text.extend(bytes);
        }
    }

    fn push(&mut self, byte: u8) {
        self.keep(&[byte]);
        self.tokens += usize::from(!byte.is_ascii_alphanumeric());
        let is_blank = byte.is_ascii_whitespace();
        if self.outline.len() < OUTLINE_BYTES && !(is_blank && self.outline.ends_with(' ')) {
            self.outline.push(if is_blank { ' ' } else { byte.to_ascii_lowercase().into() });
        }
    }

    /// Whether it ends in this letter, as a word of its own.
    fn ends_in(last: [u8; 2], letter: u8) -> bool {
        last[1].eq_ignore_ascii_case(&letter) && !last[0].is_ascii_alphanumeric() && last[0] != b'_'
    }
}

pub struct Splitter<R> {
    input: R,
    dialect: Dialect,
    pub line: u64,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(input: R, dialect: Dialect) -> Self {
        Self { input, dialect, line: 1 }
    }

    /// `is_wanted` is asked with the start of a long statement's outline.
    pub fn next(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Piece>> {
        let (mut it, mut last, mut line, mut is_judged) = (Statement::default(), [b' '; 2], Vec::new(), false);
        let has_commands = matches!(self.dialect, Dialect::Oracle | Dialect::Sqlserver);
        while let Some(byte) = self.take()? {
            let (is_first, following) = (it.outline.is_empty(), self.peek()?);
            it.line = if is_first { self.line } else { it.line };
            if let Some(comment) = self.comment(byte, following, is_first)? {
                match is_first {
                    true => return Ok(Some(Piece::Comment(comment))),
                    false => it.push(b' '),
                }
                continue;
            }
            let is_command = || {
                let word = it.outline.trim_end();
                ["delimiter", "prompt", "rem"].contains(&word) || has_commands && COMMANDS.contains(&word)
            };
            match byte {
                _ if is_first && (byte.is_ascii_whitespace() || byte == b';') => continue,
                b';' => return Ok(Some(Piece::Statement(Statement { is_ended: true, ..it }))),
                // These clients also end a statement with a line of its own.
                b'\n' if has_commands && matches!(&line[..], b"go" | b"/") => {
                    it.text.truncate(it.text.trim_ascii_end().len().saturating_sub(line.len()));
                    return Ok(Some(Piece::Statement(Statement { is_ended: true, ..it })));
                }
                _ if byte == b'\\' && is_first || byte.is_ascii_whitespace() && is_command() => {
                    it.push(byte);
                    let stops: &[u8] = if it.outline == "set " { b"\r\n;" } else { b"\r\n" };
                    let mut rest = Vec::new();
                    if byte != b'\n' {
                        self.scan(stops, &mut rest, START_BYTES)?;
                    }
                    rest.into_iter().for_each(|byte| it.push(byte));
                    return Ok(Some(Piece::Statement(Statement { is_ended: true, ..it })));
                }
                b'\'' if self.dialect == Dialect::Oracle && Statement::ends_in(last, b'q') => {
                    let opening = self.take()?.context(CUT_SHORT)?;
                    let closing = b"[({<".iter().position(|it| *it == opening).map_or(opening, |at| b"])}>"[at]);
                    it.keep(&[byte, opening]);
                    self.until(&[closing, byte], &mut it)?;
                }
                b'\'' => {
                    let escapes = self.dialect == Dialect::Postgres && Statement::ends_in(last, b'e');
                    self.string(byte, escapes || self.dialect == Dialect::Mysql, &mut it)?;
                }
                b'"' if self.dialect == Dialect::Mysql && following.is_some_and(|it| !matches!(it, b'x' | b'X')) => {
                    self.string(byte, true, &mut it)?;
                }
                b'"' | b'`' => {
                    let mut name = Vec::new();
                    self.scan(&[byte], &mut name, STATEMENT_BYTES)?.context(CUT_SHORT)?;
                    [&[byte], &name[..], &[byte]].concat().into_iter().for_each(|byte| it.push(byte));
                }
                b'$' if self.dialect == Dialect::Postgres && Statement::ends_in([last[1], byte], byte) => {
                    self.dollar_string(&mut it)?;
                }
                _ => it.push(byte),
            }
            last = [last[1], byte];
            match byte {
                b'\n' => line.clear(),
                _ if line.len() < 3 && !byte.is_ascii_whitespace() => line.push(byte.to_ascii_lowercase()),
                _ => {}
            }
            if !is_judged && (it.outline.len() > START_BYTES || it.text.len() > OUTLINE_BYTES) {
                (is_judged, it.is_dropped) = (true, !is_wanted(&it.outline));
            }
            let is_too_long = it.text.len() > STATEMENT_BYTES || it.tokens > TOKENS;
            ensure!(it.is_dropped || !is_too_long, "a statement is too long: export fewer rows in each");
        }
        Ok((!it.outline.is_empty()).then_some(Piece::Statement(it)))
    }

    /// The rest of this line, or `None` at the end of the input. It keeps up to `limit` bytes.
    pub fn rest_of_line(&mut self, limit: usize) -> Result<Option<Vec<u8>>> {
        let mut text = Vec::new();
        let end = self.scan(b"\r\n", &mut text, limit)?;
        if end == Some(b'\r') && self.peek()? == Some(b'\n') {
            self.take()?;
        }
        Ok((end.is_some() || !text.is_empty()).then_some(text))
    }

    pub fn is_at_end(&mut self) -> bool {
        matches!(self.peek(), Ok(None))
    }

    /// Reads a comment, if these bytes begin one.
    fn comment(&mut self, byte: u8, following: Option<u8>, is_first: bool) -> Result<Option<String>> {
        let text = match (byte, following) {
            (b'#', _) if is_first || self.dialect == Dialect::Mysql => self.rest_of_line(START_BYTES)?,
            (b'-', Some(b'-')) => self.rest_of_line(START_BYTES)?,
            (b'/', Some(b'*')) => {
                self.take()?;
                let mut text = Vec::new();
                while self.scan(b"*", &mut text, START_BYTES)?.context(CUT_SHORT).map(|_| self.peek())?? != Some(b'/') {
                }
                self.take().map(|_| Some(text))?
            }
            _ => return Ok(None),
        };
        let text = String::from_utf8_lossy(&text.unwrap_or_default()).to_ascii_lowercase();
        Ok(Some(Vec::from_iter(text.split_whitespace()).join(" ")))
    }

    /// A doubled quote needs no care: it ends one string and begins the next.
    fn string(&mut self, quote: u8, escapes: bool, it: &mut Statement) -> Result<()> {
        it.push(quote);
        loop {
            let limit = if it.is_dropped { 0 } else { STATEMENT_BYTES + 1 };
            if self.scan(&[quote, b'\\'], &mut it.text, limit)?.context(CUT_SHORT)? == quote {
                it.push(quote);
                return Ok(());
            }
            if self.peek()? == Some(quote) {
                it.uncertain_from.get_or_insert(it.outline.len());
            }
            let escaped = if escapes { Some(self.take()?.context(CUT_SHORT)?) } else { None };
            match escaped {
                _ if it.text.len() > STATEMENT_BYTES => {}
                // MySQL reads these as the plain letters, and the parser as control characters.
                Some(letter @ (b'a' | b'f')) if self.dialect == Dialect::Mysql => it.keep(&[letter]),
                Some(escaped) => it.keep(&[b'\\', escaped]),
                None => it.keep(b"\\"),
            }
        }
    }

    /// PostgreSQL's `$$...$$` or `$tag$...$tag$`, after its first `$`.
    fn dollar_string(&mut self, it: &mut Statement) -> Result<()> {
        let mut tag = vec![b'$'];
        while tag.len() < START_BYTES && self.peek()?.is_some_and(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            tag.extend(self.take()?);
        }
        let is_string = self.peek()? == Some(b'$');
        tag.extend(if is_string { self.take()? } else { None });
        tag.iter().for_each(|byte| it.push(*byte));
        if is_string { self.until(&tag, it) } else { Ok(()) }
    }

    fn until(&mut self, end: &[u8], it: &mut Statement) -> Result<()> {
        let mut text = Vec::new();
        while !text.ends_with(end) {
            text.push(self.take()?.context(CUT_SHORT)?);
            ensure!(text.len() < STATEMENT_BYTES, "a value is longer than any of XXL-JOB's");
        }
        it.keep(&text);
        Ok(())
    }

    /// Reads through the first of `stops`, and gives it. What comes before it fills `kept` up to `limit`.
    fn scan(&mut self, stops: &[u8], kept: &mut Vec<u8>, limit: usize) -> Result<Option<u8>> {
        let mut is_stop = [false; 256];
        stops.iter().for_each(|stop| is_stop[usize::from(*stop)] = true);
        loop {
            let buffer = self.input.fill_buf()?;
            if buffer.is_empty() {
                return Ok(None);
            }
            let mut length = 0;
            while length < buffer.len() && !is_stop[buffer[length] as usize] {
                self.line += (buffer[length] == b'\n') as u64;
                length += 1;
            }
            kept.extend(&buffer[..length.min(limit.saturating_sub(kept.len()))]);
            let has_stopped = length < buffer.len();
            self.input.consume(length);
            if has_stopped {
                return self.take();
            }
        }
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn take(&mut self) -> Result<Option<u8>> {
        let byte = self.peek()?;
        self.line += u64::from(byte == Some(b'\n'));
        self.input.consume(usize::from(byte.is_some()));
        Ok(byte)
    }
}
