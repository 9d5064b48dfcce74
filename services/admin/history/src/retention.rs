//! Deletes the runs that ended before their app's horizon, but for each job's last few.
//!
//! An app's horizon is that of retention. When the index is full, that of the app with the most history moves up.

use jetjob_api::Status;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rusqlite::Connection;
use rustc_hash::FxHashSet;

use crate::app_history::{AppHistory, HistoryCut};
use crate::names::Names;
use crate::newest::KEPT_PER_JOB;
use crate::record::{Record, first_key_at, lanes_of, name_column, time_of_key};
use crate::table::{self, Table};
use crate::{codec, failures, job_keys, reruns};

/// The work of one step, between which the journal and queries have their turn.
const ROWS_PER_STEP: usize = 2000;
const REVIEWED_PER_STEP: usize = 200;

#[derive(Clone, Copy)]
struct Horizon {
    by_age: Timestamp,
    /// The same, or later.
    of_app: Timestamp,
}

impl Horizon {
    fn of(app: &AppHistory, by_age: Timestamp) -> Self {
        Self { by_age, of_app: app.cut.map_or(by_age, |cut| cut.through.max(by_age)) }
    }

    /// Whether a run goes once its job has a few later ones. A job's last failures are not given up for room.
    fn has_passed(self, sql: &Connection, key: i64, record: &Record) -> anyhow::Result<bool> {
        let head = record.head();
        // The next rerun follows from the last.
        let failure = || match reruns::latest(sql, record.work().first())? {
            Some(rerun) if rerun == head.id => Ok(failures::find(sql, record.work().first())?.map_or(key, |it| it.0)),
            _ => anyhow::Ok(key),
        };
        let is_spared =
            || anyhow::Ok(head.status != Status::Succeeded && failures::latest(sql, head.job)?.contains(&failure()?));
        Ok(head.ended_at < Some(self.by_age) || head.ended_at < Some(self.of_app) && !is_spared()?)
    }
}

/// Has the largest app give up its oldest segment, if the tables take more than `room`. Returns whether it did.
pub fn make_room(sql: &Connection, table: &mut Table, room: u64, now: Timestamp) -> anyhow::Result<bool> {
    // Jobs take room too, and must not leave runs none.
    if jetjob_admin_sqlite::used_bytes(sql)? <= room
        || table.apps.values().map(AppHistory::bytes).sum::<u64>() <= room / 4
    {
        return Ok(false);
    }
    let Some(app) = table.apps.values_mut().max_by_key(|app| app.bytes()) else { return Ok(false) };
    let Some(last) = app.segments.iter().map(|segment| segment.last).min() else { return Ok(false) };
    let through = (time_of_key(last) + 1).min(now);
    let is_later = app.cut.is_none_or(|cut| cut.through < through);
    (app.cut, app.is_saved) = (if is_later { Some(HistoryCut { at: now, through }) } else { app.cut }, false);
    Ok(is_later)
}

