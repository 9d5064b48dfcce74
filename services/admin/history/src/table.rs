//! Writes and reads rows of run history.
//!
//! Rows are appended in order of time. A *segment* is a fixed number of consecutive writes, with its
//! own [hints](super::hints) and placements. That keeps the cost of a write flat, and costs a reader
//! one look for each segment.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use jetjob_engine::state::Attempt;
use jetjob_protocol::SmolStr;
use rusqlite::{CachedStatement, Connection, OptionalExtension};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::codec::{self, Placement, placement_of};
use crate::failures;
use crate::file::{read_meta, write_meta};
use crate::lookup::{Lookup, PART_BITS};
use crate::newest::Newest;
use crate::record::{Head, Record, number_column, tag_column};

const SEGMENT_WRITES: u32 = 1 << (PART_BITS - 1);
/// The segment of rows that are kept past retention. Each of them is whole in itself.
pub const ARCHIVE: i64 = 0;
/// A run that ends within this of its creation is found by its key alone.
pub const SHORT_RUN_MS: i64 = 5000;
/// Placements remembered for one executor, beyond which one may be stored twice.
const PLACEMENTS_REMEMBERED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Marks {
    /// How many writes the last segment has had.
    writes: u32,
    /// Retention has dealt with the rows below this key.
    pub swept: i64,
}

/// The lowest and the highest key written during a segment. Those rows may need its hints and placements.
#[derive(Clone, Copy)]
pub struct Keys {
    pub first: i64,
    pub last: i64,
}

const NO_KEYS: Keys = Keys { first: i64::MAX, last: 0 };

pub struct Table {
    partitions: u16,
    pub segments: BTreeMap<i64, Keys>,
    pub segment_writes: u32,
    pub marks: Marks,
    pub newest: Newest,
    hints: Lookup,
    placements: FxHashMap<SmolStr, Vec<(Placement, i64)>>,
    bytes: Vec<u8>,
}

impl Table {
    pub fn load(sql: &Connection, partitions: u16) -> anyhow::Result<Self> {
        let mut select = sql.prepare("SELECT id, first_key, last_key FROM segments")?;
        let mut segments = BTreeMap::from([(ARCHIVE, NO_KEYS), (ARCHIVE + 1, NO_KEYS)]);
        for segment in select.query_map([], |row| row.try_into())? {
            let (id, first, last) = segment?;
            segments.insert(id, Keys { first, last });
        }
        let (marks, newest) = (read_meta(sql, "marks")?, Newest::default());
        Ok(Self {
            partitions,
            segments,
            segment_writes: SEGMENT_WRITES,
            marks,
            newest,
            hints: Lookup::default(),
            placements: FxHashMap::default(),
            bytes: Vec::new(),
        })
    }

    pub fn store_hints(&mut self, sql: &Connection) -> anyhow::Result<()> {
        self.hints.store(sql, self.last_segment(), self.marks.writes)
    }

    pub fn save(&self, sql: &Connection) -> anyhow::Result<()> {
        self.save_segment(sql, ARCHIVE)?;
        self.save_segment(sql, self.last_segment())?;
        write_meta(sql, "marks", &self.marks)
    }

    fn save_segment(&self, sql: &Connection, id: i64) -> anyhow::Result<()> {
        let Keys { first, last } = self.segments[&id];
        sql.prepare_cached("REPLACE INTO segments VALUES (?, ?, ?)")?.execute((id, first, last))?;
        Ok(())
    }

    pub fn last_segment(&self) -> i64 {
        self.segments.last_key_value().map_or(ARCHIVE, |(id, _)| *id)
    }

    pub fn writer<'a>(&'a mut self, sql: &'a Connection) -> anyhow::Result<Writer<'a>> {
        // Told to ignore conflicts, SQLite needs no journal of its own for each statement.
        let insert = sql.prepare_cached("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?)")?;
        Ok(Writer { table: self, sql, insert })
    }

    /// Leaves the record in `bytes`.
    fn encode(&mut self, sql: &Connection, key: i64, record: &Record, is_archived: bool) -> anyhow::Result<()> {
        if self.marks.writes >= self.segment_writes {
            let full = self.last_segment();
            self.store_hints(sql)?;
            self.save_segment(sql, full)?;
            self.segments.insert(full + 1, NO_KEYS);
            self.marks.writes = 0;
            self.placements.clear();
        }
        let segment = if is_archived { ARCHIVE } else { self.last_segment() };
        self.marks.writes += u32::from(!is_archived);
        self.segments
            .entry(segment)
            .and_modify(|keys| *keys = Keys { first: key.min(keys.first), last: key.max(keys.last) });
        let placements = &mut self.placements;
        codec::encode(record, &mut self.bytes, |attempt| {
            (!is_archived).then(|| share(sql, placements, segment, attempt)).transpose()
        })
    }
}

fn share(
    sql: &Connection,
    placements: &mut FxHashMap<SmolStr, Vec<(Placement, i64)>>,
    segment: i64,
    attempt: &Attempt,
) -> anyhow::Result<i64> {
    let known = placements.entry(attempt.holder.instance.clone()).or_default();
    let is_it = |(_, name, routing): &Placement| {
        let is_same = routing.as_ref().map(Arc::as_ptr) == attempt.routing.as_ref().map(Arc::as_ptr);
        *name == attempt.holder.name && (is_same || *routing == attempt.routing)
    };
    if let Some((_, id)) = known.iter().rfind(|(placement, _)| is_it(placement)) {
        return Ok(*id);
    }
    let placement = placement_of(attempt);
    let mut insert = sql.prepare_cached("INSERT INTO placements (segment, body) VALUES (?, ?)")?;
    let id = insert.insert((segment, serde_json::to_vec(&placement)?))?;
    if known.len() == PLACEMENTS_REMEMBERED {
        known.remove(0);
    }
    known.push((placement, id));
    Ok(id)
}

