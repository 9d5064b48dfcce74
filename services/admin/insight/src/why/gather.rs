//! Finds the tick that a question is about, and the records around it.

use std::collections::BTreeMap;

use jetjob_admin_control::{Failure, Operations, Warner, name_duplicates};
use jetjob_admin_history::{Database, Filter, Freshness, Record, Source, queries, summary};
use jetjob_api::{Cause, Run, Version};
use jetjob_engine::tick_id;
use jetjob_jetstream::JOB_VERSIONS;
use jetjob_job::{Job, Schedule};
use jetjob_messages::Lang;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;
use uuid::Uuid;

use super::case::Case;

/// Runs by hand and catch-ups for a tick are looked for among this many of the job's newest.
const LATER_RUNS: usize = 500;
const NEAR_RUNS: usize = 30;
/// Two runs this close together may be taken for one that ran twice.
pub const NEAR_MS: i64 = 600_000;

#[derive(Clone)]
pub enum Asked {
    Tick(Option<Timestamp>),
    Run(Box<Record>),
}

/// Each schedule that the job has had, with the time when it was set and when it was replaced.
pub(super) fn schedules(versions: &[Version]) -> Vec<(&Schedule, Timestamp, Timestamp)> {
    fn schedule_of(version: &Version) -> Option<&Schedule> {
        version.job.as_ref()?.schedule.as_ref()
    }
    let stretches =
        Vec::from_iter(versions.chunk_by(|one, next| schedule_of(one) == schedule_of(next)).map(|it| &it[0]));
    let ends = stretches.iter().skip(1).map(|next| next.at).chain([Timestamp::MAX]);
    stretches.iter().zip(ends).filter_map(|(first, end)| Some((schedule_of(first)?, first.at, end))).collect()
}

/// The tick at or last before `at`, and the one after it. `None` under a `delay`, whose ticks only its runs tell.
///
/// If earlier versions are lost, the oldest schedule was set at an unknown time, and `known` is one of its ticks.
fn tick_at(
    versions: &[Version],
    known: Option<Timestamp>,
    at: Timestamp,
    zone: Tz,
) -> Option<(Timestamp, Option<Timestamp>)> {
    for (schedule, set_at, end) in schedules(versions).into_iter().rev() {
        let is_older = may_lack_earlier(versions) && set_at == versions[0].at;
        let from = if is_older { Timestamp(0) } else { set_at };
        if from <= at {
            let phase =
                schedule.every.zip(known.filter(|_| is_older)).map(|(every, known)| Timestamp(known.0 % every.0));
            let ticks = Schedule { start: schedule.start.or(phase), ..schedule.clone() }.ticks(zone, set_at).ok()??;
            if let Some(due) = ticks.latest(from, at.min(end), 1).pop() {
                return Some((due, ticks.next_after(due)));
            }
        }
    }
    None
}

fn may_lack_earlier(versions: &[Version]) -> bool {
    versions.len() >= JOB_VERSIONS as usize
}

/// A tick of the job's oldest schedule, from no later than `at`, if it is unknown when that was set.
async fn known_tick(
    operations: &Operations,
    key: &JobKey,
    versions: &[Version],
    at: Timestamp,
) -> Result<Option<Timestamp>, Failure> {
    if !may_lack_earlier(versions) {
        return Ok(None);
    }
    let end = schedules(versions).first().map_or(at, |(_, _, end)| at.min(*end));
    let (records, _) = operations.index.runs(Filter::of(key, NEAR_RUNS).through(end), Freshness::Behind).await?;
    Ok(records.iter().map(Record::view).filter(|run| run.cause == Cause::Schedule).find_map(|run| run.scheduled_at))
}

fn stands_for(run: &Run, due: Timestamp) -> bool {
    run.skipped.map_or(run.scheduled_at == Some(due), |ticks| (ticks.from..=ticks.through).contains(&due))
}

