//! Apps, and the cluster.

use axum::Json;
use axum::http::StatusCode;
use jetjob_admin_control::Operations;
use jetjob_api::{App, Cluster, Page};

use crate::answers::{all, changed};
use crate::extract::{Nothing, Params, Path};
use crate::rejection::Answer;

/// List the apps that have a job, an executor or settings
#[utoipa::path(get, path = "/apps", operation_id = "list_apps",
    responses((status = 200, description = "All of them, in one page", body = Page<App>)))]
pub async fn list(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<App>>> {
    Ok(all(operations.apps().await?))
}

/// Stop the schedules of all of an app's jobs
#[utoipa::path(post, path = "/apps/{app}/pause", operation_id = "pause_app",
    responses(
        (status = 200, description = "Paused", body = App),
        (status = 202, description = "Stored, but not in effect for every job yet", body = App)))]
pub async fn pause(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<(StatusCode, Json<App>)> {
    Ok(changed(operations.set_app_paused(path.name("app")?, true).await?))
}

/// Start an app's schedules again
#[utoipa::path(post, path = "/apps/{app}/resume", operation_id = "resume_app",
    responses(
        (status = 200, description = "Resumed", body = App),
        (status = 202, description = "Stored, but not in effect for every job yet", body = App)))]
pub async fn resume(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<(StatusCode, Json<App>)> {
    Ok(changed(operations.set_app_paused(path.name("app")?, false).await?))
}

/// Describe the cluster, as this admin sees it
#[utoipa::path(get, path = "/cluster", operation_id = "get_cluster",
    responses((status = 200, description = "The cluster", body = Cluster)))]
pub async fn cluster(operations: Operations, _: Params<Nothing>) -> Json<Cluster> {
    Json(jetjob_admin_insight::describe_cluster(&operations).await)
}
