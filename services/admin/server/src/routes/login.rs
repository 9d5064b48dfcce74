//! Cookie logins, which hold on every admin.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use jetjob_admin_control::{Caller, Operations};
use jetjob_api::{Login, Me, PasswordChange};
use jetjob_jetstream::SESSION_LASTS;
use jetjob_protocol::Period;

use crate::cookies::{session_in, set_cookie};
use crate::extract::{Nothing, Params, SmallBody};
use crate::guard;
use crate::rejection::Answer;

fn view(Caller { name, is_user, roles }: Caller) -> Json<Me> {
    Json(Me { name, is_user, roles })
}

/// Log in, for a cookie that lasts seven days
#[utoipa::path(post, path = "/login", request_body = Login,
    params(("X-Requested-With" = String, Header, description = "Any value; every change made with the cookie needs it too")),
    responses((status = 200, description = "Who has logged in", body = Me)))]
pub async fn login(
    operations: Operations,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: SmallBody,
) -> Answer<Response> {
    guard::refuse_other_sites(&headers)?;
    let (session, caller) = operations.log_in(body.with_secrets()?).await?;
    Ok((set_cookie(&operations, &headers, &session, SESSION_LASTS), view(caller)).into_response())
}

/// End this login
#[utoipa::path(post, path = "/logout", responses((status = 204, description = "Ended")))]
pub async fn logout(operations: Operations, headers: HeaderMap, _: Params<Nothing>) -> Answer<Response> {
    if let Some(session) = session_in(&headers, &operations) {
        operations.people.end_session(&session).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&operations, &headers, "", Period(0))).into_response())
}

/// Say who is asking
#[utoipa::path(get, path = "/me", responses((status = 200, description = "Their name and roles", body = Me)))]
pub async fn me(operations: Operations, _: Params<Nothing>) -> Json<Me> {
    view(Caller::clone(&operations.caller))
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
    Ok((StatusCode::NO_CONTENT, set_cookie(&operations, &headers, &session, SESSION_LASTS)).into_response())
}
