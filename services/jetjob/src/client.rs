//! Talks to an admin's HTTP API.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use jetjob_api::{Page, Pending, Problem};
use jetjob_protocol::{JobKey, Period};
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::announcement::Announcement;
use crate::exit::Code;
use crate::output;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8480";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const PAGE_ITEMS: usize = 200;
const ERRORS_SHOWN: usize = 3;
/// How long a command that follows a run waits for an admin to come back.
const PATIENCE: Duration = Duration::from_secs(30);
pub const POLL_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(next_display_order = 900)]
pub struct Api {
    /// The admin [default: a running `jetjob dev`, or else http://127.0.0.1:8480]
    #[arg(long, global = true, env = "JETJOB_URL", hide_env_values = true)]
    url: Option<String>,
    /// The admin's bearer token; a running `jetjob dev` needs none
    #[arg(long, global = true, env = "JETJOB_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    token: Option<String>,
    /// How long to wait for each answer
    #[arg(long, global = true, env = "JETJOB_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "10s")]
    request_timeout: Period,
    /// Print JSON for programs
    #[arg(long, global = true, env = "JETJOB_JSON")]
    pub json: bool,
}

impl Api {
    pub fn client(&self) -> anyhow::Result<Client> {
        let (url, token) = choose(self.url.as_deref(), self.token.as_deref(), &Announcement::running())
            .map_err(|cause| Code::BadInput.error(cause))?;
        Client::new(url, token.as_deref(), self.request_timeout.into())
    }
}

/// A dev's token goes to that dev's URL and nowhere else.
fn choose(url: Option<&str>, token: Option<&str>, devs: &[Announcement]) -> Result<(Url, Option<String>), String> {
    let text = url.or(devs.first().map(|dev| dev.url.as_str())).unwrap_or(DEFAULT_ADDRESS).trim();
    let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
    let url = url.map_err(|cause| format!("--url (JETJOB_URL) is not a URL: {cause}"))?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
        return Err(format!(
            "--url (JETJOB_URL) is an admin's address with no login, such as http://{DEFAULT_ADDRESS}"
        ));
    }
    let dev = devs.iter().find(|dev| dev.url.parse().as_ref() == Ok(&url));
    Ok((url, token.or(dev.map(|dev| dev.token.as_str())).map(|token| token.trim().into())))
}

pub struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: Option<HeaderValue>,
    pub timeout: Duration,
}

pub enum Answer<T> {
    Done(T),
    /// Stored, but no owner has carried it out yet.
    Pending(Pending),
}

pub struct Reply {
    pub status: StatusCode,
    body: Vec<u8>,
}

impl Client {
    pub fn new(base: Url, token: Option<&str>, timeout: Duration) -> anyhow::Result<Self> {
        let bearer = |token| {
            let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
                .map_err(|_| Code::BadInput.error("--token (JETJOB_TOKEN) holds a control character"))?;
            value.set_sensitive(true);
            anyhow::Ok(value)
        };
        let mut http =
            reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        if base.scheme() == "http" {
            // A proxy would see the token, and a system without root certificates needs none for this.
            http = http.no_proxy().tls_certs_only([]);
        }
        let authorization = token.filter(|token| !token.is_empty()).map(bearer).transpose()?;
        Ok(Self { http: http.build()?, base, authorization, timeout })
    }

