//! Apps, and the cluster.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{App, Cluster, Page, Quotas, QuotasView};

use crate::answers::{all, changed, revised};
use crate::extract::{Body, Conditions, Nothing, Params, Path};
use crate::rejection::Answer;

/// List the apps that have a job, an executor, settings or quotas, with what each uses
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

/// Read an app's quotas
#[utoipa::path(get, path = "/apps/{app}/quotas", operation_id = "get_app_quotas",
    responses((status = 200, description = "The quotas. The list of apps has what each uses", body = QuotasView)))]
pub async fn quotas(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    let view = operations.quotas(path.name("app")?).await?;
    Ok(revised(StatusCode::OK, view.revision, view))
}

/// Replace an app's quotas
#[utoipa::path(put, path = "/apps/{app}/quotas", operation_id = "put_app_quotas", request_body = Quotas,
    params(Conditions),
    responses((status = 200, description = "The quotas", body = QuotasView)))]
pub async fn put_quotas(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    let app = path.name("app")?;
    let view = operations.put_quotas(app, body.document(app, &["revision"]), &condition).await?;
    Ok(revised(StatusCode::OK, view.revision, view))
}

/// Describe the cluster, as this admin sees it
#[utoipa::path(get, path = "/cluster", operation_id = "get_cluster",
    responses((status = 200, description = "The cluster", body = Cluster)))]
pub async fn cluster(operations: Operations, _: Params<Nothing>) -> Json<Cluster> {
    Json(jetjob_admin_insight::describe_cluster(&operations).await)
}
