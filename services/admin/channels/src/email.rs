//! The channel that speaks SMTP.

use std::time::Duration;

use jetjob_api::{ChannelRequest, Notice};
use jetjob_messages::quote;
use lettre::Message;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, TlsParameters};
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, Extension, MailParameter};
use lettre::transport::smtp::{self, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};
use percent_encoding::percent_decode_str;
use url::Url;
use uuid::Uuid;

use crate::message;
use crate::send_error::SendError;

const MOST_RECIPIENTS: usize = 50;
const TEXT_BYTES: usize = 512 << 10;
const QUIT_WITHIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
enum Tls {
    FromTheStart,
    Required,
    Opportunistic,
    None,
}

fn tls_of(url: &Url) -> Option<Tls> {
    match (url.scheme(), url.query()) {
        ("smtps", None) => Some(Tls::FromTheStart),
        ("smtp", Some("tls=required")) => Some(Tls::Required),
        ("smtp", Some("tls=opportunistic")) => Some(Tls::Opportunistic),
        ("smtp", Some("tls=none") | None) => Some(Tls::None),
        _ => None,
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

pub fn check(channel: &ChannelRequest, url: &Url, is_new: bool, refuse: &mut impl FnMut(&str, String)) {
    const OPTIONS: &str = "?tls=required, ?tls=opportunistic or ?tls=none";
    match tls_of(url) {
        None => refuse("url", format!("only smtp:// takes an option, which is {OPTIONS}")),
        Some(Tls::None) if url.query().is_none() && is_new && !jetjob_tls::is_loopback(url) => {
            refuse("url", format!("would send the login and the mail unencrypted: use smtps://, or add {OPTIONS}"));
        }
        Some(_) => {}
    }
    match (url.username(), url.password().is_some() || channel.secret.is_some()) {
        ("", true) => refuse("url", "needs a user for the password, as in smtps://USER@HOST".into()),
        (user, false) if !user.is_empty() => refuse("secret", "is missing: the URL names a user".into()),
        _ => {}
    }
    if channel.from.is_none() {
        refuse("from", "is missing".into());
    }
    if !(1..=MOST_RECIPIENTS).contains(&channel.to.len()) {
        refuse("to", format!("must have 1 to {MOST_RECIPIENTS} addresses"));
    }
    for (field, address) in channel.from.iter().map(|it| ("from", it)).chain(channel.to.iter().map(|it| ("to", it))) {
        if let Err(cause) = address.parse::<Mailbox>() {
            refuse(field, format!("`{}` is not an email address: {cause}", quote(address)));
        }
    }
}

/// Returns the addresses that were refused. If all are, that is the channel's failure.
pub async fn send(
    name: &str,
    channel: &ChannelRequest,
    url: &Url,
    notices: &[Notice],
) -> Result<Vec<(String, SendError)>, SendError> {
    let mailbox = |text: &str| text.parse::<Mailbox>().map_err(SendError::new);
    let from = mailbox(channel.from.as_deref().unwrap_or_default())?;
    let to = channel.to.iter().map(|address| mailbox(address)).collect::<Result<Vec<_>, _>>()?;
    let lang = channel.lang.unwrap_or_default();
    let id =
        notices.iter().fold(Uuid::new_v5(&Uuid::nil(), name.as_bytes()), |id, it| Uuid::new_v5(&id, it.id.as_bytes()));
    let mail = Message::builder().from(from.clone()).message_id(Some(format!("<{id}@{}>", from.email.domain())));
    let mail = to.iter().cloned().fold(mail, |mail, to| mail.to(to)).subject(message::subject(notices, lang));
    let text = message::text(notices, lang, TEXT_BYTES, str::to_owned);
    let mail = mail.header(ContentType::TEXT_PLAIN).body(text).map_err(SendError::new)?;

    // The library's own `send` gives up on all addresses when one is refused.
    let mut server = connect(url, channel.secret.as_deref()).await.map_err(SendError::new)?;
    let is_ascii = to.iter().chain([&from]).all(|mailbox| mailbox.email.to_string().is_ascii());
    let is_utf8 = !is_ascii && server.server_info().supports_feature(Extension::SmtpUtfEight);
    let options = Vec::from_iter(is_utf8.then_some(MailParameter::SmtpUtfEight));
    server.command(Mail::new(Some(from.email), options)).await.map_err(SendError::new)?;
    let mut refused = Vec::new();
    for (address, Mailbox { email, .. }) in channel.to.iter().zip(&to) {
        match server.command(Rcpt::new(email.clone(), Vec::new())).await {
            Err(cause) if cause.status().is_some() => {
                refused.push((address.clone(), SendError::new(format!("{email} was refused: {cause}"))));
            }
            outcome => _ = outcome.map_err(SendError::new)?,
        }
    }
    if refused.len() == to.len() {
        return Err(refused.swap_remove(0).1);
    }
    server.command(Data).await.map_err(SendError::new)?;
    let taken = server.message(&mail.formatted()).await;
    let _ = tokio::time::timeout(QUIT_WITHIN, server.quit()).await;
    taken.map(|_| refused).map_err(|cause| SendError { may_be_content: cause.is_permanent(), ..SendError::new(cause) })
}

async fn connect(url: &Url, secret: Option<&str>) -> Result<AsyncSmtpConnection, smtp::Error> {
    let (host, tls) = (host_of(url), tls_of(url).unwrap_or(Tls::Required));
    let port = url.port().unwrap_or(match tls {
        Tls::FromTheStart => SUBMISSIONS_PORT,
        Tls::Required | Tls::Opportunistic => SUBMISSION_PORT,
        Tls::None => SMTP_PORT,
    });
    let hello = match url.path().trim_matches('/') {
        "" => ClientId::default(),
        name => ClientId::Domain(name.into()),
    };
    let wrapper = (tls == Tls::FromTheStart).then(|| TlsParameters::new(host.into())).transpose()?;
    let mut server = AsyncSmtpConnection::connect_tokio1((host, port), None, &hello, wrapper, None).await?;
    if tls == Tls::Required || tls == Tls::Opportunistic && server.can_starttls() {
        server.starttls(TlsParameters::new(host.into())?, &hello).await?;
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    if let Some(password) = secret.map(String::from).or(url.password().map(decode)) {
        server.auth(DEFAULT_MECHANISMS, &Credentials::new(decode(url.username()), password)).await?;
    }
    Ok(server)
}
