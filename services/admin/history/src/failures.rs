//! Which failures are open, and what closed the others. The rules are those of the engine's [`Work`](jetjob_engine::Work).

use std::hash::BuildHasher;

use jetjob_api::{Resolution, Status};
use jetjob_engine::is_failure;
use jetjob_job::Job;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Connection, OptionalExtension, params};
use rustc_hash::{FxBuildHasher, FxHashSet};
use uuid::Uuid;

use crate::definitions;
use crate::newest::KEPT_PER_JOB;
use crate::record::Record;

/// It matches the partial indexes.
pub const IS_OPEN: &str = "resolution IS NULL AND head IS NULL";

/// The jobs that may have an open failure. Any other's success costs no query.
pub struct Failures(FxHashSet<JobKey>);

impl Failures {
    pub fn load(sql: &Connection) -> anyhow::Result<Self> {
        let mut select = sql.prepare(&format!("SELECT DISTINCT job FROM failures WHERE {IS_OPEN}"))?;
        let jobs = select.query_and_then([], |row| anyhow::Ok(row.get_ref(0)?.as_str()?.parse()?))?;
        Ok(Self(jobs.collect::<Result<_, _>>()?))
    }

    pub fn jobs(&self) -> impl Iterator<Item = &JobKey> {
        self.0.iter()
    }

    /// Call it whenever a record that has ended is written, with its key.
    pub fn note(&mut self, sql: &Connection, key: i64, record: &Record) -> anyhow::Result<()> {
        let (head, is_resumed) = (record.head(), record.version() > 0);
        if is_failure(head.status, record.code()) {
            self.0.insert(head.job.clone());
            open(sql, key, record)?;
        } else if head.status == Status::Succeeded
            && (self.0.contains(head.job) || record.work().is_of_the_past() || is_resumed)
        {
            mend(sql, record)?;
            make_up(sql, record)?;
            if !has_open(sql, head.job)? {
                self.0.remove(head.job);
            }
        }
        Ok(())
    }
}

/// With no due time, the job's own params are all that says what the work is.
fn series(sql: &Connection, record: &Record) -> anyhow::Result<i64> {
    let work = record.work();
    let params = match record {
        Record::Run(run) if work.due.is_none() && work.by_hand().is_none_or(|by_hand| by_hand.params.is_none()) => {
            definitions::of_run(sql, &run.job, run)?.map(|definition| definition.params)
        }
        _ => None,
    };
    Ok(FxBuildHasher.hash_one((work.series(), params)) as i64)
}

/// The row that stands for the failures of a series of reruns, and what closed it.
pub fn find(sql: &Connection, first: Uuid) -> anyhow::Result<Option<(i64, Option<Resolution>)>> {
    let mut select = sql.prepare_cached(
        "SELECT head.key, head.resolution FROM failures AS own JOIN failures AS head ON head.key = coalesce(own.head, own.key)
         WHERE own.first = ? ORDER BY own.key DESC",
    )?;
    let row: Option<(i64, Option<String>)> = select.query_row([first.as_bytes()], |row| row.try_into()).optional()?;
    row.map(|(key, json)| Ok((key, json.as_deref().map(serde_json::from_str).transpose()?))).transpose()
}

fn open(sql: &Connection, key: i64, record: &Record) -> anyhow::Result<()> {
    let (work, head) = (record.work(), record.head());
    let since = work.due.unwrap_or(head.created_at);
    let (through, ticks) = record.skipped().map_or((since, 1), |ticks| (ticks.through, ticks.count as i64));
    if let Some((known, resolution)) = find(sql, work.first())? {
        // A rerun or a resume that fails opens its failure again, unless the work has been done meanwhile.
        let is_done_by_another = matches!(resolution, Some(Resolution::Mended { run_id, .. }) if run_id != head.id);
        let has_failed_again = (work.repeat().is_some() || record.version() > 0) && !is_done_by_another;
        let grow = "UPDATE failures SET through = ?2, ticks = ?3, resolution = NULL WHERE key = ?1 AND ticks < ?3";
        sql.prepare_cached(grow)?.execute((key, through.0, ticks))?;
        return if has_failed_again { set(sql, known, None) } else { Ok(()) };
    }
    let (job, chain) = (head.job.as_str(), work.tick().map(|(_, chain)| chain));
    let same_tick = format!(
        "SELECT key FROM failures INDEXED BY failures_by_time
         WHERE job = ? AND through = ? AND chain = ? AND ticks = 1 AND {IS_OPEN}"
    );
    let earlier: Option<i64> = match record.skipped() {
        Some(_) => None,
        None => sql.prepare_cached(&same_tick)?.query_row((job, since.0, chain), |row| row.get(0)).optional()?,
    };
    let (first, series) = (work.first(), series(sql, record)?);
    let row = params![key, job, first.as_bytes(), chain, since.0, through.0, ticks, series, earlier];
    Ok(sql
        .prepare_cached("REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL)")?
        .execute(row)
        .map(drop)?)
}

