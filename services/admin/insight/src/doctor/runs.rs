//! Findings about runs: those that failed, those that wait, and those whose executor is gone.

use jetjob_admin_control::{Operations, Review};
use jetjob_admin_history::{Apps, Index, IndexError, Record, is_among};
use jetjob_api::Severity::Warning;
use jetjob_api::{Finding, phrases};
use jetjob_messages::{Code, Lang, span, tr};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rustc_hash::FxHashSet;
use uuid::Uuid;

use super::report::Report;

/// Jobs or runs that are looked at, for one kind of finding.
const MOST_EXAMINED: usize = 2000;
/// A run that has waited this long is late.
const LATE_AFTER_MS: i64 = 60_000;

/// Since when which run has waited, its job, and how many of the job's runs wait.
type Late = ((Timestamp, Uuid), JobKey, u64);

pub async fn failures(
    operations: &Operations,
    review: &Review,
    apps: Apps,
    report: &mut Report,
) -> Result<(), IndexError> {
    let mut jobs = operations.index.failing(apps, MOST_EXAMINED + 1).await?;
    report.incomplete.extend((jobs.len() > MOST_EXAMINED).then(|| "failing".into()));
    jobs.sort_by(|(_, one), (_, other)| one.head().job.cmp(other.head().job));
    jobs.iter().for_each(|(count, newest)| report.add(review.unresolved(*count, newest)));
    Ok(())
}

/// The runs that have an attempt on an instance other than these.
pub async fn unheard_runs(index: Index, present: FxHashSet<SmolStr>) -> Result<Vec<Record>, IndexError> {
    index.ask(move |it| Ok(it.running_on(|instance| !present.contains(instance)).take(MOST_EXAMINED).collect())).await
}

/// The jobs with a run that has waited since before this time, the longest first.
pub async fn late_jobs(index: Index, (apps, before): (Apps, Timestamp)) -> Result<Vec<Late>, IndexError> {
    let waiting = index.ask(|database| Ok(database.openings())).await?.into_iter();
    let mut late = Vec::from_iter(waiting.filter_map(|(job, open)| Some((open.longest_waiting?, job, open.waiting))));
    late.retain(|((since, _), job, _)| *since < before && is_among(&apps, job.app()));
    late.sort_unstable();
    late.truncate(MOST_EXAMINED);
    Ok(late)
}

pub async fn unheard(
    operations: &Operations,
    is_wanted: impl Fn(&str) -> bool,
    lang: Lang,
    report: &mut Report,
) -> Result<(), IndexError> {
    let roster = operations.scheduler.heartbeats.roster();
    let members = roster.apps.iter().flat_map(|(app, members)| members.iter().map(move |it| (app, &it.instance)));
    let present = members.filter(|(app, instance)| !roster.is_absent(app, instance)).map(|(_, it)| it.clone());
    let mut records = operations.index.ask_each(unheard_runs, FxHashSet::from_iter(present)).await?.concat();
    records.retain(|record| is_wanted(record.head().job.app()));
    for (record, run) in records.iter().zip(operations.views(&records).await) {
        let Some(reason) = run.reason.filter(|reason| reason.code == Code::ExecutorSilent) else { continue };
        let (job, id, reason) = (record.head().job, run.id, phrases::reason(lang, &reason));
        let cause =
            tr!(lang, "A run of {job} may no longer be running: {reason}.", "{job} 的一次运行可能已经中断：{reason}。");
        let cure = tr!(lang, "`jetjob why {id}` says what happens next.", "`jetjob why {id}` 会说明接下来会怎样。");
        report.add(Finding::new(Warning, "executor_silent", cause, cure).of_run(job, id));
    }
    Ok(())
}

pub async fn late(control: &Operations, apps: Apps, lang: Lang, report: &mut Report) -> Result<(), IndexError> {
    let now = control.clock.now().wall;
    let mut late = control.index.ask_each(late_jobs, (apps, now - LATE_AFTER_MS)).await?.concat();
    late.sort_unstable();
    for ((since, run), job, count) in late {
        if !report.has_room("waiting") {
            break;
        }
        let Some(state) = control.job_state(&job).await else { break };
        let Some(reason) = state.and_then(|state| state.waiting_reason) else { continue };
        let (waited, reason) = (span(now - since), phrases::reason(lang, &reason));
        let cause = tr!(
            lang,
            "A run of {job} has waited for {waited}: {reason}. Runs waiting: {count}.",
            "{job} 的一次运行已等待 {waited}：{reason}。共 {count} 次运行在等待。",
        );
        let cure = tr!(
            lang,
            "`jetjob why {run}` says what would let it start.",
            "`jetjob why {run}` 会说明怎样才能让它开始。"
        );
        report.add(Finding::new(Warning, "waiting", cause, cure).of_run(&job, run));
    }
    Ok(())
}
