//! The steps of a workflow's run.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::Operations;
use jetjob_api::{ActionKind, DecisionRequest, Item, MarkRequest, Page, Pending, ResumeRequest, Run, Status, Step};
use serde::Deserialize;
use utoipa::IntoParams;

use super::runs::status;
use crate::answers::carried;
use crate::extract::{self, Body, Nothing, Params, Path};
use crate::rejection::Answer;

/// Read a step
#[utoipa::path(get, path = "/runs/{id}/steps/{step}", operation_id = "get_step",
    responses((status = 200, description = "The step as a brief run has it, and its output", body = Step)))]
pub async fn get(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<Step>> {
    Ok(Json(operations.step(path.run(&operations).await?, path.text("step")).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// `failed` stands for every end but a success.
    #[param(value_type = Option<Status>, inline)]
    status: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// List the items of a step's `for_each`, in order
#[utoipa::path(get, path = "/runs/{id}/steps/{step}/items", operation_id = "list_items", params(Listing),
    responses((status = 200, description = "A page of items", body = Page<Item>)))]
pub async fn items(operations: Operations, path: Path, Params(query): Params<Listing>) -> Answer<Json<Page<Item>>> {
    let only = query.status.as_deref().map(status).transpose()?;
    let page =
        (extract::cursor(query.cursor.as_deref())?.unwrap_or(0), extract::limit(query.limit.as_deref(), 100, 1000)?);
    Ok(Json(operations.items(path.run(&operations).await?, path.text("step"), only, page).await?))
}

/// Run the steps that failed or never ran, and keep those that succeeded
///
/// The run keeps its ID.
#[utoipa::path(post, path = "/runs/{id}/resume", operation_id = "resume_run", request_body = Option<ResumeRequest>,
    responses(
        (status = 200, description = "The run, with brief steps", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn resume(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    let id = path.run(&operations).await?;
    Ok(carried(StatusCode::OK, operations.resume(id, body.optional()).await?))
}

/// Say yes to a step that waits for approval
#[utoipa::path(post, path = "/runs/{id}/steps/{step}/approve", operation_id = "approve_step", request_body = Option<DecisionRequest>,
    responses(
        (status = 200, description = "The run, with brief steps", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn approve(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    let id = path.run(&operations).await?;
    Ok(carried(StatusCode::OK, operations.decide(id, path.text("step"), ActionKind::Approve, body.optional()).await?))
}

/// Say no to a step that waits for approval, which fails it
#[utoipa::path(post, path = "/runs/{id}/steps/{step}/reject", operation_id = "reject_step", request_body = Option<DecisionRequest>,
    responses(
        (status = 200, description = "The run, with brief steps", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn reject(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    let id = path.run(&operations).await?;
    Ok(carried(StatusCode::OK, operations.decide(id, path.text("step"), ActionKind::Reject, body.optional()).await?))
}

/// Count a step as done, and go on with the steps after it
#[utoipa::path(post, path = "/runs/{id}/steps/{step}/mark-succeeded", operation_id = "mark_step_succeeded", request_body = Option<MarkRequest>,
    responses(
        (status = 200, description = "The run, with brief steps", body = Run),
        (status = 202, description = "Stored, to be carried out by the job's next owner", body = Pending)))]
pub async fn mark_succeeded(operations: Operations, path: Path, _: Params<Nothing>, body: Body) -> Answer<Response> {
    let id = path.run(&operations).await?;
    Ok(carried(StatusCode::OK, operations.mark_succeeded(id, path.text("step"), body.optional()).await?))
}
