//! Checks a channel's settings, and sends through it.

use std::time::Duration;

use jetjob_api::{AlertKind, ChannelKind, ChannelRequest, Notice, Stage};
use jetjob_job::FieldError;
use jetjob_messages::{Lang, quote, tr};
use jetjob_protocol::limits::TEXT_BYTES;
use jetjob_protocol::{Period, Timestamp};
use url::Url;
use uuid::Uuid;

use crate::send_error::SendError;
use crate::{email, post};

/// Shorter parts of a URL are no secrets, and hiding them would garble a message.
const SECRET_CHARS: usize = 6;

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
) -> Result<Vec<(String, SendError)>, SendError> {
    let url = Url::parse(channel.url.as_deref().unwrap_or_default()).map_err(SendError::new)?;
    let sending = async {
        match channel.kind {
            ChannelKind::Email => email::send(name, channel, &url, notices).await,
            _ => post::send(channel, url.clone(), notices, now).await.map(|()| Vec::new()),
        }
    };
    let limit = patience(channel.kind);
    let outcome = tokio::time::timeout(limit, sending).await;
    let outcome = outcome.unwrap_or_else(|_| Err(SendError::new(format!("no answer within {limit:?}"))));
    let hide = |failure: SendError| SendError { cause: quote(&hide_secrets(failure.cause, channel, &url)), ..failure };
    Ok(outcome.map_err(hide)?.into_iter().map(|(address, failure)| (address, hide(failure))).collect())
}

/// A receiver's error page may well quote the request.
fn hide_secrets(text: String, channel: &ChannelRequest, url: &Url) -> String {
    let in_url = url[url::Position::BeforePath..].split(['/', '?', '&', '=']).filter(|part| part.len() >= SECRET_CHARS);
    let secrets = in_url.chain(url.password()).chain(channel.secret.as_deref());
    secrets.fold(text, |text, secret| text.replace(secret, "[hidden]"))
}

pub fn test_notice(channel: &str, public_url: &str, lang: Lang, now: Timestamp) -> Notice {
    Notice {
        id: Uuid::new_v4(),
        stage: Stage::First,
        kind: AlertKind::Test,
        app: String::new(),
        job: None,
        at: now,
        since: now,
        count: 0,
        title: tr!(lang, "[jetjob] A test of the channel {channel}", "[jetjob] 告警渠道 {channel} 的测试消息"),
        why: tr!(lang, "Nothing is wrong. Alerts will arrive like this.", "一切正常。告警将以这种方式送达。"),
        run_id: None,
        link: format!("{public_url}/"),
    }
}

/// For a receiver that objects to a notice: its title alone, and then one with no text of anyone's.
pub fn lesser_forms(notice: &Notice, lang: Lang) -> [Notice; 2] {
    let why = tr!(
        lang,
        "This channel refused the full text. `jetjob alert list` and the console have it.",
        "此渠道拒收了完整内容，请通过 `jetjob alert list` 或控制台查看。"
    );
    let bare = Notice { why, link: String::new(), ..notice.clone() };
    let title = tr!(lang, "[jetjob] A notice could not be shown here", "[jetjob] 有一条通知无法在此显示");
    [bare.clone(), Notice { title, app: String::new(), job: None, run_id: None, ..bare }]
}
