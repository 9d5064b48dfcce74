//! Which jobs use a calendar, a pool or a priority, and which are from code.

use std::collections::BTreeSet;

use jetjob_job::{Job, ManagedBy, RuleKind};
use jetjob_protocol::{JobKey, SmolStr};
use rusqlite::Connection;

/// Executors declare it.
pub const DECLARED: &str = "declared";
/// It is paused, since they no longer do.
pub const WITHDRAWN: &str = "withdrawn";

pub(crate) fn add(sql: &Connection, key: &JobKey, job: &Job, managed_by: Option<ManagedBy>) -> anyhow::Result<()> {
    let ranked = job.all_settings().filter(|it| it.priority() != 0).map(|it| ("priority", it.app()));
    let of_code = match managed_by {
        Some(ManagedBy::Code) => Some((DECLARED, &job.app)),
        Some(ManagedBy::WithdrawnCode) if job.paused => Some((WITHDRAWN, &job.app)),
        _ => None,
    };
    for (kind, name) in job.uses().map(|(kind, name)| (kind.word(), name)).chain(ranked).chain(of_code) {
        sql.prepare_cached("REPLACE INTO job_uses VALUES (?, ?, ?)")?.execute((key.as_str(), kind, name.as_str()))?;
    }
    Ok(())
}

/// The first of the wanted jobs that name this rule.
pub fn users(
    sql: &Connection,
    (kind, name): (RuleKind, &str),
    is_wanted: impl Fn(&JobKey) -> bool,
    limit: usize,
) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT job FROM job_uses WHERE kind = ? AND name = ? ORDER BY job")?;
    let jobs = select.query_and_then((kind.word(), name), |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?;
    jobs.filter(|job| job.as_ref().map_or(true, &is_wanted)).take(limit).collect()
}

/// The jobs that are [`DECLARED`] or [`WITHDRAWN`].
pub fn marked(sql: &Connection, mark: &str) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT job FROM job_uses WHERE kind = ?")?;
    select.query_and_then([mark], |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?.collect()
}

pub fn is_withdrawn(sql: &Connection, job: &JobKey) -> anyhow::Result<bool> {
    Ok(sql.prepare_cached("SELECT 1 FROM job_uses WHERE job = ? AND kind = ?")?.exists((job.as_str(), WITHDRAWN))?)
}

/// It skips from app to app, however many jobs each has.
pub fn ranked_apps(sql: &Connection) -> anyhow::Result<BTreeSet<SmolStr>> {
    let mut next = sql.prepare_cached("SELECT min(name) FROM job_uses WHERE kind = 'priority' AND name > ?")?;
    let mut apps = BTreeSet::<SmolStr>::new();
    while let Some(app) =
        next.query_row([apps.last().map_or("", SmolStr::as_str)], |row| row.get::<_, Option<String>>(0))?
    {
        apps.insert(app.into());
    }
    Ok(apps)
}
