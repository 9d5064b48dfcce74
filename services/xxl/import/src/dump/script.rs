//! Follows a file of SQL in one dialect, as far as it concerns XXL-JOB's tables.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use super::dialect::Dialect;
use super::parse::{self, Column, LOAD_IT};
use super::split::{CUT_SHORT, Piece, STATEMENT_BYTES, Splitter, Statement};
use super::values::{self, Cell, NOT_UTF8};
use crate::tables::{GROUPS, JOBS, Tables, USERS};

const NOT_SQL: &str = "this is not SQL that makes or fills a table, or it is cut short before the first";
const TABLES: usize = 100_000;
/// What may stand between a statement's first word and its table.
const MODIFIERS: [&str; 15] = [
    "into",
    "from",
    "table",
    "only",
    "ignore",
    "low_priority",
    "delayed",
    "or",
    "replace",
    "if",
    "not",
    "exists",
    "cached",
    "unlogged",
    "all",
];

pub struct Script<R> {
    splitter: Splitter<R>,
    dialect: Dialect,
    tables: Tables,
    /// The one in use.
    database: String,
    /// The one that has given rows, if it has a name.
    source: String,
    /// Of all tables, by database.
    names: BTreeSet<(String, String)>,
    columns: BTreeMap<String, Vec<Column>>,
    /// Whether the end has come of a file that began as those of `mysqldump` and `pg_dump` do.
    is_closed: Option<bool>,
    is_in_routine: bool,
}

/// A statement's first word, and the database and the table that it goes on to name.
fn subject(outline: &str) -> Option<(&str, String, String)> {
    let mut words = outline.split([' ', '(', ',']).filter(|word| !word.is_empty());
    let verb = words.next()?;
    let is_about_a_table = match verb {
        "create" => words.clone().take(3).any(|word| word == "table"),
        _ => ["insert", "replace", "copy", "delete", "truncate", "update", "merge"].contains(&verb),
    };
    let name = words.find(|word| !MODIFIERS.contains(word)).filter(|_| is_about_a_table)?;
    let name = name.replace(['"', '`', '[', ']'], "");
    let (database, table) = name.rsplit_once('.').unwrap_or(("", &name));
    Some((verb, database.into(), table.into()))
}

fn fills_jobs(sql: &str) -> bool {
    let targets = sql.split("into").skip(1).filter_map(|rest| rest.split_whitespace().next());
    targets.into_iter().any(|target| target.contains(JOBS) || target.contains(GROUPS))
}

impl<R: BufRead> Script<R> {
    pub fn read(input: R, dialect: Dialect, tables: Tables) -> Result<Tables> {
        let mut script = Self {
            splitter: Splitter::new(input, dialect),
            dialect,
            tables,
            database: String::new(),
            source: String::new(),
            names: BTreeSet::new(),
            columns: BTreeMap::new(),
            is_closed: None,
            is_in_routine: false,
        };
        let mut line = 1;
        if let Err(cause) = script.follow(&mut line) {
            // Half a statement looks like any other mistake.
            let is_cut = script.is_closed == Some(false) && script.splitter.is_at_end();
            ensure!(is_cut || !script.names.is_empty() || cause.to_string() != CUT_SHORT, NOT_SQL);
            let cause = if is_cut { CUT_SHORT.into() } else { format!("{cause:#}") };
            bail!("line {line}, read as {}: {cause}", dialect.name());
        }
        let Self { mut tables, names, source, is_closed, .. } = script;
        ensure!(is_closed != Some(false), "{CUT_SHORT}: it lacks the lines with which a dump ends");
        ensure!(!names.is_empty(), NOT_SQL);
        let is_ours = |database: &String| source.is_empty() || database.is_empty() || *database == source;
        tables.names = names.into_iter().filter(|(database, _)| is_ours(database)).map(|(_, table)| table).collect();
        if is_closed.is_none() {
            tables.doubt("the file has no mark at its end, so check the number of jobs against XXL-JOB's");
        }
        tables.checked()
    }

