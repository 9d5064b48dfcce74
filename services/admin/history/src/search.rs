//! Finds runs: one by its ID, or a page of them, newest first.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use jetjob_api::Status;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use uuid::Uuid;

use crate::failures::IS_OPEN;
use crate::job_keys;
use crate::lookup::Wanted;
use crate::names::Names;
use crate::record::{Head, Record, first_key_at, lanes_of, name_column, status_in, tag_column};
use crate::table::{self, ARCHIVE, SHORT_RUN_MS, Table};

/// A page ends early once its rows are this large.
const PAGE_BYTES: usize = 4 << 20;
/// Runs that share a short ID.
const MOST_ALIKE: usize = 10;
/// The runs of more jobs than this are found sooner by reading all runs than job by job.
const MOST_LOOKED_UP: usize = 200;

/// It goes by present names.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// `None` for all.
    pub apps: Option<Vec<String>>,
    /// A job's name, without its app.
    pub job: Option<String>,
    /// Only runs of these jobs.
    pub among: Option<Arc<BTreeSet<JobKey>>>,
    pub status: Option<Status>,
    /// Only open failures, of jobs that exist.
    pub unresolved: bool,
    /// Only rows with a lower key.
    pub before: Option<i64>,
    /// Only runs created from this time on.
    pub from: Option<Timestamp>,
    /// Only runs that ended from the first time through the second.
    pub ended: Option<(Timestamp, Timestamp)>,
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

    fn admits_job(&self, name: &JobKey) -> bool {
        self.apps.as_ref().is_none_or(|apps| apps.iter().any(|app| app == name.app()))
            && self.job.as_ref().is_none_or(|only| only == name.name())
            && self.among.as_ref().is_none_or(|jobs| jobs.contains(name))
    }

    fn admits(&self, head: Head, names: &Names) -> bool {
        self.admits_job(&names.name_of(head.job))
            && self.status.is_none_or(|only| only == head.status)
            && self.ended.is_none_or(|(from, through)| head.ended_at.is_some_and(|at| (from..=through).contains(&at)))
    }
}

/// The first 8 or more digits of a run's ID.
#[derive(Clone, Debug)]
pub struct ShortId(String);

impl FromStr for ShortId {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim().replace('-', "").to_ascii_lowercase();
        let is_right = (8..=32).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_right.then_some(Self(digits)).ok_or("a run's ID is a UUID, or its first 8 or more digits")
    }
}

/// Quicker for an old run, if its key is known to be a little below `before`.
pub fn by_id(sql: &Connection, table: &Table, id: Uuid, before: Option<i64>) -> anyhow::Result<Option<Record>> {
    let keys = by_tag(sql, table, id, &Filter { before, ..Filter::default() }, &|head| head.id == id)?;
    keys.last().map(|key| table::read_row(sql, *key)).transpose()
}

pub fn by_short_id(sql: &Connection, table: &Table, ShortId(digits): &ShortId) -> anyhow::Result<Vec<Record>> {
    let is_alike = |head: Head| head.id.simple().to_string().starts_with(digits);
    let filter = Filter { limit: MOST_ALIKE, ..Filter::default() };
    let keys = by_tag(sql, table, format!("{digits:0<32}").parse()?, &filter, &is_alike)?;
    keys.into_iter().rev().map(|key| table::read_row(sql, key)).collect()
}

fn by_tag(
    sql: &Connection,
    table: &Table,
    id: Uuid,
    filter: &Filter,
    is_wanted: Check,
) -> anyhow::Result<BTreeSet<i64>> {
    let mut search = Search { sql, filter, is_wanted, keys: BTreeSet::new() };
    let mut select =
        sql.prepare_cached("SELECT key FROM runs INDEXED BY runs_by_id WHERE tag = ? ORDER BY key DESC")?;
    search.offer(select.query_map([tag_column(id)], |row| row.get(0))?, true)?;
    search.hints(table, &Wanted::id(id))?;
    Ok(search.keys)
}

/// The records, and the `before` of the next page if there is one.
pub fn page(
    sql: &Connection,
    table: &Table,
    names: &Names,
    filter: &Filter,
) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
    let is_wanted = &|head: Head| filter.admits(head, names);
    let mut search = Search { sql, filter, is_wanted, keys: BTreeSet::new() };
    match filter.ended {
        _ if filter.unresolved => search.open_failures(names)?,
        None => search.by_creation(table, names)?,
        Some((from, through)) => {
            let short = Filter { from: filter.from.max(Some(from - SHORT_RUN_MS)), ..filter.clone() }.through(through);
            let mut of_short = Search { sql, filter: &short, is_wanted, keys: BTreeSet::new() };
            of_short.by_creation(table, names)?;
            search.keys = of_short.keys;
            let mut select = sql.prepare_cached(
                "SELECT key FROM long_runs INDEXED BY long_runs_by_end WHERE ended_at BETWEEN ? AND ? AND key < ?
                 ORDER BY key DESC",
            )?;
            search.offer(select.query_map((from.0, through.0, search.before()), |row| row.get(0))?, true)?;
        }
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
        if is_wanted(record.head()) {
            records.push(record);
        }
    }
    Ok((records, None))
}

type Check<'a> = &'a dyn Fn(Head) -> bool;

/// Merges stretches of an index, each in order of key, into the highest keys of all.
struct Search<'a> {
    sql: &'a Connection,
    filter: &'a Filter,
    is_wanted: Check<'a>,
    /// One more than the limit, to tell whether there is a next page.
    keys: BTreeSet<i64>,
}

