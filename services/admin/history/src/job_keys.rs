//! The names in the table of jobs.

use std::collections::BTreeSet;

use jetjob_protocol::JobKey;
use rusqlite::Connection;

pub fn exists(sql: &Connection, key: &JobKey) -> anyhow::Result<bool> {
    Ok(sql.prepare_cached("SELECT 1 FROM jobs WHERE key = ? AND job NOT NULL")?.exists([key.as_str()])?)
}

/// The keys between which an app's jobs lie, or all jobs.
pub fn range_of(app: Option<&str>, after: Option<&JobKey>) -> (String, String) {
    // `0` follows `/`, and `~` every character of a name.
    let (start, end) = app.map_or((String::new(), "~".into()), |app| (format!("{app}/"), format!("{app}0")));
    (after.map_or("", JobKey::as_str).max(&start).into(), end)
}

/// The next of the app's jobs that exist.
pub fn page(sql: &Connection, app: &str, after: Option<&JobKey>, most: usize) -> anyhow::Result<Vec<JobKey>> {
    let mut select =
        sql.prepare_cached("SELECT key FROM jobs WHERE key > ? AND key < ? AND job NOT NULL ORDER BY key")?;
    let keys = select.query_map(range_of(Some(app), after), |row| row.get::<_, String>(0))?;
    keys.take(most).map(|key| Ok(key?.parse()?)).collect()
}

pub fn tagged(sql: &Connection, tag: &str) -> anyhow::Result<BTreeSet<JobKey>> {
    let mut select = sql.prepare_cached("SELECT job FROM job_tags WHERE tag = ?")?;
    select.query_and_then([tag], |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?.collect()
}
