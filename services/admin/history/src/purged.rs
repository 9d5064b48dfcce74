//! Drops the rows of jobs whose key has been purged. A purge leaves nothing in the bucket to read.

use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::Connection;

use crate::database::Database;
use crate::job_keys::range_of;
use crate::jobs::{self, Saved};

/// Names with their revisions, in order: of the jobs deleted before a time, or else of every row.
pub fn page(
    sql: &Connection,
    deleted_before: Option<Timestamp>,
    after: &str,
    limit: usize,
) -> anyhow::Result<Vec<(JobKey, u64)>> {
    let mut select = sql.prepare_cached(match deleted_before {
        Some(_) => "SELECT key, revision FROM jobs WHERE handler IS NULL AND saved_at < ?1 AND key > ?2 ORDER BY key",
        None => "SELECT key, revision FROM jobs WHERE key > ?2 ORDER BY key",
    })?;
    let rows = select.query_and_then((deleted_before.map(|at| at.0), after), |row| {
        Ok((row.get_ref(0)?.as_str()?.parse()?, row.get::<_, i64>(1)? as u64))
    })?;
    rows.take(limit).collect()
}

/// The apps that have a job, or had one whose key is not purged yet.
pub fn apps(sql: &Connection) -> anyhow::Result<Vec<String>> {
    let mut select = sql.prepare_cached("SELECT name FROM apps")?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

impl Database {
    /// At least this many rows are of keys that were written up to this revision.
    pub fn rows_through(&self, revision: u64) -> anyhow::Result<u64> {
        let count =
            "SELECT (SELECT coalesce(sum(jobs), 0) FROM apps) + (SELECT count(*) FROM jobs WHERE handler IS NULL)
             + (SELECT count(*) FROM names)";
        let rows: i64 = self.sql.query_row(count, [], |row| row.get(0))?;
        Ok((rows as u64).saturating_sub(self.jobs_place.sequence.saturating_sub(revision)))
    }

    pub fn forget_alias(&mut self, name: &JobKey) -> anyhow::Result<()> {
        self.names.remove_alias(&self.sql, name)
    }

    /// Leaves a row alone that has been written since this revision.
    pub fn forget_job(&mut self, key: &JobKey, revision: u64) -> anyhow::Result<()> {
        let Saved { id, revision: last, .. } = jobs::get(self, key)?;
        if last != revision {
            return Ok(());
        }
        self.record_job(&id, revision, Timestamp(0), &[])?;
        self.names.rename(&self.sql, &id, &id)?;
        self.sql.prepare_cached("DELETE FROM definitions WHERE job = ?")?.execute([id.as_str()])?;
        self.sql.prepare_cached("DELETE FROM jobs WHERE key = ?")?.execute([key.as_str()])?;
        let (start, end) = range_of(Some(key.app()), None);
        let empty = "DELETE FROM apps WHERE name = ? AND NOT EXISTS (SELECT 1 FROM jobs WHERE key > ? AND key < ?)";
        Ok(self.sql.prepare_cached(empty)?.execute((key.app(), start, end)).map(drop)?)
    }
}
