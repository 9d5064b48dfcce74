//! Local stand-ins for the receivers of alerts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::{Query, Request};
use axum::http::{HeaderMap, StatusCode};
use jetjob_admin::documents::{Notice, Stage};
use jetjob_testkit::{Api, eventually, json};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

#[derive(Clone, Debug)]
pub struct Received {
    pub at: Instant,
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

#[derive(Clone)]
pub enum Reply {
    With(u16, String),
    SlowDown(u32),
    Never,
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    reply: Arc<Mutex<Reply>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let ok = Reply::With(200, r#"{"errcode":0,"code":0}"#.into());
        let receiver = Self { url, received: Arc::default(), reply: Arc::new(Mutex::new(ok)) };
        let shared = receiver.clone();
        let router = axum::Router::new().fallback(move |request: Request| shared.clone().take(request));
        tokio::spawn(axum::serve(listener, router).into_future());
        receiver
    }

    /// A new receiver, as the webhook channel `name`.
    pub async fn channel(api: &Api, name: &str) -> Self {
        let receiver = Self::start().await;
        api.put(&format!("/api/v1/channels/{name}"), json!({"kind": "webhook", "url": receiver.url})).await.success();
        receiver
    }

    async fn take(self, request: Request) -> (StatusCode, HeaderMap, String) {
        let (parts, body) = request.into_parts();
        let text = String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        let (query, body) =
            (Query::try_from_uri(&parts.uri).unwrap().0, serde_json::from_str(&text).unwrap_or_default());
        let (at, path, headers) = (Instant::now(), parts.uri.path().into(), parts.headers);
        let reply = self.reply.lock().unwrap().clone();
        self.received.lock().unwrap().push(Received { at, path, query, headers, text, body });
        match reply {
            Reply::With(status, text) => (status.try_into().unwrap(), HeaderMap::new(), text),
            Reply::SlowDown(seconds) => {
                let headers = HeaderMap::from_iter([(axum::http::header::RETRY_AFTER, seconds.into())]);
                (StatusCode::TOO_MANY_REQUESTS, headers, "rate_limited".into())
            }
            Reply::Never => std::future::pending().await,
        }
    }

    pub fn answer(&self, reply: Reply) {
        *self.reply.lock().unwrap() = reply;
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), async || Some(self.received()).filter(|all| all.len() >= count)).await
    }

    /// A webhook's notices about a job, or with `""` about apps.
    pub fn notices(&self, job: &str) -> Vec<Notice> {
        let lists =
            self.received().into_iter().map(|it| serde_json::from_value::<Vec<Notice>>(it.body["notices"].clone()));
        lists.flat_map(Result::unwrap).filter(|notice| notice.job.as_deref().unwrap_or_default() == job).collect()
    }

    /// Waits for `count` notices of that stage, and returns all.
    pub async fn until(&self, job: &str, count: usize, stage: Stage) -> Vec<Notice> {
        eventually(&format!("{count} notices of the stage {stage} about {job:?}"), async || {
            Some(self.notices(job)).filter(|all| all.iter().filter(|notice| notice.stage == stage).count() >= count)
        })
        .await
    }
}

/// An SMTP server that keeps every line it is sent, and refuses the mailbox `gone`.
pub async fn mail_server() -> (u16, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, heard) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Vec::new())));
    let kept = heard.clone();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            let (input, mut output) = connection.into_split();
            let (mut lines, mut is_in_mail) = (BufReader::new(input).lines(), false);
            let _ = output.write_all(b"220 ready\r\n").await;
            while let Ok(Some(line)) = lines.next_line().await {
                kept.lock().unwrap().push(line.clone());
                let reply = match line.split(' ').next().unwrap() {
                    "." if std::mem::take(&mut is_in_mail) => "250 taken",
                    _ if is_in_mail => continue,
                    "EHLO" => "250-hello\r\n250 AUTH PLAIN",
                    "AUTH" => "235 welcome",
                    "RCPT" if line.contains("<gone@") => "550 no such mailbox",
                    "DATA" if !std::mem::replace(&mut is_in_mail, true) => "354 go on",
                    "QUIT" => "221 bye",
                    _ => "250 ok",
                };
                let _ = output.write_all(format!("{reply}\r\n").as_bytes()).await;
            }
        }
    });
    (port, heard)
}
