//! Splits SQL into tokens as it streams by, and passes over a statement without keeping any of it.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};

/// The most that a `mediumtext` holds, in hexadecimal.
const TOKEN_BYTES: usize = 33 << 20;
/// The marks that mysqldump leaves are within this much of a comment's start.
const COMMENT_BYTES: usize = 200;

pub const CUT_SHORT: &str = "the dump is cut short";

#[derive(PartialEq)]
pub enum Token {
    /// A keyword, a bare name or a number, in lower case.
    Word(String),
    /// A string or a name, without its quotes and escapes.
    Quoted(Vec<u8>),
    Sign(u8),
    /// Its start.
    Comment(String),
}

pub struct Tokens<R> {
    input: R,
    pub line: u64,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<R: BufRead> Tokens<R> {
    pub fn new(input: R) -> Self {
        Self { input, line: 1 }
    }

    pub fn next(&mut self) -> Result<Option<Token>> {
        while let Some(byte) = self.peek()? {
            self.step(byte);
            if !byte.is_ascii_whitespace() {
                return self.token_from(byte, TOKEN_BYTES).map(Some);
            }
        }
        Ok(None)
    }

    /// Up to and with the next `;`. Says whether there was one.
    pub fn skip_statement(&mut self) -> Result<bool> {
        loop {
            match self.scan(b";'\"`#-/", &mut Vec::new(), 0)? {
                None => return Ok(false),
                Some(b';') => return Ok(true),
                Some(byte) => self.token_from(byte, 0)?,
            };
        }
    }

    /// The start of what is left of this line. `None` at the end of the input.
    pub fn rest_of_line(&mut self) -> Result<Option<String>> {
        let mut text = Vec::new();
        let end = self.scan(b"\r\n", &mut text, COMMENT_BYTES)?;
        Ok((end.is_some() || !text.is_empty()).then(|| String::from_utf8_lossy(&text).into()))
    }

    pub fn is_at_end(&mut self) -> bool {
        matches!(self.peek(), Ok(None))
    }

    /// With a `limit` of 0, nothing of a string is kept.
    fn token_from(&mut self, first: u8, limit: usize) -> Result<Token> {
        Ok(match (first, self.peek()?) {
            (b'\'' | b'"' | b'`', _) => Token::Quoted(self.quoted(first, limit)?),
            (b'#', _) | (b'-', Some(b'-')) => Token::Comment(self.rest_of_line()?.unwrap_or_default()),
            (b'/', Some(b'*')) => Token::Comment(self.block_comment()?),
            _ if is_in_word(first) => {
                let mut word = vec![first];
                while let Some(byte) = self.peek()?.filter(|byte| is_in_word(*byte)) {
                    ensure!(word.len() < limit, "this is not SQL");
                    word.push(byte);
                    self.step(byte);
                }
                Token::Word(String::from_utf8_lossy(&word).to_ascii_lowercase())
            }
            _ => Token::Sign(first),
        })
    }

    fn quoted(&mut self, quote: u8, limit: usize) -> Result<Vec<u8>> {
        let stops = [quote, if quote == b'`' { quote } else { b'\\' }];
        let mut text = Vec::new();
        loop {
            let stop = self.scan(&stops, &mut text, limit)?.context(CUT_SHORT)?;
            ensure!(limit == 0 || text.len() < limit, "a value is longer than any of XXL-JOB's");
            let following = self.peek()?;
            if stop == quote && following != Some(quote) {
                return Ok(text);
            }
            let following = following.context(CUT_SHORT)?;
            self.step(following);
            if limit > 0 {
                match following {
                    b'0' => text.push(0),
                    b'b' => text.push(8),
                    b'n' => text.push(b'\n'),
                    b'r' => text.push(b'\r'),
                    b't' => text.push(b'\t'),
                    b'Z' => text.push(26),
                    b'%' | b'_' => text.extend([b'\\', following]),
                    other => text.push(other),
                }
            }
        }
    }

    fn block_comment(&mut self) -> Result<String> {
        self.step(b'*');
        let mut text = Vec::new();
        loop {
            self.scan(b"*", &mut text, COMMENT_BYTES)?.context(CUT_SHORT)?;
            if self.peek()? == Some(b'/') {
                self.step(b'/');
                return Ok(String::from_utf8_lossy(&text).into());
            }
        }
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
            let stop = buffer.get(length).copied();
            self.input.consume(length);
            if let Some(stop) = stop {
                self.step(stop);
                return Ok(Some(stop));
            }
        }
    }

    fn peek(&mut self) -> Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    /// Moves past the byte that `peek` gave.
    fn step(&mut self, byte: u8) {
        self.line += u64::from(byte == b'\n');
        self.input.consume(1);
    }
}
