//! Logins, which hold on every admin.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use jetjob_admin_control::{Caller, Identity, Operations, is_same};
use jetjob_api::{Login, LoginWays, Me, OidcRequest, OidcStart, PasswordChange};
use jetjob_jetstream::SESSION_LASTS;
use jetjob_protocol::Period;

use crate::cookies::{session_in, set_cookie};
use crate::extract::{Nothing, Params, SmallBody};
use crate::guard;
use crate::pass::set_pass;
use crate::rejection::Answer;
use crate::shared::Shared;

fn view(Caller { name, is_user, roles }: Caller) -> Json<Me> {
    Json(Me { name, is_user, roles, token: None })
}

/// Say which kinds of single sign-on this admin has
#[utoipa::path(get, path = "/login", operation_id = "login_ways",
    responses((status = 200, description = "The ways", body = LoginWays)))]
pub async fn ways(State(shared): State<Shared>, _: Params<Nothing>) -> Json<LoginWays> {
    Json(shared.providers.ways())
}

/// Begin a login at the OpenID Connect provider
#[utoipa::path(post, path = "/login/oidc", request_body = OidcRequest,
    responses((status = 200, description = "Where to go, and what to keep for the login", body = OidcStart)))]
pub async fn begin_oidc(State(shared): State<Shared>, _: Params<Nothing>, body: SmallBody) -> Answer<Json<OidcStart>> {
    let OidcRequest { show_code } = body.optional()?;
    Ok(Json(shared.providers.begin_oidc(show_code).await?))
}

/// Log in, for a cookie or a bearer token that lasts seven days
///
/// While NATS is away, the root token can still log in, to read.
#[utoipa::path(post, path = "/login", request_body = Login,
    params(("X-Requested-With" = String, Header, description = "Any value; every change made with the cookie needs it too")),
    responses((status = 200, description = "Who has logged in", body = Me)))]
pub async fn login(
    State(shared): State<Shared>,
    operations: Answer<Operations>,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: SmallBody,
) -> Answer<Response> {
    guard::refuse_other_sites(&headers)?;
    let (login, root_token): (Login, &str) = (body.with_secrets()?, &shared.root_token);
    if login.bearer {
        let (session, caller) = operations?.log_in(login).await?;
        return Ok(Json(Me { token: Some(session), ..view(caller).0 }).into_response());
    }
    let is_root =
        matches!(&login, Login { user: None, password: None, token: Some(it), .. } if is_same(it.trim(), root_token));
    // Anyone else's login takes away a pass that an earlier one has left in the browser.
    let pass = set_pass(root_token, &headers, if is_root { SESSION_LASTS } else { Period(0) });
    let stored = async {
        let operations = operations?;
        let (session, caller) = operations.log_in(login).await?;
        Answer::Ok((set_cookie(&operations, &headers, &session, SESSION_LASTS), caller))
    };
    match stored.await {
        Ok((session, caller)) => Ok((AppendHeaders([session, pass]), view(caller)).into_response()),
        Err(rejection) if is_root && rejection.is_outage() => {
            tracing::warn!("the root token has logged in, to read, while the audit trail cannot be written");
            Ok(([pass], view(Identity::root(root_token).caller())).into_response())
        }
        Err(rejection) => Err(rejection),
    }
}

/// End this login
#[utoipa::path(post, path = "/logout", responses((status = 204, description = "Ended")))]
pub async fn logout(
    State(shared): State<Shared>,
    operations: Answer<Operations>,
    headers: HeaderMap,
    _: Params<Nothing>,
) -> Response {
    let ended = async {
        let operations = operations?;
        for session in [guard::bearer_token(&headers), session_in(&headers, &operations)].into_iter().flatten() {
            operations.people.end_session(&session).await?;
        }
        Answer::Ok((StatusCode::NO_CONTENT, [set_cookie(&operations, &headers, "", Period(0))]))
    };
    // The pass goes even if NATS is away, which is when it counts.
    (AppendHeaders([set_pass(&shared.root_token, &headers, Period(0))]), ended.await).into_response()
}

/// Say who is asking
#[utoipa::path(get, path = "/me", responses((status = 200, description = "Their name and roles", body = Me)))]
pub async fn me(Extension(caller): Extension<Arc<Caller>>, _: Params<Nothing>) -> Json<Me> {
    view(Caller::clone(&caller))
}

/// Change one's own password, which ends all of one's other logins
#[utoipa::path(post, path = "/me/password", request_body = PasswordChange,
    responses((status = 204, description = "Changed")))]
pub async fn change_password(
    operations: Operations,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: SmallBody,
) -> Answer<Response> {
    let session = operations.change_password(body.with_secrets()).await?;
    Ok((StatusCode::NO_CONTENT, [set_cookie(&operations, &headers, &session, SESSION_LASTS)]).into_response())
}
