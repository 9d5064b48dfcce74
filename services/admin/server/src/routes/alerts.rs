//! Open alerts, and each app's settings for them.

use axum::Json;
use jetjob_api::{AppSettings, Difference, Notice, Page, Role};
use jetjob_protocol::limits::ALERT_CHANNELS;

use super::Backend;
use super::extract::{self, Body, Nothing, Params, Path};
use super::insight::InLang;
use super::problem::{Failure, Result, did_you_mean};
use crate::alerts::open_alerts;

/// List the alerts that are open
#[utoipa::path(get, path = "/alerts", operation_id = "list_alerts", params(InLang),
    responses((status = 200, description = "The latest notice of each, newest first, with the figures of now", body = Page<Notice>)))]
pub async fn list(backend: Backend, Params(query): Params<InLang>) -> Result<Json<Page<Notice>>> {
    let lang = extract::lang(query.lang.as_deref())?;
    let items = open_alerts(&backend.node, &backend.index, |app| backend.caller.sees(app), lang).await?;
    Ok(Json(Page { items, next_cursor: None }))
}

/// Read an app's settings
#[utoipa::path(get, path = "/apps/{app}/settings", operation_id = "get_app_settings",
    responses((status = 200, description = "The settings, or their defaults", body = AppSettings)))]
pub async fn settings(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<AppSettings>> {
    Ok(Json(backend.node.alerts.settings.get(path.app(Role::Viewer)?).await?.value.unwrap_or_default()))
}

/// Replace an app's settings
#[utoipa::path(put, path = "/apps/{app}/settings", operation_id = "put_app_settings", request_body = AppSettings,
    responses((status = 200, description = "The settings", body = AppSettings)))]
pub async fn put_settings(backend: Backend, path: Path, _: Params<Nothing>, body: Body) -> Result<Json<AppSettings>> {
    let (app, settings, alerts) = (path.app(Role::Admin)?, body.required::<AppSettings>()?, &backend.node.alerts);
    let channels = alerts.audiences().await?.carriers;
    if settings.alerts.len() > ALERT_CHANNELS {
        return Err(Failure::field("alerts", format!("names at most {ALERT_CHANNELS} channels")));
    } else if let Some(name) = settings.alerts.iter().find(|name| !channels.contains(*name)) {
        let near = did_you_mean(name, channels.iter().map(String::as_str));
        return Err(Failure::field("alerts", format!("there is no channel {name} that carries alerts{near}")));
    }
    let kept = Some(settings.clone()).filter(|settings| *settings != AppSettings::default());
    let describe = |old: Option<&AppSettings>, _: Option<&_>| {
        backend.entry("app.settings", Some(app), app, Difference::between(&old.cloned().unwrap_or_default(), &settings))
    };
    backend.change_on_record(&alerts.settings, app, |_| Ok(kept.clone()), describe).await?;
    Ok(Json(settings))
}
