//! Executors, as their heartbeats show them.

use axum::Json;
use axum::http::StatusCode;
use jetjob_admin_control::Operations;
use jetjob_api::{Executor, Page};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::answers::{all, changed};
use crate::extract::{Nothing, Params, Path};
use crate::rejection::Answer;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
}

/// List the executors that were heard from in the last ten minutes
#[utoipa::path(get, path = "/executors", operation_id = "list_executors", params(Listing),
    responses((status = 200, description = "All of them, in one page", body = Page<Executor>)))]
pub async fn list(operations: Operations, Params(query): Params<Listing>) -> Answer<Json<Page<Executor>>> {
    Ok(all(operations.executors(query.app)?))
}

/// Let an executor finish what it holds and take nothing new
#[utoipa::path(post, path = "/apps/{app}/executors/{executor}/drain", operation_id = "drain_executor",
    responses(
        (status = 200, description = "The executors with this name or instance ID", body = Page<Executor>),
        (status = 202, description = "Sent, but their heartbeats do not show it yet", body = Page<Executor>)))]
pub async fn drain(
    operations: Operations,
    path: Path,
    _: Params<Nothing>,
) -> Answer<(StatusCode, Json<Page<Executor>>)> {
    Ok(changed(operations.set_drained(path.name("app")?, path.text("executor"), true).await?))
}

/// Let a drained executor take work again
#[utoipa::path(post, path = "/apps/{app}/executors/{executor}/undrain", operation_id = "undrain_executor",
    responses(
        (status = 200, description = "The executors with this name or instance ID", body = Page<Executor>),
        (status = 202, description = "Sent, but their heartbeats do not show it yet", body = Page<Executor>)))]
pub async fn undrain(
    operations: Operations,
    path: Path,
    _: Params<Nothing>,
) -> Answer<(StatusCode, Json<Page<Executor>>)> {
    Ok(changed(operations.set_drained(path.name("app")?, path.text("executor"), false).await?))
}
