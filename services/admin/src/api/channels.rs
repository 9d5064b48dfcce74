//! Alert channels.

use axum::Json;
use axum::http::StatusCode;
use jetjob_protocol::api::Page;
use serde_json::{Value, json};
use url::Url;

use super::Backend;
use super::extract::{Body, Nothing, Params, Path};
use super::problem::{Failure, Result, did_you_mean};
use crate::alerts::{self, Delivery};
use crate::documents::{AuditEntry, Channel, ChannelRequest, Difference};
use crate::store::Kept;

const MOST_CHANNELS: usize = 1000;

fn view(name: &str, channel: &ChannelRequest, revision: u64, delivery: Option<&Delivery>) -> Channel {
    let url = channel.url.as_deref().and_then(|url| Url::parse(url).ok());
    Channel {
        name: name.into(),
        kind: channel.kind,
        host: url.and_then(|url| Some(url.host_str()?.into())),
        has_secret: channel.secret.is_some(),
        from: channel.from.clone(),
        to: channel.to.clone(),
        every: channel.every,
        lang: channel.lang,
        delivered_at: delivery.and_then(|delivery| delivery.delivered_at),
        error: delivery.and_then(|delivery| Some(delivery.setback(revision)?.error.clone())),
    }
}

impl Backend {
    async fn channel(&self, name: &str) -> Result<(ChannelRequest, u64)> {
        self.caller.need_cluster_admin()?;
        let channels = self.node.alerts.channels.all().await?;
        match channels.get(name) {
            Some(Kept { value: Some(channel), revision }) => Ok((channel.clone(), *revision)),
            _ => {
                let near = did_you_mean(name, channels.keys().map(String::as_str));
                Err(Failure::not_found("channel_not_found", format!("there is no channel {name}{near}")))
            }
        }
    }

    async fn channel_view(&self, name: &str) -> Result<Json<Channel>> {
        let (channel, revision) = self.channel(name).await?;
        Ok(Json(view(name, &channel, revision, self.node.alerts.deliveries.get(name).await?.value.as_ref())))
    }

    fn channel_entry(&self, name: &str, old: Option<&ChannelRequest>, new: Option<&ChannelRequest>) -> AuditEntry {
        let shown = |channel: Option<&ChannelRequest>| json!(channel.map(|it| view(name, it, 0, None)));
        let mut differences = Difference::between(&shown(old), &shown(new));
        differences.retain(|difference| difference.field != "name");
        if old.zip(new).is_some_and(|(old, new)| (&old.url, &old.secret) != (&new.url, &new.secret)) {
            differences.push(Difference { field: "url or secret".into(), before: Value::Null, after: "(set)".into() });
        }
        let action = match (old, new) {
            (_, None) => "channel.delete",
            (None, _) => "channel.create",
            _ => "channel.update",
        };
        self.entry(action, None, name, differences)
    }
}

/// List alert channels
#[utoipa::path(get, path = "/channels", operation_id = "list_channels",
    responses((status = 200, description = "All of them, in one page", body = Page<Channel>)))]
pub async fn list(backend: Backend, _: Params<Nothing>) -> Result<Json<Page<Channel>>> {
    let alerts = &backend.node.alerts;
    let (channels, deliveries) = (alerts.channels.all().await?, alerts.deliveries.values().await?);
    let items = channels.iter().filter_map(|(name, Kept { revision, value })| {
        let channel = value.as_ref()?;
        let (kind, (url, secret, from, to, every, lang)) = (channel.kind, Default::default());
        Some(match backend.caller.need_cluster_admin() {
            Ok(()) => view(name, channel, *revision, deliveries.get(name)),
            Err(_) => view(name, &ChannelRequest { kind, url, secret, from, to, every, lang }, 0, None),
        })
    });
    Ok(Json(Page { items: items.collect(), next_cursor: None }))
}

/// Read an alert channel, without its secrets
#[utoipa::path(get, path = "/channels/{name}", operation_id = "get_channel",
    responses((status = 200, description = "The channel", body = Channel)))]
pub async fn get(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Channel>> {
    backend.channel_view(path.name("name")?).await
}

/// Create or replace an alert channel
#[utoipa::path(put, path = "/channels/{name}", operation_id = "put_channel", request_body = ChannelRequest,
    responses(
        (status = 200, description = "Replaced", body = Channel),
        (status = 201, description = "Created", body = Channel)))]
pub async fn put(backend: Backend, path: Path, _: Params<Nothing>, body: Body) -> Result<(StatusCode, Json<Channel>)> {
    backend.caller.need_cluster_admin()?;
    let (name, given, channels) =
        (path.name("name")?, body.with_secrets::<ChannelRequest>()?, &backend.node.alerts.channels);
    let is_full = channels.all().await?.len() >= MOST_CHANNELS;
    let edit = |old: Option<&ChannelRequest>| {
        let mut channel = given.clone();
        match old.filter(|old| old.kind == given.kind && given.url.is_none()) {
            Some(old) => (channel.url, channel.secret) = (old.url.clone(), channel.secret.or(old.secret.clone())),
            None if is_full && old.is_none() => {
                return Err(Failure::field("name", format!("there are {MOST_CHANNELS} channels already")));
            }
            None => {}
        }
        let errors = alerts::check(&channel);
        if errors.is_empty() { Ok(Some(channel)) } else { Err(Failure::invalid(errors)) }
    };
    let (old, _) =
        backend.change_on_record(channels, name, edit, |old, new| backend.channel_entry(name, old, new)).await?;
    let status = if old.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, backend.channel_view(name).await?))
}

/// Delete an alert channel
#[utoipa::path(delete, path = "/channels/{name}", operation_id = "delete_channel",
    responses((status = 204, description = "Deleted")))]
pub async fn delete(backend: Backend, path: Path, _: Params<Nothing>) -> Result<StatusCode> {
    let name = path.name("name")?;
    backend.channel(name).await?;
    let channels = &backend.node.alerts.channels;
    backend.change_on_record(channels, name, |_| Ok(None), |old, new| backend.channel_entry(name, old, new)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a test message through a channel
#[utoipa::path(post, path = "/channels/{name}/test", operation_id = "test_channel",
    responses((status = 204, description = "The receiver has taken it")))]
pub async fn test(backend: Backend, path: Path, _: Params<Nothing>) -> Result<StatusCode> {
    let (name, now) = (path.name("name")?, backend.node.now().wall);
    let (channel, _) = backend.channel(name).await?;
    let notice = alerts::test_notice(name, &backend.node.public_url, channel.lang.unwrap_or_default(), now);
    match alerts::send(&channel, &[notice], now).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(failure) => {
            Err(Failure::new(StatusCode::BAD_GATEWAY, "delivery_failed", format!("{name}: {}", failure.cause)))
        }
    }
}
