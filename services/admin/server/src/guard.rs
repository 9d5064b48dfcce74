//! Finds out who is asking, and refuses what their roles do not allow.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use jetjob_api::{EVERY_APP, Role};
use jetjob_job::Job;

use super::problem::{Failure, Result};
use super::{OPENAPI_PATH, Shared, extract, login};
use crate::access::{Caller, Identity, TOKEN_PREFIX, is_same};

const OPEN_PATHS: [&str; 5] = ["/", "/healthz", "/readyz", "/api/v1/login", OPENAPI_PATH];

pub async fn authenticate(State(shared): State<Shared>, mut request: Request, next: Next) -> Result<Response> {
    let (path, changes_things) = (request.uri().path(), !request.method().is_safe());
    if !OPEN_PATHS.contains(&path) && !path.starts_with("/assets/") {
        let caller = identify(&shared, request.headers(), changes_things).await?.caller();
        request.extensions_mut().insert(Arc::new(caller));
    }
    let mut response = match changes_things {
        // A task of its own, so that a client that hangs up leaves no change half made or unrecorded.
        true => tokio::spawn(next.run(request)).await.map_err(Failure::unavailable)?,
        false => next.run(request).await,
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    Ok(response)
}

async fn identify(shared: &Shared, headers: &HeaderMap, changes_things: bool) -> Result<Identity> {
    let unauthorized = |detail| Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
    let header = headers.get(AUTHORIZATION).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let bearer = header.as_ref().and_then(|header| header.split_once(' '));
    let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer")).map(|(_, token)| token.trim());
    if let Some(token) = token.filter(|token| !token.is_empty()) {
        return shared.by_token(token).await?.ok_or_else(|| unauthorized("the token is wrong, revoked or expired"));
    }
    let backend = login::has_cookie(headers).then(|| shared.backend()).transpose()?;
    let Some((backend, session)) = backend.and_then(|it| Some((it, login::session_in(headers, &it.node)?))) else {
        return Err(unauthorized("this needs a token, sent as `Authorization: Bearer TOKEN`, or a login"));
    };
    let identity = backend.node.people.by_session(&session, &shared.token).await?;
    let identity = identity.ok_or_else(|| unauthorized("the login has ended; log in again"))?;
    if changes_things {
        refuse_other_sites(headers)?;
    }
    Ok(identity)
}

/// A browser lets another site set this header only with a consent that no admin gives.
pub fn refuse_other_sites(headers: &HeaderMap) -> Result<()> {
    match headers.contains_key("X-Requested-With") {
        true => Ok(()),
        false => Err(Failure::forbidden("a login, and a change made with its cookie, need an X-Requested-With header")),
    }
}

impl Shared {
    /// The root token needs no NATS, so that it works when nothing else does.
    pub async fn by_token(&self, token: &str) -> Result<Option<Identity>> {
        if is_same(token, &self.token) {
            Ok(Some(Identity::root(token)))
        } else if token.starts_with(TOKEN_PREFIX) {
            Ok(self.backend()?.node.people.by_token(token).await?)
        } else {
            Ok(None)
        }
    }
}

impl Caller {
    pub fn need(&self, app: &str, needed: Role) -> Result<()> {
        if self.may(app, needed) {
            return Ok(());
        }
        let place = if app == EVERY_APP { "all apps".into() } else { format!("the app {app}") };
        let why = if needed == Role::Editor { ", since saving a job can run any code on its executors" } else { "" };
        Err(Failure::forbidden(format!("{} needs the role {needed} for {place}{why}", self.name)))
    }

    pub fn need_cluster_admin(&self) -> Result<()> {
        self.need(EVERY_APP, Role::Admin)
    }

    /// The apps that a list covers: the one asked for, or those that the caller sees. `None` for all.
    pub fn scope(&self, only: Option<String>) -> Result<Option<Vec<String>>> {
        match extract::name_filter("app", only)? {
            Some(app) => self.need(&app, Role::Viewer).map(|()| Some(vec![app])),
            None => Ok(self.apps()),
        }
    }

    /// Naming a child is a way to run it.
    pub fn may_link(&self, job: &Job, old: Option<&Job>) -> Result<()> {
        let mut added = job.children.iter().filter(|child| old.is_none_or(|old| !old.children.contains(child)));
        added.try_for_each(|child| {
            let refusal =
                |failure: Failure| Failure::forbidden(format!("to name the child {child}, {}", failure.detail));
            self.need(child.app(), Role::Operator).map_err(refusal)
        })
    }
}
