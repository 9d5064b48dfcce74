//! Writes and reads rows of run history.
//!
//! Rows are appended in order of time. The indexes by ID and by job would be written at random, so
//! they lead with a *segment*: a fixed number of consecutive writes, whose pages fit in the cache.
//! That keeps the cost of a write flat, and costs a reader one look for each segment.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_engine::state::Attempt;
use jetjob_protocol::SmolStr;
use rusqlite::{CachedStatement, Connection, OptionalExtension};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::codec::{self, Placement, placement_of};
use super::file::{read_meta, write_meta};
use super::record::{Record, number_column, tag_column};
use super::retention::Newest;

const SEGMENT_WRITES: u32 = 1 << 15;
/// The segment of rows that are kept past retention. Each of them is whole in itself.
pub const ARCHIVE: i64 = 0;
/// Placements remembered for one executor, beyond which one may be stored twice.
const PLACEMENTS_REMEMBERED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Marks {
    /// How many writes the last segment has had.
    writes: u32,
    /// Retention has dealt with the rows below this key.
    pub swept: i64,
}

pub struct Table {
    partitions: u16,
    /// The highest key written during each segment. Rows up to it may use the segment's placements.
    pub segments: BTreeMap<i64, i64>,
    pub segment_writes: u32,
    pub marks: Marks,
    pub newest: Newest,
    placements: FxHashMap<SmolStr, Vec<(Placement, i64)>>,
    bytes: Vec<u8>,
}

impl Table {
    pub fn load(sql: &Connection, partitions: u16) -> anyhow::Result<Self> {
        let mut select = sql.prepare("SELECT id, last_key FROM segments")?;
        let mut segments = BTreeMap::from([(ARCHIVE, 0), (ARCHIVE + 1, 0)]);
        for segment in select.query_map([], |row| row.try_into())? {
            let (id, last_key) = segment?;
            segments.insert(id, last_key);
        }
        let (marks, newest) = (read_meta(sql, "marks")?, Newest::default());
        Ok(Self {
            partitions,
            segments,
            segment_writes: SEGMENT_WRITES,
            marks,
            newest,
            placements: FxHashMap::default(),
            bytes: Vec::new(),
        })
    }

    pub fn save(&self, sql: &Connection) -> anyhow::Result<()> {
        self.save_segment(sql, ARCHIVE)?;
        self.save_segment(sql, self.last_segment())?;
        write_meta(sql, "marks", &self.marks)
    }

    fn save_segment(&self, sql: &Connection, id: i64) -> anyhow::Result<()> {
        sql.prepare_cached("REPLACE INTO segments VALUES (?, ?)")?.execute((id, self.segments[&id]))?;
        Ok(())
    }

    pub fn last_segment(&self) -> i64 {
        self.segments.last_key_value().map_or(ARCHIVE, |(id, _)| *id)
    }

    pub fn writer<'a>(&'a mut self, sql: &'a Connection) -> anyhow::Result<Writer<'a>> {
        // Told to ignore conflicts, SQLite needs no journal of its own for each statement.
        let insert = sql.prepare_cached("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)")?;
        Ok(Writer { table: self, sql, insert })
    }

    /// Leaves the record in `bytes`, and returns the segment that a new row under this key belongs to.
    fn encode(&mut self, sql: &Connection, key: i64, record: &Record, is_archived: bool) -> anyhow::Result<i64> {
        if self.marks.writes >= self.segment_writes {
            let full = self.last_segment();
            self.save_segment(sql, full)?;
            self.segments.insert(full + 1, 0);
            self.marks.writes = 0;
            self.placements.clear();
        }
        let segment = if is_archived { ARCHIVE } else { self.last_segment() };
        self.marks.writes += u32::from(!is_archived);
        self.segments.entry(segment).and_modify(|last_key| *last_key = key.max(*last_key));
        let placements = &mut self.placements;
        codec::encode(record, &mut self.bytes, |attempt| {
            (!is_archived).then(|| share(sql, placements, segment, attempt)).transpose()
        })?;
        Ok(segment)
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
    /// Adds a record, or replaces an earlier one of the same run. Returns its key, unless the
    /// earlier one knows better.
    pub fn put(&mut self, partition: u16, record: &Record) -> anyhow::Result<Option<i64>> {
        let head = record.head();
        let number = record.is_unsettled().then(|| number_column(partition, head.number));
        // Two runs want the same key only if the clock was set back, or in a huge burst.
        for key in head.key(partition, self.table.partitions).. {
            let segment = self.table.encode(self.sql, key, record, key < self.table.marks.swept)?;
            let row = (key, segment, tag_column(head.id), head.name(), head.lane(), number, &self.table.bytes);
            if self.insert.execute(row)? == 0 {
                let stored = read_row(self.sql, key)?;
                if (stored.head().id, stored.head().number) != (head.id, head.number) {
                    continue;
                }
                if !record.improves_on(&stored) {
                    return Ok(None);
                }
                self.rewrite(key, partition, record)?;
            } else if head.ended_at.is_some() {
                self.table.newest.add(head.job, key);
            }
            return Ok(Some(key));
        }
        unreachable!("keys do not run out")
    }

    pub fn rewrite(&mut self, key: i64, partition: u16, record: &Record) -> anyhow::Result<()> {
        let head = record.head();
        let number = record.is_unsettled().then(|| number_column(partition, head.number));
        // A row in the archive outlives every placement.
        let is_archived = key < self.table.marks.swept || key <= self.table.segments[&ARCHIVE];
        self.table.encode(self.sql, key, record, is_archived)?;
        let mut update = self.sql.prepare_cached("UPDATE runs SET lane = ?, number = ?, body = ? WHERE key = ?")?;
        update.execute((head.lane(), number, &self.table.bytes, key))?;
        if head.ended_at.is_some() {
            self.table.newest.add(head.job, key);
        }
        Ok(())
    }

    pub fn archive(&mut self, key: i64, record: &Record) -> anyhow::Result<()> {
        self.table.encode(self.sql, key, record, true)?;
        let mut update = self.sql.prepare_cached("UPDATE runs SET segment = ?, body = ? WHERE key = ?")?;
        update.execute((ARCHIVE, &self.table.bytes, key))?;
        Ok(())
    }
}

pub fn delete(sql: &Connection, key: i64) -> anyhow::Result<()> {
    sql.prepare_cached("DELETE FROM runs WHERE key = ?")?.execute([key])?;
    Ok(())
}

pub fn read_row(sql: &Connection, key: i64) -> anyhow::Result<Record> {
    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    decode(sql, &select.query_row([key], |row| row.get::<_, Vec<u8>>(0))?)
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
