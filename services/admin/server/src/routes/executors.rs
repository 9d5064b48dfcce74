//! Executors, as their heartbeats show them.

use std::time::{Duration, Instant};

use axum::Json;
use axum::http::StatusCode;
use jetjob_api::{Executor, Page, Role};
use jetjob_engine::presence::{Member, Roster};
use jetjob_protocol::subjects;
use jetjob_protocol::wire::{Directive, ExecutorState};
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::{Nothing, Params, Path};
use super::problem::{Failure, Result, did_you_mean};
use super::{Backend, status_if, warnings};
use crate::access::Caller;
use crate::store::to_json;

/// Two heartbeats, and a little.
const SHOWN_WITHIN: Duration = Duration::from_secs(5);
const REPEAT_EVERY: Duration = Duration::from_millis(100);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
}

type Changed = (StatusCode, Json<Page<Executor>>);

/// List the executors that were heard from in the last ten minutes
#[utoipa::path(get, path = "/executors", operation_id = "list_executors", params(Listing),
    responses((status = 200, description = "All of them, in one page", body = Page<Executor>)))]
pub async fn list(backend: Backend, Params(query): Params<Listing>) -> Result<Json<Page<Executor>>> {
    let (only, roster) = (backend.caller.scope(query.app)?, backend.node.roster());
    let apps =
        roster.apps.iter().filter(|(app, _)| only.as_ref().is_none_or(|only| only.iter().any(|only| only == *app)));
    let items = apps.flat_map(|(app, members)| members.iter().map(|member| view(app, member))).collect();
    Ok(Json(Page { items, next_cursor: None }))
}

/// Let an executor finish what it holds and take nothing new
#[utoipa::path(post, path = "/apps/{app}/executors/{executor}/drain", operation_id = "drain_executor",
    responses(
        (status = 200, description = "The executors with this name or instance ID", body = Page<Executor>),
        (status = 202, description = "Sent, but their heartbeats do not show it yet", body = Page<Executor>)))]
pub async fn drain(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Changed> {
    set_drained(&backend, path.app(Role::Operator)?, path.text("executor"), true).await
}

/// Let a drained executor take work again
#[utoipa::path(post, path = "/apps/{app}/executors/{executor}/undrain", operation_id = "undrain_executor",
    responses(
        (status = 200, description = "The executors with this name or instance ID", body = Page<Executor>),
        (status = 202, description = "Sent, but their heartbeats do not show it yet", body = Page<Executor>)))]
pub async fn undrain(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Changed> {
    set_drained(&backend, path.app(Role::Operator)?, path.text("executor"), false).await
}

async fn set_drained(backend: &Backend, app: &str, name: &str, is_drained: bool) -> Result<Changed> {
    let roster = backend.node.roster();
    let mut members =
        named(&roster, &backend.caller, app, name).map_err(|cause| Failure::not_found("executor_not_found", cause))?;
    members.retain(|member| matches!(member.state(), ExecutorState::Online | ExecutorState::Draining));
    if members.is_empty() {
        let detail = format!("executor {name} is offline or has stopped, so it cannot be told");
        return Err(Failure::new(StatusCode::CONFLICT, "executor_offline", detail));
    }
    let wanted = if is_drained { ExecutorState::Draining } else { ExecutorState::Online };
    let directive = to_json(&Directive::Drain(is_drained));
    let action = if is_drained { "executor.drain" } else { "executor.undrain" };
    backend.node.audit(vec![backend.entry(action, Some(app), format!("{app}/{name}"), Vec::new())]).await?;
    let started = Instant::now();
    loop {
        // Sent even to one that seems to be there already, since the roster may be a moment old.
        for member in &members {
            backend.node.bulk.publish(&subjects::executor(app, &member.instance), directive.clone()).await?;
        }
        tokio::time::sleep(REPEAT_EVERY).await;
        let now = backend.node.roster();
        let current = members.iter().map(|member| now.member(app, &member.instance).unwrap_or(member));
        let items: Vec<Executor> = current.map(|member| view(app, member)).collect();
        let is_shown = items.iter().all(|executor| executor.state == wanted);
        if is_shown || started.elapsed() > SHOWN_WITHIN {
            return Ok((status_if(is_shown, StatusCode::OK), Json(Page { items, next_cursor: None })));
        }
    }
}

/// The app's executors with this name or instance ID, or why there is none.
pub fn named<'a>(roster: &'a Roster, caller: &Caller, app: &str, name: &str) -> Result<Vec<&'a Member>, String> {
    let members = roster.members(app);
    let found: Vec<_> = members.iter().filter(|member| member.beat.name == name || member.instance == name).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let near = did_you_mean(name, members.iter().map(|member| member.beat.name.as_str()));
    Err(format!("app {app} has no executor {name}{near}{}", warnings::near_app(roster, caller, app)))
}

fn view(app: &str, member: &Member) -> Executor {
    let beat = &member.beat;
    Executor {
        app: app.into(),
        instance: member.instance.to_string(),
        name: beat.name.to_string(),
        state: member.state(),
        handlers: beat.handlers.iter().map(ToString::to_string).collect(),
        slots: beat.slots,
        free: beat.free,
        sdk: beat.sdk.to_string(),
        last_seen: member.stored_at,
        problem: member.problem().map(String::from),
    }
}
