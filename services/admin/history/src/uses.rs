//! Which jobs use a calendar, a pool or a priority.

use std::collections::BTreeSet;

use jetjob_job::{Job, RuleKind};
use jetjob_protocol::{JobKey, SmolStr};
use rusqlite::Connection;

pub(crate) fn add(sql: &Connection, key: &JobKey, job: &Job) -> anyhow::Result<()> {
    let ranked = job.all_settings().filter(|it| it.priority() != 0).map(|it| ("priority", it.app()));
    for (kind, name) in job.uses().map(|(kind, name)| (kind.word(), name)).chain(ranked) {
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
