//! Users and API tokens.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{Page, Token, TokenRequest, User, UserRequest};

use crate::answers::{all, created_if, revised};
use crate::extract::{Body, Conditions, Nothing, Params, Path};
use crate::rejection::Answer;

/// List users
#[utoipa::path(get, path = "/users", operation_id = "list_users",
    responses((status = 200, description = "All of them, in one page", body = Page<User>)))]
pub async fn users(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<User>>> {
    Ok(all(operations.users().await?))
}

/// Read a user
#[utoipa::path(get, path = "/users/{name}", responses((status = 200, description = "The user", body = User)))]
pub async fn get_user(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    let user = operations.user(path.name("name")?).await?;
    Ok(revised(StatusCode::OK, user.revision, user))
}

/// Create or change a user
#[utoipa::path(put, path = "/users/{name}", request_body = UserRequest, params(Conditions),
    responses((status = 200, description = "Changed", body = User), (status = 201, description = "Created", body = User)))]
pub async fn put_user(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    let name = path.name("name")?;
    let (user, is_new) = operations.put_user(name, body.document(name, User::SHOWN_ONLY), &condition).await?;
    Ok(revised(created_if(is_new), user.revision, user))
}

/// Delete a user, which ends their logins
#[utoipa::path(delete, path = "/users/{name}", params(Conditions),
    responses((status = 204, description = "Deleted")))]
pub async fn delete_user(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<StatusCode> {
    operations.delete_user(path.name("name")?, &condition).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List API tokens
#[utoipa::path(get, path = "/tokens", operation_id = "list_tokens",
    responses((status = 200, description = "All of them, in one page", body = Page<Token>)))]
pub async fn tokens(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<Token>>> {
    Ok(all(operations.tokens().await?))
}

/// Create an API token
#[utoipa::path(post, path = "/tokens", request_body = TokenRequest,
    responses((status = 201, description = "The only answer that holds the token itself", body = Token)))]
pub async fn create_token(operations: Operations, _: Params<Nothing>, body: Body) -> Answer<(StatusCode, Json<Token>)> {
    Ok((StatusCode::CREATED, Json(operations.create_token(body.required()).await?)))
}

/// Revoke an API token
#[utoipa::path(delete, path = "/tokens/{name}", responses((status = 204, description = "Revoked, on every admin")))]
pub async fn revoke_token(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<StatusCode> {
    operations.revoke_token(path.name("name")?).await?;
    Ok(StatusCode::NO_CONTENT)
}
