//! The HTTP API.

mod apply;
mod apps;
mod batch;
mod commands;
mod cycles;
mod executors;
mod extract;
mod jobs;
mod json;
mod log_cursor;
mod logs;
mod openapi;
mod problem;
mod runs;
mod saving;
mod warnings;

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::REQUEST_BYTES;
use subtle::ConstantTimeEq;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::problem::{Failure, Result};
use crate::index::Index;
use crate::node::Node;

const OPENAPI_PATH: &str = "/api/v1/openapi.json";
const OPEN_PATHS: [&str; 4] = ["/", "/healthz", "/readyz", OPENAPI_PATH];
/// Whom the root token stands for, on the record.
const ACTOR: &str = "root";
/// The most of a body that is read, if only to refuse it.
const READ_BYTES: usize = 2 * REQUEST_BYTES;

#[derive(Clone)]
pub struct Backend {
    pub node: Arc<Node>,
    pub index: Index,
}

impl Backend {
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
pub fn router(token: String, backend: Arc<OnceLock<Backend>>) -> Router {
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
        .routes(routes!(apps::cluster));
    let (router, described) = OpenApiRouter::new().nest("/api/v1", api).split_for_parts();
    let document = Bytes::from(openapi::document(described));
    let shared = Shared { token: token.into(), backend };
    router
        .route("/", get(async || format!("This is a jetjob admin. Its API is described at {OPENAPI_PATH}\n")))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route(OPENAPI_PATH, get(async || ([(CONTENT_TYPE, "application/json")], document)))
        .fallback(no_route)
        .method_not_allowed_fallback(no_method)
        .layer(DefaultBodyLimit::max(READ_BYTES))
        .layer(middleware::from_fn_with_state(shared.clone(), authorize))
        .with_state(shared)
}

async fn authorize(State(shared): State<Shared>, request: Request, next: Next) -> Result<Response> {
    let header = request.headers().get(AUTHORIZATION).map(|value| value.as_bytes());
    let bearer = header.and_then(|header| header.split_at_checked("Bearer ".len()));
    let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer ")).map(|(_, rest)| rest.trim_ascii());
    let detail = match token {
        _ if OPEN_PATHS.contains(&request.uri().path()) => return Ok(next.run(request).await),
        None | Some([]) => "this needs a token, sent as `Authorization: Bearer TOKEN`",
        Some(token) if token.ct_eq(shared.token.as_bytes()).into() => return Ok(next.run(request).await),
        Some(_) => "the token is not this admin's",
    };
    Err(Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", detail))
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