    /// Each part of `path` is one segment, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["api", "v1"]).extend(path);
        let request = self.http.request(method, url).timeout(self.timeout);
        match &self.authorization {
            Some(value) => request.header("authorization", value),
            None => request,
        }
    }

    pub fn job_request(&self, method: Method, job: &JobKey, action: Option<&str>) -> RequestBuilder {
        self.request(method, &[&["apps", job.app(), "jobs", job.name()], action.as_slice()].concat())
    }

    /// Fails only if no answer comes.
    pub async fn exchange(&self, request: RequestBuilder) -> anyhow::Result<Reply> {
        let request = request.build().map_err(|cause| Code::BadInput.error(anyhow!(cause).root_cause()))?;
        let changes_things = !request.method().is_safe();
        let reply = async {
            let response = self.http.execute(request).await?;
            reqwest::Result::Ok(Reply { status: response.status(), body: response.bytes().await?.into() })
        };
        reply.await.map_err(|error| {
            let advice = match (error.is_connect(), changes_things) {
                (true, _) => "start one with `jetjob dev`, or set --url (JETJOB_URL)",
                (false, true) => "the request may still have been carried out",
                (false, false) => "check --url (JETJOB_URL)",
            };
            let cause = anyhow!(error.without_url()).root_cause().to_string();
            Code::Unavailable.error(format!("no admin answers at {} ({cause}); {advice}", self.address()))
        })
    }

    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Reply> {
        self.accept(self.exchange(request).await?)
    }

    /// Turns a reply that is no success into an error with its exit code.
    pub fn accept(&self, reply: Reply) -> anyhow::Result<Reply> {
        let (status, address) = (reply.status, self.address());
        if status.is_success() {
            return Ok(reply);
        }
        let Some(problem) = reply.problem() else {
            return Err(Code::Unavailable.error(format!("{address} answers {status}, and not as a jetjob admin does")));
        };
        let message = describe(&problem);
        Err(match status.as_u16() {
            401 if self.authorization.is_none() => {
                Code::Denied.error(format!("{address} needs a token: set JETJOB_TOKEN or --token"))
            }
            401 => Code::Denied.error(format!("{address} refuses the token: check JETJOB_TOKEN or --token")),
            403 => Code::Denied.error(message),
            400 | 413 | 415 | 422 => Code::BadInput.error(message),
            404 => Code::NotFound.error(message),
            409 | 412 | 429 => Code::Refused.error(message),
            502..=504 if problem.code != "delivery_failed" => Code::Unavailable.error(message),
            _ => anyhow!(message),
        })
    }

    pub async fn fetch<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        self.send(request).await?.document()
    }

    /// Reads a list page by page, up to `limit` items.
    pub async fn list<T: DeserializeOwned>(
        &self,
        name: &str,
        filters: &[(&str, Option<&str>)],
        limit: usize,
    ) -> anyhow::Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None);
        while items.len() < limit {
            let mut request = self.request(Method::GET, &[name]).query(filters).query(&[("cursor", &cursor)]);
            if matches!(name, "jobs" | "runs" | "audit") {
                request = request.query(&[("limit", PAGE_ITEMS.min(limit - items.len()))]);
            }
            let page: Page<T> = self.fetch(request).await?;
            items.extend(page.items);
            if page.next_cursor.is_none() || page.next_cursor == cursor {
                break;
            }
            cursor = page.next_cursor;
        }
        items.truncate(limit);
        Ok(items)
    }

    /// Like `fetch`, but outlasts an admin's restart, and its index being a little behind.
    pub async fn fetch_patiently<T: DeserializeOwned>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> anyhow::Result<T> {
        let (started, mut said) = (Instant::now(), false);
        loop {
            let error = match self.fetch(request()).await {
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

    /// Waits until the admin can serve requests.
    pub async fn ready(&self) {
        let request = || self.http.get(format!("{}/readyz", self.address())).timeout(self.timeout);
        while !self.exchange(request()).await.is_ok_and(|reply| reply.status.is_success()) {
            tokio::time::sleep(POLL_EVERY / 5).await;
        }
    }

    fn address(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

impl Reply {
    pub fn problem(&self) -> Option<Problem> {
        serde_json::from_slice(&self.body).ok()
    }

    pub fn document<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|cause| anyhow!("the answer is not one that a jetjob admin of this version gives ({cause})"))
    }

    pub fn answer<T: DeserializeOwned>(&self) -> anyhow::Result<Answer<T>> {
        match self.document() {
            Ok(pending) if self.status == StatusCode::ACCEPTED => Ok(Answer::Pending(pending)),
            _ => self.document().map(Answer::Done),
        }
    }

    /// For a change to jobs or apps, which answers with the same document either way.
    pub fn note_if_pending(&self) {
        if self.status == StatusCode::ACCEPTED {
            output::note("stored, but not in effect yet: no admin has confirmed it");
        }
    }
}

/// One line, however many fields the problem names.
fn describe(problem: &Problem) -> String {
    let mut unsaid = problem.errors.iter().filter(|error| !problem.detail.contains(&error.message));
    let mut parts = vec![problem.detail.clone()];
    parts.extend(unsaid.by_ref().take(ERRORS_SHOWN).map(ToString::to_string));
    parts.extend(Some(unsaid.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_with_many_errors_is_told_briefly() {
        let errors: Vec<_> =
            (0..100).map(|n| serde_json::json!({"field": format!("f{n}"), "message": "late"})).collect();
        let problem = serde_json::json!({
            "type": "", "title": "", "status": 503, "code": "", "detail": "not saved", "errors": errors,
        });
        let told = describe(&serde_json::from_value(problem).unwrap());
        assert_eq!(told, "not saved; f0: late; f1: late; f2: late; and 97 more");
    }

    #[test]
    fn a_devs_token_goes_only_to_that_dev() {
        let dev = |port: u16| Announcement {
            url: format!("http://127.0.0.1:{port}"),
            token: format!("token-{port}"),
            ..Announcement::default()
        };
        let chosen = |url, token| {
            let (url, token) = choose(url, token, &[dev(1), dev(2)]).unwrap();
            format!("{url} {}", token.unwrap_or_default())
        };
        assert_eq!(chosen(None, None), "http://127.0.0.1:1/ token-1");
        assert_eq!(chosen(Some("127.0.0.1:2"), None), "http://127.0.0.1:2/ token-2");
        assert_eq!(chosen(Some("http://127.0.0.1:3"), None), "http://127.0.0.1:3/ ");
        assert_eq!(chosen(Some("https://jobs.example"), None), "https://jobs.example/ ");
        assert_eq!(chosen(None, Some("mine\r\n")), "http://127.0.0.1:1/ mine");
    }

    #[test]
    fn an_empty_or_foreign_url_is_not_taken_for_the_default() {
        for url in ["", "nats://localhost:4222", "http://user:secret@localhost"] {
            let cause = choose(Some(url), None, &[]).unwrap_err();
            assert!(cause.contains("JETJOB_URL") && !cause.contains("secret"), "{cause}");
        }
    }
}
