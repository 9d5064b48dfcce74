//! Reruns, dismissals and backfills.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::Operations;
use jetjob_api::{
    BackfillRequest, BackfillStopped, Backfilled, DismissRequest, FailuresRequest, HandledFailures, Pending,
    RerunRequest, Run,
};

use crate::answers::carried;
use crate::extract::{Body, Nothing, Params, Path};
use crate::rejection::Answer;

/// Repeat a run as it was
///
/// The new run has its params, due time, idempotency key, parent and chosen executor, and only its failed shards.
/// A workflow's run is resumed instead, unless something is to be different.
#[utoipa::path(post, path = "/runs/{id}/rerun", operation_id = "rerun_run", request_body = Option<RerunRequest>,
    responses(
        (status = 201, description = "The new run", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn rerun(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(carried(StatusCode::CREATED, operations.rerun(path.run(&operations).await?, body.optional()).await?))
}

/// Close a failure without running anything
#[utoipa::path(post, path = "/runs/{id}/dismiss", operation_id = "dismiss_run", request_body = DismissRequest,
    responses(
        (status = 200, description = "The run, with its resolution", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn dismiss(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(carried(StatusCode::OK, operations.dismiss(path.run(&operations).await?, body.required()).await?))
}

/// Rerun several failures, oldest first
#[utoipa::path(post, path = "/runs/rerun", operation_id = "rerun_failures", request_body = FailuresRequest,
    responses((status = 200, description = "What was done about each", body = HandledFailures)))]
pub async fn rerun_several(operations: Operations, _: Params<Nothing>, body: Body) -> Answer<Json<HandledFailures>> {
    Ok(Json(operations.rerun_failures(body.required()?).await?))
}

/// Dismiss several failures
#[utoipa::path(post, path = "/runs/dismiss", operation_id = "dismiss_failures", request_body = FailuresRequest,
    responses((status = 200, description = "What was done about each", body = HandledFailures)))]
pub async fn dismiss_several(operations: Operations, _: Params<Nothing>, body: Body) -> Answer<Json<HandledFailures>> {
    Ok(Json(operations.dismiss_failures(body.required()?).await?))
}

/// Run the ticks of a range that have no run, or count them
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/backfill", operation_id = "backfill_job",
    request_body = BackfillRequest,
    responses(
        (status = 200, description = "How many ticks will run", body = Backfilled),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn backfill(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(carried(StatusCode::OK, operations.backfill(path.job()?, body.required()).await?))
}

/// Drop the job's backfills and reruns that have not started
#[utoipa::path(delete, path = "/apps/{app}/jobs/{name}/backfill", operation_id = "stop_backfill",
    responses(
        (status = 200, description = "How many will not start", body = BackfillStopped),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn stop_backfill(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    Ok(carried(StatusCode::OK, operations.stop_backfill(path.job()?).await?))
}
