//! Gathers all that bears on a question.

use jetjob_admin_control::{Failure, Operations, Warner, name_duplicates};
use jetjob_admin_history::{Filter, Freshness, Record, Source, summary};
use jetjob_api::{Cause, Role, Version};
use jetjob_job::{Job, Schedule};
use jetjob_messages::Lang;
use jetjob_protocol::{JobKey, Timestamp};

use super::case::Case;
use super::schedules::{may_lack_earlier, schedules, tick_at, tick_by_rhythm};
use super::search::{NEAR_RUNS, Search, search, subjects_and_neighbours};

#[derive(Clone)]
pub enum Asked {
    Tick(Option<Timestamp>),
    Run(Box<Record>),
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
    let (records, _) = operations.index.runs(Filter::of(key, NEAR_RUNS).through(end)).await?;
    Ok(records.iter().map(Record::view).filter(|run| run.cause == Cause::Schedule).find_map(|run| run.scheduled_at))
}

pub async fn gather(operations: &Operations, key: JobKey, asked: Asked, lang: Lang) -> Result<Case, Failure> {
    let (control, index, partition) = (operations, &operations.index, operations.partition(&key));
    let (found, now, zone) = (operations.recent_versions(&key).await, control.clock.now().wall, control.cluster.zone);
    let (at, focus, (id, versions)) = match (asked, found) {
        (Asked::Tick(at), found) => (at, None, found?),
        // A child that never existed has a record too.
        (Asked::Run(record), Err(failure)) if !failure.is_in_doubt() => {
            (None, Some(*record), (key.clone(), Vec::new()))
        }
        (Asked::Run(record), found) => (None, Some(*record), found?),
    };
    let about = focus.as_ref().map(Record::view).map(|run| run.tick().unwrap_or(run.created_at));
    let about = about.or(at).unwrap_or(now);
    let freshness = index.catch_up(Source::Journal).await?;
    let known = known_tick(operations, &key, &versions, about).await?;
    // People give whole seconds, and a tick of `every` has milliseconds.
    let is_rounded = at.is_some_and(|at| at.0 % 1000 == 0 && tick_by_rhythm(&versions, at, zone) != Some(at));
    let about = if is_rounded { about + 999 } else { about };
    let rules = control.scheduler.meta.rules();
    let tick = tick_at(&versions, known, about, (zone, &rules));
    let has_ticks = |schedule: &Schedule| schedule.delay.is_none();
    let current = versions.iter().rev().find_map(|version| version.job.clone());
    let is_timed = current.as_ref().is_some_and(|job| job.schedule.as_ref().is_some_and(has_ticks));
    let sought = Search {
        due: focus
            .as_ref()
            .map_or(tick.map(|(due, _)| due).filter(|_| is_timed || at.is_some()), |it| it.view().tick()),
        until: tick.and_then(|(_, next)| next).filter(|next| *next > about),
        perhaps: at.and_then(|_| tick_by_rhythm(&versions, about, zone)),
        is_timed: at.is_some(),
        focus: focus.as_ref().map(|record| record.head().id),
        ..Search::of(key.clone(), about)
    };
    index.catch_up(Source::Jobs).await?;
    let (name, job) = (key.clone(), current.clone());
    let duplicates = index.ask(move |database| {
        let summary = job.map(|job| database.summariser.summarise(&name, &job));
        Ok(summary.map(|summary| summary::duplicates(&database.sql, &summary)).transpose()?.unwrap_or_default())
    });
    let (duplicates, found) = (duplicates.await?, index.ask_about(&key, search, (sought, partition, now)).await?);
    let upstream = if focus.is_none() { found.find_upstream(index).await? } else { Vec::new() };

    let Search { focus, due, found, tenures, cut_through, is_put_off, .. } = found;
    let mut runs = operations.views(&Vec::from_iter(found.into_values())).await;
    runs.iter_mut().for_each(|run| run.localise(lang));
    let (subjects, neighbours) = subjects_and_neighbours(runs, focus, due);
    let (upstream, hidden): (_, Vec<_>) =
        operations.views(&upstream).await.into_iter().partition(|run| operations.caller.sees(&run.app));
    let state = control.job_state(&key).await.flatten();
    let may = |role: &Role| operations.caller.may(key.app(), *role);
    Ok(Case {
        id,
        role: [Role::Admin, Role::Editor, Role::Operator].into_iter().find(may).unwrap_or(Role::Viewer),
        upstream,
        has_hidden_upstream: !hidden.is_empty(),
        now,
        zone: current.as_ref().and_then(Job::zone).unwrap_or(control.cluster.zone),
        cluster_zone: control.cluster.zone,
        rules,
        retention: control.cluster.retention,
        cut_through,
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
        is_index_behind: freshness == Freshness::Behind || is_put_off || index.is_any_loading(),
        key,
    })
}
