//! Writes and reads the rows of runs that have ended.

use std::collections::hash_map::Entry;

use anyhow::Context;
use jetjob_api::Status;
use jetjob_protocol::SmolStr;
use rusqlite::{CachedStatement, Connection, OptionalExtension};
use rustc_hash::FxHashMap;

use crate::app_history::{AppHistory, Segment};
use crate::codec::{self, Placement};
use crate::failures;
use crate::lookup::PART_BITS;
use crate::newest::Newest;
use crate::record::{Head, Record, number_column, tag_column};

const SEGMENT_WRITES: u32 = 1 << (PART_BITS - 1);
/// It is noted in several more tables.
const EFFORT_OF_A_FAILURE: u64 = 10;

pub struct Table {
    partitions: u16,
    /// By the app in their jobs' identities.
    pub apps: FxHashMap<SmolStr, AppHistory>,
    /// A segment ends at either of these.
    pub segment_writes: u32,
    pub segment_bytes: u64,
    last_segment: i64,
    pub newest: Newest,
    bytes: Vec<u8>,
}

impl Table {
    pub fn load(sql: &Connection, partitions: u16) -> anyhow::Result<Self> {
        let mut apps = FxHashMap::<SmolStr, AppHistory>::default();
        for row in sql.prepare("SELECT app, body FROM app_histories")?.query_map([], |row| row.try_into())? {
            let (app, body): (String, Vec<u8>) = row?;
            apps.insert(app.into(), serde_json::from_slice(&body)?);
        }
        Ok(Self {
            partitions,
            last_segment: apps.values().flat_map(|app| &app.segments).map(|segment| segment.id).max().unwrap_or(0),
            apps,
            segment_writes: SEGMENT_WRITES,
            segment_bytes: u64::MAX,
            newest: Newest::default(),
            bytes: Vec::new(),
        })
    }

    /// Whether it is a success that retention would have removed by now.
    pub fn has_given_up(&self, record: &Record) -> bool {
        let head = record.head();
        let key = head.key(head.job.partition(self.partitions), self.partitions);
        let is_cut = |app: &AppHistory| key < app.swept && head.ended_at < app.cut.map(|cut| cut.through);
        head.status == Status::Succeeded
            && self.apps.get(head.job.app()).is_some_and(is_cut)
            && self.newest.outnumber(head.job, key)
    }

    /// Lets a search find the latest rows.
    pub fn store(&mut self, sql: &Connection, with_texts: bool) -> anyhow::Result<()> {
        self.apps.values_mut().filter(|app| !app.is_saved).try_for_each(|app| app.store(sql, with_texts))
    }

    pub fn save(&mut self, sql: &Connection) -> anyhow::Result<()> {
        self.store(sql, true)?;
        for (name, app) in self.apps.iter_mut().filter(|(_, app)| !app.is_saved) {
            let mut replace = sql.prepare_cached("REPLACE INTO app_histories VALUES (?, ?)")?;
            replace.execute((name.as_str(), serde_json::to_vec(app)?))?;
            app.is_saved = true;
        }
        Ok(())
    }

    /// Those of these apps, or of all, the one with the highest key first. Each comes with its app's `swept`.
    pub fn segments(&self, apps: Option<&[String]>) -> Vec<(Segment, i64)> {
        let chosen = self.apps.iter().filter(|(name, _)| apps.is_none_or(|apps| apps.iter().any(|app| app == *name)));
        let mut segments = Vec::from_iter(chosen.flat_map(|(_, app)| app.segments.iter().map(|it| (*it, app.swept))));
        segments.sort_unstable_by_key(|(segment, _)| std::cmp::Reverse(segment.last));
        segments
    }

    pub fn writer<'a>(&'a mut self, sql: &'a Connection) -> anyhow::Result<Writer<'a>> {
        // Told to ignore conflicts, SQLite needs no journal of its own for each statement.
        let insert = sql.prepare_cached("INSERT OR IGNORE INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
        Ok(Writer { table: self, sql, insert })
    }
}

pub struct Writer<'a> {
    pub table: &'a mut Table,
    pub sql: &'a Connection,
    insert: CachedStatement<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Write {
    Insert,
    Update,
    MakeWhole,
}

impl Writer<'_> {
    /// Adds a record, or replaces an earlier one of the same run. Returns its key and what it replaced, unless the
    /// earlier one knows better.
    pub fn put(&mut self, record: &Record) -> anyhow::Result<Option<(i64, Option<Record>)>> {
        let (head, partitions) = (record.head(), self.table.partitions);
        // Two runs want the same key only if the clock was set back, or in a huge burst.
        for key in head.key(head.job.partition(partitions), partitions).. {
            if self.write(Write::Insert, key, record, &head)? {
                return Ok(Some((key, None)));
            }
            let stored = read_row(self.sql, key)?;
            if (stored.head().id, stored.head().number) != (head.id, head.number) {
                continue;
            } else if !record.improves_on(&stored) {
                return Ok(None);
            } else if *record != stored {
                self.rewrite(key, record)?;
            }
            return Ok(Some((key, Some(stored))));
        }
        unreachable!("keys do not run out")
    }

