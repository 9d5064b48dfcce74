//! The channel that speaks SMTP.

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use percent_encoding::percent_decode_str;
use url::Url;

use super::channel::Failure;
use super::message;
use crate::documents::{ChannelRequest, Notice};
use crate::words::quote;

const MOST_RECIPIENTS: usize = 50;
const TEXT_BYTES: usize = 512 << 10;

pub fn check(channel: &ChannelRequest, url: &Url, refuse: &mut impl FnMut(&str, String)) {
    // A misspelt option would quietly mean no TLS.
    let options = ["tls=required", "tls=opportunistic"];
    if url.query().is_some_and(|query| url.scheme() == "smtps" || !options.contains(&query)) {
        refuse("url", format!("only smtp:// takes an option, which is ?{} or ?{}", options[0], options[1]));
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

pub async fn send(channel: &ChannelRequest, url: &Url, notices: &[Notice]) -> Result<(), Failure> {
    let lang = channel.lang.unwrap_or_default();
    let from = channel.from.as_deref().unwrap_or_default().parse().map_err(Failure::new)?;
    let mut mail = Message::builder().from(from).message_id(None).subject(message::subject(notices, lang));
    for address in &channel.to {
        mail = mail.to(address.parse().map_err(Failure::new)?);
    }
    let text = message::text(notices, lang, TEXT_BYTES, str::to_owned);
    let mail = mail.header(ContentType::TEXT_PLAIN).body(text).map_err(Failure::new)?;

    let mut server = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).map_err(Failure::new)?;
    if let Some(password) = &channel.secret {
        let user = percent_decode_str(url.username()).decode_utf8_lossy();
        server = server.credentials(Credentials::new(user.into(), password.clone()));
    }
    server.build::<Tokio1Executor>().send(mail).await.map(drop).map_err(Failure::new)
}
