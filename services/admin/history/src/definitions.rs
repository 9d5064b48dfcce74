//! What runs need to know of the definition that they ran under.
//!
//! Both the jobs bucket and the journal give these. Each has lost some that the other still holds.

use jetjob_engine::state::Run;
use jetjob_job::Job;
use jetjob_protocol::{JobKey, Period, Timestamp};
use rusqlite::{Connection, OptionalExtension};

pub struct Definition {
    pub make_up_within: Period,
    pub params: String,
}

pub fn add(sql: &Connection, id: &JobKey, revision: u64, at: Timestamp, job: &Job) -> anyhow::Result<()> {
    let values = (id.as_str(), revision as i64, at.0, job.make_up_within().0, &job.params);
    Ok(sql.prepare_cached("REPLACE INTO definitions VALUES (?, ?, ?, ?, ?)")?.execute(values).map(drop)?)
}

/// That of the run's last attempt.
pub fn revision_of(run: &Run) -> Option<u64> {
    run.attempts().max_by_key(|attempt| attempt.token).map(|last| last.revision)
}

pub fn of_run(sql: &Connection, id: &JobKey, run: &Run) -> anyhow::Result<Option<Definition>> {
    revision_of(run).map_or(Ok(None), |revision| get(sql, id, revision))
}

pub fn get(sql: &Connection, id: &JobKey, revision: u64) -> anyhow::Result<Option<Definition>> {
    let mut select =
        sql.prepare_cached("SELECT make_up_within, params FROM definitions WHERE job = ? AND revision = ?")?;
    let read = |row: &rusqlite::Row| Ok(Definition { make_up_within: Period(row.get(0)?), params: row.get(1)? });
    Ok(select.query_row((id.as_str(), revision as i64), read).optional()?)
}

/// Drops those that were replaced before `horizon`.
pub fn expire(sql: &Connection, id: &JobKey, horizon: Timestamp) -> anyhow::Result<()> {
    let delete = "DELETE FROM definitions WHERE job = ?1
                  AND revision < (SELECT max(revision) FROM definitions WHERE job = ?1 AND at < ?2)";
    Ok(sql.prepare_cached(delete)?.execute((id.as_str(), horizon.0)).map(drop)?)
}
