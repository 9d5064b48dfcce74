//! A copy of the jobs bucket, for lists, counts and walks that NATS cannot answer in one request.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_api::{Change, Link};
use jetjob_format::{DecodeError, Stored};
use jetjob_job::{Job, ManagedBy, Pause, StoredJob, suggest};
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Connection, OptionalExtension};

use crate::database::Database;
pub use crate::job_keys::exists;
use crate::job_keys::range_of;
use crate::names::Names;
use crate::words::Words;

/// A page ends early once its jobs are this large.
const PAGE_BYTES: usize = 4 << 20;
/// Names that are compared for a suggestion, on each side of where the wrong one would be.
const NEIGHBOURS: usize = 1000;

/// What the jobs bucket has for one name.
#[derive(Clone, Debug, PartialEq)]
pub struct Saved {
    /// The job's identity, which is its key in the bucket.
    pub id: JobKey,
    /// 0 if the key was never written.
    pub revision: u64,
    /// Its definition, with the jobs that it names under their present names. `None` if there is no such job, or no longer.
    pub job: Option<Job>,
    pub pause: Option<Pause>,
    pub managed_by: Option<ManagedBy>,
    /// The name is held by a job that now has this other one.
    pub renamed_to: Option<JobKey>,
}

impl Saved {
    pub fn new(id: JobKey, revision: u64, stored: Option<StoredJob>, names: &Names) -> Self {
        let pause = stored.as_ref().and_then(|stored| stored.pause.clone());
        let managed_by = stored.as_ref().and_then(|stored| stored.managed_by);
        let mut job = stored.map(|stored| stored.job.without_pause(pause.as_ref()));
        job.iter_mut().flat_map(Job::links_mut).for_each(|link| *link = names.name_of(link));
        Self { id, revision, job, pause, managed_by, renamed_to: None }
    }

    /// As it is seen under `asked`, given the name that its job has, or had when it was deleted.
    pub fn seen_as(self, asked: &JobKey, present: JobKey) -> Self {
        if present == *asked { self } else { Self { job: None, pause: None, renamed_to: Some(present), ..self } }
    }

    /// With another definition, or deleted. Only deleting it ends a pause by hand.
    pub fn with(&self, job: Option<Job>) -> Self {
        let pause = self.pause.clone().filter(|_| job.is_some());
        let managed_by = self.managed_by.filter(|_| job.is_some());
        Self { id: self.id.clone(), revision: self.revision, pause, managed_by, job, renamed_to: None }
    }

    pub fn name(&self) -> Option<JobKey> {
        Some(self.job.as_ref()?.name_for(&self.id))
    }

    /// As it is in effect, and shown.
    pub fn in_effect(&self) -> Option<StoredJob> {
        self.job.clone().map(|job| StoredJob::new(job, self.pause.clone(), None, false))
    }
}

pub fn change_of(old: &Saved, new: &Saved) -> Change {
    match (&old.job, &new.job) {
        (None, None) => Change::Unchanged,
        (None, _) => Change::Created,
        (_, None) => Change::Deleted,
        _ if old.name() != new.name() => Change::Renamed,
        _ if old.pause.is_some() != new.pause.is_some() || old.managed_by != new.managed_by => Change::Updated,
        (Some(old), Some(new)) if old == new || old.explicit() == new.explicit() => Change::Unchanged,
        _ => Change::Updated,
    }
}

/// `None` for a deleted key.
pub fn parse(key: &JobKey, value: &[u8]) -> Result<Option<StoredJob>, DecodeError> {
    match (!value.is_empty()).then(|| StoredJob::decode(value)).transpose()? {
        Some(stored) if !stored.belongs_under(key) => Err(DecodeError::Foreign("it names another job".into())),
        stored => Ok(stored),
    }
}

pub fn get(Database { sql, names, .. }: &Database, asked: &JobKey) -> anyhow::Result<Saved> {
    let id = names.id_of(asked);
    let key = names.name_of(&id);
    let mut select = sql.prepare_cached("SELECT revision, job FROM jobs WHERE key = ?")?;
    let row: Option<(i64, Option<Vec<u8>>)> = select.query_row([key.as_str()], |row| row.try_into()).optional()?;
    let (revision, value) = row.unwrap_or_default();
    let stored = value.as_deref().map(serde_json::from_slice).transpose()?;
    Ok(Saved::new(id, revision as u64, stored, names).seen_as(asked, key))
}

fn job_in(value: &[u8]) -> anyhow::Result<Job> {
    Ok(serde_json::from_slice::<StoredJob>(value)?.job)
}

/// The job, and when it was last saved.
pub fn get_with_time(sql: &Connection, key: &JobKey) -> anyhow::Result<Option<(Job, Timestamp)>> {
    let mut select = sql.prepare_cached("SELECT job, saved_at FROM jobs WHERE key = ? AND job NOT NULL")?;
    let row: Option<(Vec<u8>, i64)> = select.query_row([key.as_str()], |row| row.try_into()).optional()?;
    row.map(|(value, at)| Ok((job_in(&value)?, Timestamp(at)))).transpose()
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// `None` for all.
    pub apps: Option<Vec<String>>,
    pub words: Words,
    pub tag: Option<String>,
    pub paused: Option<bool>,
}

