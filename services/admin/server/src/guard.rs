//! Finds out who is asking, and refuses what their roles do not allow.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use jetjob_admin_control::{Caller, Failure, Identity, Result, TOKEN_PREFIX, is_same, is_session};

use crate::cookies::{has_cookie, session_in};
use crate::pass::has_pass;
use crate::rejection::Answer;
use crate::shared::{OPENAPI_PATH, Shared};

const OPEN_PATHS: [&str; 6] = ["/", "/healthz", "/readyz", "/api/v1/login", "/api/v1/login/oidc", OPENAPI_PATH];

pub async fn authenticate(State(shared): State<Shared>, mut request: Request, next: Next) -> Answer<Response> {
    let (path, changes_things) = (request.uri().path(), !request.method().is_safe());
    if !OPEN_PATHS.contains(&path) && !path.starts_with("/assets/") {
        let is_logout = path == "/api/v1/logout";
        let caller = match identify(&shared, request.headers(), changes_things, is_logout).await {
            // Its holder can end a login that the provider cannot confirm.
            Err(failure) if is_logout && failure.code == "provider_unavailable" => Caller::default(),
            outcome => outcome?.caller(),
        };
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

fn unauthorized(detail: &str) -> Failure {
    Failure::new(StatusCode::UNAUTHORIZED, "unauthorized", detail)
}

pub fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let header = String::from_utf8_lossy(headers.get(AUTHORIZATION)?.as_bytes());
    let (scheme, token) = header.split_once(' ')?;
    (scheme.eq_ignore_ascii_case("Bearer") && !token.trim().is_empty()).then(|| token.trim().into())
}

async fn identify(shared: &Shared, headers: &HeaderMap, changes_things: bool, is_logout: bool) -> Result<Identity> {
    if let Some(token) = &bearer_token(headers) {
        // The root token needs no NATS, so that it works when nothing else does.
        let identity = if is_same(token, &shared.root_token) {
            Some(Identity::root(token))
        } else if token.starts_with(TOKEN_PREFIX) {
            shared.services()?.control.people.by_token(token).await?
        } else if is_session(token) {
            shared.services()?.control.people.by_session(token).await?
        } else {
            None
        };
        return identity.ok_or_else(|| unauthorized("the token is wrong, revoked or expired"));
    }
    if changes_things && has_cookie(headers) {
        refuse_other_sites(headers)?;
    }
    let may_pass = || (is_logout || !changes_things) && has_pass(&shared.root_token, headers);
    match by_cookie(shared, headers).await {
        Err(failure) if failure.is_in_doubt() && may_pass() => Ok(Identity::root(&shared.root_token)),
        outcome => outcome,
    }
}

async fn by_cookie(shared: &Shared, headers: &HeaderMap) -> Result<Identity> {
    let missing = || unauthorized("this needs a token, sent as `Authorization: Bearer TOKEN`, or a login");
    if !has_cookie(headers) {
        return Err(missing());
    }
    let control = &shared.services()?.control;
    let Some(session) = session_in(headers, control) else {
        if has_pass(&shared.root_token, headers) {
            // A login that was made without NATS lasts until logins can be stored again.
            control.scheduler.readiness().map_err(Failure::unavailable)?;
        }
        return Err(missing());
    };
    control.people.by_session(&session).await?.ok_or_else(|| unauthorized("the login has ended; log in again"))
}

/// A browser lets another site set this header only with a consent that no admin gives.
pub fn refuse_other_sites(headers: &HeaderMap) -> Result<()> {
    match headers.contains_key("X-Requested-With") {
        true => Ok(()),
        false => Err(Failure::forbidden("a login, and a change made with its cookie, need an X-Requested-With header")),
    }
}
