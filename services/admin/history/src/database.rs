//! The index's contents, with no knowledge of NATS.
//!
//! Queries run inside the writer's own transaction, so they see everything that has been folded
//! and commits can be rare. A commit holds the places in both streams along with what they led to.

use std::path::Path;

use jetjob_admin_sqlite::{self as file, Schema};
use jetjob_api::Status;
use jetjob_protocol::{ClusterInfo, JobKey, Timestamp};
use jetjob_schedule::parse_zone;
use rusqlite::Connection;
use uuid::Uuid;

use crate::app_history::HistoryCut;
use crate::filter::{Filter, ShortId};
use crate::fold::Runs;
use crate::names::Names;
use crate::progress::Place;
use crate::record::Record;
use crate::search::Page;
use crate::slice::Slice;
use crate::summary::Summariser;
use crate::{gaps, job_keys, retention, search, signals};

pub(crate) const SCHEMA: Schema = Schema { name: "run index", version: 9, tables: include_str!("schema.sql") };

/// The largest app gives way a segment at a time, so one is at most this part of the index.
const SEGMENTS_IN_LIMIT: u64 = 64;

pub struct Database {
    pub sql: Connection,
    pub runs: Runs,
    pub names: Names,
    pub jobs_place: Place,
    pub summariser: Summariser,
    /// The places, and the count of changed rows, as of the last commit.
    committed: (Place, Place, u64),
    reviewed: i64,
    /// Of the tables.
    pub limit_bytes: u64,
    /// Of retention, as of its last step.
    pub(crate) horizon: Timestamp,
}

impl Database {
    pub fn open(path: &Path, cluster: &ClusterInfo, names: &Names) -> anyhow::Result<Self> {
        let zone = parse_zone(&cluster.zone)?;
        let load = |sql: Connection| {
            names.load(&sql)?;
            let runs = Runs::load(&sql, cluster.partitions, names.clone())?;
            let jobs_place = file::read_meta(&sql, "jobs")?;
            let committed = (runs.place, jobs_place, sql.total_changes());
            let (names, summariser) = (names.clone(), Summariser::new(zone));
            anyhow::Ok(Self {
                sql,
                runs,
                names,
                jobs_place,
                summariser,
                committed,
                reviewed: -1,
                limit_bytes: u64::MAX,
                horizon: Timestamp(0),
            })
        };
        match load(file::open(path, cluster.id, &SCHEMA)?) {
            Err(cause) if file::is_damage(&cause) => {
                file::set_aside(path, &SCHEMA, &cause)?;
                load(file::open(path, cluster.id, &SCHEMA)?)
            }
            other => other,
        }
    }

    pub fn commit(&mut self) -> anyhow::Result<()> {
        if self.committed != (self.runs.place, self.jobs_place, self.sql.total_changes()) {
            self.runs.save(&self.sql)?;
            file::write_meta(&self.sql, "jobs", &self.jobs_place)?;
            self.sql.execute_batch("COMMIT; BEGIN")?;
            self.committed = (self.runs.place, self.jobs_place, self.sql.total_changes());
        }
        Ok(())
    }

    /// Drops the runs that it has, if they are of another slice.
    pub fn keep(&mut self, slice: Slice) -> anyhow::Result<()> {
        if file::read_meta::<Slice>(&self.sql, "slice")? != slice {
            self.runs.clear(&self.sql)?;
            file::write_meta(&self.sql, "slice", &slice)?;
        }
        Ok(())
    }

    /// Whether the runs of the job with this identity wait for the second pass.
    pub fn is_put_off(&self, id: &JobKey) -> bool {
        self.runs.put_off.apps.contains_key(id.app())
    }

    pub fn limit_to(&mut self, bytes: u64) {
        (self.limit_bytes, self.runs.table.segment_bytes) = (bytes, bytes / SEGMENTS_IN_LIMIT);
    }