impl Search<'_> {
    /// No key up to this can be on the page.
    fn floor(&self) -> i64 {
        let full = self.keys.first().copied().filter(|_| self.keys.len() > self.filter.limit);
        full.unwrap_or_else(|| self.filter.from.map_or(0, first_key_at) - 1)
    }

    fn before(&self) -> i64 {
        self.filter.before.unwrap_or(i64::MAX)
    }

    /// With `must_read`, only its row tells whether a key is wanted.
    fn offer(
        &mut self,
        descending: impl Iterator<Item = rusqlite::Result<i64>>,
        must_read: bool,
    ) -> anyhow::Result<()> {
        for key in descending {
            let key = key?;
            if key <= self.floor() {
                break;
            } else if !must_read || table::find_row(self.sql, key)?.is_some_and(|it| (self.is_wanted)(it.head())) {
                self.keys.insert(key);
            }
            if self.keys.len() > self.filter.limit + 1 {
                self.keys.pop_first();
            }
        }
        Ok(())
    }

    fn by_creation(&mut self, table: &Table, names: &Names) -> anyhow::Result<()> {
        if let Some(jobs) = self.filter.among.as_ref().filter(|jobs| jobs.len() <= MOST_LOOKED_UP) {
            let ids = Vec::from_iter(jobs.iter().filter(|it| self.filter.admits_job(it)).map(|it| names.id_of(it)));
            return ids.iter().try_for_each(|id| self.job(table, Some(&[id.app().into()]), id.name(), true));
        }
        // Rows are found by identity. So a renamed job may lie elsewhere, or be in the way.
        let (filter, mut renamed) = (self.filter, names.renamed());
        renamed.retain(|(id, name)| filter.admits_job(id) != filter.admits_job(name));
        let must_read = filter.ended.is_some() || filter.among.is_some() || !renamed.is_empty();
        if let Some(name) = &filter.job {
            self.job(table, filter.apps.as_deref(), name, must_read)?;
        } else if filter.apps.is_some() || filter.status.is_some() {
            self.lanes(filter.apps.as_deref(), None, must_read)?;
        } else {
            let mut select = self.sql.prepare_cached("SELECT key FROM runs WHERE key < ? ORDER BY key DESC")?;
            self.offer(select.query_map([self.before()], |row| row.get(0))?, must_read)?;
        }
        let mut elsewhere = renamed.iter().filter(|(_, name)| filter.admits_job(name));
        elsewhere.try_for_each(|(id, _)| self.job(table, Some(&[id.app().into()]), id.name(), true))
    }

    fn job(&mut self, table: &Table, apps: Option<&[String]>, name: &str, must_read: bool) -> anyhow::Result<()> {
        self.lanes(apps, Some(name_column(name)), must_read)?;
        let only_app = apps.filter(|apps| apps.len() == 1).map(|apps| &apps[0][..]);
        self.hints(table, &Wanted::job(only_app, name, self.filter.status))
    }

    fn open_failures(&mut self, names: &Names) -> anyhow::Result<()> {
        let select = format!("SELECT key, job FROM failures WHERE key < ? AND {IS_OPEN} ORDER BY key DESC");
        let mut select = self.sql.prepare_cached(&select)?;
        let mut rows = select.query([self.before()])?;
        while let Some(row) = rows.next()? {
            let (key, name) = (row.get(0)?, names.name_of(&row.get_ref(1)?.as_str()?.parse()?));
            if key <= self.floor() {
                break;
            } else if self.filter.admits_job(&name) && job_keys::exists(self.sql, &name)? {
                self.offer(std::iter::once(Ok(key)), true)?;
            }
        }
        Ok(())
    }

    fn hints(&mut self, table: &Table, wanted: &Wanted) -> anyhow::Result<()> {
        for (segment, keys) in table.segments.range(ARCHIVE + 1..).rev() {
            if keys.last > self.floor() && keys.first < self.before() {
                let mut found = wanted.keys(self.sql, *segment)?;
                found.retain(|key| (table.marks.swept..self.before()).contains(key));
                self.offer(found.into_iter().map(Ok), true)?;
            }
        }
        Ok(())
    }

    /// Goes through the lanes that have rows: of all jobs, or those of one name that have no hints.
    fn lanes(&mut self, apps: Option<&[String]>, job: Option<i64>, must_read: bool) -> anyhow::Result<()> {
        let rows = match job {
            Some(_) => "runs INDEXED BY runs_by_job WHERE name = ?1 AND",
            None => "runs INDEXED BY runs_by_lane WHERE",
        };
        let (sql, name) = (self.sql, job.unwrap_or_default());
        let mut next_lane =
            sql.prepare_cached(&format!("SELECT lane FROM {rows} lane BETWEEN ?2 AND ?3 ORDER BY lane"))?;
        let mut keys =
            sql.prepare_cached(&format!("SELECT key FROM {rows} lane = ?2 AND key < ?3 ORDER BY key DESC"))?;
        let apps = apps.map(|apps| apps.iter().map(|app| lanes_of(app)).collect());
        for (mut first, last) in apps.unwrap_or(vec![(0, i64::MAX)]) {
            while let Some(lane) = next_lane.query_row((name, first, last), |row| row.get(0)).optional()? {
                if self.filter.status.is_none_or(|status| status == status_in(lane)) {
                    self.offer(keys.query_map((name, lane, self.before()), |row| row.get(0))?, must_read)?;
                }
                first = lane + 1;
            }
        }
        Ok(())
    }
}