    fn follow(&mut self, line: &mut u64) -> Result<()> {
        loop {
            *line = self.splitter.line;
            let tables = &self.tables;
            let is_wanted = |outline: &str| subject(outline).is_some_and(|(.., table)| tables.wants(&table));
            match self.splitter.next(|outline| outline.starts_with("do ") || is_wanted(outline))? {
                None => return Ok(()),
                Some(Piece::Comment(start)) => self.notice(&start)?,
                Some(Piece::Statement(statement)) => {
                    *line = statement.line;
                    self.carry_out(&statement)?;
                }
            }
        }
    }

    /// `mysqldump` sets the mode first and restores it last, also with `--skip-comments`.
    fn notice(&mut self, text: &str) -> Result<()> {
        if text.contains("set @old_sql_mode=") || text.contains("dumped by pg_dump") {
            self.is_closed = Some(false);
        } else if text.contains("set sql_mode=@old_sql_mode") || text.contains("database dump complete") {
            self.is_closed = Some(true);
        } else if text.starts_with('!') && text.contains("set sql_mode=ifnull(@old_sql_mode") {
            // HeidiSQL's way to say the same.
            self.is_closed = Some(true);
        } else if let Some((_, rest)) = text.split_once("set names ").filter(|_| text.starts_with(['!', 's'])) {
            const EMOJI: &str =
                "the dump is in utf8mb3, where an emoji becomes `?`: use --default-character-set=utf8mb4";
            match rest.split(' ').next().unwrap_or_default() {
                "utf8mb4" | "binary" | "''" => _ = self.tables.doubts.remove(EMOJI),
                "utf8" | "utf8mb3" => self.tables.doubt(EMOJI),
                other => bail!("the dump is in {other}: make it with --default-character-set=utf8mb4"),
            }
        }
        Ok(())
    }

    fn carry_out(&mut self, statement: &Statement) -> Result<()> {
        let outline = statement.outline.trim_end();
        let words = Vec::from_iter(outline.split(' ').take(5));
        let is_routine = |word: &&str| ["trigger", "procedure", "function"].contains(word);
        self.is_in_routine |= words[0] == "create" && words.iter().any(is_routine) && outline.contains(" begin ");
        if self.is_in_routine {
            // Its body may hold any statement, and none of them runs now.
            let mut last = outline.rsplit(' ').take(2);
            self.is_in_routine =
                !last.any(|word| word == "end") || outline.ends_with(" if") || outline.ends_with(" loop");
            return Ok(());
        }
        match (words[0], subject(outline)) {
            (_, Some((verb, database, table))) => {
                let database = if database.is_empty() { self.database.clone() } else { database };
                self.names.insert((database.clone(), table.clone()));
                ensure!(self.names.len() <= TABLES, "it has more than {TABLES} tables: export only XXL-JOB's");
                match self.tables.wants(&table) {
                    true => self.change(verb, (database, &table), statement)?,
                    false if outline.ends_with("from stdin") => self.copy(None)?,
                    false => {}
                }
            }
            ("use", _) => self.database = outline[3..].trim().replace(['"', '`', '[', ']'], ""),
            ("set", _) => self.notice(outline)?,
            ("delimiter", _) if outline != "delimiter ;" => {
                let is_last = |line: Vec<u8>| line.trim_ascii().eq_ignore_ascii_case(b"delimiter ;");
                while !is_last(self.splitter.rest_of_line(100)?.context(CUT_SHORT)?) {}
            }
            ("mysqldump:" | "mariadb-dump:" | "pg_dump:" | "warning:", _) => {
                bail!("this is a message from mysqldump or pg_dump, and not SQL")
            }
            ("rem" | "prompt", _) => {}
            (first, _) => {
                let body = (first == "do").then(|| String::from_utf8_lossy(&statement.text).to_ascii_lowercase());
                ensure!(!fills_jobs(body.as_deref().unwrap_or(outline)), "this adds rows in its own way: {LOAD_IT}");
            }
        }
        Ok(())
    }

