//! Notes beside the runs what alerts, charts and explanations need to find quickly.

use std::collections::VecDeque;

use jetjob_api::{AlertKind, Cause, Status};
use jetjob_engine::fact::{Skip, Source};
use jetjob_engine::is_failure;
use jetjob_engine::journal::Entry;
use jetjob_engine::state::{Attempt, Run};
use jetjob_messages::Code;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use rustc_hash::FxHashMap;

use crate::names::Names;
use crate::record::Record;

pub const MINUTE_MS: i64 = 60_000;
/// Quicker attempts cannot outrun a period or a timeout that matters, and are not worth a write.
const NOTABLE_MS: i64 = 250;
const FACT_BITS: u32 = 20;
const EXPIRED_PER_STEP: i64 = 2000;

/// The lowest ID of an incident that the journal holds after this sequence.
pub fn incidents_after(sequence: u64) -> i64 {
    (sequence as i64 + 1) << FACT_BITS
}

pub struct Signals {
    pub names: Names,
    apps: FxHashMap<SmolStr, AppTally>,
    /// The offsets of jobs with jitter, which do not count as lateness.
    pub offsets: FxHashMap<JobKey, i64>,
    /// Of the fact being folded. It is the same on every admin.
    fact_id: i64,
}

/// What is yet to be added to an app's row of `tallies`.
#[derive(Default)]
struct AppTally {
    minute: i64,
    counts: Counts,
    /// The last minute's seconds in which runs have ended, each with how many.
    seconds: VecDeque<(i64, u64)>,
}

#[derive(Default, PartialEq)]
struct Counts {
    outcomes: [i64; Status::OUTCOMES.len()],
    started: i64,
    lateness: i64,
    most_lateness: i64,
}

impl Signals {
    pub fn load(sql: &Connection, names: Names) -> anyhow::Result<Self> {
        let mut select = sql.prepare("SELECT key, jitter FROM jobs INDEXED BY jobs_with_jitter WHERE jitter > 0")?;
        let offsets =
            select.query_and_then([], |row| Ok((names.id_of(&row.get_ref(0)?.as_str()?.parse()?), row.get(1)?)))?;
        let offsets = offsets.collect::<anyhow::Result<_>>()?;
        Ok(Self { names, apps: FxHashMap::default(), offsets, fact_id: 0 })
    }

    pub fn entry(&mut self, sql: &Connection, partition: u16, sequence: u64, entry: &Entry) -> anyhow::Result<()> {
        self.fact_id = incidents_after(sequence - 1);
        if let Some(takeover) = &entry.takeover {
            let mut insert = sql.prepare_cached("INSERT OR IGNORE INTO tenures VALUES (?, ?, ?)")?;
            insert.execute((partition, entry.at.0, takeover.admin.as_str()))?;
        }
        Ok(())
    }

    pub fn next_fact(&mut self) {
        self.fact_id += 1;
    }

    pub fn app_paused(sql: &Connection, partition: u16, app: &str, paused: bool, at: Timestamp) -> anyhow::Result<()> {
        sql.prepare_cached("REPLACE INTO pauses VALUES (?, ?, ?, ?)")?.execute((app, partition, at.0, paused))?;
        Ok(())
    }

    /// The run's first attempt has started.
    pub fn started(&mut self, sql: &Connection, run: &Run, at: Timestamp) -> anyhow::Result<()> {
        let Some(due) = run.due.filter(|_| run.cause() == Cause::Schedule) else { return Ok(()) };
        let lateness = (at - due - self.offsets.get(&run.job).copied().unwrap_or(0)).max(0);
        let counts = &mut self.tally(sql, &run.job, at)?.counts;
        counts.started += 1;
        counts.lateness += lateness;
        counts.most_lateness = counts.most_lateness.max(lateness);
        Ok(())
    }

    pub fn ended(&mut self, sql: &Connection, run: &Run) -> anyhow::Result<()> {
        let Some(end) = &run.end else { return Ok(()) };
        let took = run.attempts().next().map(|first| end.at - first.started_at);
        self.add_to_rate(sql, &run.job, end.at)?;
        let ignored_shard = run.attempts().filter_map(Attempt::ending).any(|ending| ending.shard_ignored);
        if ignored_shard || took >= Some(NOTABLE_MS) {
            let note = "INSERT INTO suspects VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
                        SET longest = max(?2, longest * 9 / 10), ignored_shard = ?3, at = ?4";
            sql.prepare_cached(note)?.execute((run.job.as_str(), took.unwrap_or(0), ignored_shard, end.at.0))?;
        }
        if is_failure(end.status, end.reason.as_ref().map(|reason| reason.code)) {
            let incident = (self.fact_id, run.job.as_str(), AlertKind::Failed.to_string(), run.id.as_bytes(), end.at.0);
            sql.prepare_cached("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, 1, 1)")?.execute(incident)?;
        }
        Ok(())
    }

