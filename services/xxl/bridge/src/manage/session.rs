//! Asks jetjob's API as the caller. Their XXL-JOB cookie holds jetjob's, so any bridge can take any call.

use anyhow::{Context, Result, ensure};
use axum::extract::Request;
use axum::http::HeaderName;
use axum::http::header::{AUTHORIZATION, COOKIE};
use cookie::{Cookie, SameSite};
use jetjob_api::client::Client;
use jetjob_api::{Login, Page};
use jetjob_protocol::JobKey;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;

use super::request::Params;
use crate::remote::TOKEN;

const OLD_COOKIE: &str = "XXL_JOB_LOGIN_IDENTITY";
/// From 3.2.
const NEW_COOKIE: &str = "xxl_job_login_token";
const MOST_ITEMS: usize = 20_000;

pub struct Session<'a> {
    pub client: &'a Client,
    credential: Option<(HeaderName, Vec<u8>)>,
    /// Up to 3.1, a caller that is not logged in is sent to the login page.
    pub expects_redirect: bool,
}

impl<'a> Session<'a> {
    pub fn of(client: &'a Client, request: &Request) -> Self {
        let (headers, path) = (request.headers(), request.uri().path());
        let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let cookie =
            lines.flat_map(Cookie::split_parse).flatten().find(|it| [OLD_COOKIE, NEW_COOKIE].contains(&it.name()));
        let is_new = path.contains("/api/")
            || path.contains("/auth/")
            || cookie.as_ref().is_some_and(|it| it.name() == NEW_COOKIE);
        let by_token = headers.get(TOKEN).map(|token| (AUTHORIZATION, [b"Bearer ", token.as_bytes()].concat()));
        let by_cookie = cookie.and_then(|cookie| Some((COOKIE, hex::decode(cookie.value()).ok()?)));
        Self { client, credential: by_cookie.or(by_token), expects_redirect: !is_new }
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self.client.request(method, path).header("X-Requested-With", "xxl-bridge");
        self.credential.iter().fold(request, |request, (name, value)| request.header(name, &value[..]))
    }

    pub fn job_request(&self, method: Method, job: &JobKey, action: Option<&str>) -> RequestBuilder {
        self.request(method, &[&["apps", job.app(), "jobs", job.name()], action.as_slice()].concat())
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<()> {
        self.client.send(request).await.map(drop)
    }

    pub async fn list<T: DeserializeOwned>(&self, name: &str, filters: &[(&str, &str)]) -> Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let request = self.request(Method::GET, &[name]).query(filters).query(&[("cursor", &cursor)]);
            let page: Page<T> = self.client.fetch(request).await?;
            items.extend(page.items);
            ensure!(items.len() <= MOST_ITEMS, "there are more than {MOST_ITEMS} {name}: name a jobGroup");
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    /// Gives the cookie to set.
    pub async fn log_in(&self, params: &Params) -> Result<String> {
        let [user, password] = ["userName", "password"].map(|name| Some(params.text(name).into()));
        let request = self.client.request(Method::POST, &["login"]).header("X-Requested-With", "xxl-bridge");
        let reply = self.client.send(request.json(&Login { user, password, ..Login::default() })).await?;
        let mut set = reply.cookies.iter().flat_map(Cookie::parse);
        let login =
            set.find(|it| it.max_age().is_none_or(|age| age.is_positive())).context("the admin set no cookie")?;
        let name = if self.expects_redirect { OLD_COOKIE } else { NEW_COOKIE };
        let mut cookie = Cookie::build((name, hex::encode(login.stripped().to_string()))).path("/").build();
        cookie.set_http_only(true);
        cookie.set_same_site(SameSite::Strict);
        cookie.set_max_age(login.max_age());
        Ok(cookie.to_string())
    }

    pub async fn log_out(&self) -> Result<()> {
        self.send(self.request(Method::POST, &["logout"])).await
    }
}
