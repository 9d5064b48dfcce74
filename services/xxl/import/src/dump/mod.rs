//! Reads the tables from what `mysqldump` wrote.

mod tokens;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::tables::{JOBS, KEPT_BYTES, Tables};
use tokens::{CUT_SHORT, Token, Tokens};

/// MySQL's own limit.
const COLUMNS: usize = 4096;
const NAME_BYTES: usize = 256;
const TABLES: usize = 100_000;
const NOT_A_DUMP: &str = "this is not SQL from mysqldump; if it is compressed, unpack it into `--dump -`";
const NOT_A_ROW: &str = "this is not how mysqldump writes a row";
/// The other statements that a dump may have. None of them changes a row.
const HARMLESS: [&str; 15] = [
    "alter", "analyze", "begin", "change", "commit", "drop", "flush", "grant", "lock", "prepare", "execute", "set",
    "start", "stop", "unlock",
];
const NOT_COLUMNS: [&str; 9] =
    ["primary", "key", "unique", "index", "constraint", "fulltext", "spatial", "foreign", "check"];

/// Keeps only the tables that an import needs, so the others may have any size.
pub fn read_dump(input: impl Read) -> Result<Tables> {
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut dump = Dump {
        tokens: Tokens::new(BufReader::with_capacity(1 << 16, input)),
        databases: BTreeMap::new(),
        database: String::new(),
        columns: BTreeMap::new(),
        tables: 0,
        is_closed: None,
        lacks_emoji: false,
    };
    ensure!(!dump.tokens.is_at_end(), "it is empty, as when mysqldump has failed");
    if let Err(cause) = dump.statements() {
        // Half a keyword looks like any other mistake.
        let is_cut = dump.is_closed == Some(false) && dump.tokens.is_at_end();
        bail!("line {}: {}", dump.tokens.line, if is_cut { CUT_SHORT.into() } else { cause.to_string() });
    }
    ensure!(dump.is_closed != Some(false), "{CUT_SHORT}: it lacks the lines with which mysqldump ends");

    if dump.databases.values().any(|tables| tables.names.contains(JOBS)) {
        dump.databases.retain(|_, tables| tables.names.contains(JOBS));
        let names = Vec::from_iter(dump.databases.keys().map(String::as_str));
        ensure!(names.len() == 1, "several databases have XXL-JOB's tables ({}): dump one of them", names.join(", "));
    }
    let mut tables = dump.databases.into_values().next().unwrap_or_default().checked()?;
    if dump.is_closed.is_none() {
        tables.doubts.push("the dump has no mark at its end, so check the number of jobs against XXL-JOB's");
    }
    if dump.lacks_emoji {
        tables.doubts.push("the dump is in utf8mb3, where an emoji becomes `?`: use --default-character-set=utf8mb4");
    }
    Ok(tables)
}

struct Dump<R> {
    tokens: Tokens<R>,
    databases: BTreeMap<String, Tables>,
    /// The one in use.
    database: String,
    /// Of the wanted tables, by database and table.
    columns: BTreeMap<(String, String), Vec<String>>,
    tables: usize,
    /// Whether the end has come of a dump that began as mysqldump's do.
    is_closed: Option<bool>,
    lacks_emoji: bool,
}

impl<R: BufRead> Dump<R> {
    fn statements(&mut self) -> Result<()> {
        while let Some(token) = self.tokens.next()? {
            match token {
                Token::Comment(text) => self.notice(&text)?,
                Token::Sign(b';') => {}
                Token::Word(word) => match word.as_str() {
                    "create" => self.create()?,
                    "insert" | "replace" => self.insert()?,
                    "use" => self.database = name(self.next()?)?,
                    "delimiter" => self.skip_routines()?,
                    word if HARMLESS.contains(&word) => self.skip()?,
                    "update" | "delete" => bail!("a dump has no UPDATE or DELETE: load this file, and dump that"),
                    "mysqldump" | "mariadb" | "warning" => bail!("this is a message from mysqldump, and not SQL"),
                    _ => bail!(NOT_A_DUMP),
                },
                _ => bail!(NOT_A_DUMP),
            }
        }
        Ok(())
    }

    /// mysqldump sets the mode first and restores it last, also with `--skip-comments`.
    fn notice(&mut self, comment: &str) -> Result<()> {
        let comment = comment.to_ascii_lowercase();
        if comment.contains("set @old_sql_mode=") {
            self.is_closed = Some(false);
        } else if comment.contains("set sql_mode=@old_sql_mode") {
            self.is_closed = Some(true);
        } else if let Some((_, rest)) = comment.split_once("set names ").filter(|_| comment.starts_with('!')) {
            match rest.split_whitespace().next().unwrap_or_default() {
                "utf8mb4" | "binary" => {}
                "utf8" | "utf8mb3" => self.lacks_emoji = true,
                other => bail!("the dump is in {other}: make it with --default-character-set=utf8mb4"),
            }
        }
        Ok(())
    }

    /// Their bodies may hold any statement.
    fn skip_routines(&mut self) -> Result<()> {
        while !self.tokens.rest_of_line()?.context(CUT_SHORT)?.trim().eq_ignore_ascii_case("delimiter ;") {}
        Ok(())
    }

