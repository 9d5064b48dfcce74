//! Requests that a job's owner carries out: a run by hand, a kill.

use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use jetjob_admin_control::{IDEMPOTENCY_KEY, Operations};
use jetjob_api::{KillRequest, Pending, Run, RunRequest};

use crate::answers::carried;
use crate::extract::{Body, Nothing, Params, Path};
use crate::rejection::Answer;

/// Run a job now
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/runs", operation_id = "run_job",
    request_body = Option<RunRequest>,
    params(("Idempotency-Key" = Option<String>, Header, description = "A repeat with this key gives the same run"),
        ("traceparent" = Option<String>, Header, description = "The run joins this trace, if tracing is on")),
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
    // W3C Trace Context has a wrong one ignored.
    let traceparent = headers.get("traceparent").and_then(|value| value.to_str().ok()?.parse().ok());
    Ok(carried(StatusCode::CREATED, operations.run_now(path.job()?, body.optional(), key, traceparent).await?))
}

/// Stop a run, which is then not retried
#[utoipa::path(post, path = "/runs/{id}/kill", operation_id = "kill_run", request_body = Option<KillRequest>,
    responses(
        (status = 200, description = "The run, which stays `running` until its handlers have stopped", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn kill(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    Ok(carried(StatusCode::OK, operations.kill(path.run(&operations).await?, body.optional()?).await?))
}
