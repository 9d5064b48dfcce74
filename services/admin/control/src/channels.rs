//! Operations on alert channels.

use http::StatusCode;
use jetjob_admin_channels::{ChannelState, LOCKED, StoredChannel, channel};
use jetjob_admin_history::{Source, jobs};
use jetjob_api::{AuditEntry, Channel, ChannelKind, ChannelRequest, ChannelTest, ChannelUsers, Difference};
use serde_json::{Value, json};

use crate::failure::{Failure, Given, Result, did_you_mean};
use crate::operations::Operations;
use crate::precondition::Precondition;

const MOST_CHANNELS: usize = 1000;
const MOST_USERS: usize = 100;

/// Without its revision, and how its deliveries go.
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
        last_test: None,
        revision: 0,
    }
}

fn view(name: &str, state: &ChannelState) -> Channel {
    let (delivered_at, last_test, revision) = (state.delivered_at, state.last_test.clone(), state.revision);
    Channel { delivered_at, error: state.error(), last_test, revision, ..settings_view(name, &state.channel) }
}

impl Operations {
    pub async fn list_channels(&self) -> Result<Vec<Channel>> {
        let states = self.channels.channel_states(self.clock.now().wall).await?;
        let items = states.iter().map(|(name, state)| {
            let (host, has_secret, from, to, every, lang) = Default::default();
            match self.caller.need_cluster_admin() {
                Ok(()) => view(name, state),
                Err(_) => Channel {
                    host,
                    has_secret,
                    from,
                    to,
                    every,
                    lang,
                    revision: state.revision,
                    ..settings_view(name, &state.channel)
                },
            }
        });
        Ok(items.collect())
    }

    pub async fn channel(&self, name: &str) -> Result<Channel> {
        Ok(view(name, &self.channel_state(name).await?))
    }

    pub async fn channel_users(&self, name: &str) -> Result<ChannelUsers> {
        self.channel_state(name).await?;
        let settings = self.channels.settings.values().await?.into_iter();
        let mut apps =
            Vec::from_iter(settings.filter(|(_, it)| it.alerts.iter().any(|it| it == name)).map(|(app, _)| app));
        self.index.catch_up(Source::Jobs).await?;
        let name = name.to_owned();
        let mut jobs = self.index.jobs(move |sql| jobs::alerting(sql, &name, MOST_USERS + 1)).await?;
        let has_more = apps.len().max(jobs.len()) > MOST_USERS;
        apps.truncate(MOST_USERS);
        jobs.truncate(MOST_USERS);
        Ok(ChannelUsers { apps, jobs, has_more })
    }

    /// Also returns whether the channel is new.
    pub async fn put_channel(
        &self,
        name: &str,
        given: Given<ChannelRequest>,
        condition: &Precondition,
    ) -> Result<(Channel, bool)> {
        self.caller.need_cluster_admin()?;
        let given = given?;
        if given.remove_secret && given.secret.is_some() {
            return Err(Failure::field("remove_secret", "cannot go with a new secret"));
        }
        self.need_level(2, "saving a channel, whose secrets are encrypted,")?;
        let (channels, now) = (&self.channels, self.clock.now().wall);
        let (all, holders) = (channels.stored.all().await?, channels.holders(now).await?);
        let edit = |old: Option<&StoredChannel>| {
            if old.is_none() && all.len() >= MOST_CHANNELS {
                return Err(Failure::field("name", format!("there are {MOST_CHANNELS} channels already")));
            }
            let mut channel = ChannelRequest { remove_secret: false, ..given.clone() };
            let may_stay_default = given.kind != ChannelKind::Ping;
            channel.default = given.default.or(old.filter(|_| may_stay_default).map(StoredChannel::is_default));
            if let Some(old) = old.filter(|old| old.settings.kind == given.kind) {
                let open =
                    |field| channels.open(old).ok_or_else(|| Failure::field(field, format!("is needed: {LOCKED}")));
                if given.url.is_none() {
                    channel.url = open("url")?.url;
                }
                // A signing key is never sent. A password is, so it must not follow to another server.
                let may_stay = given.kind != ChannelKind::Email || given.url.is_none();
                if old.has_secret() && may_stay && given.secret.is_none() && !given.remove_secret {
                    channel.secret = open("secret")?.secret;
                }
            }
            let errors = channel::check(&channel, given.url.is_some());
            if errors.is_empty() { Ok(Some(holders.seal(channel, now))) } else { Err(Failure::invalid(errors)) }
        };
        if !all.contains_key(name) && edit(None).is_ok() {
            channels.start_afresh(name).await?;
        }
        let describe = |old: Option<&_>, new: Option<&_>| self.channel_entry(name, old, new);
        let (old, _) = self.change_on_record(&channels.stored, name, condition, edit, describe).await?;
        Ok((self.channel(name).await?, old.is_none()))
    }

    pub async fn delete_channel(&self, name: &str, condition: &Precondition) -> Result<()> {
        self.channel_state(name).await?;
        let channels = &self.channels.stored;
        self.change_on_record(channels, name, condition, |_| Ok(None), |old, new| self.channel_entry(name, old, new))
            .await?;
        Ok(())
    }

    pub async fn test_channel(&self, name: &str, public_url: &str) -> Result<()> {
        let (stored, at) = (self.channel_state(name).await?.channel, self.clock.now().wall);
        let error = self.send_test(name, &stored, public_url).await.err();
        // Failing here would invite a second test message.
        if let Err(cause) = self.channels.note_test(name, &stored, ChannelTest { at, error: error.clone() }).await {
            tracing::warn!("the test of the channel {name} is not on record: {cause}");
        }
        error.map_or(Ok(()), |cause| {
            Err(Failure::new(StatusCode::BAD_GATEWAY, "delivery_failed", format!("{name}: {cause}")))
        })
    }

    async fn send_test(&self, name: &str, stored: &StoredChannel, public_url: &str) -> Result<(), String> {
        let (channel, now) = (self.channels.open(stored).ok_or(LOCKED)?, self.clock.now().wall);
        let notice = channel::test_notice(name, public_url, channel.lang.unwrap_or_default(), now);
        let refused = channel::send(name, &channel, &[notice], now).await.map_err(|it| it.cause)?;
        match Vec::from_iter(refused.into_iter().map(|(_, it)| it.cause)).join("; ") {
            none if none.is_empty() => Ok(()),
            causes => Err(format!("{causes}; the other addresses have it")),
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
        differences.retain(|difference| !matches!(&difference.field[..], "name" | "revision"));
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
