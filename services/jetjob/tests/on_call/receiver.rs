//! Local stand-ins for the receivers of alerts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Query, Request};
use axum::http::{HeaderMap, StatusCode};
use jetjob_api::{Notice, Stage};
use jetjob_testkit::{Api, eventually, json};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const TAKEN: &str = r#"{"errcode":0,"code":0}"#;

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
    /// Only to a message with this word in it.
    Objecting(&'static str, u16, &'static str),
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
        let ok = Reply::With(200, TAKEN.into());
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
        self.received.lock().unwrap().push(Received { at, path, query, headers, text: text.clone(), body });
        match reply {
            Reply::With(status, text) => (status.try_into().unwrap(), HeaderMap::new(), text),
            Reply::Objecting(word, status, objection) => {
                let (status, text) = if text.contains(word) { (status, objection) } else { (200, TAKEN) };
                (status.try_into().unwrap(), HeaderMap::new(), text.into())
            }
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

#[derive(Clone, Debug, Default)]
pub struct Mail {
    pub to: Vec<String>,
    pub text: String,
}

impl Mail {
    pub fn header(&self, name: &str) -> &str {
        self.text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap()
    }
}

#[derive(Default)]
pub struct MailState {
    /// Every line that it was sent.
    pub heard: Vec<String>,
    pub mails: Vec<Mail>,
    /// It defers the mailbox `full`.
    pub is_full: bool,
    /// It keeps a mail, and hangs up without saying so.
    pub hangs_up: bool,
    /// From the end of a mail to its answer.
    pub scan: Duration,
}

/// An SMTP server, which refuses the mailbox `gone` and mail with the word `contraband`.
pub async fn mail_server() -> (u16, Arc<Mutex<MailState>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, state) = (listener.local_addr().unwrap().port(), Arc::<Mutex<MailState>>::default());
    let shared = state.clone();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(take_mail(connection, shared.clone()));
        }
    });
    (port, state)
}

async fn take_mail(connection: TcpStream, state: Arc<Mutex<MailState>>) {
    let (input, mut output) = connection.into_split();
    let (mut lines, mut mail, mut is_in_mail) = (BufReader::new(input).lines(), Mail::default(), false);
    let _ = output.write_all(b"220 ready\r\n").await;
    while let Ok(Some(line)) = lines.next_line().await {
        let (is_full, hangs_up, scan) = {
            let mut state = state.lock().unwrap();
            state.heard.push(line.clone());
            (state.is_full, state.hangs_up, state.scan)
        };
        let reply = match line.split(' ').next().unwrap() {
            "." if std::mem::take(&mut is_in_mail) => {
                // Undoes the line breaks of quoted-printable.
                mail.text = mail.text.replace("=\n", "");
                if mail.text.contains("contraband") {
                    "554 looks like spam"
                } else {
                    state.lock().unwrap().mails.push(std::mem::take(&mut mail));
                    if hangs_up {
                        return;
                    }
                    tokio::time::sleep(scan).await;
                    "250 taken"
                }
            }
            _ if is_in_mail => {
                mail.text += &format!("{line}\n");
                continue;
            }
            "EHLO" => "250-hello\r\n250 AUTH PLAIN",
            "AUTH" => "235 welcome",
            "RCPT" if line.contains("<gone@") => "550 no such mailbox",
            "RCPT" if line.contains("<full@") && is_full => "452 mailbox full",
            "RCPT" => {
                mail.to.push(line.split(['<', '@']).nth(1).unwrap().into());
                "250 ok"
            }
            "DATA" if !std::mem::replace(&mut is_in_mail, true) => "354 go on",
            "QUIT" => "221 bye",
            _ => "250 ok",
        };
        let _ = output.write_all(format!("{reply}\r\n").as_bytes()).await;
    }
}
