//! Reads what [`signals`](super::signals) has noted.

use jetjob_api::{AlertKind, Status, Tally};
use jetjob_protocol::{JobKey, Period, SmolStr, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::database::Database;
use crate::job_keys::range_of;
use crate::record::Record;
use crate::signals::MINUTE_MS;

/// A run that failed for good, or a record of skipped ticks.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Incident {
    pub id: i64,
    pub run: Uuid,
    pub at: Timestamp,
}

/// A job's latest incident of one kind.
#[derive(Serialize, Deserialize)]
pub struct News {
    pub job: JobKey,
    pub kind: AlertKind,
    pub id: i64,
    /// The channels that the job names.
    pub alerts: Vec<SmolStr>,
}

/// Reads the incidents from the ID `from` on, and returns the ID at which to go on if there are too many. It then reads
/// the oldest and the newest, so that none waits behind a storm.
pub fn news(database: &Database, from: i64, limit: usize) -> anyhow::Result<(Vec<News>, Option<i64>)> {
    let (Database { sql, names, .. }, mut latest) = (database, FxHashMap::<(String, String), i64>::default());
    let mut read = |from: i64, order: &str| {
        let mut select =
            sql.prepare_cached(&format!("SELECT job, kind, id FROM incidents WHERE id >= ? ORDER BY {order}"))?;
        let mut last = None;
        for (row, count) in select.query_map([from], |row| row.try_into())?.zip(1..=limit) {
            let (job, kind, id): (_, _, i64) = row?;
            latest.entry((job, kind)).and_modify(|known| *known = id.max(*known)).or_insert(id);
            last = (count == limit).then_some(id);
        }
        anyhow::Ok(last)
    };
    let next = read(from, "id")?.map(|last| last + 1);
    next.map(|next| read(next, "id DESC")).transpose()?;
    let mut alerts_of = sql.prepare_cached("SELECT alerts FROM jobs WHERE key = ?")?;
    let found = latest.into_iter().map(|((job, kind), id)| {
        let job = names.name_of(&job.parse()?);
        let alerts: Option<String> = alerts_of.query_row([job.as_str()], |row| row.get(0)).optional()?.flatten();
        let alerts = alerts.unwrap_or_default().split_whitespace().map(Into::into).collect();
        Ok(News { job, kind: serde_json::from_value(kind.into())?, id, alerts })
    });
    Ok((found.collect::<anyhow::Result<_>>()?, next))
}

/// The ID from which incidents are no older than `time`.
pub fn incidents_since(sql: &Connection, time: Timestamp) -> anyhow::Result<i64> {
    let mut select = sql.prepare_cached("SELECT id + 1 FROM incidents WHERE at < ? ORDER BY id DESC")?;
    Ok(select.query_row([time.0], |row| row.get(0)).optional()?.unwrap_or(0))
}

/// The first few of the job's records of skipped ticks that were written at `time` or later.
pub fn skips_since(database: &Database, job: &JobKey, time: Timestamp) -> anyhow::Result<Vec<Uuid>> {
    let (sql, job) = (&database.sql, database.names.id_of(job));
    let mut select =
        sql.prepare_cached("SELECT run FROM incidents WHERE job = ? AND kind = ? AND at >= ? ORDER BY id")?;
    let mut ids = Vec::new();
    for kind in [AlertKind::Skipped, AlertKind::Waiting] {
        for id in select.query_map((job.as_str(), kind.to_string(), time.0), |row| row.get(0))?.take(20) {
            ids.push(Uuid::from_bytes(id?));
        }
    }
    Ok(ids)
}

pub fn last_incident(database: &Database, job: &JobKey, kind: AlertKind) -> anyhow::Result<Option<Incident>> {
    let (sql, job) = (&database.sql, database.names.id_of(job));
    let mut select =
        sql.prepare_cached("SELECT id, run, at FROM incidents WHERE job = ? AND kind = ? ORDER BY id DESC")?;
    let row = select.query_row((job.as_str(), kind.to_string()), |row| row.try_into()).optional()?;
    Ok(row.map(|(id, run, at)| Incident { id, run: Uuid::from_bytes(run), at: Timestamp(at) }))
}

/// The runs or ticks that the job's incidents with these IDs stand for.
pub fn count_incidents(
    database: &Database,
    job: &JobKey,
    kind: AlertKind,
    from: i64,
    through: i64,
) -> anyhow::Result<u64> {
    let (sql, job) = (&database.sql, database.names.id_of(job));
    let count = "SELECT coalesce(sum(count), 0) FROM incidents WHERE job = ? AND kind = ? AND id BETWEEN ? AND ?";
    let values = (job.as_str(), kind.to_string(), from, through);
    Ok(sql.prepare_cached(count)?.query_row(values, |row| row.get::<_, i64>(0))? as u64)
}

