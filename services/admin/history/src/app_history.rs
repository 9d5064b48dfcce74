//! One app's part of the run history. Each app has its own, so that one can give way and the others keep theirs.
//!
//! Rows are appended in order of time. A *segment* is a number of consecutive writes, with its own
//! [hints](super::lookup), [texts](super::texts) and placements. That keeps the cost of a write flat, and costs a reader
//! one look for each segment. A row that is kept longer than its segment is *whole*: it needs none of these.

use std::collections::VecDeque;
use std::sync::Arc;

use jetjob_engine::state::Attempt;
use jetjob_protocol::{SmolStr, Timestamp};
use rusqlite::Connection;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::codec::{Placement, placement_of};
use crate::lookup::{self, Lookup};
use crate::record::{Head, Record};
use crate::texts::{self, Batch};

/// What SQLite adds to a row, with its index entry and its two hints.
const ROW_BYTES: usize = 80;
/// Placements remembered for one executor, beyond which one may be stored twice.
const PLACEMENTS_REMEMBERED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct AppHistory {
    /// Oldest first.
    pub segments: VecDeque<Segment>,
    /// Retention has dealt with the rows below this key.
    pub swept: i64,
    /// The highest key of a row that is whole.
    pub last_whole: i64,
    pub cut: Option<HistoryCut>,
    /// No row that retention has yet to deal with is below this key.
    #[serde(skip)]
    pub unswept: i64,
    /// What its runs have cost to write lately, in successes.
    #[serde(skip)]
    pub effort: u64,
    #[serde(skip)]
    pub is_saved: bool,
    /// Of the last segment, while it takes writes.
    #[serde(skip)]
    unstored: Option<Unstored>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Segment {
    pub id: i64,
    /// The lowest and the highest key written during it. Those rows may need it.
    pub first: i64,
    pub last: i64,
    pub writes: u32,
    pub bytes: u64,
}

/// The app's runs from before `through` have gone, to make room.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct HistoryCut {
    pub at: Timestamp,
    pub through: Timestamp,
}

#[derive(Default)]
struct Unstored {
    hints: Lookup,
    texts: Batch,
    placements: FxHashMap<SmolStr, Vec<(Placement, i64)>>,
}

impl AppHistory {
    pub fn bytes(&self) -> u64 {
        self.segments.iter().map(|segment| segment.bytes).sum()
    }

    /// The segment that takes writes.
    pub fn open(&self) -> Option<&Segment> {
        self.unstored.as_ref().and(self.segments.back())
    }

    pub fn begin(&mut self, sql: &Connection, id: i64) -> anyhow::Result<()> {
        self.close(sql)?;
        self.segments.push_back(Segment { id, first: i64::MAX, last: 0, writes: 0, bytes: 0 });
        self.unstored = Some(Unstored::default());
        Ok(())
    }

    pub fn close(&mut self, sql: &Connection) -> anyhow::Result<()> {
        self.store(sql, true)?;
        self.unstored = None;
        Ok(())
    }

    /// Lets a search find the latest rows.
    pub fn store(&mut self, sql: &Connection, with_texts: bool) -> anyhow::Result<()> {
        let Some((Unstored { hints, texts, .. }, segment)) = self.unstored.as_mut().zip(self.segments.back()) else {
            return Ok(());
        };
        hints.store(sql, segment.id, segment.writes)?;
        if with_texts { texts.store(sql) } else { Ok(()) }
    }

    /// A row of `bytes` has been written in the open segment.
    pub fn note(
        &mut self,
        sql: &Connection,
        key: i64,
        (record, head): (&Record, &Head),
        bytes: usize,
    ) -> anyhow::Result<()> {
        let Some((Unstored { hints, texts, .. }, segment)) = self.unstored.as_mut().zip(self.segments.back_mut())
        else {
            return Ok(());
        };
        if !record.is_unsettled() {
            hints.add(key, head);
        }
        segment.bytes += (ROW_BYTES + bytes + texts.add((segment.id, segment.writes), key, record, head)?) as u64;
        (segment.first, segment.last) = (segment.first.min(key), segment.last.max(key));
        (segment.writes, self.unswept) = (segment.writes + 1, self.unswept.min(key));
        if texts.is_full() {
            std::mem::take(texts).store(sql)?;
        }
        Ok(())
    }

    /// The ID of the attempt's placement in the open segment.
    pub fn share(&mut self, sql: &Connection, attempt: &Attempt) -> anyhow::Result<Option<i64>> {
        let Some((unstored, segment)) = self.unstored.as_mut().zip(self.segments.back_mut()) else { return Ok(None) };
        let known = unstored.placements.entry(attempt.holder.instance.clone()).or_default();
        let is_it = |(_, name, routing): &Placement| {
            let is_same = routing.as_ref().map(Arc::as_ptr) == attempt.routing.as_ref().map(Arc::as_ptr);
            *name == attempt.holder.name && (is_same || *routing == attempt.routing)
        };
        if let Some((_, id)) = known.iter().rfind(|(placement, _)| is_it(placement)) {
            return Ok(Some(*id));
        }
        let placement = placement_of(attempt);
        let body = serde_json::to_vec(&placement)?;
        let id =
            sql.prepare_cached("INSERT INTO placements (segment, body) VALUES (?, ?)")?.insert((segment.id, &body))?;
        segment.bytes += body.len() as u64;
        if known.len() == PLACEMENTS_REMEMBERED {
            known.remove(0);
        }
        known.push((placement, id));
        Ok(Some(id))
    }

    /// Drops the segments that no row needs any more.
    pub fn drop_swept(&mut self, sql: &Connection) -> anyhow::Result<()> {
        if self.open().is_some_and(|open| open.first < self.swept) {
            self.close(sql)?;
        }
        let (swept, open) = (self.swept, self.open().map(|open| open.id));
        let is_needed = |segment: &Segment| segment.last >= swept || Some(segment.id) == open;
        for Segment { id, .. } in self.segments.iter().filter(|segment| !is_needed(segment)) {
            lookup::delete(sql, *id)?;
            texts::delete(sql, *id)?;
            sql.prepare_cached("DELETE FROM placements WHERE segment = ?")?.execute([id])?;
        }
        self.segments.retain(is_needed);
        Ok(())
    }
}
