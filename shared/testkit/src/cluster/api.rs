use std::fmt::Display;
use std::sync::Mutex;

use jetjob_api::{Executor, LogEntry, LogPage, Page, Run, Status};
use jetjob_protocol::wire::ExecutorState;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::PATIENCE;
use crate::wait::{poll, until};

/// A client of one admin's HTTP API. Paths are whole, as in `/api/v1/runs`; jobs are `app/name`.
#[derive(Clone)]
pub struct Api {
    http: Client,
    url: String,
    token: Option<String>,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// `Null` if the text is not JSON.
    pub body: Value,
}

impl Response {
    /// Asserts that the status is 2xx.
    #[track_caller]
    pub fn success(self) -> Self {
        assert!((200..300).contains(&self.status), "the API answered {}: {}", self.status, self.text);
        self
    }

    #[track_caller]
    pub fn parse<T: DeserializeOwned>(&self) -> T {
        let parsed = serde_json::from_str(&self.text);
        parsed.unwrap_or_else(|cause| panic!("unexpected answer {} ({cause}): {}", self.status, self.text))
    }
}

impl Api {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        // Fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // No pool: a kept connection would outlive the admin that a test restarts.
        let http = Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).timeout(PATIENCE);
        Self {
            http: http.build().expect("an HTTP client can be built"),
            url: url.into(),
            token: token.map(String::from),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The same admin with another token, or none.
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(String::from), ..self.clone() }
    }

    /// A request with the token, to add headers or a raw body to before [`send`](Self::send).
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn try_send(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await?;
        Ok(Response { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    /// Panics if there is no answer, whatever its status.
    pub async fn send(&self, request: RequestBuilder) -> Response {
        self.try_send(request).await.unwrap_or_else(|cause| panic!("the API did not answer: {cause:?}"))
    }

    pub async fn get(&self, path: &str) -> Response {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Response {
        self.send(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        self.send(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Response {
        self.send(self.request(Method::DELETE, path)).await
    }

    /// `/api/v1/apps/APP/jobs/NAME`.
    pub fn job_path(job: &str) -> String {
        let (app, name) = job.split_once('/').expect("a job is written as APP/NAME");
        format!("/api/v1/apps/{app}/jobs/{name}")
    }

    /// Saves a job that has `app` and `name`, and asserts that it was accepted.
    pub async fn put_job(&self, job: Value) -> Response {
        let field = |name: &str| job[name].as_str().unwrap_or_else(|| panic!("the job has no {name}"));
        let path = Self::job_path(&format!("{}/{}", field("app"), field("name")));
        self.put(&path, job).await.success()
    }

    /// Returns the run's ID, also if the request is only stored so far.
    pub async fn run_now(&self, job: &str) -> String {
        self.run_now_with(job, json!({})).await
    }

    pub async fn run_now_with(&self, job: &str, request: Value) -> String {
        let response = self.post(&format!("{}/runs", Self::job_path(job)), request).await.success();
        response.body["id"].as_str().unwrap_or_else(|| panic!("the answer names no run: {}", response.text)).into()
    }

    /// `None` while this admin does not know the run, or cannot say.
    pub async fn run(&self, id: impl Display) -> Option<Run> {
        let response = self.get(&format!("/api/v1/runs/{id}")).await;
        (!matches!(response.status, 404 | 503)).then(|| response.success().parse())
    }

    /// Every run of a job, newest first.
    pub async fn runs(&self, job: &str) -> Vec<Run> {
        let (app, name) = job.split_once('/').expect("a job is written as APP/NAME");
        let (mut runs, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let request =
                self.request(Method::GET, "/api/v1/runs").query(&[("app", app), ("job", name), ("limit", "100")]);
            let page: Page<Run> = self.send(request.query(&[("cursor", &cursor)])).await.success().parse();
            runs.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                return runs;
            }
        }
    }

    /// A run's log as far as it has been stored.
    pub async fn logs(&self, id: impl Display) -> Vec<LogEntry> {
        let (mut entries, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let request = self.request(Method::GET, &format!("/api/v1/runs/{id}/logs")).query(&[("cursor", &cursor)]);
            let page: LogPage = self.send(request).await.success().parse();
            entries.extend(page.items);
            if page.next_cursor.is_none() || page.next_cursor == cursor {
                return entries;
            }
            cursor = page.next_cursor;
        }
    }

    /// Fails at once if the run has ended otherwise, unless a late result could still correct that.
    pub async fn wait_for_status(&self, id: impl Display, status: Status) -> Run {
        let can_change = |run: &Run| !run.status.has_ended() || run.attempts.iter().any(|a| a.status == Status::Lost);
        let run = self.wait_for_run(id, |run| run.status == status || !can_change(run)).await;
        assert_eq!(run.status, status, "{run:#?}");
        run
    }

    pub async fn wait_for_run(&self, id: impl Display, wanted: impl Fn(&Run) -> bool) -> Run {
        wait_showing_last(&format!("run {id}"), || self.run(&id), |run| run.as_ref().is_some_and(&wanted))
            .await
            .expect("it was wanted")
    }

    /// Waits until the job's runs, newest first, are as wanted.
    pub async fn wait_for_runs(&self, job: &str, wanted: impl Fn(&[Run]) -> bool) -> Vec<Run> {
        wait_showing_last(&format!("the runs of {job}"), || self.runs(job), |runs| wanted(runs)).await
    }

    pub async fn executors(&self) -> Vec<Executor> {
        self.get("/api/v1/executors").await.success().parse::<Page<_>>().items
    }

    /// Waits until exactly `count` executors of the app are online.
    pub async fn wait_for_executors(&self, app: &str, count: usize) {
        let online = |executor: &&Executor| executor.app == app && executor.state == ExecutorState::Online;
        let what = format!("{count} online executors of {app}");
        until(&what, || async { (self.executors().await.iter().filter(online).count() == count).then_some(()) }).await;
    }
}

async fn wait_showing_last<T: std::fmt::Debug, F: Future<Output = T>>(
    what: &str,
    read: impl Fn() -> F,
    wanted: impl Fn(&T) -> bool,
) -> T {
    let last = Mutex::new(None);
    let found = poll(PATIENCE, || async {
        let value = read().await;
        if wanted(&value) {
            return Some(value);
        }
        *last.lock().unwrap() = Some(value);
        None
    });
    found
        .await
        .unwrap_or_else(|| panic!("waited {PATIENCE:?} in vain on {what}; last seen: {:#?}", last.lock().unwrap()))
}
