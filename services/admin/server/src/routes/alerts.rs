//! Open alerts, and each app's settings for them.

use axum::Json;
use axum::extract::State;
use jetjob_admin_control::Operations;
use jetjob_api::{AppSettings, Notice, Page};

use super::insight::InLang;
use crate::answers::all;
use crate::extract::{self, Body, Nothing, Params, Path};
use crate::rejection::Answer;
use crate::shared::Shared;

/// List the alerts that are open
#[utoipa::path(get, path = "/alerts", operation_id = "list_alerts", params(InLang),
    responses((status = 200, description = "The latest notice of each, newest first, with the figures of now", body = Page<Notice>)))]
pub async fn list(
    State(shared): State<Shared>,
    operations: Operations,
    Params(query): Params<InLang>,
) -> Answer<Json<Page<Notice>>> {
    Ok(all(shared.services()?.alerts.open(&operations.caller, extract::lang(query.lang.as_deref())?).await?))
}

/// Read an app's settings
#[utoipa::path(get, path = "/apps/{app}/settings", operation_id = "get_app_settings",
    responses((status = 200, description = "The settings, or their defaults", body = AppSettings)))]
pub async fn settings(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<AppSettings>> {
    Ok(Json(operations.app_settings(path.name("app")?).await?))
}

/// Replace an app's settings
#[utoipa::path(put, path = "/apps/{app}/settings", operation_id = "put_app_settings", request_body = AppSettings,
    responses((status = 200, description = "The settings", body = AppSettings)))]
pub async fn put_settings(
    operations: Operations,
    path: Path,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Json<AppSettings>> {
    Ok(Json(operations.put_app_settings(path.name("app")?, body.required()).await?))
}