    pub fn rewrite(&mut self, key: i64, record: &Record) -> anyhow::Result<()> {
        self.write(Write::Update, key, record, &record.head()).map(drop)
    }

    pub fn make_whole(&mut self, key: i64, record: &Record) -> anyhow::Result<()> {
        self.write(Write::MakeWhole, key, record, &record.head()).map(drop)
    }

    /// Returns whether a row was written.
    fn write(&mut self, how: Write, key: i64, record: &Record, head: &Head) -> anyhow::Result<bool> {
        let Table { partitions, apps, segment_writes, segment_bytes, last_segment, newest, bytes } = self.table;
        let (sql, app) = (self.sql, apps.entry(head.job.app().into()).or_default());
        // A row that is whole stays so, since it outlives every segment.
        let is_whole = key < app.swept || how == Write::MakeWhole || how == Write::Update && key <= app.last_whole;
        if !is_whole && app.open().is_none_or(|open| open.writes >= *segment_writes || open.bytes >= *segment_bytes) {
            *last_segment += 1;
            app.begin(sql, *last_segment)?;
        }
        app.is_saved = false;
        app.effort += if head.status == Status::Succeeded { 1 } else { EFFORT_OF_A_FAILURE };
        codec::encode(record, bytes, |attempt| if is_whole { Ok(None) } else { app.share(sql, attempt) })?;
        let number = record.is_unsettled().then(|| number_column(head.job.partition(*partitions), head.number));
        // A row without these two is found by its hints.
        let (tag, name) = (is_whole || number.is_some()).then(|| (tag_column(head.id), head.name())).unzip();
        let row = (key, tag, name, head.lane(), number, &*bytes);
        let update = "UPDATE runs SET tag = ?2, name = ?3, lane = ?4, number = ?5, body = ?6 WHERE key = ?1";
        if if how == Write::Insert { self.insert.execute(row)? } else { sql.prepare_cached(update)?.execute(row)? } == 0
        {
            return Ok(false);
        }
        if is_whole {
            app.last_whole = app.last_whole.max(key);
        } else {
            app.note(sql, key, (record, head), bytes.len())?;
        }
        newest.add(head.job, key);
        if let Some(ended_at) = head.ended_at.filter(|_| !head.is_short()) {
            sql.prepare_cached("REPLACE INTO long_runs VALUES (?, ?)")?.execute((key, ended_at.0))?;
        }
        Ok(true)
    }
}

pub fn delete(sql: &Connection, key: i64, record: &Record) -> anyhow::Result<()> {
    sql.prepare_cached("DELETE FROM runs WHERE key = ?")?.execute([key])?;
    let head = record.head();
    if head.status != Status::Succeeded || !head.is_short() || record.is_unsettled() {
        sql.prepare_cached("DELETE FROM long_runs WHERE key = ?")?.execute([key])?;
        failures::delete(sql, key)?;
    }
    Ok(())
}

pub fn read_row(sql: &Connection, key: i64) -> anyhow::Result<Record> {
    find_row(sql, key)?.context("a row is missing")
}

pub fn find_row(sql: &Connection, key: i64) -> anyhow::Result<Option<Record>> {
    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    select.query_row([key], |row| row.get::<_, Vec<u8>>(0)).optional()?.map(|body| decode(sql, &body)).transpose()
}

/// The key of a run that a late result or a resume can change.
pub fn find_unsettled(sql: &Connection, partition: u16, number: u64) -> anyhow::Result<Option<i64>> {
    let mut select = sql.prepare_cached("SELECT key FROM runs WHERE number = ?")?;
    Ok(select.query_row([number_column(partition, number)], |row| row.get(0)).optional()?)
}

pub fn decode(sql: &Connection, body: &[u8]) -> anyhow::Result<Record> {
    // The thousands of items of a step share a few placements.
    let mut known = FxHashMap::<i64, Placement>::default();
    codec::decode(body, |id| {
        if let Entry::Vacant(entry) = known.entry(id) {
            let mut select = sql.prepare_cached("SELECT body FROM placements WHERE id = ?")?;
            entry.insert(serde_json::from_slice(&select.query_row([id], |row| row.get::<_, Vec<u8>>(0))?)?);
        }
        Ok(known[&id].clone())
    })
}
