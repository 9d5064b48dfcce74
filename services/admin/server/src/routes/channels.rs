//! Alert channels.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{Channel, ChannelRequest, ChannelUsers, Page};

use crate::answers::{all, created_if, revised};
use crate::extract::{Body, Conditions, Nothing, Params, Path};
use crate::rejection::Answer;
use crate::shared::Shared;

/// List alert channels
#[utoipa::path(get, path = "/channels", operation_id = "list_channels",
    responses((status = 200, description = "All of them, in one page", body = Page<Channel>)))]
pub async fn list(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<Channel>>> {
    Ok(all(operations.list_channels().await?))
}

/// Read an alert channel, without its secrets
#[utoipa::path(get, path = "/channels/{name}", operation_id = "get_channel",
    responses((status = 200, description = "The channel", body = Channel)))]
pub async fn get(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Response> {
    let channel = operations.channel(path.name("name")?).await?;
    Ok(revised(StatusCode::OK, channel.revision, channel))
}

/// List the apps and jobs that name a channel
#[utoipa::path(get, path = "/channels/{name}/users", operation_id = "list_channel_users",
    responses((status = 200, description = "The first 100 of each", body = ChannelUsers)))]
pub async fn users(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<ChannelUsers>> {
    Ok(Json(operations.channel_users(path.name("name")?).await?))
}

/// Create or replace an alert channel
#[utoipa::path(put, path = "/channels/{name}", operation_id = "put_channel", request_body = ChannelRequest,
    params(Conditions),
    responses(
        (status = 200, description = "Replaced", body = Channel),
        (status = 201, description = "Created", body = Channel)))]
pub async fn put(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<Response> {
    let name = path.name("name")?;
    let (channel, is_new) = operations.put_channel(name, body.document(name, Channel::SHOWN_ONLY), &condition).await?;
    Ok(revised(created_if(is_new), channel.revision, channel))
}

/// Delete an alert channel
#[utoipa::path(delete, path = "/channels/{name}", operation_id = "delete_channel", params(Conditions),
    responses((status = 204, description = "Deleted")))]
pub async fn delete(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<StatusCode> {
    operations.delete_channel(path.name("name")?, &condition).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message through a channel
#[utoipa::path(post, path = "/channels/{name}/test", operation_id = "test_channel",
    responses((status = 204, description = "The receiver has taken it")))]
pub async fn test(
    operations: Operations,
    path: Path,
    _: Params<Nothing>,
    State(shared): State<Shared>,
) -> Answer<StatusCode> {
    operations.test_channel(path.name("name")?, &shared.services()?.alerts.public_url).await?;
    Ok(StatusCode::NO_CONTENT)
}
