//! Which ticks have no run, or only a failed one. An owner keeps only a job's latest gaps, and this has all that
//! are within retention: as a log of what happened to each stretch of time.

use jetjob_admin_sqlite::{read_meta, write_meta};
use jetjob_api::{Cause, Status};
use jetjob_engine::command::Evidence;
use jetjob_engine::fact::{Fact, Source};
use jetjob_engine::state::{Gap, Run, leaves_gap};
use jetjob_protocol::{JobKey, Timestamp};
use rangemap::RangeMap;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::put_off::Scope;

const EXPIRED_PER_STEP: usize = 2000;

const NO_RUN: u8 = 0;
const FAILED: u8 = 1;
const GIVEN_A_RUN: u8 = 2;
/// It stands whatever follows, since a rerun may be under way and fail.
const SUCCEEDED_LATE: u8 = 3;

/// How far one partition's part of the log can be relied on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Log {
    /// Before this, a tick may have had a run that the log lacks.
    true_after: Timestamp,
    /// Before this, the log lacks the times in which jobs were paused.
    complete_after: Timestamp,
    /// The last command that has been folded.
    pub last_command: Option<Uuid>,
}

impl Log {
    /// Anything may have happened up to this time.
    pub fn begin_anew(
        &mut self,
        sql: &Connection,
        partition: u16,
        scope: Scope,
        after: Timestamp,
    ) -> anyhow::Result<()> {
        self.true_after = after;
        let mut select = sql.prepare_cached("SELECT DISTINCT job FROM gaps WHERE part = ?")?;
        for job in select.query_map([partition], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()? {
            if scope.has(job.parse::<JobKey>()?.app()) {
                sql.prepare_cached("DELETE FROM gaps WHERE job = ?")?.execute([job])?;
            }
        }
        Ok(())
    }

    /// It now stands for the apps of `other` too.
    pub fn join(&mut self, other: &Self) {
        self.true_after = self.true_after.max(other.true_after);
    }

    pub fn fold(
        &mut self,
        sql: &Connection,
        partition: u16,
        scope: Scope,
        fact: &Fact,
        at: Timestamp,
    ) -> anyhow::Result<()> {
        let add = |job: &JobKey, skip, range, kind| match scope.has(job.app()) {
            true => add(sql, partition, job, skip, range, kind),
            false => Ok(()),
        };
        match fact {
            Fact::Idle { job, after: Some(after), through } => add(job, None, (*after, *through), NO_RUN)?,
            Fact::Skipped(skip) if skip.source == Source::Command => self.last_command = Some(skip.id),
            Fact::Skipped(skip) => {
                if let Some(ticks) = skip.ticks.filter(|_| leaves_gap(skip.reason.code)) {
                    add(&skip.job, Some(skip.number), (ticks.from - 1, ticks.through), NO_RUN)?;
                }
            }
            Fact::Backlogged { job, cause: Cause::Backfill, id, after, ticks, .. } => {
                self.last_command = id.or(self.last_command);
                ticks.last().map_or(Ok(()), |last| add(job, None, (*after, *last), GIVEN_A_RUN))?;
            }
            Fact::Created(created) if created.source == Source::Command => {
                self.last_command = Some(created.id);
                let tick = Run::new(created, at).tick();
                tick.map_or(Ok(()), |due| add(&created.job, None, (due - 1, due), GIVEN_A_RUN))?;
            }
            Fact::Acted { act, .. } => self.last_command = Some(act.id),
            Fact::Level(2) => self.complete_after = at,
            Fact::ClockRewound { .. } => self.begin_anew(sql, partition, scope, at)?,
            Fact::Generation { through, .. } => self.begin_anew(sql, partition, scope, *through)?,
            _ => {}
        }
        Ok(())
    }

    /// What the log says of the job's time `(after, through]`.
    pub fn evidence(
        &self,
        sql: &Connection,
        job: &JobKey,
        (after, through): (Timestamp, Timestamp),
        cut_through: Option<Timestamp>,
    ) -> anyhow::Result<Evidence> {
        let true_after = self.true_after.max(read_meta(sql, "gaps")?).max(cut_through.unwrap_or_default());
        let mut select = sql.prepare_cached(
            "SELECT max(after, ?2), min(through, ?3), kind FROM gaps
             WHERE job = ?1 AND max(after, ?2) < min(through, ?3) ORDER BY kind = ?4, id",
        )?;
        let mut stretches = RangeMap::new();
        for row in select
            .query_map((job.as_str(), after.max(true_after).0, through.0, SUCCEEDED_LATE), |row| row.try_into())?
        {
            let (after, through, kind): (i64, i64, u8) = row?;
            stretches.insert(Timestamp(after)..Timestamp(through), kind);
        }
        let gaps = stretches.into_iter().filter(|(_, kind)| matches!(*kind, NO_RUN | FAILED));
        let gaps = gaps.map(|(range, kind)| Gap { after: range.start, through: range.end, ran: kind == FAILED });
        let complete_after = Some(true_after.max(self.complete_after));
        Ok(Evidence { last_command: self.last_command, gaps: gaps.collect(), complete_after, parent: None })
    }
}

/// Call it when a run ends, and again whenever a late result changes it.
pub fn note_end(sql: &Connection, partition: u16, run: &Run, is_first_end: bool) -> anyhow::Result<()> {
    let is_forced = run.by_hand().is_some_and(|by_hand| by_hand.force);
    let kind = match (run.status() == Status::Succeeded, is_first_end) {
        (false, true) if !is_forced => FAILED,
        (true, false) => SUCCEEDED_LATE,
        _ => return Ok(()),
    };
    run.tick().map_or(Ok(()), |due| add(sql, partition, &run.job, None, (due - 1, due), kind))
}

pub fn note_reopening(sql: &Connection, partition: u16, run: &Run) -> anyhow::Result<()> {
    let tick = run.tick().filter(|_| !run.work().is_forced());
    tick.map_or(Ok(()), |due| add(sql, partition, &run.job, None, (due - 1, due), GIVEN_A_RUN))
}

/// A skip that grows keeps its place in the log, so that what has since happened to its first ticks still counts.
fn add(
    sql: &Connection,
    partition: u16,
    job: &JobKey,
    skip: Option<u64>,
    (after, through): (Timestamp, Timestamp),
    kind: u8,
) -> anyhow::Result<()> {
    let insert = "INSERT INTO gaps (part, job, skip, after, through, kind) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                  ON CONFLICT DO UPDATE SET through = ?5";
    let values = (partition, job.as_str(), skip.map(|number| number as i64), after.0, through.0, kind);
    Ok(sql.prepare_cached(insert)?.execute(values).map(drop)?)
}

/// One step of retention. Returns whether more is waiting.
pub fn expire(sql: &Connection, horizon: Timestamp) -> anyhow::Result<bool> {
    let delete = "DELETE FROM gaps WHERE id IN (SELECT id FROM gaps WHERE through < ? LIMIT ?)";
    let deleted = sql.prepare_cached(delete)?.execute((horizon.0, EXPIRED_PER_STEP as i64))?;
    if deleted > 0 {
        write_meta(sql, "gaps", &horizon.max(read_meta(sql, "gaps")?))?;
    }
    Ok(deleted == EXPIRED_PER_STEP)
}
