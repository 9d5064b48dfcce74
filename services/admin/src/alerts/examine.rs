//! Reads from the index how things stand with one alert of one job.

use jetjob_protocol::job::Job;
use jetjob_protocol::run::Run;
use jetjob_protocol::{JobKey, Period, Timestamp};
use uuid::Uuid;

use crate::documents::AlertKind;
use crate::index::history::{self, Openings, Trouble};
use crate::index::{Database, Record, jobs};

const RECENT_RUNS: usize = 20;

/// What is wrong, or how it came right.
#[derive(Clone, Debug)]
pub enum Evidence {
    /// A run that failed, or a record of skipped ticks, if that is still kept.
    Trouble(Uuid, Option<Box<Run>>),
    Waiting {
        run: Uuid,
        since: Timestamp,
    },
    RunningLong {
        run: Uuid,
        since: Timestamp,
        limit: Period,
    },
    NoSuccess {
        last: Option<Timestamp>,
        limit: Period,
        is_paused: bool,
    },
    Executors {
        online: u32,
        expected: u32,
    },
    Succeeded(Timestamp, Uuid),
    WithinLimits,
    /// The job was deleted or paused, or lost its channels.
    Unwatched,
}

pub struct Reading {
    pub is_wrong: bool,
    pub evidence: Evidence,
    /// The latest trouble, if no notice has counted it.
    pub news: Option<Trouble>,
}

impl Reading {
    pub fn calm(evidence: Evidence) -> Self {
        Self { is_wrong: false, evidence, news: None }
    }
}

pub struct Question<'a> {
    pub key: &'a JobKey,
    pub kind: AlertKind,
    pub openings: Openings,
    /// Troubles with a lower ID are counted already.
    pub uncounted: i64,
    pub is_open: bool,
    /// The last trouble that the open alert has counted.
    pub counted: Option<Trouble>,
    pub now: Timestamp,
}

/// The job, if it exists and has channels, and when it was saved.
pub fn watched(database: &Database, key: &JobKey, app_has_channels: bool) -> anyhow::Result<Option<(Job, Timestamp)>> {
    let has_channels = |job: &Job| job.alerts.as_ref().map_or(app_has_channels, |channels| !channels.is_empty());
    Ok(jobs::get_with_time(&database.sql, key)?.filter(|(job, _)| has_channels(job)))
}

pub fn examine(database: &mut Database, job: &Job, saved_at: Timestamp, asked: &Question) -> anyhow::Result<Reading> {
    let trouble = history::last_trouble(&database.sql, asked.key, asked.kind)?;
    let (news, trouble) = (trouble.filter(|trouble| trouble.id >= asked.uncounted), trouble.or(asked.counted));
    if let Some(evidence) = past_a_limit(database, job, saved_at, asked)? {
        return Ok(Reading { is_wrong: true, evidence, news });
    } else if !asked.is_open && news.is_none() {
        return Ok(Reading::calm(Evidence::WithinLimits));
    }
    let success = database.last_success(asked.key)?;
    let recovery = success.filter(|(at, _)| trouble.map_or(asked.kind == AlertKind::NoSuccess, |it| *at >= it.at));
    let was_paused_since = |trouble: Trouble| job.paused && saved_at > trouble.at;
    let is_wrong = recovery.is_none() && trouble.is_some_and(|trouble| !was_paused_since(trouble));
    let evidence = match (trouble, recovery) {
        (Some(Trouble { run, .. }), _) if is_wrong || !asked.is_open => {
            Evidence::Trouble(run, database.ended_run(run)?.map(|record| record.view().into()))
        }
        (_, Some((at, run))) => Evidence::Succeeded(at, run),
        (Some(_), None) => Evidence::Unwatched,
        (None, None) => Evidence::WithinLimits,
    };
    Ok(Reading { is_wrong, evidence, news })
}

fn past_a_limit(
    database: &mut Database,
    job: &Job,
    saved_at: Timestamp,
    Question { key, kind, openings, now, is_open, .. }: &Question,
) -> anyhow::Result<Option<Evidence>> {
    let expect = job.expect.as_deref().cloned().unwrap_or_default();
    let is_past = |since: Timestamp, limit: Period| *now - since > limit.0;
    Ok(match (kind, expect.finish_within, expect.success_every) {
        (AlertKind::Waiting, ..) => {
            let late = openings.longest_waiting.filter(|(since, _)| is_past(*since, job.start_within()));
            late.map(|(since, run)| Evidence::Waiting { run, since })
        }
        (AlertKind::RunningLong, Some(limit), _) => {
            let long = openings.longest_running.filter(|(since, _)| is_past(*since, limit));
            long.map(|(since, run)| Evidence::RunningLong { run, since, limit })
        }
        (AlertKind::NoSuccess, _, Some(limit)) => {
            let last = database.last_success(key)?.map(|(at, _)| at);
            let is_overdue = match last {
                Some(last) => is_past(last, limit),
                None => *is_open || is_past(saved_at.max(trimmed_until(database, key)?), limit),
            };
            is_overdue.then_some(Evidence::NoSuccess { last, limit, is_paused: job.paused })
        }
        _ => None,
    })
}

/// An index that was built from a trimmed journal cannot tell whether the job succeeded before this.
fn trimmed_until(database: &mut Database, key: &JobKey) -> anyhow::Result<Timestamp> {
    let records = database.ended_runs(key, None, RECENT_RUNS)?;
    let summary = records.iter().find(|record| matches!(record, Record::Digest(..)));
    Ok(summary.map(|record| record.head().created_at).unwrap_or_default())
}
