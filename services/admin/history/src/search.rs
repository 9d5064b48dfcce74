//! Finds runs: one by its ID, or a page of them, newest first.

use std::collections::BTreeSet;

use jetjob_api::Status;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use uuid::Uuid;

use crate::lookup::Wanted;
use crate::record::{Head, Record, first_key_at, lanes_of, name_column, status_in, tag_column};
use crate::table::{self, ARCHIVE, Table};

/// A page ends early once its rows are this large.
const PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// `None` for all.
    pub apps: Option<Vec<String>>,
    /// A job's name, without its app.
    pub job: Option<String>,
    pub status: Option<Status>,
    /// Only rows with a lower key.
    pub before: Option<i64>,
    /// Only runs created from this time on.
    pub from: Option<Timestamp>,
    pub limit: usize,
}

impl Filter {
    pub fn of(job: &JobKey, limit: usize) -> Self {
        Self { apps: Some(vec![job.app().into()]), job: Some(job.name().into()), limit, ..Self::default() }
    }

    /// Leaves out the runs that were created after `time`.
    pub fn through(self, time: Timestamp) -> Self {
        Self { before: Some(first_key_at(time + 1).min(self.before.unwrap_or(i64::MAX))), ..self }
    }

    fn admits(&self, head: Head) -> bool {
        self.apps.as_ref().is_none_or(|apps| apps.iter().any(|app| app == head.job.app()))
            && self.job.as_ref().is_none_or(|only| only == head.job.name())
            && self.status.is_none_or(|only| only == head.status)
    }
}

pub fn by_id(sql: &Connection, table: &Table, id: Uuid) -> anyhow::Result<Option<Record>> {
    by_id_before(sql, table, id, None)
}

/// Quicker for an old run, if its key is known to be a little below `before`.
pub fn by_id_before(sql: &Connection, table: &Table, id: Uuid, before: Option<i64>) -> anyhow::Result<Option<Record>> {
    let mut search = Search { sql, filter: &Filter { before, ..Filter::default() }, keys: BTreeSet::new() };
    let is_it = |head: Head| head.id == id;
    let mut select =
        sql.prepare_cached("SELECT key FROM runs INDEXED BY runs_by_id WHERE tag = ? ORDER BY key DESC")?;
    let keys = select.query_map([tag_column(id)], |row| row.get(0))?.collect::<Result<_, _>>()?;
    search.offer_checked(keys, is_it)?;
    search.hints(table, &Wanted::id(id), is_it)?;
    search.keys.last().map(|key| table::read_row(sql, *key)).transpose()
}

/// The records, and the `before` of the next page if there is one.
pub fn page(sql: &Connection, table: &Table, filter: &Filter) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
    let mut search = Search { sql, filter, keys: BTreeSet::new() };
    if let Some(name) = &filter.job {
        search.lanes(Some(name_column(name)))?;
        let only_app = filter.apps.as_ref().filter(|apps| apps.len() == 1).map(|apps| &apps[0][..]);
        search.hints(table, &Wanted::job(only_app, name, filter.status), |head| filter.admits(head))?;
    } else if filter.apps.is_some() || filter.status.is_some() {
        search.lanes(None)?;
    } else {
        let mut select = sql.prepare_cached("SELECT key FROM runs WHERE key < ? ORDER BY key DESC")?;
        search.offer(select.query_map([filter.before.unwrap_or(i64::MAX)], |row| row.get(0))?)?;
    }

    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    let (mut records, mut bytes, mut last) = (Vec::new(), 0, None);
    for (count, key) in search.keys.into_iter().rev().enumerate() {
        if count == filter.limit || bytes > PAGE_BYTES {
            return Ok((records, last));
        }
        let body: Vec<u8> = select.query_row([key], |row| row.get(0))?;
        (bytes, last) = (bytes + body.len(), Some(key));
        let record = table::decode(sql, &body)?;
        if filter.admits(record.head()) {
            records.push(record);
        }
    }
    Ok((records, None))
}

/// Merges stretches of an index, each in order of key, into the highest keys of all.
struct Search<'a> {
    sql: &'a Connection,
    filter: &'a Filter,
    /// One more than the limit, to tell whether there is a next page.
    keys: BTreeSet<i64>,
}

impl Search<'_> {
    /// No key up to this can be on the page.
    fn floor(&self) -> i64 {
        let full = self.keys.first().copied().filter(|_| self.keys.len() > self.filter.limit);
        full.unwrap_or_else(|| self.filter.from.map_or(0, first_key_at) - 1)
    }

    fn offer(&mut self, descending: impl Iterator<Item = rusqlite::Result<i64>>) -> anyhow::Result<()> {
        for key in descending {
            let key = key?;
            if key <= self.floor() {
                break;
            }
            self.keys.insert(key);
            if self.keys.len() > self.filter.limit + 1 {
                self.keys.pop_first();
            }
        }
        Ok(())
    }

    fn offer_checked(&mut self, descending: Vec<i64>, is_wanted: impl Fn(Head) -> bool) -> anyhow::Result<()> {
        for key in descending {
            if key <= self.floor() {
                break;
            } else if table::find_row(self.sql, key)?.is_some_and(|record| is_wanted(record.head())) {
                self.offer(std::iter::once(Ok(key)))?;
            }
        }
        Ok(())
    }

    fn hints(&mut self, table: &Table, wanted: &Wanted, is_wanted: impl Fn(Head) -> bool) -> anyhow::Result<()> {
        let before = self.filter.before.unwrap_or(i64::MAX);
        for (segment, keys) in table.segments.range(ARCHIVE + 1..).rev() {
            if keys.last > self.floor() && keys.first < before {
                let mut found = wanted.keys(self.sql, *segment)?;
                found.retain(|key| (table.marks.swept..before).contains(key));
                self.offer_checked(found, &is_wanted)?;
            }
        }
        Ok(())
    }

    /// Goes through the lanes that have rows: of all jobs, or those of one name that have no hints.
    fn lanes(&mut self, job: Option<i64>) -> anyhow::Result<()> {
        let rows = match job {
            Some(_) => "runs INDEXED BY runs_by_job WHERE name = ?1 AND",
            None => "runs INDEXED BY runs_by_lane WHERE",
        };
        let (sql, name) = (self.sql, job.unwrap_or_default());
        let mut next_lane =
            sql.prepare_cached(&format!("SELECT lane FROM {rows} lane BETWEEN ?2 AND ?3 ORDER BY lane"))?;
        let mut keys =
            sql.prepare_cached(&format!("SELECT key FROM {rows} lane = ?2 AND key < ?3 ORDER BY key DESC"))?;
        let apps = self.filter.apps.as_ref().map(|apps| apps.iter().map(|app| lanes_of(app)).collect());
        for (mut first, last) in apps.unwrap_or(vec![(0, i64::MAX)]) {
            while let Some(lane) = next_lane.query_row((name, first, last), |row| row.get(0)).optional()? {
                if self.filter.status.is_none_or(|status| status == status_in(lane)) {
                    let before = self.filter.before.unwrap_or(i64::MAX);
                    self.offer(keys.query_map((name, lane, before), |row| row.get(0))?)?;
                }
                first = lane + 1;
            }
        }
        Ok(())
    }
}
