//! Apps, and the cluster.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::StatusCode;
use futures_util::future::join_all;
use jetjob_api::{App, Cluster, Difference, Page, Role};
use jetjob_engine::presence::Roster;
use jetjob_messages::Lang;
use serde_json::json;

use super::extract::{Nothing, Params, Path};
use super::problem::{Failure, Result, did_you_mean};
use super::{Backend, status_if, warnings};
use crate::index::{Source, jobs};

/// List the apps that have a job, an executor or settings
#[utoipa::path(get, path = "/apps", operation_id = "list_apps",
    responses((status = 200, description = "All of them, in one page", body = Page<App>)))]
pub async fn list(backend: Backend, _: Params<Nothing>) -> Result<Json<Page<App>>> {
    let roster = backend.node.roster();
    let apps = job_counts(&backend, &roster).await?;
    let items = apps.iter().map(|(app, jobs)| view(&backend, app, *jobs, backend.node.is_app_paused(app)));
    Ok(Json(Page { items: items.collect(), next_cursor: None }))
}

/// Stop the schedules of all of an app's jobs
#[utoipa::path(post, path = "/apps/{app}/pause", operation_id = "pause_app",
    responses(
        (status = 200, description = "Paused", body = App),
        (status = 202, description = "Stored, but not in effect for every job yet", body = App)))]
pub async fn pause(backend: Backend, path: Path, _: Params<Nothing>) -> Result<(StatusCode, Json<App>)> {
    set_paused(&backend, path.app(Role::Operator)?, true).await
}

/// Start an app's schedules again
#[utoipa::path(post, path = "/apps/{app}/resume", operation_id = "resume_app",
    responses(
        (status = 200, description = "Resumed", body = App),
        (status = 202, description = "Stored, but not in effect for every job yet", body = App)))]
pub async fn resume(backend: Backend, path: Path, _: Params<Nothing>) -> Result<(StatusCode, Json<App>)> {
    set_paused(&backend, path.app(Role::Operator)?, false).await
}

/// Describe the cluster, as this admin sees it
#[utoipa::path(get, path = "/cluster", operation_id = "get_cluster",
    responses((status = 200, description = "The cluster", body = Cluster)))]
pub async fn cluster(Backend { node, index, .. }: Backend, _: Params<Nothing>) -> Json<Cluster> {
    Json(Cluster {
        index_lag: index.measure_lag().await,
        info: node.cluster.clone(),
        level: node.level(),
        admin: node.id.to_string(),
        owners: node.owners(),
        malformed_messages: node.malformed(),
    })
}

async fn set_paused(backend: &Backend, app: &str, paused: bool) -> Result<(StatusCode, Json<App>)> {
    let (node, roster) = (&backend.node, backend.node.roster());
    let apps = job_counts(backend, &roster).await?;
    let Some(jobs) = apps.get(app).copied().or(node.is_app_paused(app).then_some(0)) else {
        let near = did_you_mean(app, apps.keys().map(String::as_str));
        return Err(Failure::not_found("app_not_found", format!("app {app} has no job and no executor{near}")));
    };
    let differences = Difference::between(&json!({"paused": node.is_app_paused(app)}), &json!({"paused": paused}));
    let entry = backend.entry(if paused { "app.pause" } else { "app.resume" }, Some(app), app, differences);
    let revision = backend.on_record(entry, async { Ok(node.set_app_paused(app, paused).await?) }).await?;
    let answers = join_all((0..node.cluster.partitions).map(|partition| node.confirm(partition, 0, revision))).await;
    Ok((status_if(!answers.contains(&false), StatusCode::OK), Json(view(backend, app, jobs, paused))))
}

async fn job_counts(backend: &Backend, roster: &Roster) -> Result<BTreeMap<String, u64>> {
    backend.index.catch_up(Source::Jobs).await?;
    let mut apps = backend.index.jobs(jobs::counts).await?;
    // The list outlasts an outage of NATS, without the apps that have only settings.
    let settings = backend.node.alerts.settings.all().await.unwrap_or_default();
    for app in roster.apps.keys().map(ToString::to_string).chain(settings.keys().cloned()) {
        apps.entry(app).or_default();
    }
    apps.retain(|app, _| backend.caller.sees(app));
    Ok(apps)
}

fn view(backend: &Backend, app: &str, jobs: u64, paused: bool) -> App {
    let roster = &backend.node.roster();
    let online = Vec::from_iter(roster.online(app));
    let warning = match online.len() {
        0 if jobs > 0 => Some(format!("no executor is online{}", warnings::near_app(roster, &backend.caller, app))),
        _ => warnings::handler_sets(Lang::En, &online)
            .map(|sets| format!("its online executors have differing handlers: {sets}")),
    };
    App { name: app.into(), paused, jobs, executors_online: online.len() as u32, warnings: Vec::from_iter(warning) }
}