/// A hint that a job's recent runs are worth reading.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Suspect {
    /// About the longest of its last few runs.
    pub longest: Period,
    pub ignored_shard: bool,
}

pub fn suspects(database: &Database, app: &str) -> anyhow::Result<FxHashMap<JobKey, Suspect>> {
    let mut select = database.sql.prepare_cached(
        "SELECT job, longest, ignored_shard FROM suspects WHERE job > ?1 AND job < ?2
         OR job IN (SELECT id FROM names WHERE name > ?1 AND name < ?2)",
    )?;
    let rows = select.query_and_then(range_of(Some(app), None), |row| {
        let suspect = Suspect { longest: Period(row.get(1)?), ignored_shard: row.get(2)? };
        Ok((database.names.name_of(&row.get_ref(0)?.as_str()?.parse()?), suspect))
    })?;
    rows.collect()
}

/// The admins that had a partition from `from` through `through`, each with the time at which it took over.
pub fn tenures(
    sql: &Connection,
    partition: u16,
    from: Timestamp,
    through: Timestamp,
) -> anyhow::Result<Vec<(Timestamp, String)>> {
    let mut select = sql.prepare_cached(
        "SELECT at, admin FROM tenures WHERE part = ?1 AND at <= ?3
         AND at >= coalesce((SELECT max(at) FROM tenures WHERE part = ?1 AND at <= ?2), 0) ORDER BY at LIMIT 100",
    )?;
    let rows = select.query_map((partition, from.0, through.0), |row| Ok((Timestamp(row.get(0)?), row.get(1)?)))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

/// When the app was paused or resumed, oldest first.
pub fn pauses(sql: &Connection, app: &str, partition: u16) -> anyhow::Result<Vec<(Timestamp, bool)>> {
    let mut select = sql.prepare_cached("SELECT at, paused FROM pauses WHERE app = ? AND part = ? ORDER BY at")?;
    let rows = select.query_map((app, partition), |row| Ok((Timestamp(row.get(0)?), row.get(1)?)))?;
    Ok(rows.collect::<Result<_, _>>()?)
}

impl Database {
    /// The job's newest successful run.
    pub fn last_success(&mut self, job: &JobKey) -> anyhow::Result<Option<Record>> {
        Ok(self.ended_runs(job, Some(Status::Succeeded), 1)?.pop())
    }

    /// Each has no mean, and comes with the sum of its lateness. `from` and `step` are whole minutes.
    pub fn tallies(
        &mut self,
        is_wanted: impl Fn(&str) -> bool,
        from: Timestamp,
        step: Period,
        steps: usize,
    ) -> anyhow::Result<Vec<(Tally, u64)>> {
        self.runs.signals.flush(&self.sql, self.runs.time)?;
        let outcomes = Status::OUTCOMES.iter().map(|status| (status.to_string(), 0));
        let empty =
            |place| Tally { from: from + place * step.0, outcomes: outcomes.clone().collect(), ..Tally::default() };
        let mut tallies = Vec::from_iter((0..steps as i64).map(|place| (empty(place), 0)));
        let mut select = self.sql.prepare_cached(
            "SELECT (minute - ?1) / ?2, app, sum(started), sum(lateness), max(most_lateness), sum(succeeded),
             sum(failed), sum(timed_out), sum(cancelled), sum(lost), sum(skipped)
             FROM tallies WHERE minute >= ?1 GROUP BY 1, 2",
        )?;
        let mut rows = select.query((from.0 / MINUTE_MS, step.0 / MINUTE_MS))?;
        while let Some(row) = rows.next()? {
            let number = |column| row.get::<_, i64>(column).map(|number| number.max(0) as u64);
            let Some((tally, lateness)) = tallies.get_mut(number(0)? as usize) else { break };
            if is_wanted(row.get_ref(1)?.as_str()?) {
                tally.started += number(2)?;
                *lateness += number(3)?;
                tally.most_lateness_ms = tally.most_lateness_ms.max(number(4)?);
                for (status, column) in Status::OUTCOMES.iter().zip(5..) {
                    *tally.outcomes.entry(status.to_string()).or_default() += number(column)?;
                }
            }
        }
        Ok(tallies)
    }
}
