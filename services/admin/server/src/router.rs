//! The HTTP API.

mod alerts;
mod apply;
mod apps;
mod audit;
mod batch;
mod channels;
mod commands;
mod console;
mod contention;
mod cycles;
mod evidence;
mod executors;
mod extract;
mod guard;
mod insight;
mod intake;
mod jobs;
mod json;
mod log_cursor;
mod login;
mod logs;
mod openapi;
mod people;
mod plan;
mod problem;
mod runs;
mod saving;
mod versions;
mod warnings;

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware;
use axum::response::IntoResponse;
use axum::routing::get;
use jetjob_protocol::JobKey;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::console::Console;
pub use self::intake::Intake;
pub use self::problem::Failure;
use self::problem::Result;
pub use self::warnings::{Warner, handler_sets};
use crate::access::Caller;
use crate::index::Index;
use crate::node::Node;

const OPENAPI_PATH: &str = "/api/v1/openapi.json";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone)]
pub struct Backend {
    pub node: Arc<Node>,
    pub index: Index,
    /// Nobody, on a route that is open.
    pub caller: Arc<Caller>,
}

impl Backend {
    /// Refuses what an admin that is still there would not understand.
    pub fn need_level(&self, format: u32, what: impl Display) -> Result<()> {
        if format <= self.node.level() {
            return Ok(());
        }
        let cure = match self.node.admins_below(format).join(", ") {
            none if none.is_empty() => "the last older admin has just left, so try again in a few seconds".into(),
            older => format!("upgrade these admins first: {older}"),
        };
        let detail = format!("{what} needs every admin to read storage format {format}; {cure}");
        Err(Failure::new(StatusCode::CONFLICT, "older_admins", detail))
    }

    fn partition(&self, job: &JobKey) -> u16 {
        job.partition(self.node.cluster.partitions)
    }
}

#[derive(Clone)]
struct Shared {
    token: Arc<str>,
    backend: Arc<OnceLock<Backend>>,
}

impl Shared {
    fn backend(&self) -> Result<&Backend> {
        self.backend.get().ok_or_else(|| Failure::unavailable("this admin is waiting for NATS; its log says why"))
    }
}

/// Until `backend` is set, all that needs NATS answers 503.
pub fn router(token: String, console: Option<Console>, backend: Arc<OnceLock<Backend>>) -> Router {
    let api = OpenApiRouter::new()
        .routes(routes!(jobs::list))
        .routes(routes!(apply::apply))
        .routes(routes!(jobs::get, jobs::put, jobs::delete))
        .routes(routes!(jobs::pause))
        .routes(routes!(jobs::resume))
        .routes(routes!(commands::run_now))
        .routes(routes!(commands::backfill))
        .routes(routes!(commands::kill))
        .routes(routes!(runs::list))
        .routes(routes!(runs::get))
        .routes(routes!(logs::read))
        .routes(routes!(executors::list))
        .routes(routes!(executors::drain))
        .routes(routes!(executors::undrain))
        .routes(routes!(apps::list))
        .routes(routes!(apps::pause))
        .routes(routes!(apps::resume))
        .routes(routes!(apps::cluster))
        .routes(routes!(plan::plan))
        .routes(routes!(plan::preview))
        .routes(routes!(versions::list))
        .routes(routes!(versions::restore))
        .routes(routes!(versions::gaps))
        .routes(routes!(insight::why_job))
        .routes(routes!(insight::why_run))
        .routes(routes!(insight::doctor))
        .routes(routes!(insight::family))
        .routes(routes!(insight::stats))
        .routes(routes!(insight::upcoming))
        .routes(routes!(insight::health))
        .routes(routes!(alerts::list))
        .routes(routes!(alerts::settings, alerts::put_settings))
        .routes(routes!(channels::list))
        .routes(routes!(channels::get, channels::put, channels::delete))
        .routes(routes!(channels::test))
        .routes(routes!(login::login))
        .routes(routes!(login::logout))
        .routes(routes!(login::me))
        .routes(routes!(login::change_password))
        .routes(routes!(people::users))
        .routes(routes!(people::put_user, people::delete_user))
        .routes(routes!(people::tokens, people::create_token))
        .routes(routes!(people::revoke_token))
        .routes(routes!(audit::list));
    let (router, described) = OpenApiRouter::new().nest("/api/v1", api).split_for_parts();
    let document = Bytes::from(openapi::document(described));
    let shared = Shared { token: token.into(), backend };
    router
        .route("/", get(async move || console::page(console)))
        .route("/assets/{*file}", get(async move |uri: Uri| console::asset(console, uri.path())))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route(OPENAPI_PATH, get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(middleware::from_fn(intake::take_turn))
        .layer(middleware::from_fn_with_state(shared.clone(), guard::authenticate))
        .with_state(shared)
}

async fn metrics(Backend { node, index, caller, .. }: Backend) -> impl IntoResponse {
    ([(CONTENT_TYPE, OPEN_METRICS)], crate::metrics::render(&node, &index, &caller).await)
}

async fn ready(backend: Backend) -> Result<&'static str> {
    backend.node.readiness().map(|()| "ready\n").map_err(Failure::unavailable)
}

async fn no_route(uri: Uri) -> Failure {
    Failure::not_found("no_route", format!("there is no route {}; {OPENAPI_PATH} lists them", uri.path()))
}

async fn no_method(method: Method, uri: Uri) -> Failure {
    let detail = format!("{} does not take {method}; the Allow header has what it takes", uri.path());
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}

/// `done` if the change is in effect, and 202 if it is only stored so far.
fn status_if(is_in_effect: bool, done: StatusCode) -> StatusCode {
    if is_in_effect { done } else { StatusCode::ACCEPTED }
}
