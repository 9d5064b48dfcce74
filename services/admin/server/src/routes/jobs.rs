//! Jobs, one at a time and in lists.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::{Changed, JobFilter, Operations, Precondition};
use jetjob_api::{CanaryComparison, JobView, Page, PauseRequest, RenameRequest};
use jetjob_job::Job;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::answers::{all, created_if, revised, status_if};
use crate::extract::{self, Body, Conditions, Nothing, Params, Path};
use crate::rejection::Answer;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// Words to find, in any order, in the app, name, handler, description, owner or tags.
    q: Option<String>,
    /// Only jobs with exactly this tag.
    tag: Option<String>,
    #[param(value_type = Option<bool>)]
    paused: Option<String>,
    /// How many of each job's latest runs to give in `state.recent`.
    #[param(value_type = Option<u32>, maximum = 20, default = 0)]
    recent: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// List jobs, by app and name
#[utoipa::path(get, path = "/jobs", operation_id = "list_jobs", params(Listing),
    responses((status = 200, description = "A page of jobs", body = Page<JobView>)))]
pub async fn list(operations: Operations, Params(query): Params<Listing>) -> Answer<Json<Page<JobView>>> {
    let (paused, recent) =
        (extract::parsed("paused", query.paused.as_deref())?, extract::parsed("recent", query.recent.as_deref())?);
    let limit = extract::limit(query.limit.as_deref(), 100, 1000)?;
    let after = extract::cursor(query.cursor.map(|dotted| dotted.replace('.', "/")).as_deref())?;
    let words = extract::parsed("q", query.q.as_deref())?.unwrap_or_default();
    let filter = JobFilter { app: query.app, words, tag: query.tag, paused, recent: recent.unwrap_or(0), after, limit };
    Ok(Json(operations.jobs(filter).await?))
}

/// Read a job
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}", operation_id = "get_job",
    responses((status = 200, description = "The job; its revision is also the ETag", body = JobView)))]
pub async fn get(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    Ok(answer(StatusCode::OK, operations.job(&path.job()?).await?))
}

/// Create or replace a job
#[utoipa::path(put, path = "/apps/{app}/jobs/{name}", operation_id = "put_job", request_body = Job,
    params(Conditions),
    responses(
        (status = 200, description = "Replaced, or unchanged", body = JobView),
        (status = 201, description = "Created", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn put(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    Ok(saved(operations.save_job(&path.job()?, body.object(), &condition).await?))
}

/// Delete a job
#[utoipa::path(delete, path = "/apps/{app}/jobs/{name}", operation_id = "delete_job",
    params(Conditions),
    responses(
        (status = 204, description = "Deleted"),
        (status = 202, description = "Stored, but not in effect yet")))]
pub async fn delete(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<StatusCode> {
    Ok(status_if(operations.delete_job(&path.job()?, &condition).await?.is_in_effect, StatusCode::NO_CONTENT))
}

/// Stop a job's schedule until it is resumed
///
/// No apply, save or restore ends this pause. If the job is paused by hand already, that pause stays as it is.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/pause", operation_id = "pause_job",
    request_body = Option<PauseRequest>,
    responses(
        (status = 200, description = "Paused", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn pause(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    Ok(saved((operations.pause_job(&path.job()?, body.optional(), &condition).await?, false)))
}

/// Start a job's schedule again
///
/// This ends a pause by hand, and takes `paused` out of the definition.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/resume", operation_id = "resume_job",
    responses(
        (status = 200, description = "Resumed", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn resume(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<Response> {
    Ok(saved((operations.resume_job(&path.job()?, &condition).await?, false)))
}

/// Rename a job, or move it to another app
///
/// It keeps its history, versions, pause, ticks, idempotency keys and parents.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/rename", operation_id = "rename_job", request_body = RenameRequest,
    params(Conditions),
    responses(
        (status = 200, description = "Renamed", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn rename(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    Ok(saved((operations.rename_job(&path.job()?, body.required(), &condition).await?, false)))
}

pub fn saved((Changed { value, is_in_effect }, is_new): (Changed<JobView>, bool)) -> Response {
    answer(status_if(is_in_effect, created_if(is_new)), value)
}

fn answer(status: StatusCode, view: JobView) -> Response {
    revised(status, view.revision, view)
}

/// Compare a job's canary with its other executors
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/canary", operation_id = "compare_canary",
    responses((status = 200, description = "For the job, or for each step with a canary", body = Page<CanaryComparison>)))]
pub async fn canary(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<Page<CanaryComparison>>> {
    Ok(all(operations.compare_canaries(&path.job()?).await?))
}
