//! Links a run to those that repeat it.

use jetjob_engine::state::Run;
use rusqlite::{Connection, OptionalExtension};
use uuid::Uuid;

/// Of one run's reruns, the latest.
const MOST_LINKED: i64 = 100;

pub fn add(sql: &Connection, run: &Run) -> anyhow::Result<()> {
    let Some(repeat) = run.work().repeat() else { return Ok(()) };
    let (first, is_apart) = if repeat.first == run.id { (repeat.of, true) } else { (repeat.first, false) };
    let values = (first.as_bytes(), run.number as i64, run.id.as_bytes(), is_apart, run.created_at.0);
    Ok(sql.prepare_cached("REPLACE INTO reruns VALUES (?, ?, ?, ?, ?)")?.execute(values).map(drop)?)
}

/// The later runs of its series, and those that repeat it as other work. Oldest first.
pub fn of(sql: &Connection, first: Uuid, id: Uuid, number: u64) -> anyhow::Result<Vec<Uuid>> {
    let mut select = sql.prepare_cached(
        "SELECT run FROM reruns WHERE first IN (?1, ?2) AND number > ?3 AND first = iif(is_apart, ?2, ?1)
         ORDER BY number DESC LIMIT ?4",
    )?;
    let values = (first.as_bytes(), id.as_bytes(), number as i64, MOST_LINKED);
    let mut ids = select.query_map(values, |row| row.get(0).map(Uuid::from_bytes))?.collect::<Result<Vec<_>, _>>()?;
    ids.reverse();
    Ok(ids)
}

/// The last rerun of a series.
pub fn latest(sql: &Connection, first: Uuid) -> anyhow::Result<Option<Uuid>> {
    let mut select =
        sql.prepare_cached("SELECT run FROM reruns WHERE first = ? AND NOT is_apart ORDER BY number DESC")?;
    Ok(select.query_row([first.as_bytes()], |row| row.get(0).map(Uuid::from_bytes)).optional()?)
}
