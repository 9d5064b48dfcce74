//! Deletes runs that ended before the horizon, but for each job's last few.

use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::Connection;

use crate::names::Names;
use crate::newest::KEPT_PER_JOB;
use crate::record::{first_key_at, lanes_of, name_column, status_in};
use crate::table::{self, ARCHIVE, Table};
use crate::{codec, job_keys, lookup};

/// The work of one step, between which the journal and queries have their turn.
const ROWS_PER_STEP: usize = 2000;
const REVIEWED_PER_STEP: usize = 200;

/// Deletes or archives the oldest rows from before `horizon`. Returns whether more are waiting.
pub fn sweep(sql: &Connection, table: &mut Table, horizon: Timestamp) -> anyhow::Result<bool> {
    let end = first_key_at(horizon);
    // The clock may have been set back.
    table.marks.swept = table.marks.swept.min(end);
    let mut select = sql.prepare_cached("SELECT key, body FROM runs WHERE key >= ? AND key < ? ORDER BY key")?;
    let rows = select.query_map((table.marks.swept, end), |row| row.try_into())?.take(ROWS_PER_STEP);
    let rows: Vec<(i64, Vec<u8>)> = rows.collect::<Result<_, _>>()?;
    let mut writer = table.writer(sql)?;
    for (key, body) in &rows {
        let (job, ended_at) = codec::job_and_end(body)?;
        if ended_at.is_some_and(|at| at < horizon) && writer.table.newest.outnumber(&job, *key) {
            table::delete(sql, *key)?;
        } else {
            writer.archive(*key, &table::decode(sql, body)?)?;
            if ended_at.is_some() {
                prune(sql, &job, horizon, writer.table.segments[&ARCHIVE].last)?;
            }
        }
        writer.table.marks.swept = key + 1;
    }
    drop(writer);

    let (swept, last) = (table.marks.swept, table.last_segment());
    for (empty, _) in table.segments.extract_if(ARCHIVE + 1..last, |_, keys| keys.last < swept) {
        lookup::delete(sql, empty)?;
        sql.prepare_cached("DELETE FROM segments WHERE id = ?")?.execute([empty])?;
        sql.prepare_cached("DELETE FROM placements WHERE segment = ?")?.execute([empty])?;
    }
    Ok(rows.len() == ROWS_PER_STEP)
}

/// Leaves the job its last few results in the archive, which ends at the key `through`.
fn prune(sql: &Connection, job: &JobKey, horizon: Timestamp, through: i64) -> anyhow::Result<()> {
    let mut select = sql.prepare_cached(
        "SELECT key, lane FROM runs INDEXED BY runs_by_job
         WHERE name = ? AND lane BETWEEN ? AND ? AND key <= ? ORDER BY key DESC",
    )?;
    let (first, last) = lanes_of(job.app());
    let rows = select.query_map((name_column(job.name()), first, last, through), |row| row.try_into())?;
    let rows: Vec<(i64, i64)> = rows.collect::<Result<_, _>>()?;
    for (key, _) in rows.into_iter().filter(|(_, lane)| status_in(*lane).has_ended()).skip(KEPT_PER_JOB) {
        if table::read_row(sql, key)?.head().ended_at.is_some_and(|at| at < horizon) {
            table::delete(sql, key)?;
        }
    }
    Ok(())
}

/// Looks again at some of the archive, for runs whose job has since been deleted or has run on.
/// `after` is the last key that was looked at; returns the next such.
pub fn review(sql: &Connection, table: &Table, names: &Names, horizon: Timestamp, after: i64) -> anyhow::Result<i64> {
    let mut select = sql.prepare_cached("SELECT key, body FROM runs WHERE key > ? AND key < ? ORDER BY key")?;
    let rows = select.query_map((after, table.marks.swept), |row| row.try_into())?.take(REVIEWED_PER_STEP);
    let rows: Vec<(i64, Vec<u8>)> = rows.collect::<Result<_, _>>()?;
    for (key, body) in &rows {
        let (job, ended_at) = codec::job_and_end(body)?;
        if ended_at.is_some_and(|at| at < horizon)
            && (table.newest.outnumber(&job, *key) || !job_keys::exists(sql, &names.name_of(&job))?)
        {
            table::delete(sql, *key)?;
        }
    }
    Ok(rows.get(REVIEWED_PER_STEP - 1).map_or(0, |(key, _)| *key))
}
