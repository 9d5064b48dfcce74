//! Many jobs in one request.

use axum::Json;
use axum::http::StatusCode;
use jetjob_admin_control::{Failure, JobSet, Operations, Result, off_thread};
use jetjob_api::{Applied, ApplyRequest, JobOr, Planned, Preview, PreviewRequest};
use serde_json::value::RawValue;

use crate::answers::changed;
use crate::extract::{Body, Nothing, Params, SmallBody};
use crate::json;
use crate::rejection::Answer;

/// Create or replace several jobs
///
/// If any of them is wrong, none is saved.
#[utoipa::path(post, path = "/apply", request_body = ApplyRequest,
    responses(
        (status = 200, description = "What became of each job, in order, then those pruned, and then the rules", body = [JobOr<Applied>]),
        (status = 202, description = "Stored, but not all in effect yet", body = [JobOr<Applied>])))]
pub async fn apply(
    operations: Operations,
    _: Params<Nothing>,
    body: Body,
) -> Answer<(StatusCode, Json<Vec<JobOr<Applied>>>)> {
    Ok(changed(operations.apply(read_set(body).await?).await?))
}

/// Say what an apply would change, and change nothing
#[utoipa::path(post, path = "/plan", request_body = ApplyRequest,
    responses((status = 200, description = "Each job in order, then those pruned, and then the rules", body = [JobOr<Planned>])))]
pub async fn plan(operations: Operations, _: Params<Nothing>, body: Body) -> Answer<Json<Vec<JobOr<Planned>>>> {
    Ok(Json(operations.plan(read_set(body).await?).await?))
}

/// Say when a schedule would fire if it were set now
#[utoipa::path(post, path = "/preview", request_body = PreviewRequest,
    responses((status = 200, description = "Its next times", body = Preview)))]
pub async fn preview(operations: Operations, _: Params<Nothing>, body: SmallBody) -> Answer<Json<Preview>> {
    Ok(Json(operations.preview(body.required()?).await?))
}

async fn read_set(body: Body) -> Result<JobSet, Failure> {
    // Up to 16 MiB of parsing must not hold up a thread that partitions run on.
    off_thread(move || {
        let (rest, texts) = body.with_list("jobs")?;
        let parse =
            |(position, text): (usize, &&RawValue)| json::parse(&format!("jobs[{position}]"), text.get().as_bytes());
        JobSet::read(texts.iter().enumerate().map(parse), rest)
    })
    .await
}