    fn change(&mut self, verb: &str, (database, table): (String, &str), statement: &Statement) -> Result<()> {
        let text = String::from_utf8_lossy(&statement.text);
        let mut sql = parse::Statement::new(&text, self.dialect, table)?;
        match verb {
            "create" => self.columns.extend(sql.columns()?.map(|columns| (table.into(), columns))),
            "truncate" => self.tables.empty(table),
            "delete" if sql.is_over() => self.tables.empty(table),
            // Users are only listed in the report.
            "delete" | "update" if self.tables.last_id(table).is_none() || table == USERS => {}
            "delete" | "update" | "merge" => bail!("this changes rows of {table}: {LOAD_IT}"),
            _ => {
                let both = BTreeSet::from([self.source.as_str(), &database]);
                let both = Vec::from_iter(both.into_iter().filter(|name| !name.is_empty()));
                ensure!(
                    both.len() < 2,
                    "several databases have XXL-JOB's tables ({}): dump one of them",
                    both.join(", ")
                );
                self.source = both.concat();
                ensure!(*text.as_bytes() == statement.text, NOT_UTF8);
                let unknown = || format!("nothing names the columns of {table}: dump without --no-create-info");
                let named = sql.columns()?.or_else(|| self.columns.get(table).cloned()).with_context(unknown)?;
                if verb == "copy" {
                    ensure!(statement.outline.trim_end().ends_with("from stdin"), "this COPY has options: {LOAD_IT}");
                    return self.copy(Some((table, &named)));
                }
                let rows = sql.rows().with_context(|| if statement.is_ended { table } else { CUT_SHORT }.to_owned())?;
                rows.into_iter().try_for_each(|row| self.add(table, &named, row))?;
            }
        }
        Ok(())
    }

    /// The lines after PostgreSQL's `COPY`.
    fn copy(&mut self, into: Option<(&str, &[Column])>) -> Result<()> {
        self.splitter.rest_of_line(0)?;
        loop {
            let line = self.splitter.rest_of_line(into.map_or(3, |_| STATEMENT_BYTES))?.context(CUT_SHORT)?;
            match into {
                _ if line == b"\\." => return Ok(()),
                Some((table, columns)) if !line.is_empty() => self.add(table, columns, values::of_copy(&line)?)?,
                _ => {}
            }
        }
    }

    fn add(&mut self, table: &str, named: &[Column], cells: Vec<Cell>) -> Result<()> {
        let (found, expected) = (cells.len(), named.len());
        ensure!(found == expected, "a row of {table} has {found} values for {expected} columns");
        let mut row = BTreeMap::from_iter(self.columns.get(table).into_iter().flatten().cloned());
        for ((column, _), cell) in named.iter().zip(cells) {
            if !matches!(cell, Cell::Default) || !row.contains_key(column) {
                row.insert(column.clone(), cell);
            }
        }
        let text = |(column, cell): (String, Cell)| match cell {
            Cell::Text(text) => Ok((column, text)),
            Cell::Default => Ok((column, String::new())),
            Cell::Unknown(sql) if !Tables::reads(table, &column) => Ok((column, sql)),
            Cell::Unknown(sql) => bail!("only a database can work out {table}.{column}, which is {sql:.60}: {LOAD_IT}"),
        };
        let mut row: BTreeMap<_, _> = row.into_iter().map(text).collect::<Result<_>>()?;
        if row.get("id").is_none_or(String::is_empty) {
            row.insert("id".into(), (self.tables.last_id(table).unwrap_or(0) + 1).to_string());
            self.tables.doubt("some rows have no ID, and are numbered as in a new database");
        }
        self.tables.add(table, row)
    }
}
