//! What the console's overview and a job's page show.

use jetjob_admin_control::{Failure, Operations, Result};
use jetjob_admin_history::signals::MINUTE_MS;
use jetjob_admin_history::{Record, Source, jobs};
use jetjob_api::{FailingJob, Link, Role, Tally, Upcoming};
use jetjob_protocol::{JobKey, Period, Timestamp};

const MOST_LINKS: usize = 200;
const MOST_STEPS: i64 = 1000;

/// The links between parents and children around a job.
pub async fn family(operations: &Operations, key: JobKey) -> Result<Vec<Link>> {
    let caller = operations.caller.clone();
    caller.need(key.app(), Role::Viewer)?;
    operations.index.catch_up(Source::Jobs).await?;
    let links =
        operations.index.ask(move |it| jobs::family(it, &key, |job| caller.sees(job.app()), MOST_LINKS)).await?;
    Ok(links.into_iter().collect())
}

/// Outcomes and lateness in each step up to now.
pub async fn stats(
    operations: &Operations,
    app: Option<String>,
    from: Option<Timestamp>,
    step: Option<Period>,
) -> Result<Vec<Tally>> {
    let (apps, now) = (operations.caller.scope(app)?, operations.clock.now().wall);
    let step = step.unwrap_or(Period(30 * MINUTE_MS));
    if step.0 < MINUTE_MS || step.0 % MINUTE_MS != 0 {
        return Err(Failure::parameter("step", "must be whole minutes"));
    }
    let from = from.unwrap_or(now - 1440 * MINUTE_MS).min(now);
    let from = from - from.0 % step.0;
    let steps = (now - from) / step.0 + 1;
    if steps > MOST_STEPS {
        return Err(Failure::parameter("step", format!("gives {steps} steps, and at most {MOST_STEPS} are allowed")));
    }
    operations.index.catch_up(Source::Journal).await?;
    Ok(operations.index.tallies(apps, from, step, steps as usize).await?)
}

pub async fn upcoming(
    operations: &Operations,
    app: Option<String>,
    tag: Option<String>,
    limit: usize,
) -> Result<Vec<Upcoming>> {
    Ok(operations.scheduler.owners.upcoming(operations.caller.scope(app)?, tag, limit).await)
}

/// The jobs that have unresolved failures, the one with the newest first.
pub async fn failing(operations: &Operations, app: Option<String>, limit: usize) -> Result<Vec<FailingJob>> {
    let apps = operations.caller.scope(app)?;
    operations.index.catch_up(Source::Jobs).await?;
    operations.index.catch_up(Source::Journal).await?;
    let show = |(count, newest): (u64, Record)| {
        let head = newest.head();
        let at = head.ended_at.unwrap_or(head.created_at);
        FailingJob { job: head.job.clone(), count, run_id: head.id, status: head.status, at }
    };
    Ok(operations.index.failing(apps, limit).await?.into_iter().map(show).collect())
}