pub struct Writer<'a> {
    pub table: &'a mut Table,
    pub sql: &'a Connection,
    insert: CachedStatement<'a>,
}

impl Writer<'_> {
    /// Adds a record, or replaces an earlier one of the same run. Returns its key and what it replaced, unless the
    /// earlier one knows better.
    pub fn put(&mut self, partition: u16, record: &Record) -> anyhow::Result<Option<(i64, Option<Record>)>> {
        let head = record.head();
        // Two runs want the same key only if the clock was set back, or in a huge burst.
        for key in head.key(partition, self.table.partitions).. {
            let is_archived = key < self.table.marks.swept;
            self.table.encode(self.sql, key, record, is_archived)?;
            let (tag, name, number) = indexed_columns(partition, record, is_archived);
            if self.insert.execute((key, tag, name, head.lane(), number, &self.table.bytes))? == 0 {
                let stored = read_row(self.sql, key)?;
                if (stored.head().id, stored.head().number) != (head.id, head.number) {
                    continue;
                }
                if !record.improves_on(&stored) {
                    return Ok(None);
                }
                self.rewrite(key, partition, record)?;
                return Ok(Some((key, Some(stored))));
            }
            self.note(key, &head, tag.is_none())?;
            return Ok(Some((key, None)));
        }
        unreachable!("keys do not run out")
    }

    pub fn rewrite(&mut self, key: i64, partition: u16, record: &Record) -> anyhow::Result<()> {
        let head = record.head();
        // A row in the archive outlives every placement.
        let is_archived = key < self.table.marks.swept || key <= self.table.segments[&ARCHIVE].last;
        self.table.encode(self.sql, key, record, is_archived)?;
        let (tag, name, number) = indexed_columns(partition, record, is_archived);
        let update = "UPDATE runs SET tag = ?, name = ?, lane = ?, number = ?, body = ? WHERE key = ?";
        self.sql.prepare_cached(update)?.execute((tag, name, head.lane(), number, &self.table.bytes, key))?;
        self.note(key, &head, tag.is_none())
    }

    fn note(&mut self, key: i64, head: &Head, needs_hints: bool) -> anyhow::Result<()> {
        if needs_hints {
            self.table.hints.add(key, head);
        }
        let Some(ended_at) = head.ended_at else { return Ok(()) };
        self.table.newest.add(head.job, key);
        if !(0..=SHORT_RUN_MS).contains(&(ended_at - head.created_at)) {
            self.sql.prepare_cached("REPLACE INTO long_runs VALUES (?, ?)")?.execute((key, ended_at.0))?;
        }
        Ok(())
    }

    pub fn archive(&mut self, key: i64, record: &Record) -> anyhow::Result<()> {
        self.table.encode(self.sql, key, record, true)?;
        let mut update = self.sql.prepare_cached("UPDATE runs SET tag = ?, name = ?, body = ? WHERE key = ?")?;
        update.execute((tag_column(record.head().id), record.head().name(), &self.table.bytes, key))?;
        Ok(())
    }
}

/// `tag`, `name` and `number`. A row without them is found by its hints.
fn indexed_columns(partition: u16, record: &Record, is_archived: bool) -> (Option<i64>, Option<i64>, Option<i64>) {
    let head = record.head();
    let number = record.is_unsettled().then(|| number_column(partition, head.number));
    let (tag, name) = (is_archived || number.is_some()).then(|| (tag_column(head.id), head.name())).unzip();
    (tag, name, number)
}

pub fn delete(sql: &Connection, key: i64) -> anyhow::Result<()> {
    sql.prepare_cached("DELETE FROM runs WHERE key = ?")?.execute([key])?;
    sql.prepare_cached("DELETE FROM long_runs WHERE key = ?")?.execute([key])?;
    failures::delete(sql, key)
}

pub fn read_row(sql: &Connection, key: i64) -> anyhow::Result<Record> {
    find_row(sql, key)?.context("a row is missing")
}

pub fn find_row(sql: &Connection, key: i64) -> anyhow::Result<Option<Record>> {
    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    select.query_row([key], |row| row.get::<_, Vec<u8>>(0)).optional()?.map(|body| decode(sql, &body)).transpose()
}

/// The key of a run that facts can still change.
pub fn find_unsettled(sql: &Connection, partition: u16, number: u64) -> anyhow::Result<Option<i64>> {
    let mut select = sql.prepare_cached("SELECT key FROM runs WHERE number = ?")?;
    Ok(select.query_row([number_column(partition, number)], |row| row.get(0)).optional()?)
}

pub fn decode(sql: &Connection, body: &[u8]) -> anyhow::Result<Record> {
    codec::decode(body, |id| {
        let mut select = sql.prepare_cached("SELECT body FROM placements WHERE id = ?")?;
        Ok(serde_json::from_slice(&select.query_row([id], |row| row.get::<_, Vec<u8>>(0))?)?)
    })
}
