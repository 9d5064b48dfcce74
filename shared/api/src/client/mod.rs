//! Talks to a cluster's HTTP API, through whichever of its admins can serve.

mod admin;
mod error;
mod failover;
mod reply;

use std::time::Duration;

use anyhow::{anyhow, ensure};
use jetjob_protocol::JobKey;
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, StatusCode, Url};
use rustls::ClientConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::admin::Admin;
use self::failover::Admins;
use crate::Page;

pub use error::{Cause, Error};
pub use reply::{Answer, Reply};

const PAGE_ITEMS: usize = 200;

pub struct Client {
    admins: Admins,
    authorization: Option<HeaderValue>,
    pub timeout: Duration,
    /// Is told when another admin takes over, and why.
    pub on_switch: fn(&str),
}

impl Client {
    /// `urls` are admins of one cluster, in the order in which they are tried.
    pub fn new(urls: Vec<Url>, token: Option<&str>, timeout: Duration) -> anyhow::Result<Self> {
        Self::trusting(None, urls, token, timeout)
    }

    /// Without `trust`, it trusts the system's authorities.
    pub fn trusting(
        trust: Option<&ClientConfig>,
        urls: Vec<Url>,
        token: Option<&str>,
        timeout: Duration,
    ) -> anyhow::Result<Self> {
        ensure!(!urls.is_empty(), "no admin was named");
        let bearer = |token| {
            let mut value = HeaderValue::from_str(&format!("Bearer {token}"))
                .map_err(|_| Error::Unsendable("the token holds a control character".into()))?;
            value.set_sensitive(true);
            anyhow::Ok(value)
        };
        let authorization = token.filter(|token| !token.is_empty()).map(bearer).transpose()?;
        let admins = Admins::new(urls.into_iter().map(|url| Admin::new(url, trust)).collect::<anyhow::Result<_>>()?);
        Ok(Self { admins, authorization, timeout, on_switch: |_| {} })
    }

    /// Each part of `path` is one segment, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let first = &self.admins.all[0];
        let mut url = first.root.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(["api", "v1"]).extend(path);
        let request = first.http.request(method, url).timeout(self.timeout);
        match &self.authorization {
            Some(value) => request.header("authorization", value),
            None => request,
        }
    }

    pub fn job_request(&self, method: Method, job: &JobKey, action: Option<&str>) -> RequestBuilder {
        self.request(method, &[&["apps", job.app(), "jobs", job.name()], action.as_slice()].concat())
    }

    /// Fails only if no admin can serve it.
    pub async fn exchange(&self, request: RequestBuilder) -> anyhow::Result<Reply> {
        let request = request.build().map_err(|cause| Error::Unsendable(anyhow!(cause).root_cause().to_string()))?;
        let (reply, passed_over) = self.admins.exchange(request, self.timeout).await?;
        if !passed_over.is_empty() {
            (self.on_switch)(&format!("using {} in place of {}", reply.address, error::list(&passed_over)));
        }
        Ok(reply)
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

    /// Saves a document, unless it has changed since it had `revision`. One that did not exist had 0.
    pub async fn replace<T: DeserializeOwned>(
        &self,
        path: &[&str],
        revision: u64,
        document: &impl Serialize,
    ) -> anyhow::Result<T> {
        self.fetch(self.request(Method::PUT, path).header("if-match", format!("\"{revision}\"")).json(document)).await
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

    /// Whether one of the admins can serve requests.
    pub async fn is_ready(&self) -> bool {
        for admin in &self.admins.all {
            if admin.ask_if_ready(self.timeout).await.is_ok_and(|reply| reply.status.is_success()) {
                return true;
            }
        }
        false
    }
}
