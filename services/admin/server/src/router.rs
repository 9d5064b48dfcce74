//! The table of routes.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Router, middleware};
use jetjob_admin_control::{Failure, Operations};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::console::{self, Console};
use crate::rejection::{Answer, Rejection};
use crate::routes::rules::{blackouts, calendars, pools};
use crate::routes::{
    alerts, apply, apps, audit, channels, commands, comparisons, executors, insight, jobs, login, mending, people,
    runs, steps, tasks, versions,
};
use crate::shared::{OPENAPI_PATH, Shared};
use crate::{guard, intake, openapi, translation};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Until this admin has joined its cluster, all that needs NATS answers 503.
pub fn router(shared: Shared, console: Option<Console>) -> Router {
    let api = OpenApiRouter::new()
        .routes(routes!(jobs::list))
        .routes(routes!(apply::apply))
        .routes(routes!(jobs::get, jobs::put, jobs::delete))
        .routes(routes!(jobs::pause))
        .routes(routes!(jobs::resume))
        .routes(routes!(jobs::rename))
        .routes(routes!(jobs::canary))
        .routes(routes!(commands::run_now))
        .routes(routes!(mending::backfill, mending::stop_backfill))
        .routes(routes!(mending::rerun))
        .routes(routes!(mending::dismiss))
        .routes(routes!(mending::rerun_several))
        .routes(routes!(mending::dismiss_several))
        .routes(routes!(commands::kill))
        .routes(routes!(runs::list))
        .routes(routes!(runs::kill_all))
        .routes(routes!(runs::get))
        .routes(routes!(runs::logs))
        .routes(routes!(steps::get))
        .routes(routes!(steps::items))
        .routes(routes!(steps::resume))
        .routes(routes!(steps::approve))
        .routes(routes!(steps::reject))
        .routes(routes!(steps::mark_succeeded))
        .routes(routes!(calendars::list))
        .routes(routes!(calendars::get, calendars::put, calendars::delete))
        .routes(routes!(pools::list))
        .routes(routes!(pools::get, pools::put, pools::delete))
        .routes(routes!(blackouts::list))
        .routes(routes!(blackouts::get, blackouts::put, blackouts::delete))
        .routes(routes!(executors::list))
        .routes(routes!(executors::drain))
        .routes(routes!(executors::undrain))
        .routes(routes!(apps::list))
        .routes(routes!(apps::pause))
        .routes(routes!(apps::resume))
        .routes(routes!(apps::quotas, apps::put_quotas))
        .routes(routes!(comparisons::list))
        .routes(routes!(comparisons::put, comparisons::delete))
        .routes(routes!(apps::cluster))
        .routes(routes!(apply::plan))
        .routes(routes!(apply::preview))
        .routes(routes!(versions::list))
        .routes(routes!(versions::restore))
        .routes(routes!(versions::gaps))
        .routes(routes!(insight::why_job))
        .routes(routes!(insight::why_run))
        .routes(routes!(insight::doctor))
        .routes(routes!(insight::family))
        .routes(routes!(insight::stats))
        .routes(routes!(insight::upcoming))
        .routes(routes!(insight::failing))
        .routes(routes!(insight::health))
        .routes(routes!(alerts::list))
        .routes(routes!(alerts::settings, alerts::put_settings))
        .routes(routes!(channels::list))
        .routes(routes!(channels::get, channels::put, channels::delete))
        .routes(routes!(tasks::list, tasks::change))
        .routes(routes!(tasks::get, tasks::put, tasks::delete))
        .routes(routes!(channels::users))
        .routes(routes!(channels::test))
        .routes(routes!(login::ways, login::login))
        .routes(routes!(login::begin_oidc))
        .routes(routes!(login::logout))
        .routes(routes!(login::me))
        .routes(routes!(login::change_password))
        .routes(routes!(people::users))
        .routes(routes!(people::get_user, people::put_user, people::delete_user))
        .routes(routes!(people::tokens, people::create_token))
        .routes(routes!(people::revoke_token))
        .routes(routes!(audit::list));
    let (router, described) = OpenApiRouter::new().nest("/api/v1", api).split_for_parts();
    let document = Bytes::from(openapi::document(described));
    router
        .route("/", get(async move || console::page(console)))
        .route(
            "/assets/{*file}",
            get(async move |uri: Uri| console::asset(console, uri.path()).map_err(Rejection::from)),
        )
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route(OPENAPI_PATH, get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(middleware::from_fn(intake::take_turn))
        .layer(middleware::from_fn_with_state(shared.clone(), guard::authenticate))
        .layer(middleware::from_fn(translation::translate_problem))
        .with_state(shared)
}

async fn metrics(State(shared): State<Shared>, operations: Operations) -> Answer<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, OPEN_METRICS)], shared.services()?.metrics.render(&operations.caller).await))
}

async fn ready(operations: Operations) -> Answer<&'static str> {
    operations.scheduler.readiness().map_err(Failure::unavailable)?;
    Ok("ready\n")
}

async fn no_route(uri: Uri) -> Rejection {
    Failure::not_found("no_route", format!("there is no route {}; {OPENAPI_PATH} lists them", uri.path())).into()
}

async fn no_method(method: Method, uri: Uri) -> Rejection {
    let detail = format!("{} does not take {method}; the Allow header has what it takes", uri.path());
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail).into()
}
