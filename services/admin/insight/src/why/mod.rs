//! Explains a tick or a run, in sentences, from the record.

mod advice;
pub(crate) mod case;
mod gather;
mod run;
mod schedules;
pub mod search;
mod steps;
mod task;
mod tick;
mod twice;
mod upstream;

use jetjob_admin_control::{Operations, Result};
use jetjob_api::{Role, Why};
use jetjob_messages::Lang;
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use self::case::{Case, Teller};
use self::gather::{Asked, gather};

/// The tick at this time, or the last before it.
pub async fn why_tick(operations: &Operations, job: JobKey, at: Option<Timestamp>, lang: Lang) -> Result<Why> {
    operations.caller.need(job.app(), Role::Viewer)?;
    Ok(explain(&gather(operations, job, Asked::Tick(at), lang).await?, lang))
}

pub async fn why_run(operations: &Operations, run: Uuid, lang: Lang) -> Result<Why> {
    let record = operations.record(run).await?;
    Ok(explain(&gather(operations, record.head().job.clone(), Asked::Run(record.into()), lang).await?, lang))
}

pub async fn why_task(operations: &Operations, job: JobKey, key: &str, lang: Lang) -> Result<Why> {
    let task = operations.stored_task(&job, key).await?;
    match task.view().run_id {
        Some(run) => why_run(operations, run, lang).await,
        None => Ok(task::explain_unfired(
            operations.job(&job).await?,
            job,
            &task.task,
            (operations.clock.now().wall, operations.cluster.zone),
            lang,
        )),
    }
}

pub(crate) fn explain(case: &Case, lang: Lang) -> Why {
    let mut teller = Teller { case, lang, story: Vec::new(), advice: Vec::new() };
    let summary = teller.tell();
    let Teller { mut story, mut advice, .. } = teller;
    // Those with no time are conclusions, and come last.
    story.sort_by_key(|sentence| sentence.at.unwrap_or(Timestamp::MAX));
    advice.dedup();
    Why { job: case.key.clone(), zone: case.zone.name().into(), due: case.due, summary, story, advice }
}
