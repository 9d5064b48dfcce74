//! Operations on alert channels.

use http::StatusCode;
use jetjob_admin_channels::{ChannelState, LOCKED, StoredChannel, channel};
use jetjob_api::{AuditEntry, Channel, ChannelKind, ChannelRequest, Difference};
use serde_json::{Value, json};

use crate::failure::{Failure, Given, Result, did_you_mean};
use crate::operations::Operations;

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

impl Operations {
    pub async fn list_channels(&self) -> Result<Vec<Channel>> {
        let states = self.channels.channel_states(self.clock.now().wall).await?;
        let items = states.iter().map(|(name, state)| {
            let (host, has_secret, from, to, every, lang) = Default::default();
            match self.caller.need_cluster_admin() {
                Ok(()) => view(name, state),
                Err(_) => Channel { host, has_secret, from, to, every, lang, ..settings_view(name, &state.channel) },
            }
        });
        Ok(items.collect())
    }

    pub async fn channel(&self, name: &str) -> Result<Channel> {
        Ok(view(name, &self.channel_state(name).await?))
    }

    /// Also returns whether the channel is new.
    pub async fn put_channel(&self, name: &str, given: Given<ChannelRequest>) -> Result<(Channel, bool)> {
        self.caller.need_cluster_admin()?;
        let given = given?;
        self.need_level(2, "saving a channel, whose secrets are encrypted,")?;
        let (channels, now) = (&self.channels, self.clock.now().wall);
        let (is_full, holders) = (channels.stored.all().await?.len() >= MOST_CHANNELS, channels.holders(now).await?);
        let edit = |old: Option<&StoredChannel>| {
            let mut channel = given.clone();
            let may_stay_default = given.kind != ChannelKind::Ping;
            channel.default = given.default.or(old.filter(|_| may_stay_default).map(StoredChannel::is_default));
            match old.filter(|old| old.settings.kind == given.kind && given.url.is_none()) {
                Some(old) => {
                    let old =
                        channels.open(old).ok_or_else(|| Failure::field("url", format!("is needed: {}", LOCKED)))?;
                    (channel.url, channel.secret) = (old.url, channel.secret.or(old.secret));
                }
                None if is_full && old.is_none() => {
                    return Err(Failure::field("name", format!("there are {MOST_CHANNELS} channels already")));
                }
                None => {}
            }
            let errors = channel::check(&channel, given.url.is_some());
            if errors.is_empty() { Ok(Some(holders.seal(channel, now))) } else { Err(Failure::invalid(errors)) }
        };
        let (old, _) =
            self.change_on_record(&channels.stored, name, edit, |old, new| self.channel_entry(name, old, new)).await?;
        Ok((self.channel(name).await?, old.is_none()))
    }

    pub async fn delete_channel(&self, name: &str) -> Result<()> {
        self.channel_state(name).await?;
        let channels = &self.channels.stored;
        self.change_on_record(channels, name, |_| Ok(None), |old, new| self.channel_entry(name, old, new)).await?;
        Ok(())
    }

    pub async fn test_channel(&self, name: &str, public_url: &str) -> Result<()> {
        let now = self.clock.now().wall;
        let failure =
            |cause: &str| Failure::new(StatusCode::BAD_GATEWAY, "delivery_failed", format!("{name}: {cause}"));
        let channel = self.channels.open(&self.channel_state(name).await?.channel).ok_or_else(|| failure(LOCKED))?;
        let notice = channel::test_notice(name, public_url, channel.lang.unwrap_or_default(), now);
        let refused = channel::send(name, &channel, &[notice], now).await.map_err(|it| failure(&it.cause))?;
        match Vec::from_iter(refused.into_iter().map(|(_, it)| it.cause)).join("; ") {
            none if none.is_empty() => Ok(()),
            causes => Err(failure(&format!("{causes}; the other addresses have it"))),
        }
    }

    async fn channel_state(&self, name: &str) -> Result<ChannelState> {
        self.caller.need_cluster_admin()?;
        let mut states = self.channels.channel_states(self.clock.now().wall).await?;
        states.remove(name).ok_or_else(|| {
            let near = did_you_mean(name, states.keys().map(String::as_str));
            Failure::not_found("channel_not_found", format!("there is no channel {name}{near}"))
        })
    }

    fn channel_entry(&self, name: &str, old: Option<&StoredChannel>, new: Option<&StoredChannel>) -> AuditEntry {
        let shown = |channel: Option<&StoredChannel>| json!(channel.map(|it| settings_view(name, it)));
        let mut differences = Difference::between(&shown(old), &shown(new));
        differences.retain(|difference| difference.field != "name");
        let secrets = |channel| self.channels.open(channel).map(|it| (it.url, it.secret));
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
