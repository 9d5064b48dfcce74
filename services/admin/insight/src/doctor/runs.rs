//! Findings about runs: those that failed, those that wait, and those whose executor is gone.

use std::sync::Arc;

use jetjob_admin_control::{Operations, Review};
use jetjob_admin_history::IndexError;
use jetjob_admin_history::Openings;
use jetjob_api::Severity::Warning;
use jetjob_api::{Finding, phrases};
use jetjob_messages::{Code, Lang, span, tr};
use jetjob_protocol::JobKey;
use rustc_hash::FxHashMap;

use super::report::Report;

/// Jobs or runs that are looked at, for one kind of finding.
const MOST_EXAMINED: usize = 2000;
/// A run that has waited this long is late.
const LATE_AFTER_MS: i64 = 60_000;

pub async fn failures(
    operations: &Operations,
    review: &Arc<Review>,
    is_wanted: impl Fn(&str) -> bool,
    report: &mut Report,
) -> Result<(), IndexError> {
    let (mut jobs, review) = (operations.index.ask(|database| Ok(database.failing_jobs())).await?, review.clone());
    jobs.retain(|job| is_wanted(job.app()));
    jobs.sort_unstable();
    report.incomplete.extend((jobs.len() > MOST_EXAMINED).then(|| "failing".into()));
    let found = operations.index.ask(move |database| {
        jobs.iter().take(MOST_EXAMINED).filter_map(|job| review.unresolved(database, job).transpose()).collect()
    });
    let found: Vec<Finding> = found.await?;
    found.into_iter().for_each(|finding| report.add(finding));
    Ok(())
}

pub async fn unheard(
    operations: &Operations,
    is_wanted: impl Fn(&str) -> bool,
    lang: Lang,
    report: &mut Report,
) -> Result<(), IndexError> {
    let roster = operations.scheduler.heartbeats.roster();
    let records = operations.index.ask(move |database| {
        Ok(Vec::from_iter(database.running_on(|app, instance| roster.is_absent(app, instance)).take(MOST_EXAMINED)))
    });
    let mut records = records.await?;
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

pub async fn late(control: &Operations, openings: FxHashMap<JobKey, Openings>, lang: Lang, report: &mut Report) {
    let (now, waiting) = (control.clock.now().wall, openings.into_iter());
    let mut late = Vec::from_iter(waiting.filter_map(|(job, open)| Some((open.longest_waiting?, job, open.waiting))));
    late.retain(|((since, _), ..)| now - *since > LATE_AFTER_MS);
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
}
