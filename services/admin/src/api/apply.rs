//! Saves many jobs in one request.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use jetjob_protocol::api::{Applied, ApplyRequest};
use jetjob_protocol::job::Job;

use super::extract::{Body, Nothing, Params};
use super::plan::{IN_FLIGHT, Step};
use super::problem::{Failure, Result, wrong};
use super::saving::{IfMatch, change_of, is_same};
use super::{Backend, batch, status_if};
use crate::documents::Role;
use crate::index::jobs::Saved;

/// Bounds the bytes in flight, for requests whose jobs are large.
const GROUP_BYTES: usize = 4 << 20;

/// What a write replaced, and its revision.
type Written = (Saved, u64);

/// Create or replace several jobs
///
/// If any of them is wrong, none is saved.
#[utoipa::path(post, path = "/apply", request_body = ApplyRequest,
    responses(
        (status = 200, description = "What became of each job, in order, and then those pruned", body = Vec<Applied>),
        (status = 202, description = "Stored, but not all in effect yet", body = Vec<Applied>)))]
pub async fn apply(backend: Backend, _: Params<Nothing>, body: Body) -> Result<(StatusCode, Json<Vec<Applied>>)> {
    let mut steps = backend.prepare(body, Role::Editor).await?;
    let mut applied = write(&backend, &steps).await?;
    let revisions = applied.iter().map(|applied| (&applied.job, applied.revision));
    let (is_in_effect, ()) = tokio::join!(backend.confirm(revisions), backend.add_findings(&mut steps));
    applied.iter_mut().zip(steps).for_each(|(applied, step)| applied.warnings = step.warnings);
    Ok((status_if(is_in_effect, StatusCode::OK), Json(applied)))
}

/// Goes group by group, and stops after a group in which a write failed.
async fn write(backend: &Backend, steps: &[Step]) -> Result<Vec<Applied>> {
    let size = |job: &Job| 1024 + job.params.len() + job.script.as_ref().map_or(0, |script| script.source.len());
    let largest = steps.iter().filter_map(|step| step.new.as_ref().map(size)).max().unwrap_or(1);
    let has_batches = steps.len() > 1 && batch::is_allowed(&backend.node.bulk).await;
    let (mut applied, mut failures) = (Vec::with_capacity(steps.len()), Vec::new());
    for group in steps.chunks((GROUP_BYTES / largest).clamp(1, batch::MOST_WRITES)) {
        let together = if has_batches { write_together(backend, group).await } else { None };
        let mut outcomes = match together {
            Some(outcomes) => outcomes.into_iter().map(Ok).collect(),
            None => write_each(backend, group).await,
        };
        if has_batches {
            outcomes.resize_with(group.len(), || Err(Failure::unavailable("its batch was sent, and not confirmed")));
        }
        let mut entries = Vec::new();
        for (Step { key, new, .. }, outcome) in group.iter().zip(outcomes) {
            match outcome {
                Ok((Saved { job: old, .. }, revision)) => {
                    entries.extend(backend.job_entry(None, key, old.as_ref(), new.as_ref()));
                    let change = change_of(old.as_ref(), new.as_ref());
                    applied.push(Applied { job: key.clone(), change, revision, warnings: Vec::new() });
                }
                Err(failure) => failures.push((applied.len() + failures.len(), failure)),
            }
        }
        backend.node.audit(entries).await;
        if !failures.is_empty() {
            return Err(partly_applied(steps.len(), applied.len(), failures));
        }
    }
    Ok(applied)
}

/// `None` if the batch failed, say because one of its jobs was changed meanwhile.
async fn write_together(backend: &Backend, group: &[Step]) -> Option<Vec<Written>> {
    let (mut writes, mut places) = (Vec::new(), Vec::new());
    for (place, Step { key, old, new, .. }) in group.iter().enumerate() {
        if !is_same(new.as_ref(), old.job.as_ref()) {
            writes.push(batch::Write { key, expected: old.revision, value: new.as_ref().map(|it| backend.encode(it)) });
            places.push(place);
        }
    }
    let first = batch::store(&backend.node.bulk, writes).await.ok()?;
    let mut outcomes: Vec<Written> = group.iter().map(|step| (step.old.clone(), step.old.revision)).collect();
    for (place, revision) in places.into_iter().zip(first..) {
        outcomes[place].1 = revision;
    }
    Some(outcomes)
}

/// After the first failure no further write begins, so the outcomes may be fewer than the jobs.
async fn write_each(backend: &Backend, group: &[Step]) -> Vec<Result<Written>> {
    let has_failed = &AtomicBool::new(false);
    let places = stream::iter(0..group.len()).take_while(|_| std::future::ready(!has_failed.load(Ordering::Relaxed)));
    let writes = places.map(|place| async move {
        let Step { key, old, new, .. } = &group[place];
        let outcome = backend.change_job(key, old.clone(), &IfMatch::default(), |_| Ok(new.clone())).await;
        has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
        outcome.map(|(old, saved)| (old, saved.revision))
    });
    writes.buffered(IN_FLIGHT).collect().await
}

fn partly_applied(total: usize, saved: usize, failures: Vec<(usize, Failure)>) -> Failure {
    let (tried, doubtful) = (saved + failures.len(), failures.len());
    let mut detail = format!(
        "{saved} of {total} jobs are saved; of the first {tried}, the {doubtful} listed in errors are in doubt"
    );
    if tried < total {
        detail += &format!("; jobs[{tried}] and those after it were not written");
    }
    detail += &format!("; applying the same again is safe; {}", failures[0].1.detail);
    let errors = failures.into_iter().map(|(position, failure)| wrong(format!("jobs[{position}]"), failure.detail));
    Failure { errors: errors.collect(), ..Failure::new(StatusCode::SERVICE_UNAVAILABLE, "partly_applied", detail) }
}
