//! Finds runs: one by its ID, or a page of them, newest first.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_protocol::JobKey;
use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxHashSet;
use uuid::Uuid;

use crate::failures::IS_OPEN;
use crate::filter::{Filter, ShortId};
use crate::lookup::Wanted;
use crate::names::Names;
use crate::open_runs::OpenRuns;
use crate::record::{Record, SHORT_RUN_MS, first_key_at, lanes_of, name_column, status_in, tag_column};
use crate::table::{self, Table};
use crate::texts::Sought;
use crate::{codec, job_keys};

/// A page ends early once its rows are this large.
const PAGE_BYTES: usize = 4 << 20;
/// Runs that share a short ID.
pub const MOST_ALIKE: usize = 10;
/// The runs of more jobs than this are found sooner by reading all runs than job by job.
const MOST_LOOKED_UP: usize = 200;

/// Quicker for an old run, if its key is known to be a little below `before`.
pub fn by_id(sql: &Connection, table: &Table, id: Uuid, before: Option<i64>) -> anyhow::Result<Option<Record>> {
    let keys = by_tag(sql, table, id, &Filter { before, ..Filter::default() }, &|record| record.head().id == id)?;
    keys.last().map(|key| table::read_row(sql, *key)).transpose()
}

pub fn by_short_id(sql: &Connection, table: &Table, id: &ShortId) -> anyhow::Result<Vec<Record>> {
    let (is_alike, digits) = (|record: &Record| id.fits(record.head().id), &id.0);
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
    search.hints(table, None, &Wanted::id(id))?;
    Ok(search.keys)
}

/// Records with their keys, highest first, and the `before` of the next page if there is one.
pub type Page = (Vec<(i64, Record)>, Option<i64>);

/// Without `open`, only runs that have ended.
pub fn page(
    (sql, table, names): (&Connection, &Table, &Names),
    open: Option<&OpenRuns>,
    filter: &Filter,
) -> anyhow::Result<Page> {
    let sought = &filter.sought(sql)?;
    let is_wanted = &|record: &Record| filter.admits(record, names, sought);
    let mut search = Search { sql, filter, is_wanted, keys: BTreeSet::new() };
    match filter.ended {
        _ if filter.status.is_some_and(|status| !status.has_ended()) => {}
        _ if filter.unresolved => search.open_failures(names)?,
        None => search.by_creation(table, names, sought)?,
        Some((from, through)) => {
            let short = Filter { from: filter.from.max(Some(from - SHORT_RUN_MS)), ..filter.clone() }.through(through);
            let mut of_short = Search { sql, filter: &short, is_wanted, keys: BTreeSet::new() };
            of_short.by_creation(table, names, sought)?;
            search.keys = of_short.keys;
            let mut select = sql.prepare_cached(
                "SELECT key FROM long_runs INDEXED BY long_runs_by_end WHERE ended_at BETWEEN ? AND ? AND key < ?
                 ORDER BY key DESC",
            )?;
            search.offer(select.query_map((from.0, through.0, search.before()), |row| row.get(0))?, true)?;
        }
    }
    let mut found = BTreeMap::from_iter(search.keys.iter().map(|key| (*key, None)));
    for (key, record) in open.into_iter().flat_map(|open| open_runs(open, filter, names, sought)) {
        if key <= search.floor() || found.len() > search.keys.len() + filter.limit {
            break;
        }
        found.extend(ended_as(sql, key, record)?.is_none().then_some((key, Some(record))));
    }

    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    let (mut records, mut bytes, mut last) = (Vec::new(), 0, None);
    for (count, (key, still_open)) in found.into_iter().rev().enumerate() {
        if count == filter.limit || bytes > PAGE_BYTES {
            return Ok((records, last));
        }
        let mut body = Vec::new();
        match still_open {
            Some(record) => codec::encode(record, &mut body, |_| Ok(None))?,
            None => body = select.query_row([key], |row| row.get(0))?,
        }
        (bytes, last) = (bytes + body.len(), Some(key));
        let record = table::decode(sql, &body)?;
        // The row of a run that has been resumed is out of date.
        let resumed = open.and_then(|open| open.by_id(record.head().id)).filter(|it| it.1.version() > record.version());
        records.extend(Some(resumed.map_or(record, |(_, open)| open.clone())).filter(is_wanted).map(|it| (key, it)));
    }
    Ok((records, None))
}

