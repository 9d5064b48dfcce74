//! Saves many jobs in one request.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::http::StatusCode;
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_protocol::JobKey;
use jetjob_protocol::api::{Applied, ApplyRequest, Change};
use jetjob_protocol::job::{FieldError, Job};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::extract::{Body, Nothing, Params};
use super::problem::{Failure, MOST_ERRORS, Result, wrong};
use super::saving::{IfMatch, change_of, encode, is_same};
use super::warnings::Warner;
use super::{Backend, batch, status_if};
use crate::index::jobs::{self, Saved};
use crate::index::{Freshness, Source};

const IN_FLIGHT: usize = 128;
/// Bounds the bytes in flight, for requests whose jobs are large.
const GROUP_BYTES: usize = 4 << 20;

/// Create or replace several jobs
///
/// If any of them is wrong, none is saved.
#[utoipa::path(post, path = "/apply", request_body = ApplyRequest,
    responses(
        (status = 200, description = "What became of each job, in order", body = Vec<Applied>),
        (status = 202, description = "Stored, but not all in effect yet", body = Vec<Applied>)))]
pub async fn apply(backend: Backend, _: Params<Nothing>, body: Body) -> Result<(StatusCode, Json<Vec<Applied>>)> {
    // Up to 16 MiB of parsing must not hold up a thread that partitions run on.
    let jobs = off_thread(move || read_jobs(&body.required::<ApplyRequest>()?.jobs)).await?;
    let saved = read_saved(&backend, jobs.iter().map(|(key, _)| key.clone()).collect()).await?;
    let children = jobs.iter().map(|(key, job)| (key.clone(), job.children.clone())).collect();
    let children = backend.check_children(children).await?;

    let (checker, mut errors) = (backend.clone(), children.errors);
    let checked = off_thread(move || {
        let refusals = jobs.iter().zip(&saved).map(|((_, job), old)| checker.check_schedule(job, old.job.as_ref()));
        errors.extend((0..).zip(refusals).filter_map(|(position, check)| Some((position, check.err()?))));
        if !errors.is_empty() {
            errors.sort_by_key(|(position, _)| *position);
            return Err(Failure::invalid(errors.into_iter().map(|(at, error)| within(at, error)).collect()));
        }
        Ok(jobs.into_iter().zip(saved).collect())
    });
    let (checked, writer) = (checked.await?, backend.clone());

    // A task of its own, so that a client that hangs up does not leave half of the jobs saved.
    let mut applied = tokio::spawn(write(writer, checked)).await.map_err(Failure::unavailable)??;
    for (position, warning) in children.warnings {
        applied[position].warnings.push(warning);
    }
    let is_in_effect = backend.confirm(applied.iter().map(|applied| (&applied.job, applied.revision))).await;
    Ok((status_if(is_in_effect, StatusCode::OK), Json(applied)))
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::unavailable)?
}

fn within(position: usize, FieldError { field, message }: FieldError) -> FieldError {
    let field = if field == "job" { format!("jobs[{position}]") } else { format!("jobs[{position}].{field}") };
    FieldError { field, message }
}

fn read_jobs(values: &[Value]) -> Result<Vec<(JobKey, Job)>> {
    let (mut jobs, mut errors, mut positions) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (position, value) in values.iter().enumerate() {
        let read = Job::from_value(value).and_then(|job| {
            let key = job.key().map_err(|cause| vec![wrong("name", cause)])?;
            match *positions.entry(key.clone()).or_insert(position) {
                first if first == position => Ok((key, job)),
                first => Err(vec![wrong("name", format!("{key} is given twice, first as jobs[{first}]"))]),
            }
        });
        match read {
            Ok(job) => jobs.push(job),
            Err(_) if errors.len() >= MOST_ERRORS => break,
            Err(its) => errors.extend(its.into_iter().map(|error| within(position, error))),
        }
    }
    if errors.is_empty() { Ok(jobs) } else { Err(Failure::invalid(errors)) }
}