/// Jobs in order of key, and whether there are more.
pub fn page(
    Database { sql, names, .. }: &Database,
    selection: &Selection,
    after: Option<&JobKey>,
    limit: usize,
) -> anyhow::Result<(Vec<(JobKey, Saved)>, bool)> {
    let ranges = match &selection.apps {
        Some(apps) => apps.iter().map(|app| range_of(Some(app), after)).collect(),
        None => BTreeSet::from([range_of(None, after)]),
    };
    let mut select = sql.prepare_cached(
        "SELECT key, words FROM jobs WHERE key > ?1 AND key < ?2 AND paused = coalesce(?3, paused)
         AND (?4 IS NULL OR EXISTS (SELECT 1 FROM job_tags WHERE job_tags.job = key AND tag = ?4)) ORDER BY key",
    )?;
    let mut read = sql.prepare_cached("SELECT revision, job FROM jobs WHERE key = ?")?;
    let (mut jobs, mut bytes) = (Vec::new(), 0);
    for (start, end) in ranges {
        let mut rows = select.query((start, end, selection.paused, &selection.tag))?;
        while let Some(row) = rows.next()? {
            if !selection.words.are_in(row.get_ref(1)?.as_str()?) {
                continue;
            }
            let (revision, value): (i64, Vec<u8>) =
                read.query_row([row.get_ref(0)?.as_str()?], |row| row.try_into())?;
            if jobs.len() == limit || bytes > PAGE_BYTES {
                return Ok((jobs, true));
            }
            bytes += value.len();
            let stored: StoredJob = serde_json::from_slice(&value)?;
            let key = stored.job.key()?;
            let id = stored.id.clone().unwrap_or_else(|| key.clone());
            jobs.push((key, Saved::new(id, revision as u64, Some(stored), names)));
        }
    }
    Ok((jobs, false))
}

/// The first jobs that name this channel.
pub fn alerting(sql: &Connection, channel: &str, limit: usize) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT key FROM jobs WHERE instr(' ' || alerts || ' ', ?) ORDER BY key")?;
    select.query_and_then([format!(" {channel} ")], |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?.take(limit).collect()
}

/// The jobs that expect a success every so often.
pub fn with_deadline(sql: &Connection) -> anyhow::Result<Vec<JobKey>> {
    let mut select =
        sql.prepare_cached("SELECT key FROM jobs INDEXED BY jobs_with_deadline WHERE success_every NOT NULL")?;
    select.query_and_then([], |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?.collect()
}

/// The links that can be reached from a job through those that `is_shown`, nearest first, up to `limit`.
pub fn family(
    Database { sql, names, .. }: &Database,
    job: &JobKey,
    is_shown: impl Fn(&JobKey) -> bool,
    limit: usize,
) -> anyhow::Result<BTreeSet<Link>> {
    let mut select = sql.prepare_cached("SELECT parent, child FROM links WHERE parent = ?1 OR child = ?1")?;
    let (mut links, mut jobs, mut place) = (BTreeSet::new(), vec![job.clone()], 0);
    while let Some(job) = jobs.get(place).cloned() {
        for row in select.query_map([names.id_of(&job).as_str()], |row| row.try_into())?.take(limit) {
            let (parent, child): (String, String) = row?;
            let (parent, child) = (names.name_of(&parent.parse()?), names.name_of(&child.parse()?));
            let link = Link { missing: !exists(sql, &child)?, parent, child };
            let other = if link.parent == job { link.child.clone() } else { link.parent.clone() };
            if links.len() < limit && is_shown(&other) && links.insert(link) && !jobs.contains(&other) {
                jobs.push(other);
            }
        }
        place += 1;
    }
    Ok(links)
}

pub fn with_several_children(Database { sql, names, .. }: &Database) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT parent FROM links GROUP BY parent HAVING count(*) > 1")?;
    select.query_and_then([], |row| Ok(names.name_of(&row.get_ref(0)?.as_str()?.parse()?)))?.collect()
}

/// A few of the jobs that have this one as a child.
pub fn parents(Database { sql, names, .. }: &Database, id: &JobKey, limit: usize) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT parent FROM links WHERE child = ?")?;
    select
        .query_and_then([id.as_str()], |row| Ok(names.name_of(&row.get_ref(0)?.as_str()?.parse()?)))?
        .take(limit)
        .collect()
}

/// How many jobs each app has.
pub fn counts(sql: &Connection) -> anyhow::Result<BTreeMap<String, u64>> {
    let mut select = sql.prepare_cached("SELECT name, jobs FROM apps WHERE jobs > 0")?;
    Ok(select.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect::<Result<_, _>>()?)
}

/// The job that was probably meant by one that does not exist.
pub fn near(sql: &Connection, key: &JobKey, is_shown: impl Fn(&str) -> bool) -> anyhow::Result<Option<String>> {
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
        is_shown(app) && suggest(key.app(), [app]).and(suggest(key.name(), [name])).is_some()
    };
    Ok(suggest(key.as_str(), known.iter().map(String::as_str).filter(is_near)).map(String::from))
}
