//! Links a run to those that repeat it.

use jetjob_engine::state::Run;
use rusqlite::Connection;
use uuid::Uuid;

/// Of one run's reruns, the latest.
const MOST_LINKED: i64 = 100;

pub fn add(sql: &Connection, run: &Run) -> anyhow::Result<()> {
    let Some(repeat) = run.work().repeat() else { return Ok(()) };
    let values = (repeat.first.as_bytes(), run.number as i64, run.id.as_bytes(), run.created_at.0);
    Ok(sql.prepare_cached("REPLACE INTO reruns VALUES (?, ?, ?, ?)")?.execute(values).map(drop)?)
}

/// The runs of a series that came after the one with this number, oldest first.
pub fn after(sql: &Connection, first: Uuid, number: u64) -> anyhow::Result<Vec<Uuid>> {
    let mut select =
        sql.prepare_cached("SELECT run FROM reruns WHERE first = ? AND number > ? ORDER BY number DESC LIMIT ?")?;
    let ids =
        select.query_map((first.as_bytes(), number as i64, MOST_LINKED), |row| row.get(0).map(Uuid::from_bytes))?;
    let mut ids = ids.collect::<Result<Vec<_>, _>>()?;
    ids.reverse();
    Ok(ids)
}