/// Deals with the oldest rows from before each app's horizon. Returns whether more are waiting.
pub fn sweep(sql: &Connection, table: &mut Table, by_age: Timestamp, now: Timestamp) -> anyhow::Result<bool> {
    let mut due = Vec::new();
    for (name, app) in &mut table.apps {
        // The clock may have been set back.
        app.cut.iter_mut().for_each(|cut| cut.through = cut.through.min(now));
        let horizon = Horizon::of(app, by_age);
        let end = first_key_at(horizon.of_app);
        app.swept = app.swept.min(end);
        let has_empty_segment = app.segments.iter().any(|segment| segment.last < end);
        due.extend((app.unswept < end || has_empty_segment).then(|| (name.clone(), horizon)));
    }
    let mut left = ROWS_PER_STEP;
    for (app, horizon) in due {
        left -= sweep_app(sql, table, &app, horizon, left)?;
        if left == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Returns how many rows it has dealt with.
fn sweep_app(
    sql: &Connection,
    table: &mut Table,
    app: &SmolStr,
    horizon: Horizon,
    most: usize,
) -> anyhow::Result<usize> {
    let (swept, end, lanes) = (table.apps[app].swept, first_key_at(horizon.of_app), lanes_of(app));
    let mut select =
        sql.prepare_cached("SELECT key FROM runs INDEXED BY runs_by_lane WHERE lane = ? AND key >= ? ORDER BY key")?;
    let mut keys = Vec::new();
    for lane in lanes.0..=lanes.1 {
        for key in select.query_map((lane, swept), |row| row.get::<_, i64>(0))?.take(most + 1) {
            keys.push(key?);
            if keys.last() >= Some(&end) {
                break;
            }
        }
    }
    keys.sort_unstable();
    let count = keys.partition_point(|key| *key < end).min(most);
    let (mut writer, mut troubled) = (table.writer(sql)?, FxHashSet::default());
    let mut select = sql.prepare_cached("SELECT body FROM runs WHERE key = ?")?;
    for key in &keys[..count] {
        let body: Vec<u8> = select.query_row([key], |row| row.get(0))?;
        let outline = codec::decode_outline(&body)?;
        let head = outline.head();
        troubled.extend((head.status != Status::Succeeded).then(|| head.job.clone()));
        if writer.table.newest.outnumber(head.job, *key) && horizon.has_passed(sql, *key, &outline)? {
            table::delete(sql, *key, &outline)?;
        } else {
            writer.make_whole(*key, &table::decode(sql, &body)?)?;
            prune(sql, head.job, horizon, *key)?;
        }
    }
    drop(writer);
    for job in troubled.iter().filter(|_| horizon.of_app > horizon.by_age) {
        let values = (job.as_str(), horizon.of_app.0);
        let incidents =
            "DELETE FROM incidents WHERE job = ?1 AND at < ?2 AND id < (SELECT max(id) FROM incidents WHERE job = ?1)";
        sql.prepare_cached(incidents)?.execute(values)?;
        sql.prepare_cached("DELETE FROM gaps WHERE job = ? AND through < ?")?.execute(values)?;
    }
    if let Some(app) = table.apps.get_mut(app) {
        app.unswept = keys.get(count).copied().unwrap_or(i64::MAX);
        (app.swept, app.is_saved) = (app.unswept.min(end), false);
        app.drop_swept(sql)?;
    }
    Ok(count)
}

/// Leaves the job its last few results among those up to the key `through`.
fn prune(sql: &Connection, job: &JobKey, horizon: Horizon, through: i64) -> anyhow::Result<()> {
    let mut select = sql.prepare_cached(
        "SELECT key FROM runs INDEXED BY runs_by_job WHERE name = ? AND lane BETWEEN ? AND ? AND key <= ? ORDER BY key DESC",
    )?;
    let (first, last) = lanes_of(job.app());
    let keys = select.query_map((name_column(job.name()), first, last, through), |row| row.get(0))?;
    for key in keys.skip(KEPT_PER_JOB).collect::<Result<Vec<i64>, _>>()? {
        let record = table::read_row(sql, key)?;
        if horizon.has_passed(sql, key, &record)? {
            table::delete(sql, key, &record)?;
        }
    }
    Ok(())
}

/// Looks again at some of the rows that were kept, for runs whose job has since been deleted or has run on.
/// `after` is the last tag that was looked at; returns the next such.
pub fn review(sql: &Connection, table: &Table, names: &Names, by_age: Timestamp, after: i64) -> anyhow::Result<i64> {
    let mut select =
        sql.prepare_cached("SELECT tag, key, body FROM runs INDEXED BY runs_by_id WHERE tag > ? ORDER BY tag")?;
    let rows = select.query_map([after], |row| row.try_into())?.take(REVIEWED_PER_STEP);
    let rows: Vec<(i64, i64, Vec<u8>)> = rows.collect::<Result<_, _>>()?;
    for (_, key, body) in &rows {
        let outline = codec::decode_outline(body)?;
        let job = outline.head().job;
        if let Some(app) = table.apps.get(job.app()).filter(|app| *key < app.swept)
            && Horizon::of(app, by_age).has_passed(sql, *key, &outline)?
            && (table.newest.outnumber(job, *key) || !job_keys::exists(sql, &names.name_of(job))?)
        {
            table::delete(sql, *key, &outline)?;
        }
    }
    Ok(rows.get(REVIEWED_PER_STEP - 1).map_or(-1, |(tag, ..)| *tag))
}
