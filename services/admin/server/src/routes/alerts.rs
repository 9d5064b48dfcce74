//! Open alerts, and each app's settings for them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{AppSettings, AppSettingsView, OpenAlert, Page};

use super::insight::InLang;
use crate::answers::{all, revised};
use crate::extract::{self, Body, Conditions, Nothing, Params, Path};
use crate::rejection::Answer;
use crate::shared::Shared;

/// List the alerts that are open
#[utoipa::path(get, path = "/alerts", operation_id = "list_alerts", params(InLang),
    responses((status = 200, description = "The latest notice of each, newest first, with the figures of now", body = Page<OpenAlert>)))]
pub async fn list(
    State(shared): State<Shared>,
    operations: Operations,
    Params(query): Params<InLang>,
) -> Answer<Json<Page<OpenAlert>>> {
    Ok(all(shared.services()?.alerts.open(&operations.caller, extract::lang(query.lang.as_deref())?).await?))
}

/// Read an app's settings
#[utoipa::path(get, path = "/apps/{app}/settings", operation_id = "get_app_settings",
    responses((status = 200, description = "The settings, or their defaults", body = AppSettingsView)))]
pub async fn settings(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    let view = operations.app_settings(path.name("app")?).await?;
    Ok(revised(StatusCode::OK, view.revision, view))
}

/// Replace an app's settings
#[utoipa::path(put, path = "/apps/{app}/settings", operation_id = "put_app_settings", request_body = AppSettings,
    params(Conditions),
    responses((status = 200, description = "The settings", body = AppSettingsView)))]
pub async fn put_settings(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    let app = path.name("app")?;
    let view = operations.put_app_settings(app, body.document(app, &["revision"]), &condition).await?;
    Ok(revised(StatusCode::OK, view.revision, view))
}