    /// One step of retention. Returns whether another should follow at once.
    pub fn expire(&mut self, horizon: Timestamp, now: Timestamp) -> anyhow::Result<bool> {
        self.horizon = horizon;
        for table in ["late_logs", "misplaced_logs", "reruns"] {
            self.sql.prepare_cached(&format!("DELETE FROM {table} WHERE at < ?"))?.execute([horizon.0])?;
        }
        self.reviewed = retention::review(&self.sql, &self.runs.table, &self.names, horizon, self.reviewed)?;
        let has_more_runs = retention::sweep(&self.sql, &mut self.runs.table, horizon, now)?
            || retention::make_room(&self.sql, &mut self.runs.table, self.limit_bytes / 10 * 9, now)?;
        Ok(has_more_runs | signals::expire(&self.sql, horizon)? | gaps::expire(&self.sql, horizon)?)
    }

    /// When the history of the job with this identity has last given way.
    pub fn cut_of(&self, id: &JobKey) -> Option<HistoryCut> {
        self.runs.table.apps.get(id.app())?.cut
    }

    /// Lets a search find all that has been folded.
    pub(crate) fn prepare(&mut self, filter: &Filter) -> anyhow::Result<()> {
        self.runs.open.list(Timestamp::MAX);
        let has_words = filter.words.iter().next().is_some() || filter.executor.is_some() || filter.by.is_some();
        self.runs.table.store(&self.sql, has_words)
    }

    /// Under its job's present name.
    pub(crate) fn named(&self, mut record: Record) -> Record {
        *record.job_mut() = self.names.name_of(record.head().job);
        record
    }

    pub fn run(&mut self, id: Uuid) -> anyhow::Result<Option<Record>> {
        self.prepare(&Filter::default())?;
        let record = match self.runs.open.by_id(id) {
            Some((key, open)) => Some(search::ended_as(&self.sql, key, open)?.unwrap_or_else(|| open.clone())),
            None => search::by_id(&self.sql, &self.runs.table, id, None)?,
        };
        Ok(record.map(|record| self.named(record)))
    }

    /// A few whose ID begins like this.
    pub fn runs_like(&mut self, short: &ShortId) -> anyhow::Result<Vec<Record>> {
        self.prepare(&Filter::default())?;
        let mut records = search::by_short_id(&self.sql, &self.runs.table, short)?;
        for id in self.runs.open.ids().filter(|id| short.fits(*id)).take(search::MOST_ALIKE) {
            let is_new = records.iter().all(|record| record.head().id != id);
            records.extend(self.runs.open.by_id(id).filter(|_| is_new).map(|(_, record)| record.clone()));
        }
        Ok(records.into_iter().map(|record| self.named(record)).collect())
    }

    /// The records, and the `before` of the next page if there is one.
    pub fn runs(&mut self, filter: &Filter) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
        let (records, before) = self.page(filter, true)?;
        Ok((records.into_iter().map(|(_, record)| record).collect(), before))
    }

    /// The job's newest runs that have ended.
    pub fn ended_runs(&mut self, job: &JobKey, status: Option<Status>, limit: usize) -> anyhow::Result<Vec<Record>> {
        let (records, _) = self.page(&Filter { status, ..Filter::of(job, limit) }, false)?;
        Ok(records.into_iter().map(|(_, record)| record).collect())
    }

    pub(crate) fn page(&mut self, filter: &Filter, with_open: bool) -> anyhow::Result<Page> {
        self.prepare(filter)?;
        let (open, filter) = (with_open.then_some(&self.runs.open), &self.with_tagged(filter)?);
        let (records, before) = search::page((&self.sql, &self.runs.table, &self.names), open, filter)?;
        Ok((records.into_iter().map(|(key, record)| (key, self.named(record))).collect(), before))
    }

    fn with_tagged(&self, filter: &Filter) -> anyhow::Result<Filter> {
        let tagged = filter.tag.as_ref().map(|tag| job_keys::tagged(&self.sql, tag)).transpose()?;
        Ok(Filter { among: tagged.map(Into::into).or(filter.among.clone()), ..filter.clone() })
    }

    /// Gives `take` each open run that the filter admits, however many, newest first and under its identity.
    pub fn each_open(&mut self, filter: &Filter, mut take: impl FnMut(&Record)) -> anyhow::Result<()> {
        self.prepare(filter)?;
        let filter = &self.with_tagged(filter)?;
        let sought = filter.sought(&self.sql)?;
        search::open_runs(&self.runs.open, filter, &self.names, &sought).for_each(|(_, record)| take(record));
        Ok(())
    }
}