/// From the index if it is current, which saves a request for each job.
async fn read_saved(backend: &Backend, keys: Vec<JobKey>) -> Result<Vec<Saved>> {
    if matches!(backend.index.catch_up(Source::Jobs).await, Ok(Freshness::Current)) {
        return Ok(backend.index.jobs(move |sql| keys.iter().map(|key| jobs::get(sql, key)).collect()).await?);
    }
    let reads = stream::iter(keys).map(|key| async move { backend.saved(&key).await });
    let saved: Result<_> = reads.buffered(IN_FLIGHT).try_collect().await;
    saved.map_err(|failure| Failure { detail: format!("nothing was saved: {}", failure.detail), ..failure })
}

/// A job that has passed every check, and what it replaces.
type Checked = ((JobKey, Job), Saved);

/// Goes group by group, and stops after a group in which a write failed.
async fn write(backend: Backend, jobs: Vec<Checked>) -> Result<Vec<Applied>> {
    let size = |job: &Job| 1024 + job.params.len() + job.script.as_ref().map_or(0, |script| script.source.len());
    let largest = jobs.iter().map(|((_, job), _)| size(job)).max().unwrap_or(1);
    let has_batches = jobs.len() > 1 && batch::is_allowed(&backend.node.bulk).await;
    let roster = backend.node.roster();
    let mut warner = Warner::new(&roster);
    let (mut applied, mut failures) = (Vec::with_capacity(jobs.len()), Vec::new());
    for group in jobs.chunks((GROUP_BYTES / largest).clamp(1, batch::MOST_WRITES)) {
        let together = if has_batches { write_together(&backend, group).await } else { None };
        let mut outcomes = match together {
            Some(outcomes) => outcomes.into_iter().map(Ok).collect(),
            None => write_each(&backend, group).await,
        };
        if has_batches {
            outcomes.resize_with(group.len(), || Err(Failure::unavailable("its batch was sent, and not confirmed")));
        }
        for (((key, job), _), outcome) in group.iter().zip(outcomes) {
            let warnings = Vec::from_iter(warner.about(job));
            match outcome {
                Ok((change, revision)) => applied.push(Applied { job: key.clone(), change, revision, warnings }),
                Err(failure) => failures.push((applied.len() + failures.len(), failure)),
            }
        }
        if !failures.is_empty() {
            return Err(partly_applied(jobs.len(), applied.len(), failures));
        }
    }
    Ok(applied)
}

/// `None` if the batch failed, say because one of its jobs was changed meanwhile.
async fn write_together(backend: &Backend, group: &[Checked]) -> Option<Vec<(Change, u64)>> {
    let (mut writes, mut places) = (Vec::new(), Vec::new());
    for (place, ((key, job), old)) in group.iter().enumerate() {
        if !is_same(Some(job), old.job.as_ref()) {
            writes.push(batch::Write { key, expected: old.revision, value: encode(job) });
            places.push(place);
        }
    }
    let first = batch::store(&backend.node.bulk, writes).await.ok()?;
    let mut outcomes: Vec<_> = group.iter().map(|(_, old)| (Change::Unchanged, old.revision)).collect();
    for (place, revision) in places.into_iter().zip(first..) {
        outcomes[place] = (change_of(&group[place].1), revision);
    }
    Some(outcomes)
}

/// After the first failure no further write begins, so the outcomes may be fewer than the jobs.
async fn write_each(backend: &Backend, group: &[Checked]) -> Vec<Result<(Change, u64)>> {
    let has_failed = &AtomicBool::new(false);
    let places = stream::iter(0..group.len()).take_while(|_| std::future::ready(!has_failed.load(Ordering::Relaxed)));
    let writes = places.map(|place| async move {
        let ((key, job), old) = &group[place];
        let outcome = backend.change_job(key, old.clone(), &IfMatch::default(), |_| Ok(Some(job.clone()))).await;
        has_failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
        outcome.map(|(change, saved)| (change, saved.revision))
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