    fn create(&mut self) -> Result<()> {
        if !matches!(self.next_but(&["or", "replace"])?, Token::Word(word) if word == "table") {
            return self.skip();
        }
        let (key, following) = self.table(&["if", "not", "exists"])?;
        if Tables::wants(&key.1) && following == Token::Sign(b'(') {
            let columns = self.columns()?;
            self.columns.insert(key, columns);
        }
        self.skip()
    }

    fn insert(&mut self) -> Result<()> {
        let (key, mut following) = self.table(&["low_priority", "delayed", "ignore", "into"])?;
        let (database, table) = &key;
        if !Tables::wants(table) {
            return self.skip();
        }
        let columns = if following == Token::Sign(b'(') {
            let columns = self.columns()?;
            following = self.next()?;
            columns
        } else {
            let unknown = || format!("nothing names the columns of {table}: dump without --no-create-info");
            self.columns.get(&key).with_context(unknown)?.clone()
        };
        ensure!(matches!(following, Token::Word(word) if word.starts_with("value")), NOT_A_ROW);
        loop {
            ensure!(self.next()? == Token::Sign(b'('), NOT_A_ROW);
            let values = self.row()?;
            self.databases.entry(database.clone()).or_default().add(table, &columns, values)?;
            let bytes: usize = self.databases.values().map(|tables| tables.bytes).sum();
            ensure!(bytes <= KEPT_BYTES, "the jobs of its databases take too much memory: dump one of them");
            match self.next()? {
                Token::Sign(b',') => {}
                Token::Sign(b';') => return Ok(()),
                _ => bail!(NOT_A_ROW),
            }
        }
    }

    /// Reads a table's name after any of these keywords. Gives its database and name, and the next token.
    fn table(&mut self, keywords: &[&str]) -> Result<((String, String), Token)> {
        let (mut database, mut table) = (self.database.clone(), name(self.next_but(keywords)?)?);
        let mut following = self.next()?;
        if following == Token::Sign(b'.') {
            (database, table, following) = (table, name(self.next()?)?, self.next()?);
        }
        self.tables += usize::from(self.databases.entry(database.clone()).or_default().names.insert(table.clone()));
        ensure!(self.tables <= TABLES, "it has more than {TABLES} tables: dump only XXL-JOB's database");
        Ok(((database, table), following))
    }

    /// The columns that a list defines or names, after its `(`.
    fn columns(&mut self) -> Result<Vec<String>> {
        let mut columns = Vec::new();
        while columns.len() < COLUMNS {
            match self.next()? {
                Token::Word(word) if NOT_COLUMNS.contains(&word.as_str()) => {}
                first => columns.push(name(first)?),
            }
            let mut depth = 0;
            loop {
                match self.next()? {
                    Token::Sign(b'(') => depth += 1,
                    Token::Sign(b')') if depth == 0 => return Ok(columns),
                    Token::Sign(b')') => depth -= 1,
                    Token::Sign(b',') if depth == 0 => break,
                    _ => {}
                }
            }
        }
        bail!(NOT_A_DUMP)
    }

    /// The values of a row, after its `(`.
    fn row(&mut self) -> Result<Vec<Vec<u8>>> {
        let (mut values, mut bytes) = (Vec::new(), 0);
        while values.len() < COLUMNS && bytes < KEPT_BYTES {
            let value = match self.next_but(&["_binary", "_utf8", "_utf8mb4"])? {
                Token::Quoted(text) => text,
                Token::Sign(b'-') => format!("-{}", name(self.next()?)?).into(),
                Token::Word(word) if word == "null" => Vec::new(),
                Token::Word(word) => {
                    word.strip_prefix("0x").and_then(|hex| hex::decode(hex).ok()).unwrap_or(word.into())
                }
                _ => bail!(NOT_A_ROW),
            };
            bytes += value.len();
            values.push(value);
            let mut following = self.next()?;
            // A decimal or a bit field, which only a column added by hand has.
            if following == Token::Sign(b'.') {
                following = self.next().and_then(|_fraction| self.next())?;
            } else if matches!(following, Token::Quoted(_)) && values.last().is_some_and(|value| value == b"b") {
                following = self.next()?;
            }
            match following {
                Token::Sign(b',') => {}
                Token::Sign(b')') => return Ok(values),
                _ => break,
            }
        }
        bail!(NOT_A_ROW)
    }

    fn skip(&mut self) -> Result<()> {
        ensure!(self.tokens.skip_statement()?, CUT_SHORT);
        Ok(())
    }

    /// The next token of a statement.
    fn next(&mut self) -> Result<Token> {
        self.next_but(&[])
    }

    fn next_but(&mut self, keywords: &[&str]) -> Result<Token> {
        loop {
            match self.tokens.next()?.context(CUT_SHORT)? {
                Token::Comment(_) => {}
                Token::Word(word) if keywords.contains(&word.as_str()) => {}
                token => return Ok(token),
            }
        }
    }
}

fn name(token: Token) -> Result<String> {
    match token {
        Token::Word(word) if word.len() <= NAME_BYTES => Ok(word),
        Token::Quoted(name) if name.len() <= NAME_BYTES => Ok(String::from_utf8_lossy(&name).to_ascii_lowercase()),
        _ => bail!(NOT_A_DUMP),
    }
}
