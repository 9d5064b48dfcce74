//! Finds settled runs by ID and by job.
//!
//! An SQLite index would be written at random places, which costs more than all else that a run does here. So each
//! write leaves two *hints*, one for its ID and one for its job. Hints are grouped by hash and stored a group at a time,
//! and a reader looks in one group of each segment. A hint can be wrong: its row may have changed, and hashes collide.

use std::ops::RangeInclusive;

use jetjob_api::Status;
use rusqlite::Connection;
use rustc_hash::FxHashMap;
use uuid::Uuid;

use crate::record::{Head, STATUSES, name_column, status_code, tag_column};

/// A row's ID is its segment, its group and its part, in this order.
const GROUP_BITS: u32 = 12;
pub const PART_BITS: u32 = 16;
/// Those below are for jobs: 256 for each status.
const FIRST_ID_GROUP: i64 = 256 * STATUSES.len() as i64;
/// A check and a key.
const HINT_BYTES: usize = 12;

/// Where to look, and what the hints there must say.
pub struct Wanted {
    groups: RangeInclusive<i64>,
    check: u32,
    mask: u32,
}

impl Wanted {
    pub fn id(id: Uuid) -> Self {
        let group = FIRST_ID_GROUP + i64::from(id.as_bytes()[0]);
        Self { groups: group..=group, check: tag_column(id) as u32, mask: u32::MAX }
    }

    pub fn job(app: Option<&str>, name: &str, status: Option<Status>) -> Self {
        let name = name_column(name);
        let first = (name & 0xff) * STATUSES.len() as i64;
        let (lowest, highest) = status.map(status_code).map_or((0, STATUSES.len() as i64 - 1), |code| (code, code));
        let check = (name >> 8 << 12) as u32 | app.map_or(0, |app| name_column(app) as u32 & 0xfff);
        Self { groups: first + lowest..=first + highest, check, mask: if app.is_some() { u32::MAX } else { !0xfff } }
    }

    /// The keys on this segment's hints, highest first.
    pub fn keys(&self, sql: &Connection, segment: i64) -> anyhow::Result<Vec<i64>> {
        let mut select = sql.prepare_cached("SELECT hints FROM hint_groups WHERE id >= ? AND id < ?")?;
        let range = (row_id(segment, *self.groups.start()), row_id(segment, self.groups.end() + 1));
        let (mut rows, mut keys) = (select.query(range)?, Vec::new());
        while let Some(row) = rows.next()? {
            for [a, b, c, d, key @ ..] in row.get_ref(0)?.as_blob()?.as_chunks::<HINT_BYTES>().0 {
                if u32::from_le_bytes([*a, *b, *c, *d]) & self.mask == self.check {
                    keys.push(i64::from_le_bytes(*key));
                }
            }
        }
        keys.sort_unstable_by(|one, other| other.cmp(one));
        keys.dedup();
        Ok(keys)
    }
}

/// The hints that are not stored yet, by group.
#[derive(Default)]
pub struct Lookup(FxHashMap<i64, Vec<u8>>);

impl Lookup {
    pub fn add(&mut self, key: i64, head: &Head) {
        for wanted in [Wanted::id(head.id), Wanted::job(Some(head.job.app()), head.job.name(), Some(head.status))] {
            let group = self.0.entry(*wanted.groups.start()).or_default();
            group.extend_from_slice(&wanted.check.to_le_bytes());
            group.extend_from_slice(&key.to_le_bytes());
        }
    }

    /// `part` must be higher than when hints were last stored in this segment.
    pub fn store(&mut self, sql: &Connection, segment: i64, part: u32) -> anyhow::Result<()> {
        let mut groups = Vec::from_iter(self.0.drain());
        groups.sort_unstable_by_key(|(group, _)| *group);
        let mut insert = sql.prepare_cached("INSERT INTO hint_groups VALUES (?, ?)")?;
        for (group, hints) in groups {
            insert.execute((row_id(segment, group) + i64::from(part), hints))?;
        }
        Ok(())
    }
}

pub fn delete(sql: &Connection, segment: i64) -> anyhow::Result<()> {
    let range = (row_id(segment, 0), row_id(segment + 1, 0));
    sql.prepare_cached("DELETE FROM hint_groups WHERE id >= ? AND id < ?")?.execute(range)?;
    Ok(())
}

fn row_id(segment: i64, group: i64) -> i64 {
    (segment << GROUP_BITS | group) << PART_BITS
}
