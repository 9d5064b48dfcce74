//! Alert channels.

use axum::Json;
use axum::http::StatusCode;
use jetjob_api::{AuditEntry, Channel, ChannelKind, ChannelRequest, Difference, Page};
use serde_json::{Value, json};

use super::Backend;
use super::extract::{Body, Nothing, Params, Path};
use super::problem::{Failure, Result, did_you_mean};
use crate::alerts::{self, ChannelState, StoredChannel};

const MOST_CHANNELS: usize = 1000;

/// Without how its deliveries go.
fn settings_view(name: &str, channel: &StoredChannel) -> Channel {
    let ChannelRequest { kind, from, to, every, lang, .. } = channel.settings.clone();
    let (default, host, has_secret) = (channel.is_default(), channel.host(), channel.has_secret());
    Channel {
        name: name.into(),
        kind,
        default,
        host,
        has_secret,
        from,
        to,
        every,
        lang,
        delivered_at: None,
        error: None,
    }
}

fn view(name: &str, state: &ChannelState) -> Channel {
    Channel { delivered_at: state.delivered_at, error: state.error(), ..settings_view(name, &state.channel) }
}

impl Backend {
    async fn channel(&self, name: &str) -> Result<ChannelState> {
        self.caller.need_cluster_admin()?;
        let mut states = self.node.alerts.channel_states(self.node.now().wall).await?;
        states.remove(name).ok_or_else(|| {
            let near = did_you_mean(name, states.keys().map(String::as_str));
            Failure::not_found("channel_not_found", format!("there is no channel {name}{near}"))
        })
    }

    fn channel_entry(&self, name: &str, old: Option<&StoredChannel>, new: Option<&StoredChannel>) -> AuditEntry {
        let shown = |channel: Option<&StoredChannel>| json!(channel.map(|it| settings_view(name, it)));
        let mut differences = Difference::between(&shown(old), &shown(new));
        differences.retain(|difference| difference.field != "name");
        let secrets = |channel| self.node.alerts.open(channel).map(|it| (it.url, it.secret));
        if old.zip(new).is_some_and(|(old, new)| secrets(old) != secrets(new)) {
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
    let states = backend.node.alerts.channel_states(backend.node.now().wall).await?;
    let items = states.iter().map(|(name, state)| {
        let (host, has_secret, from, to, every, lang) = Default::default();
        match backend.caller.need_cluster_admin() {
            Ok(()) => view(name, state),
            Err(_) => Channel { host, has_secret, from, to, every, lang, ..settings_view(name, &state.channel) },
        }
    });
    Ok(Json(Page { items: items.collect(), next_cursor: None }))
}

/// Read an alert channel, without its secrets
#[utoipa::path(get, path = "/channels/{name}", operation_id = "get_channel",
    responses((status = 200, description = "The channel", body = Channel)))]
pub async fn get(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Channel>> {
    let name = path.name("name")?;
    Ok(Json(view(name, &backend.channel(name).await?)))
}

/// Create or replace an alert channel
#[utoipa::path(put, path = "/channels/{name}", operation_id = "put_channel", request_body = ChannelRequest,
    responses(
        (status = 200, description = "Replaced", body = Channel),
        (status = 201, description = "Created", body = Channel)))]
pub async fn put(backend: Backend, path: Path, _: Params<Nothing>, body: Body) -> Result<(StatusCode, Json<Channel>)> {
    backend.caller.need_cluster_admin()?;
    let (name, given) = (path.name("name")?, body.with_secrets::<ChannelRequest>()?);
    backend.need_level(2, "saving a channel, whose secrets are encrypted,")?;
    let (alerts, now) = (&backend.node.alerts, backend.node.now().wall);
    let (is_full, holders) = (alerts.channels.all().await?.len() >= MOST_CHANNELS, alerts.holders(now).await?);
    let edit = |old: Option<&StoredChannel>| {
        let mut channel = given.clone();
        let may_stay_default = given.kind != ChannelKind::Ping;
        channel.default = given.default.or(old.filter(|_| may_stay_default).map(StoredChannel::is_default));
        match old.filter(|old| old.settings.kind == given.kind && given.url.is_none()) {
            Some(old) => {
                let old =
                    alerts.open(old).ok_or_else(|| Failure::field("url", format!("is needed: {}", alerts::LOCKED)))?;
                (channel.url, channel.secret) = (old.url, channel.secret.or(old.secret));
            }
            None if is_full && old.is_none() => {
                return Err(Failure::field("name", format!("there are {MOST_CHANNELS} channels already")));
            }
            None => {}
        }
        let errors = alerts::check(&channel, given.url.is_some());
        if errors.is_empty() { Ok(Some(holders.seal(channel, now))) } else { Err(Failure::invalid(errors)) }
    };
    let (old, _) = backend
        .change_on_record(&alerts.channels, name, edit, |old, new| backend.channel_entry(name, old, new))
        .await?;
    let status = if old.is_some() { StatusCode::OK } else { StatusCode::CREATED };
    Ok((status, Json(view(name, &backend.channel(name).await?))))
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
    let failure = |cause: &str| Failure::new(StatusCode::BAD_GATEWAY, "delivery_failed", format!("{name}: {cause}"));
    let channel =
        backend.node.alerts.open(&backend.channel(name).await?.channel).ok_or_else(|| failure(alerts::LOCKED))?;
    let notice = alerts::test_notice(name, &backend.node.public_url, channel.lang.unwrap_or_default(), now);
    let refused = alerts::send(name, &channel, &[notice], now).await.map_err(|it| failure(&it.cause))?;
    match Vec::from_iter(refused.into_iter().map(|(_, it)| it.cause)).join("; ") {
        none if none.is_empty() => Ok(StatusCode::NO_CONTENT),
        causes => Err(failure(&format!("{causes}; the other addresses have it"))),
    }
}
