//! The API's client as commands use it: its flags, its token, and waiting for an admin.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jetjob_protocol::Period;
use reqwest::{RequestBuilder, Url};
use serde::de::DeserializeOwned;

use crate::announcement::Announcement;
use crate::exit::Code;
use crate::{output, saved_logins};

pub use jetjob_api::client::{Answer, Client, Reply};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8480";
/// How long a command that follows a run waits for an admin to come back.
const PATIENCE: Duration = Duration::from_secs(30);
pub const POLL_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(next_display_order = 900)]
pub struct Api {
    /// The admin, or several that are tried in turn [default: a running `jetjob dev`, or else http://127.0.0.1:8480]
    #[arg(long, global = true, env = "JETJOB_URL", hide_env_values = true, value_name = "URL,...")]
    #[arg(value_delimiter = ',')]
    url: Vec<String>,
    /// The admin's bearer token; not needed after `jetjob login`, or for a running `jetjob dev`
    #[arg(long, global = true, env = "JETJOB_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// Trust only the CA or the self-signed certificate in this PEM file [default: the system's authorities]
    #[arg(long, global = true, env = "JETJOB_CA", hide_env_values = true, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// How long to wait for each answer
    #[arg(long, global = true, env = "JETJOB_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    request_timeout: Period,
    /// Print JSON for programs
    #[arg(long, global = true, env = "JETJOB_JSON")]
    pub json: bool,
}

impl Api {
    pub fn client(&self) -> anyhow::Result<Client> {
        let (urls, token) = self.admins()?;
        let token = token.or_else(|| saved_logins::find(&urls));
        self.client_of(urls, token.as_deref())
    }

    /// With the token that was given for them, if any.
    pub fn admins(&self) -> anyhow::Result<(Vec<Url>, Option<String>)> {
        let chosen = choose(&self.url, self.token.as_deref(), &Announcement::running());
        let (urls, token) = chosen.map_err(|cause| Code::BadInput.error(cause))?;
        Ok((urls, token.filter(|token| !token.is_empty())))
    }

    pub fn client_of(&self, urls: Vec<Url>, token: Option<&str>) -> anyhow::Result<Client> {
        let trust = self.ca.as_deref().map(jetjob_tls::trusting).transpose();
        let trust = trust.map_err(|cause| Code::BadInput.error(format!("--ca (JETJOB_CA): {cause:#}")))?;
        let mut client = Client::trusting(trust.as_ref(), urls, token, self.request_timeout.into())?;
        client.on_switch = |text| output::note(format_args!("warning: {text}"));
        Ok(client)
    }
}

/// A dev's token goes to that dev's URL and nowhere else.
fn choose(given: &[String], token: Option<&str>, devs: &[Announcement]) -> Result<(Vec<Url>, Option<String>), String> {
    let default = given.is_empty().then(|| devs.first().map_or(DEFAULT_ADDRESS, |dev| &dev.url));
    let mut urls = Vec::new();
    for text in given.iter().map(|text| text.trim()).filter(|text| !text.is_empty()).chain(default) {
        let url = parse_url(text)?;
        if !urls.contains(&url) {
            urls.push(url);
        }
    }
    let dev = match &urls[..] {
        [] => return Err("--url (JETJOB_URL) is empty".into()),
        [only] => devs.iter().find(|dev| dev.url.parse().as_ref() == Ok(only)),
        _ => None,
    };
    Ok((urls, token.or(dev.map(|dev| dev.token.as_str())).map(|token| token.trim().into())))
}

fn parse_url(text: &str) -> Result<Url, String> {
    if text.contains(char::is_whitespace) {
        return Err("--url (JETJOB_URL) has a space in an address; put commas between admins".into());
    }
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let url = url.map_err(|cause| format!("--url (JETJOB_URL) is not a URL: {cause}"))?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
        return Err(format!(
            "--url (JETJOB_URL) is an admin's address with no login, such as http://{DEFAULT_ADDRESS}"
        ));
    }
    Ok(url)
}

/// Like `fetch`, but outlasts an admin's restart, and its index being a little behind.
pub async fn fetch_patiently<T: DeserializeOwned>(
    client: &Client,
    request: impl Fn() -> RequestBuilder,
) -> anyhow::Result<T> {
    let (started, mut said) = (Instant::now(), false);
    loop {
        let error = match client.fetch(request()).await {
            Ok(document) => return Ok(document),
            Err(error) => error,
        };
        let code = Code::of(&error);
        if !matches!(code, Some(Code::Unavailable | Code::NotFound)) || started.elapsed() > PATIENCE {
            return Err(error);
        }
        if code == Some(Code::Unavailable) && !std::mem::replace(&mut said, true) {
            output::note(format_args!("trying again for {PATIENCE:?}: {error}"));
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
}

pub fn note_if_pending(reply: &Reply) {
    if reply.is_pending() {
        output::note("stored, but not in effect yet: no admin has confirmed it");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_devs_token_goes_only_to_that_dev() {
        let dev = |port: u16| Announcement {
            url: format!("http://127.0.0.1:{port}"),
            token: format!("token-{port}"),
            ..Announcement::default()
        };
        let chosen = |urls: Option<&str>, token| {
            let urls: Vec<_> = urls.iter().flat_map(|urls| urls.split(',')).map(String::from).collect();
            let (urls, token) = choose(&urls, token, &[dev(1), dev(2)]).unwrap();
            format!("{} {}", urls.iter().map(Url::as_str).collect::<Vec<_>>().join(","), token.unwrap_or_default())
        };
        assert_eq!(chosen(None, None), "http://127.0.0.1:1/ token-1");
        assert_eq!(chosen(Some("127.0.0.1:2"), None), "http://127.0.0.1:2/ token-2");
        assert_eq!(chosen(Some("http://127.0.0.1:3"), None), "http://127.0.0.1:3/ ");
        assert_eq!(chosen(Some("https://jobs.example"), None), "https://jobs.example/ ");
        assert_eq!(chosen(Some("127.0.0.1:2, http://127.0.0.1:2/,"), None), "http://127.0.0.1:2/ token-2");
        assert_eq!(chosen(Some("127.0.0.1:2,127.0.0.1:3"), None), "http://127.0.0.1:2/,http://127.0.0.1:3/ ");
        assert_eq!(chosen(None, Some("mine\r\n")), "http://127.0.0.1:1/ mine");
    }

    #[test]
    fn an_empty_or_foreign_url_is_not_taken_for_the_default() {
        for url in ["", "http://a/ http://b/", "nats://localhost:4222", "http://user:secret@localhost"] {
            let cause = choose(&[url.into()], None, &[]).unwrap_err();
            assert!(cause.contains("JETJOB_URL") && !cause.contains("secret"), "{cause}");
        }
    }
}
