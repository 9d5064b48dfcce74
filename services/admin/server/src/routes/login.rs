//! Cookie logins, which hold on every admin.

use axum::Json;
use axum::extract::State;
use axum::http::header::{COOKIE, RETRY_AFTER, SET_COOKIE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use cookie::{Cookie, SameSite};
use jetjob_api::{Login, Me, PasswordChange};
use jetjob_protocol::Period;

use super::extract::{Nothing, Params, SmallBody};
use super::people::check_password;
use super::problem::{Failure, Result};
use super::{Backend, Shared, guard};
use crate::access::{Caller, Identity, Refusal, SESSION_LASTS, StoredUser};
use crate::node::Node;

const COOKIE_PREFIX: &str = "jetjob-";

/// Cookies ignore ports, so each cluster has its own.
fn cookie_name(node: &Node) -> String {
    format!("{COOKIE_PREFIX}{:08x}", node.cluster.id.as_fields().0)
}

fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    let lines = headers.get_all(COOKIE).into_iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten()
}

pub fn has_cookie(headers: &HeaderMap) -> bool {
    cookies(headers).any(|cookie| cookie.name().starts_with(COOKIE_PREFIX))
}

pub fn session_in(headers: &HeaderMap, node: &Node) -> Option<String> {
    cookies(headers).find(|cookie| cookie.name() == cookie_name(node)).map(|cookie| cookie.value().into())
}

/// With no path, a browser keeps it for `/api/v1` under whatever prefix a proxy adds.
fn set_cookie(node: &Node, headers: &HeaderMap, session: &str, lasts: Period) -> [(HeaderName, String); 1] {
    let is_https = |name: &str| headers.get(name).is_some_and(|value| value.as_bytes().starts_with(b"https"));
    let cookie = Cookie::build((cookie_name(node), session)).http_only(true).same_site(SameSite::Strict);
    let cookie = cookie.secure(is_https("Origin") || is_https("X-Forwarded-Proto"));
    [(SET_COOKIE, cookie.max_age(cookie::time::Duration::milliseconds(lasts.0)).to_string())]
}

fn view(Caller { name, is_user, roles }: Caller) -> Json<Me> {
    Json(Me { name, is_user, roles })
}

fn refuse(refusal: Refusal, wrong: Failure) -> Response {
    match refusal {
        Refusal::Wrong => wrong.into_response(),
        Refusal::Store(cause) => Failure::from(cause).into_response(),
        Refusal::SlowDown(wait) => {
            let failure = Failure::new(StatusCode::TOO_MANY_REQUESTS, "slow_down", &refusal);
            ([(RETRY_AFTER, (wait.0 / 1000).to_string())], failure).into_response()
        }
    }
}

/// Log in, for a cookie that lasts seven days
#[utoipa::path(post, path = "/login", request_body = Login,
    params(("X-Requested-With" = String, Header, description = "Any value; every change made with the cookie needs it too")),
    responses((status = 200, description = "Who has logged in", body = Me)))]
pub async fn login(
    State(shared): State<Shared>,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: SmallBody,
) -> Result<Response> {
    guard::refuse_other_sites(&headers)?;
    let node = &shared.backend()?.node;
    let wrong = |detail: &str| Failure::new(StatusCode::UNAUTHORIZED, "wrong_login", detail);
    let (identity, session) = match body.with_secrets()? {
        Login { user: Some(user), password: Some(password), token: None } => {
            match node.people.by_password(user.trim(), &password, node.now().wall).await {
                Ok(identity) => (identity, None),
                Err(refusal) => {
                    if matches!(refusal, Refusal::Wrong) {
                        node.audit_wrong_password(user.trim()).await?;
                    }
                    return Ok(refuse(refusal, wrong(&Refusal::Wrong.to_string())));
                }
            }
        }
        Login { user: None, password: None, token: Some(token) } => match shared.by_token(token.trim()).await? {
            Some(identity) => (identity, None),
            // A login link holds a session, which is taken up and not renewed.
            None => match node.people.by_session(token.trim(), &shared.token).await? {
                Some(identity) => (identity, Some(token.trim().to_owned())),
                None => {
                    node.audit_wrong_token().await?;
                    return Err(wrong("the token or the link is wrong, revoked or expired"));
                }
            },
        },
        _ => return Err(Failure::field("body", "needs either `user` and `password`, or `token`")),
    };
    let session = match session {
        Some(session) => session,
        None => node.people.begin_session(&identity).await?,
    };
    let caller = identity.caller();
    node.audit_login(&caller.name).await?;
    Ok((set_cookie(node, &headers, &session, SESSION_LASTS), view(caller)).into_response())
}

/// End this login
#[utoipa::path(post, path = "/logout", responses((status = 204, description = "Ended")))]
pub async fn logout(Backend { node, .. }: Backend, headers: HeaderMap, _: Params<Nothing>) -> Result<Response> {
    if let Some(session) = session_in(&headers, &node) {
        node.people.end_session(&session).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&node, &headers, "", Period(0))).into_response())
}

/// Say who is asking
#[utoipa::path(get, path = "/me", responses((status = 200, description = "Their name and roles", body = Me)))]
pub async fn me(backend: Backend, _: Params<Nothing>) -> Json<Me> {
    view(Caller::clone(&backend.caller))
}

/// Change one's own password, which ends all of one's other logins
#[utoipa::path(post, path = "/me/password", request_body = PasswordChange,
    responses((status = 204, description = "Changed")))]
pub async fn change_password(
    backend: Backend,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: SmallBody,
) -> Result<Response> {
    let (node, name) = (&backend.node, &backend.caller.name);
    if !backend.caller.is_user {
        return Err(Failure::forbidden(format!("{name} is no user, and has no password")));
    }
    let PasswordChange { old, new } = body.with_secrets()?;
    check_password("new", &new)?;
    if let Err(refusal) = node.people.by_password(name, &old, node.now().wall).await {
        if matches!(refusal, Refusal::Wrong) {
            node.audit_wrong_password(name).await?;
        }
        return Ok(refuse(refusal, Failure::field("old", "is not the current password")));
    }
    let password_hash = node.people.hash_password(&new).await;
    let replace = |user: Option<&StoredUser>| {
        Result::<_>::Ok(user.map(|user| StoredUser { password_hash: password_hash.clone(), ..user.clone() }))
    };
    let entry = backend.entry("user.password", None, name, Vec::new());
    let (_, user) = backend.change_on_record(&node.people.users, name, replace, |_, _| entry.clone()).await?;
    let user = user.ok_or_else(|| Failure::forbidden(format!("the user {name} has been deleted")))?;
    let session = node.people.begin_session(&Identity::user(name, user)).await?;
    Ok((StatusCode::NO_CONTENT, set_cookie(node, &headers, &session, SESSION_LASTS)).into_response())
}
