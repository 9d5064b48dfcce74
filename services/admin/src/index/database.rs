//! The index's contents, with no knowledge of NATS.
//!
//! Queries run inside the writer's own transaction, so they see everything that has been folded
//! and commits can be rare. A commit holds the places in both streams along with what they led to.

use std::path::Path;

use jetjob_protocol::{ClusterInfo, Timestamp};
use rusqlite::Connection;
use uuid::Uuid;

use super::fold::{Place, Runs};
use super::record::Record;
use super::search::{self, Filter};
use super::{file, retention};

/// An index that is behind anyway answers without writing more open runs than this.
const MOST_WRITTEN_WHEN_BEHIND: usize = 5000;

pub struct Database {
    pub sql: Connection,
    pub runs: Runs,
    pub jobs_place: Place,
    /// The places, and the count of changed rows, as of the last commit.
    committed: (Place, Place, u64),
    reviewed: i64,
}

impl Database {
    pub fn open(path: &Path, cluster: &ClusterInfo) -> anyhow::Result<Self> {
        let load = |sql: Connection| {
            let (runs, jobs_place) = (Runs::load(&sql, cluster.partitions)?, file::read_meta(&sql, "jobs")?);
            let committed = (runs.place, jobs_place, sql.total_changes());
            anyhow::Ok(Self { sql, runs, jobs_place, committed, reviewed: 0 })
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
        self.reviewed = retention::review(&self.sql, &self.runs.table, horizon, self.reviewed)?;
        retention::sweep(&self.sql, &mut self.runs.table, horizon)
    }

    fn refresh(&mut self, is_behind: bool) -> anyhow::Result<()> {
        if is_behind && self.runs.unwritten() > MOST_WRITTEN_WHEN_BEHIND {
            self.runs.table.store_cards(&self.sql)
        } else {
            self.runs.flush(&self.sql)
        }
    }

    pub fn run(&mut self, id: Uuid, is_behind: bool) -> anyhow::Result<Option<Record>> {
        self.refresh(is_behind)?;
        search::by_id(&self.sql, &self.runs.table, id)
    }

    pub fn runs(&mut self, filter: &Filter, is_behind: bool) -> anyhow::Result<(Vec<Record>, Option<i64>)> {
        self.refresh(is_behind)?;
        search::page(&self.sql, &self.runs.table, filter)
    }
}