/// Those that the filter admits, each with its key, highest first.
pub fn open_runs<'a>(
    open: &'a OpenRuns,
    filter: &'a Filter,
    names: &'a Names,
    sought: &'a Sought,
) -> impl Iterator<Item = (i64, &'a Record)> {
    let keys = filter.from.map_or(0, first_key_at)..filter.before.unwrap_or(i64::MAX);
    let runs: Box<dyn Iterator<Item = _>> = match (filter.apps.as_deref(), &filter.job) {
        _ if filter.unresolved || filter.ended.is_some() || filter.status.is_some_and(|it| it.has_ended()) => {
            Box::new(std::iter::empty())
        }
        (Some([app]), Some(name)) if let Ok(job) = JobKey::new(app, name) => {
            let mut runs = Vec::from_iter(open.of_job(&names.id_of(&job)));
            runs.sort_by_key(|(key, _)| std::cmp::Reverse(*key));
            Box::new(runs.into_iter())
        }
        _ => Box::new(open.before(keys.end)),
    };
    let runs = runs.skip_while(move |(key, _)| *key >= keys.end).take_while(move |(key, _)| *key >= keys.start);
    runs.filter(|(_, record)| filter.admits(record, names, sought))
}

/// A snapshot or the archive may tell how a run ends, before the journal has been read that far.
pub fn ended_as(sql: &Connection, key: i64, open: &Record) -> anyhow::Result<Option<Record>> {
    Ok(table::find_row(sql, key)?.filter(|row| row.head().id == open.head().id && row.version() >= open.version()))
}

type Check<'a> = &'a dyn Fn(&Record) -> bool;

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
            } else if !must_read || table::find_row(self.sql, key)?.is_some_and(|it| (self.is_wanted)(&it)) {
                self.keys.insert(key);
            }
            if self.keys.len() > self.filter.limit + 1 {
                self.keys.pop_first();
            }
        }
        Ok(())
    }

    fn by_creation(&mut self, table: &Table, names: &Names, sought: &Sought) -> anyhow::Result<()> {
        if !sought.is_empty() {
            return self.by_words(table, names, sought);
        } else if let Some(jobs) = self.filter.among.as_ref().filter(|jobs| jobs.len() <= MOST_LOOKED_UP) {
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
        self.hints(table, apps, &Wanted::job(only_app, name, self.filter.status))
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

    fn hints(&mut self, table: &Table, apps: Option<&[String]>, wanted: &Wanted) -> anyhow::Result<()> {
        self.segments(table, apps, |search, segment| wanted.keys(search.sql, segment))
    }

    /// `keys_in` gives those of a segment's keys that may be wanted, highest first.
    fn segments(
        &mut self,
        table: &Table,
        apps: Option<&[String]>,
        keys_in: impl Fn(&Self, i64) -> anyhow::Result<Vec<i64>>,
    ) -> anyhow::Result<()> {
        for (segment, swept) in table.segments(apps) {
            if segment.last > self.floor() && segment.first < self.before() {
                let mut found = keys_in(self, segment.id)?;
                found.retain(|key| (swept..self.before()).contains(key));
                self.offer(found.into_iter().map(Ok), true)?;
            }
        }
        Ok(())
    }

    fn by_words(&mut self, table: &Table, names: &Names, sought: &Sought) -> anyhow::Result<()> {
        // Rows go by identity, so a job that was renamed may lie elsewhere.
        let filter = self.filter;
        let renamed = Vec::from_iter(names.renamed().into_iter().filter(|it| filter.admits_job(&it.1)).map(|it| it.0));
        let apps = filter.apps.clone().map(|apps| [apps, renamed.iter().map(|id| id.app().into()).collect()].concat());
        let jobs = match (&filter.job, &filter.among) {
            (Some(name), _) => Some(vec![name.as_str()]),
            (None, among) => among.as_ref().map(|jobs| jobs.iter().map(JobKey::name).collect()),
        };
        let hash = |name| name_column(name) as u16;
        let hashes =
            jobs.map(|jobs| FxHashSet::from_iter(jobs.into_iter().chain(renamed.iter().map(JobKey::name)).map(hash)));
        let may_fit = |name: u16, status| {
            hashes.as_ref().is_none_or(|hashes| hashes.contains(&name))
                && filter.status.is_none_or(|only| only == status)
        };
        let keys_in =
            |search: &Self, segment| sought.keys(search.sql, segment, (search.floor(), search.before()), may_fit);
        self.segments(table, apps.as_deref(), keys_in)?;
        // Rows that have outlived their segments are few, and are read one by one.
        for (name, app) in &table.apps {
            if app.last_whole > self.floor() && apps.as_ref().is_none_or(|apps| apps.iter().any(|app| app == name)) {
                let older = Filter { before: Some(self.before().min(app.last_whole + 1)), ..filter.clone() };
                let mut search = Search { filter: &older, keys: std::mem::take(&mut self.keys), ..*self };
                search.lanes(Some(&[name.to_string()]), None, true)?;
                self.keys = search.keys;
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
