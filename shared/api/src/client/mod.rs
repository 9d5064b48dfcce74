//! Talks to an admin's HTTP API.

mod error;
mod reply;

use std::time::Duration;

use anyhow::anyhow;
use jetjob_protocol::JobKey;
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;

use crate::Page;

pub use error::Error;
pub use reply::{Answer, Reply};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const PAGE_ITEMS: usize = 200;

pub struct Client {
    http: reqwest::Client,
    base: Url,
    authorization: Option<HeaderValue>,
    pub timeout: Duration,
}

impl Client {
    pub fn new(base: Url, token: Option<&str>, timeout: Duration) -> anyhow::Result<Self> {
        let bearer = |token| {
            let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
                .map_err(|_| Error::Unsendable("the token holds a control character".into()))?;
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
        let request = request.build().map_err(|cause| Error::Unsendable(anyhow!(cause).root_cause().to_string()))?;
        let changes_things = !request.method().is_safe();
        let reply = async {
            let response = self.http.execute(request).await?;
            let (status, address) = (response.status(), self.address());
            reqwest::Result::Ok(Reply { status, address, body: response.bytes().await?.into() })
        };
        reply.await.map_err(|error| {
            let is_in_doubt = changes_things && !error.is_connect();
            let cause = anyhow!(error.without_url()).root_cause().to_string();
            Error::Unanswered { address: self.address(), cause, is_in_doubt }.into()
        })
    }

    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Reply> {
        self.accept(self.exchange(request).await?)
    }

    /// Turns a reply that is no success into an error.
    pub fn accept(&self, reply: Reply) -> anyhow::Result<Reply> {
        if reply.status.is_success() {
            return Ok(reply);
        }
        let (problem, Reply { status, address, .. }) = (reply.problem(), reply);
        Err(anyhow!(match (problem, status) {
            (None, _) => Error::Foreign { address, status },
            (_, StatusCode::UNAUTHORIZED) if self.authorization.is_none() => Error::NoToken { address },
            (_, StatusCode::UNAUTHORIZED) => Error::WrongToken { address },
            (Some(problem), _) => Error::Problem(problem),
        }))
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

    /// Whether the admin can serve requests.
    pub async fn is_ready(&self) -> bool {
        let request = self.http.get(format!("{}/readyz", self.address())).timeout(self.timeout);
        self.exchange(request).await.is_ok_and(|reply| reply.status.is_success())
    }

    fn address(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}
