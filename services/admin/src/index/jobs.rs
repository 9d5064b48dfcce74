//! A copy of the jobs bucket, for lists, counts and walks that NATS cannot answer in one request.

use std::collections::BTreeMap;

use jetjob_protocol::job::{Job, StoredJob, suggest};
use jetjob_protocol::{FORMAT, JobKey};
use rusqlite::{Connection, OptionalExtension};

/// A page ends early once its jobs are this large.
const PAGE_BYTES: usize = 4 << 20;
/// Names that are compared for a suggestion, on each side of where the wrong one would be.
const NEIGHBOURS: usize = 1000;

/// A key of the jobs bucket.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved {
    /// 0 if the key was never written.
    pub revision: u64,
    /// `None` if there is no such job, or no longer.
    pub job: Option<Job>,
}

/// `None` for a deleted key.
pub fn parse(key: &JobKey, value: &[u8]) -> Result<Option<Job>, String> {
    if value.is_empty() {
        return Ok(None);
    }
    match serde_json::from_slice(value).map_err(|cause| format!("not a job: {cause}"))? {
        StoredJob { format, .. } if format > FORMAT => Err(format!("written in the newer format {format}")),
        StoredJob { job, .. } if job.key().as_ref() != Ok(key) => Err("it names another job than its key".into()),
        StoredJob { job, .. } => Ok(Some(job)),
    }
}

/// `value` has passed [`parse`].
pub fn record(sql: &Connection, key: &JobKey, revision: u64, value: &[u8]) -> anyhow::Result<()> {
    let value = Some(value).filter(|value| !value.is_empty());
    let change = i64::from(value.is_some()) - i64::from(exists(sql, key)?);
    sql.prepare_cached("REPLACE INTO jobs VALUES (?, ?, ?)")?.execute((key.as_str(), revision as i64, value))?;
    if change != 0 {
        let count = "INSERT INTO apps VALUES (?1, ?2) ON CONFLICT DO UPDATE SET jobs = jobs + ?2";
        sql.prepare_cached(count)?.execute((key.app(), change))?;
    }
    Ok(())
}

pub fn clear(sql: &Connection) -> anyhow::Result<()> {
    Ok(sql.execute_batch("DELETE FROM jobs; DELETE FROM apps;")?)
}

pub fn exists(sql: &Connection, key: &JobKey) -> anyhow::Result<bool> {
    Ok(sql.prepare_cached("SELECT 1 FROM jobs WHERE key = ? AND job NOT NULL")?.exists([key.as_str()])?)
}

pub fn get(sql: &Connection, key: &JobKey) -> anyhow::Result<Saved> {
    let mut select = sql.prepare_cached("SELECT revision, job FROM jobs WHERE key = ?")?;
    let row: Option<(i64, Option<Vec<u8>>)> = select.query_row([key.as_str()], |row| row.try_into()).optional()?;
    let (revision, value) = row.unwrap_or_default();
    Ok(Saved { revision: revision as u64, job: value.as_deref().map(job_in).transpose()? })
}

fn job_in(value: &[u8]) -> anyhow::Result<Job> {
    Ok(serde_json::from_slice::<StoredJob>(value)?.job)
}

/// Jobs with their revisions in order of key, and whether there are more.
pub fn page(
    sql: &Connection,
    app: Option<&str>,
    after: Option<&JobKey>,
    limit: usize,
) -> anyhow::Result<(Vec<(Job, u64)>, bool)> {
    // `0` follows `/`, and `~` every character of a name.
    let (start, end) = app.map_or((String::new(), "~".into()), |app| (format!("{app}/"), format!("{app}0")));
    let start = after.map_or("", JobKey::as_str).max(&start);
    let mut select =
        sql.prepare_cached("SELECT revision, job FROM jobs WHERE key > ? AND key < ? AND job NOT NULL ORDER BY key")?;
    let (mut jobs, mut bytes) = (Vec::new(), 0);
    for row in select.query_map((start, end), |row| row.try_into())? {
        let (revision, value): (i64, Vec<u8>) = row?;
        if jobs.len() == limit || bytes > PAGE_BYTES {
            return Ok((jobs, true));
        }
        bytes += value.len();
        jobs.push((job_in(&value)?, revision as u64));
    }
    Ok((jobs, false))
}

/// How many jobs each app has.
pub fn counts(sql: &Connection) -> anyhow::Result<BTreeMap<String, u64>> {
    let mut select = sql.prepare_cached("SELECT name, jobs FROM apps WHERE jobs > 0")?;
    Ok(select.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect::<Result<_, _>>()?)
}

/// The job that was probably meant by one that does not exist.
pub fn near(sql: &Connection, key: &JobKey) -> anyhow::Result<Option<String>> {
    let mut known: Vec<String> = Vec::new();
    for side in ["key < ? ORDER BY key DESC", "key > ? ORDER BY key"] {
        let mut select = sql.prepare_cached(&format!("SELECT key FROM jobs WHERE job NOT NULL AND {side}"))?;
        for name in select.query_map([key.as_str()], |row| row.get(0))?.take(NEIGHBOURS) {
            known.push(name?);
        }
    }
    // Part by part, or a long app would make all its short names look alike.
    let is_near = |other: &&str| {
        let (app, name) = other.split_once('/').unwrap_or_default();
        suggest(key.app(), [app]).and(suggest(key.name(), [name])).is_some()
    };
    Ok(suggest(key.as_str(), known.iter().map(String::as_str).filter(is_near)).map(String::from))
}
