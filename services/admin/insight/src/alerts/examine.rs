//! Reads from the index how things stand with one alert of one job.

use jetjob_admin_history::queries::{self, Incident};
use jetjob_admin_history::{Database, Freshness, Index, IndexError, Openings, Record, Source, jobs, uses};
use jetjob_api::{AlertKind, Resolution};
use jetjob_job::{Date, Job, Rules};
use jetjob_messages::Excess;
use jetjob_protocol::{JobKey, Period, SmolStr, Timestamp};
use jetjob_schedule::Tz;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const RECENT_RUNS: usize = 20;

/// What is wrong, or how it came right.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Evidence {
    /// A run that failed, or a record of skipped ticks, if that is still kept.
    Incident(Uuid, Option<Box<Record>>),
    Waiting {
        run: Uuid,
        since: Timestamp,
    },
    Approval {
        run: Uuid,
        since: Timestamp,
        step: String,
        /// The step's `description`.
        asks: String,
    },
    Decided,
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
    /// The job's calendar and its last day, if it has one.
    Calendar(Option<(SmolStr, Date)>),
    Declaration,
    Executors {
        online: u32,
        expected: u32,
    },
    /// Of an app.
    Excesses(String, Vec<Excess>),
    Succeeded {
        at: Timestamp,
        run: Uuid,
        /// The job's failures that are still open.
        unresolved: u64,
    },
    Dismissed {
        by: String,
        note: String,
    },
    WithinLimits,
    Unwatched,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    Wrong,
    /// Not mended, but someone has paused the job.
    Paused,
    /// Within its limits again, and a run that is under way may yet succeed.
    Undecided,
    Mended,
    /// Within its limits again, or dismissed, with no success to show for it.
    Passed,
    /// The job was deleted, or its alerts were turned off.
    Unwatched,
}

#[derive(Serialize, Deserialize)]
pub struct Reading {
    pub verdict: Verdict,
    pub evidence: Evidence,
    /// The latest incident, if no notice has counted it.
    pub news: Option<Incident>,
}

impl Reading {
    pub const UNWATCHED: Self = Self { verdict: Verdict::Unwatched, evidence: Evidence::Unwatched, news: None };

