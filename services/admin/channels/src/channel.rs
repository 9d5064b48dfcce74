//! Checks a channel's settings, and sends through it.

use std::time::Duration;

use jetjob_api::{ChannelKind, ChannelRequest, Notice};
use jetjob_job::FieldError;
use jetjob_messages::quote;
use jetjob_protocol::limits::TEXT_BYTES;
use jetjob_protocol::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use super::keys::Sealed;
use super::{email, post};
use crate::upgrade::channels::plain;

/// Shorter parts of a URL are no secrets, and hiding them would garble a message.
const SECRET_CHARS: usize = 6;

/// A channel as NATS holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredChannel {
    /// Once it is sealed, without the URL and the secret.
    #[serde(flatten)]
    pub settings: ChannelRequest,
    #[serde(default)]
    pub(super) host: Option<String>,
    #[serde(default)]
    pub(super) has_secret: bool,
    #[serde(default)]
    pub(super) saved_at: Timestamp,
    #[serde(default)]
    pub(super) sealed: Option<Sealed>,
}

impl StoredChannel {
    pub fn host(&self) -> Option<String> {
        plain(self).map_or(self.host.clone(), ChannelRequest::host)
    }

    pub fn has_secret(&self) -> bool {
        plain(self).map_or(self.has_secret, |channel| channel.secret.is_some())
    }

    pub fn is_default(&self) -> bool {
        self.settings.default == Some(true)
    }
}

#[derive(Debug)]
pub struct Failure {
    pub cause: String,
    /// How long the receiver asked to be left alone.
    pub retry_after: Period,
    /// The receiver works, and might take a message that says something else.
    pub may_be_content: bool,
}

impl Failure {
    pub fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry_after: Period(0), may_be_content: false }
    }
}

pub fn ping_every(channel: &ChannelRequest) -> Period {
    channel.every.unwrap_or(Period::seconds(60))
}

/// How long a receiver has to take a message.
pub fn patience(kind: ChannelKind) -> Duration {
    // Mail servers scan a message before they answer, and deliver it even if nobody has waited for that.
    Duration::from_secs(if kind == ChannelKind::Email { 60 } else { 10 })
}

/// Between two messages, to stay within what the provider allows.
pub fn pause(kind: ChannelKind) -> Period {
    match kind {
        // 20 a minute.
        ChannelKind::Dingtalk | ChannelKind::Wecom => Period(3100),
        // Slack takes one a second, and Feishu 100 a minute.
        ChannelKind::Slack | ChannelKind::Feishu | ChannelKind::Email => Period(1000),
        ChannelKind::Webhook | ChannelKind::Ping => Period(0),
    }
}

/// No message quotes the URL or the secret.
pub fn check(channel: &ChannelRequest, has_new_url: bool) -> Vec<FieldError> {
    let (kind, mut errors) = (channel.kind, Vec::new());
    let mut refuse = |field: &str, message: String| errors.push(FieldError { field: field.into(), message });
    let schemes = if kind == ChannelKind::Email { ["smtps", "smtp"] } else { ["https", "http"] };
    match channel.url.as_deref().map(Url::parse) {
        None => refuse("url", "is missing".into()),
        Some(Err(cause)) => refuse("url", format!("is not a URL: {cause}")),
        Some(Ok(url)) if !schemes.contains(&url.scheme()) || !url.has_host() => {
            refuse("url", format!("must begin with {}:// or {}://, and a host", schemes[0], schemes[1]));
        }
        Some(Ok(url)) if kind == ChannelKind::Email => email::check(channel, &url, has_new_url, &mut refuse),
        Some(Ok(_)) => {}
    }
    for (field, text) in [("url", &channel.url), ("secret", &channel.secret)] {
        if text.as_ref().is_some_and(|text| text.is_empty() || text.len() > TEXT_BYTES) {
            refuse(field, format!("must have 1 to {TEXT_BYTES} bytes"));
        }
    }
    let takes_secret = !matches!(kind, ChannelKind::Wecom | ChannelKind::Slack | ChannelKind::Ping);
    for (field, is_given, applies) in [
        ("secret", channel.secret.is_some(), takes_secret),
        ("from", channel.from.is_some(), kind == ChannelKind::Email),
        ("to", !channel.to.is_empty(), kind == ChannelKind::Email),
        ("every", channel.every.is_some(), kind == ChannelKind::Ping),
        ("default", channel.default == Some(true), kind != ChannelKind::Ping),
    ] {
        if is_given && !applies {
            refuse(field, format!("does not apply to a channel of the kind {kind}"));
        }
    }
    if ping_every(channel) < Period::seconds(1) {
        refuse("every", "must be at least 1s".into());
    }
    errors
}

/// Sends the notices as one message. Returns the addresses that were refused while others were not.
pub async fn send(
    name: &str,
    channel: &ChannelRequest,
    notices: &[Notice],
    now: Timestamp,
) -> Result<Vec<(String, Failure)>, Failure> {
    let url = Url::parse(channel.url.as_deref().unwrap_or_default()).map_err(Failure::new)?;
    let sending = async {
        match channel.kind {
            ChannelKind::Email => email::send(name, channel, &url, notices).await,
            _ => post::send(channel, url.clone(), notices, now).await.map(|()| Vec::new()),
        }
    };
    let limit = patience(channel.kind);
    let outcome = tokio::time::timeout(limit, sending).await;
    let outcome = outcome.unwrap_or_else(|_| Err(Failure::new(format!("no answer within {limit:?}"))));
    let hide = |failure: Failure| Failure { cause: quote(&hide_secrets(failure.cause, channel, &url)), ..failure };
    Ok(outcome.map_err(hide)?.into_iter().map(|(address, failure)| (address, hide(failure))).collect())
}

/// A receiver's error page may well quote the request.
fn hide_secrets(text: String, channel: &ChannelRequest, url: &Url) -> String {
    let in_url = url[url::Position::BeforePath..].split(['/', '?', '&', '=']).filter(|part| part.len() >= SECRET_CHARS);
    let secrets = in_url.chain(url.password()).chain(channel.secret.as_deref());
    secrets.fold(text, |text, secret| text.replace(secret, "[hidden]"))
}