    pub fn skipped(&mut self, sql: &Connection, skip: &Skip, at: Timestamp) -> anyhow::Result<()> {
        if skip.reason.code.is_planned() {
            return Ok(());
        }
        let kind = if skip.reason.code == Code::TooManyWaiting { AlertKind::Waiting } else { AlertKind::Skipped };
        let (job, kind, id) = (skip.job.as_str(), kind.to_string(), skip.id.as_bytes());
        let total = skip.ticks.map_or(1, |ticks| ticks.count as i64);
        // A record that grows comes again with a higher count.
        let mut last =
            sql.prepare_cached("SELECT run, total FROM incidents WHERE job = ? AND kind = ? ORDER BY id DESC")?;
        let last: Option<([u8; 16], i64)> = last.query_row((job, &kind), |row| row.try_into()).optional()?;
        let added = (total - last.filter(|(run, _)| run == id).map_or(0, |(_, total)| total)).max(0);
        self.add_to_rate(sql, &skip.job, at)?;
        // What a person has brought about raises no alert.
        if !matches!(skip.reason.code, Code::Paused | Code::JobDeleted | Code::Killed) && skip.source != Source::Command
        {
            let mut insert = sql.prepare_cached("REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?)")?;
            insert.execute((self.fact_id, job, kind, id, at.0, added, total))?;
        }
        Ok(())
    }

    /// Adds a record to the figures of the minute in which it ended, or with a `sign` of -1 takes it out.
    pub fn count(&mut self, sql: &Connection, record: &Record, sign: i64) -> anyhow::Result<()> {
        let head = record.head();
        if let Some((at, outcome)) =
            head.ended_at.zip(Status::OUTCOMES.iter().position(|status| *status == head.status))
        {
            let ticks = record.skipped().map_or(1, |ticks| ticks.count as i64);
            self.tally(sql, head.job, at)?.counts.outcomes[outcome] += sign * ticks;
        }
        Ok(())
    }

    fn add_to_rate(&mut self, sql: &Connection, job: &JobKey, at: Timestamp) -> anyhow::Result<()> {
        let seconds = &mut self.tally(sql, job, at)?.seconds;
        match seconds.back_mut().filter(|(second, _)| (0..MINUTE_MS / 1000).contains(&(*second - at.0 / 1000))) {
            Some((_, runs)) => *runs += 1,
            None => seconds.push_back((at.0 / 1000, 1)),
        }
        seconds.drain(..seconds.len().saturating_sub(MINUTE_MS as usize / 1000));
        Ok(())
    }

    fn tally(&mut self, sql: &Connection, job: &JobKey, at: Timestamp) -> anyhow::Result<&mut AppTally> {
        let name = self.names.name_of(job);
        let app = name.app();
        let minute = at.0 / MINUTE_MS;
        let tally = self.apps.entry(app.into()).or_default();
        if tally.minute != minute {
            tally.write(sql, app)?;
            tally.minute = minute;
        }
        Ok(tally)
    }

    pub fn flush(&mut self, sql: &Connection, now: Timestamp) -> anyhow::Result<()> {
        self.apps.iter_mut().try_for_each(|(app, tally)| tally.write(sql, app))?;
        self.apps.retain(|_, tally| tally.minute >= now.0 / MINUTE_MS - 1);
        Ok(())
    }

    /// For each app that has had runs lately, how many have ended in each second of the last minute, latest first.
    pub fn rates(&self, now: Timestamp) -> impl Iterator<Item = (&SmolStr, [u64; 60])> {
        self.apps.iter().map(move |(app, tally)| {
            let mut rates = [0; 60];
            for (second, runs) in &tally.seconds {
                rates.get_mut((now.0 / 1000 - 1 - second) as usize).into_iter().for_each(|rate| *rate += runs);
            }
            (app, rates)
        })
    }
}

impl AppTally {
    fn write(&mut self, sql: &Connection, app: &str) -> anyhow::Result<()> {
        if self.counts == Counts::default() {
            return Ok(());
        }
        let Counts { outcomes: [a, b, c, d, e, f], started, lateness, most_lateness } =
            std::mem::take(&mut self.counts);
        let add = "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE SET
                   succeeded = succeeded + ?3, failed = failed + ?4, timed_out = timed_out + ?5,
                   cancelled = cancelled + ?6, lost = lost + ?7, skipped = skipped + ?8, started = started + ?9,
                   lateness = lateness + ?10, most_lateness = max(most_lateness, ?11)";
        sql.prepare_cached(add)?.execute((self.minute, app, a, b, c, d, e, f, started, lateness, most_lateness))?;
        Ok(())
    }
}

/// One step of retention. Returns whether more is waiting. Tenures and pauses are few, and stay.
pub fn expire(sql: &Connection, horizon: Timestamp) -> anyhow::Result<bool> {
    sql.prepare_cached("DELETE FROM tallies WHERE minute < ?")?.execute([horizon.0 / MINUTE_MS])?;
    sql.prepare_cached("DELETE FROM suspects WHERE at < ?")?.execute([horizon.0])?;
    let mut oldest = sql.prepare_cached("SELECT at < ? FROM incidents ORDER BY id LIMIT 1")?;
    let incidents = "DELETE FROM incidents WHERE id IN (SELECT id FROM incidents ORDER BY id LIMIT ?) AND at < ?";
    Ok(oldest.query_row([horizon.0], |row| row.get(0)).optional()? == Some(true)
        && sql.prepare_cached(incidents)?.execute((EXPIRED_PER_STEP, horizon.0))? as i64 == EXPIRED_PER_STEP)
}