    /// The executors that are lacking.
    pub fn lacking(&self) -> u32 {
        if let Evidence::Executors { online, expected } = self.evidence { expected.saturating_sub(online) } else { 0 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub key: JobKey,
    pub kind: AlertKind,
    /// Incidents with a lower ID are counted already.
    pub uncounted: i64,
    /// The ID of an incident that an index is known to have.
    pub latest: Option<i64>,
    /// When the alert began, if it is open.
    pub open_since: Option<Timestamp>,
    /// The last incident that the open alert has counted.
    pub counted: Option<Incident>,
    pub now: Timestamp,
    /// The job's, each with its beginning and its end.
    pub blackouts: Vec<(Timestamp, Timestamp)>,
}

#[derive(Serialize, Deserialize)]
pub enum Examined {
    /// The index cannot tell yet.
    Behind,
    Deleted,
    Found(Box<(Job, Reading)>),
}

pub async fn examine(index: Index, questions: Vec<Question>) -> Result<Vec<Examined>, IndexError> {
    let freshness = tokio::try_join!(index.catch_up(Source::Jobs), index.catch_up(Source::Journal))?;
    let is_current = freshness == (Freshness::Current, Freshness::Current);
    let one = move |database: &mut Database, asked: &Question| {
        let last = queries::last_incident(database, &asked.key, asked.kind)?;
        let news = last.filter(|incident| incident.id >= asked.uncounted);
        // An index that is behind would show runs waiting that have long started.
        let is_behind = !is_current || database.is_put_off(&database.names.id_of(&asked.key));
        if is_behind && news.is_none() || last.map(|incident| incident.id) < asked.latest {
            return Ok(Examined::Behind);
        }
        let Some((job, saved_at)) = jobs::get_with_time(&database.sql, &asked.key)? else {
            return Ok(Examined::Deleted);
        };
        let reading = read(database, (&job, saved_at), asked, news)?;
        Ok(Examined::Found(Box::new((job, reading))))
    };
    index.ask(move |database| questions.iter().map(|asked| one(database, asked)).collect()).await
}

/// The runs or ticks that the job's incidents with these IDs stand for.
pub async fn count_incidents(
    index: Index,
    (job, kind, from, through): (JobKey, AlertKind, i64, i64),
) -> Result<u64, IndexError> {
    index.ask(move |database| queries::count_incidents(database, &job, kind, from, through)).await
}

fn read(
    database: &mut Database,
    (job, saved_at): (&Job, Timestamp),
    asked: &Question,
    news: Option<Incident>,
) -> anyhow::Result<Reading> {
    if asked.kind == AlertKind::Withdrawn {
        let verdict = if uses::is_withdrawn(&database.sql, &asked.key)? { Verdict::Wrong } else { Verdict::Mended };
        return Ok(Reading { verdict, evidence: Evidence::Declaration, news: None });
    }
    let openings = database.openings_of(&asked.key);
    if let Some(evidence) = past_a_limit(database, (job, saved_at), openings, asked)? {
        return Ok(Reading { verdict: Verdict::Wrong, evidence, news });
    }
    if asked.kind == AlertKind::Approval {
        return Ok(Reading { verdict: Verdict::Mended, evidence: Evidence::Decided, news });
    }
    let incident = news.or(asked.counted);
    let Some(went_wrong_at) = incident.map(|incident| incident.at).or(asked.open_since) else {
        return Ok(Reading { verdict: Verdict::Passed, evidence: Evidence::WithinLimits, news });
    };
    let (unresolved, _) = database.open_failures(&asked.key)?;
    // One rerun does not show that the job works again, while other failures are open.
    let counts = |success: &Record| unresolved == 0 || !success.work().is_of_the_past();
    let success = database.last_success(&asked.key)?.filter(counts);
    let success = success.and_then(|it| Some((it.head().ended_at.filter(|at| *at >= went_wrong_at)?, it.head().id)));
    let record = incident.map(|incident| database.run(incident.run)).transpose()?.flatten();
    let view = record.as_ref().map(|record| database.view(record)).transpose()?;
    let resolution = view.and_then(|view| view.resolution).filter(|_| unresolved == 0);
    let verdict = match (incident, &resolution) {
        _ if success.is_some() => Verdict::Mended,
        (_, Some(Resolution::Dismissed { .. })) => Verdict::Passed,
        (Some(_), _) if job.paused => Verdict::Paused,
        (Some(_), _) => Verdict::Wrong,
        (None, _) if openings.waiting + openings.running > 0 => Verdict::Undecided,
        (None, _) => Verdict::Passed,
    };
    let is_open = asked.open_since.is_some();
    let evidence = match (incident, success, resolution) {
        (_, Some((at, run)), _) if is_open => Evidence::Succeeded { at, run, unresolved },
        (_, _, Some(Resolution::Dismissed { by, note, .. })) if is_open => Evidence::Dismissed { by, note },
        (Some(incident), ..) => Evidence::Incident(incident.run, record.map(Box::new)),
        (None, ..) => Evidence::WithinLimits,
    };
    Ok(Reading { verdict, evidence, news })
}

/// `zone` is the cluster's.
pub fn examine_calendar(job: &Job, rules: &Rules, now: Timestamp, zone: Tz) -> Reading {
    let (named, zone) =
        (job.calendar().and_then(|name| Some((name, rules.calendar(name)?))), job.zone().unwrap_or(zone));
    let last_day = job.schedule.as_ref().and_then(|schedule| schedule.end).map(|end| Date::of(end, zone));
    let is_short =
        named.is_some_and(|(_, it)| it.ends_soon(Date::of(now, zone)) && last_day.is_none_or(|day| day > it.through));
    let verdict = match (is_short, job.paused) {
        (false, _) => Verdict::Mended,
        (true, false) => Verdict::Wrong,
        (true, true) => Verdict::Paused,
    };
    Reading { verdict, evidence: Evidence::Calendar(named.map(|(name, it)| (name.clone(), it.through))), news: None }
}

fn past_a_limit(
    database: &mut Database,
    (job, saved_at): (&Job, Timestamp),
    openings: Openings,
    Question { key, kind, now, open_since, blackouts, .. }: &Question,
) -> anyhow::Result<Option<Evidence>> {
    let expect = job.expect.as_deref().cloned().unwrap_or_default();
    let is_past = |since: Timestamp, limit: Period| *now - since > limit.0;
    Ok(match (kind, expect.finish_within, expect.success_every) {
        (AlertKind::Waiting, ..) => {
            // A run that a blackout holds waits as it should.
            let free_at =
                |since| blackouts.iter().filter(|(from, _)| from <= now).map(|(_, to)| *to).fold(since, Ord::max);
            let late = openings.longest_waiting.filter(|(since, _)| is_past(free_at(*since), job.start_within()));
            late.map(|(since, run)| Evidence::Waiting { run, since })
        }
        (AlertKind::Approval, ..) => {
            // The newest, since each is news.
            let Some((since, run)) = openings.latest_approval else { return Ok(None) };
            let record = database.run(run)?;
            let mut steps = record.iter().filter_map(Record::run).flat_map(|run| run.steps());
            steps.rfind(|step| step.awaits_approval() && step.began_at == Some(since)).map(|step| {
                let asks = job.steps.get(&step.plan.name).map(|step| step.description.clone()).unwrap_or_default();
                Evidence::Approval { run, since, step: step.plan.name.to_string(), asks }
            })
        }
        (AlertKind::RunningLong, Some(limit), _) => {
            let long = openings.longest_running.filter(|(since, _)| is_past(*since, limit));
            long.map(|(since, run)| Evidence::RunningLong { run, since, limit })
        }
        (AlertKind::NoSuccess, _, Some(limit)) => {
            let last = database.last_success(key)?.and_then(|record| record.head().ended_at);
            let is_overdue = match last {
                Some(last) => is_past(last, limit),
                None => open_since.is_some() || is_past(saved_at.max(trimmed_until(database, key)?), limit),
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
