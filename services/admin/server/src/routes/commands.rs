//! Requests that a job's owner carries out: a run by hand, a backfill, a kill.

use crate::rejection::Answer;
use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jetjob_admin_control::{Carried, IDEMPOTENCY_KEY, Operations};
use jetjob_api::{BackfillRequest, Backfilled, KillRequest, Pending, Run, RunRequest};

use crate::extract::{Body, Nothing, Params, Path};

/// Run a job now
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/runs", operation_id = "run_job",
    request_body = Option<RunRequest>,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key gives the same run")),
    responses(
        (status = 201, description = "The run", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn run_now(
    operations: Operations,
    path: Path,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    let key = headers.get(IDEMPOTENCY_KEY).map(|key| key.as_bytes());
    Ok(answer(StatusCode::CREATED, operations.run_now(path.job()?, body.optional(), key).await?))
}

/// Run the ticks of a range that have no run
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/backfill", operation_id = "backfill_job",
    request_body = BackfillRequest,
    responses(
        (status = 200, description = "How many ticks will run", body = Backfilled),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn backfill(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(answer(StatusCode::OK, operations.backfill(path.job()?, body.required()).await?))
}

/// Stop a run, which is then not retried
#[utoipa::path(post, path = "/runs/{id}/kill", operation_id = "kill_run", request_body = Option<KillRequest>,
    responses(
        (status = 200, description = "The run, which stays `running` until its handlers have stopped", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn kill(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(answer(StatusCode::OK, operations.kill(path.run()?, body.optional()?).await?))
}

fn answer(done: StatusCode, outcome: Carried<impl serde::Serialize>) -> Response {
    match outcome {
        Carried::Out(value) => (done, Json(value)).into_response(),
        Carried::Later(pending) => (StatusCode::ACCEPTED, Json(pending)).into_response(),
    }
}