pub async fn gather(operations: &Operations, key: JobKey, asked: Asked, lang: Lang) -> Result<Case, Failure> {
    let (control, index, partition) =
        (operations, &operations.index, key.partition(operations.cluster.info.partitions));
    let (versions, now) = (control.read_versions(&key).await?, control.clock.now().wall);
    let (at, focus) = match asked {
        Asked::Tick(_) if versions.is_empty() => return Err(operations.no_such_job(&key).await),
        Asked::Tick(at) => (at, None),
        Asked::Run(record) => (None, Some(*record)),
    };
    let about = focus.as_ref().map(Record::view).map(|run| run.scheduled_at.unwrap_or(run.created_at));
    let about = about.or(at).unwrap_or(now);
    let freshness = index.catch_up(Source::Journal).await?;
    let tick = tick_at(&versions, known_tick(operations, &key, &versions, about).await?, about, control.cluster.zone);
    let has_ticks = |schedule: &Schedule| schedule.delay.is_none();
    let current = versions.iter().rev().find_map(|version| version.job.clone());
    let is_timed = current.as_ref().is_some_and(|job| job.schedule.as_ref().is_some_and(has_ticks));
    let mut search = Search {
        key: key.clone(),
        freshness,
        due: focus
            .as_ref()
            .map_or(tick.map(|(due, _)| due).filter(|_| is_timed || at.is_some()), |it| it.view().scheduled_at),
        until: tick.and_then(|(_, next)| next).filter(|next| *next > about),
        about,
        focus,
        found: BTreeMap::new(),
    };
    index.catch_up(Source::Jobs).await?;
    let (name, job) = (key.clone(), current.clone());
    let (search, tenures, duplicates) = (index.ask(move |database| {
        search.run(database)?;
        let summary = job.map(|job| database.summariser.summarise(&name, &job));
        let sql = &database.sql;
        let duplicates = summary.map(|summary| summary::duplicates(sql, &summary)).transpose()?.unwrap_or_default();
        let from = search.found.values().map(|record| record.head().created_at).chain(search.due).min().unwrap_or(now);
        let tenures = queries::tenures(sql, partition, from, now)?;
        Ok((search, tenures, duplicates))
    }))
    .await?;

    let (focus, due) = (search.focus.as_ref().map(|record| record.head().id), search.due);
    let mut runs = operations.views(&Vec::from_iter(search.found.into_values())).await;
    runs.iter_mut().for_each(|run| run.localise(lang));
    runs.sort_by_key(|run| run.created_at);
    let (subjects, neighbours) =
        runs.into_iter().partition(|run| Some(run.id) == focus || due.is_some_and(|due| stands_for(run, due)));
    let state = control.scheduler.owners.job_state(&key).await.flatten();
    Ok(Case {
        now,
        zone: current.as_ref().and_then(Job::zone).unwrap_or(control.cluster.zone),
        cluster_zone: control.cluster.zone,
        retention: control.cluster.retention,
        at,
        due,
        gaps: control.gaps_in(&key, &versions).await?,
        versions,
        subjects,
        focus,
        neighbours,
        tenures,
        state,
        duplicates: name_duplicates(lang, &operations.caller, &duplicates),
        hindrance: current
            .and_then(|job| Warner::new(&control.scheduler.heartbeats.roster(), &operations.caller).about(&job)),
        is_index_behind: search.freshness == Freshness::Behind,
        key,
    })
}

struct Search {
    key: JobKey,
    freshness: Freshness,
    due: Option<Timestamp>,
    /// The next tick.
    until: Option<Timestamp>,
    about: Timestamp,
    focus: Option<Record>,
    found: BTreeMap<Uuid, Record>,
}

impl Search {
    fn run(&mut self, database: &mut Database) -> anyhow::Result<()> {
        let (key, freshness) = (&self.key, self.freshness);
        let mut between = |from: Option<Timestamp>, through: Timestamp, limit| {
            database
                .runs(&Filter { from, ..Filter::of(key, limit) }.through(through), freshness)
                .map(|(found, _)| found)
        };
        if self.focus.is_none() && self.due.is_none() {
            self.focus = between(None, self.about, 1)?.pop();
            self.due = self.focus.as_ref().and_then(|record| record.view().scheduled_at);
        }
        let start = self.due.or(self.focus.as_ref().map(|record| record.head().created_at));
        let Some(start) = start else { return Ok(()) };
        let end = self.until.filter(|_| self.due.is_some()).map_or(start + NEAR_MS, |next| next - 1);
        let mut found = [between(None, start - 1, NEAR_RUNS)?, between(Some(start), end, NEAR_RUNS)?].concat();
        found.extend(self.focus.clone());
        if let Some(due) = self.due {
            let later = between(Some(due), Timestamp::MAX, LATER_RUNS)?;
            let ids = queries::skips_since(&database.sql, key, due)?.into_iter().chain([tick_id(key, due)]);
            let named = ids.map(|id| database.run(id, freshness)).collect::<anyhow::Result<Vec<_>>>()?;
            found.extend(later.into_iter().chain(named.into_iter().flatten()).filter(|it| stands_for(&it.view(), due)));
        }
        self.found.extend(found.into_iter().map(|record| (record.head().id, record)));
        Ok(())
    }
}