/// Closes the failures whose work this success has done.
fn mend(sql: &Connection, success: &Record) -> anyhow::Result<()> {
    let (work, head) = (success.work(), success.head());
    let resolution = Resolution::Mended { at: head.ended_at.unwrap_or_default(), run_id: head.id };
    let is_mended = |(_, resolution): &(i64, Option<Resolution>)| matches!(resolution, Some(Resolution::Mended { .. }));
    let own = find(sql, work.first())?.filter(|found| !is_mended(found));
    // A record of one skipped tick may have grown since it was rerun.
    let mut rows = match own {
        Some((key, _)) => {
            vec![sql.query_row("SELECT key, ticks FROM failures WHERE key = ?", [key], |row| row.try_into())?]
        }
        None => Vec::<(i64, i64)>::new(),
    };
    if let Some((due, chain)) = work.tick() {
        let mut select = sql.prepare_cached(&format!(
            "SELECT key, ticks FROM failures INDEXED BY failures_by_time
             WHERE job = ?1 AND through >= ?2 AND since <= ?2 AND chain = ?3 AND {IS_OPEN}"
        ))?;
        for row in select.query_map((head.job.as_str(), due.0, chain), |row| row.try_into())? {
            rows.push(row?);
        }
    }
    for (key, ticks) in rows {
        let note = "INSERT OR IGNORE INTO mended_ticks VALUES (?, ?)";
        sql.prepare_cached(note)?.execute((key, work.due.unwrap_or_default().0))?;
        let mut count = sql.prepare_cached("SELECT count(*) FROM mended_ticks WHERE key = ?")?;
        if count.query_row([key], |row| row.get::<_, i64>(0))? >= ticks {
            set(sql, key, Some(&resolution))?;
        }
    }
    Ok(())
}

/// Goes back from failure to failure, so that one success makes up for an outage of any length.
fn make_up(sql: &Connection, success: &Record) -> anyhow::Result<()> {
    let (work, head) = (success.work(), success.head());
    let (Record::Run(run), false) = (success, work.is_of_the_past() || success.version() > 0) else { return Ok(()) };
    let within =
        definitions::of_run(sql, head.job, run)?.map_or(Job::default().make_up_within(), |it| it.make_up_within);
    let resolution = Resolution::MadeUp { at: head.ended_at.unwrap_or_default(), run_id: head.id };
    let mut select = sql.prepare_cached(&format!(
        "SELECT key, since FROM failures INDEXED BY open_failures_by_job
         WHERE job = ?1 AND series = ?2 AND through > ?3 - ?4 AND through < ?5 AND {IS_OPEN} ORDER BY through DESC"
    ))?;
    let time = work.due.unwrap_or(head.created_at).0;
    let (series, mut reached) = (series(sql, success)?, time);
    while let Some((key, since)) = select
        .query_row((head.job.as_str(), series, reached, within.0, time), |row| <(i64, i64)>::try_from(row))
        .optional()?
    {
        set(sql, key, Some(&resolution))?;
        reached = reached.min(since);
    }
    Ok(())
}

pub fn dismiss(sql: &Connection, runs: &[Uuid], by: &str, note: &str, at: Timestamp) -> anyhow::Result<()> {
    let resolution = Resolution::Dismissed { at, by: by.into(), note: note.into() };
    runs.iter().try_for_each(|first| match find(sql, *first)? {
        Some((key, None)) => set(sql, key, Some(&resolution)),
        _ => Ok(()),
    })
}

pub fn set(sql: &Connection, key: i64, resolution: Option<&Resolution>) -> anyhow::Result<()> {
    let json = resolution.map(serde_json::to_string).transpose()?;
    let at = resolution
        .map(|(Resolution::Mended { at, .. } | Resolution::MadeUp { at, .. } | Resolution::Dismissed { at, .. })| at.0);
    let mut update = sql.prepare_cached("UPDATE failures SET resolution = ?, resolved_at = ? WHERE key = ?")?;
    Ok(update.execute((json, at, key)).map(drop)?)
}

/// The keys of the job's last few failures, open or not.
pub fn latest(sql: &Connection, id: &JobKey) -> anyhow::Result<Vec<i64>> {
    let mut select =
        sql.prepare_cached("SELECT key FROM failures INDEXED BY failures_by_time WHERE job = ? ORDER BY through DESC")?;
    Ok(select.query_map([id.as_str()], |row| row.get(0))?.take(KEPT_PER_JOB).collect::<Result<_, _>>()?)
}

fn has_open(sql: &Connection, id: &JobKey) -> anyhow::Result<bool> {
    Ok(sql.prepare_cached(&format!("SELECT 1 FROM failures WHERE job = ? AND {IS_OPEN}"))?.exists([id.as_str()])?)
}

/// How many of the job's failures are open, and the key of the newest.
pub fn count_open(sql: &Connection, id: &JobKey) -> anyhow::Result<(u64, Option<i64>)> {
    let mut select =
        sql.prepare_cached(&format!("SELECT count(*), max(key) FROM failures WHERE job = ? AND {IS_OPEN}"))?;
    Ok(select.query_row([id.as_str()], |row| Ok((row.get::<_, i64>(0)? as u64, row.get(1)?)))?)
}

/// The key of the latest run of the job's own tick that failed.
pub fn of_tick(sql: &Connection, id: &JobKey, due: Timestamp) -> anyhow::Result<Option<i64>> {
    let select = "SELECT max(key) FROM failures WHERE job = ? AND through = ? AND chain = '' AND ticks = 1";
    Ok(sql.prepare_cached(select)?.query_row((id.as_str(), due.0), |row| row.get(0))?)
}

/// A failure lasts as long as its run is kept.
pub fn delete(sql: &Connection, key: i64) -> anyhow::Result<()> {
    if sql.prepare_cached("DELETE FROM failures WHERE key = ?")?.execute([key])? > 0 {
        sql.prepare_cached("DELETE FROM mended_ticks WHERE key = ?")?.execute([key])?;
    }
    Ok(())
}
