//! The index's contents, with no knowledge of NATS.
//!
//! Queries run inside the writer's own transaction, so they see everything that has been folded
//! and commits can be rare. A commit holds the places in both streams along with what they led to.

use std::path::Path;
use std::sync::Arc;

use jetjob_api::Status;
use jetjob_protocol::{ClusterInfo, JobKey, Timestamp};
use jetjob_schedule::parse_zone;
use rusqlite::Connection;
use uuid::Uuid;

use crate::fold::Runs;
use crate::metrics::RunMetrics;
use crate::names::Names;
use crate::progress::{Freshness, Place};
use crate::record::Record;
use crate::search::{self, Filter, ShortId};
use crate::summary::Summariser;
use crate::{file, gaps, retention, signals};

/// An index that is behind anyway answers without writing more open runs than this.
const MOST_WRITTEN_WHEN_BEHIND: usize = 5000;

pub struct Database {
    pub sql: Connection,
    pub runs: Runs,
    pub names: Names,
    pub jobs_place: Place,
    pub summariser: Summariser,
    /// The places, and the count of changed rows, as of the last commit.
    committed: (Place, Place, u64),
    reviewed: i64,
    /// Of retention, as of its last step.
    pub(crate) horizon: Timestamp,
}

impl Database {
    pub fn open(path: &Path, cluster: &ClusterInfo, metrics: &Arc<RunMetrics>, names: &Names) -> anyhow::Result<Self> {
        let zone = parse_zone(&cluster.zone)?;
        let load = |sql: Connection| {
            names.load(&sql)?;
            let runs = Runs::load(&sql, cluster.partitions, metrics.clone(), names.clone())?;
            let jobs_place = file::read_meta(&sql, "jobs")?;
            let committed = (runs.place, jobs_place, sql.total_changes());
            let (names, summariser) = (names.clone(), Summariser::new(zone));
            anyhow::Ok(Self { sql, runs, names, jobs_place, summariser, committed, reviewed: 0, horizon: Timestamp(0) })
        };
        match load(file::open(path, cluster.id)?) {
            Err(cause) if file::is_damage(&cause) => {
                file::set_aside(path, &cause)?;
                load(file::open(path, cluster.id)?)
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

    /// One step of retention. Returns whether another should follow at once.
    pub fn expire(&mut self, horizon: Timestamp) -> anyhow::Result<bool> {
        self.horizon = horizon;
        for table in ["late_logs", "misplaced_logs", "reruns"] {
            self.sql.prepare_cached(&format!("DELETE FROM {table} WHERE at < ?"))?.execute([horizon.0])?;
        }
        self.reviewed = retention::review(&self.sql, &self.runs.table, &self.names, horizon, self.reviewed)?;
        let has_more_runs = retention::sweep(&self.sql, &mut self.runs.table, horizon)?;
        Ok(has_more_runs | signals::expire(&self.sql, horizon)? | gaps::expire(&self.sql, horizon)?)
    }

    fn refresh(&mut self, freshness: Freshness) -> anyhow::Result<()> {
        if freshness == Freshness::Behind && self.runs.unwritten() > MOST_WRITTEN_WHEN_BEHIND {
            self.runs.table.store_hints(&self.sql)
        } else {
            self.runs.flush(&self.sql)
        }
    }

    /// Under its job's present name.
    pub(crate) fn named(&self, mut record: Record) -> Record {
        *record.job_mut() = self.names.name_of(record.head().job);
        record
    }

    pub fn run(&mut self, id: Uuid, freshness: Freshness) -> anyhow::Result<Option<Record>> {
        self.refresh(freshness)?;
        self.ended_run(id)
    }

    /// The newest few whose ID begins like this.
    pub fn runs_like(&mut self, id: &ShortId, freshness: Freshness) -> anyhow::Result<Vec<Record>> {
        self.refresh(freshness)?;
        Ok(search::by_short_id(&self.sql, &self.runs.table, id)?.into_iter().map(|record| self.named(record)).collect())
    }

    pub fn runs(&mut self, filter: &Filter, freshness: Freshness) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
        self.refresh(freshness)?;
        self.page(filter)
    }

    fn page(&self, filter: &Filter) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
        let (records, before) = search::page(&self.sql, &self.runs.table, &self.names, filter)?;
        Ok((records.into_iter().map(|record| self.named(record)).collect(), before))
    }

    /// A run that has ended, found without writing those that are open.
    pub fn ended_run(&mut self, id: Uuid) -> anyhow::Result<Option<Record>> {
        self.runs.table.store_hints(&self.sql)?;
        Ok(search::by_id(&self.sql, &self.runs.table, id, None)?.map(|record| self.named(record)))
    }

    /// Those of the job's newest runs that have ended, found without writing those that are open.
    pub fn ended_runs(&mut self, job: &JobKey, status: Option<Status>, limit: usize) -> anyhow::Result<Vec<Record>> {
        self.runs.table.store_hints(&self.sql)?;
        let (mut records, _) = self.page(&Filter { status, ..Filter::of(job, limit) })?;
        records.retain(|record| record.head().ended_at.is_some());
        Ok(records)
    }
}
