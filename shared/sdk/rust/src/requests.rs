//! Asks the admins for something, and repeats that until it is answered.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jetjob_protocol::requests::{Ask, Refusal, Request, Response};
use jetjob_protocol::{SmolStr, subjects};
use tokio::sync::{Semaphore, TryAcquireError};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{ClusterGuard, Line};
use crate::notes::Notes;
use crate::{RequestError, Uuid};

const MOST_OPEN: usize = 10_000;
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);
const AFTER_SILENCE: Duration = Duration::from_secs(2);
const AFTER_UNAVAILABLE: Duration = Duration::from_millis(250);
const LOOK_FOR_LINE_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(crate) enum Admins {
    Real(Arc<Requests>),
    Test(Arc<Notes>),
}

impl Admins {
    pub async fn ask(&self, ask: Ask) -> Result<Response, RequestError> {
        match self {
            Self::Real(requests) => requests.ask(ask).await,
            Self::Test(notes) => Ok(notes.answer(ask)),
        }
    }
}

/// The requests of one instance. Those made before it is [opened](Self::open) wait for that.
pub(crate) struct Requests {
    pub instance: SmolStr,
    subject: String,
    line: OnceLock<Line>,
    numbers: AtomicU64,
    room: Semaphore,
    _watching: Option<AbortOnDropHandle<Infallible>>,
}

impl Requests {
    pub fn new(app: &str) -> Self {
        Self {
            // 74 random bits, and short enough to be kept without an allocation.
            instance: SmolStr::new(&Uuid::new_v4().simple().to_string()[12..]),
            subject: subjects::request(app),
            line: OnceLock::new(),
            numbers: AtomicU64::new(1),
            room: Semaphore::new(MOST_OPEN),
            _watching: None,
        }
    }

    /// For a program with no executor to verify new connections.
    pub fn standalone(app: &str, mut guard: ClusterGuard) -> Self {
        let (line, watching) = (guard.line().into(), tokio::spawn(async move { guard.watch().await }));
        Self { line, _watching: Some(AbortOnDropHandle::new(watching)), ..Self::new(app) }
    }

    pub fn open(&self, line: Line) {
        self.line.get_or_init(|| line);
    }

    /// Later requests fail at once.
    pub fn close(&self) {
        self.room.close();
    }

    pub async fn ask(&self, ask: Ask) -> Result<Response, RequestError> {
        let _room = self.room.try_acquire().map_err(|cause| match cause {
            TryAcquireError::Closed => RequestError::Stopped,
            TryAcquireError::NoPermits => RequestError::Busy,
        })?;
        let (executor, number) = (self.instance.clone(), self.numbers.fetch_add(1, Ordering::Relaxed));
        let payload = serde_json::to_vec(&Request { executor, number, ask }).expect("it has only text for keys");
        let response = timeout(GIVE_UP_AFTER, self.repeat(&payload)).await.map_err(|_| RequestError::InDoubt)?;
        match response.error {
            Some(Refusal { code, message }) => Err(RequestError::Refused { code, message }),
            None => Ok(response),
        }
    }

    async fn repeat(&self, payload: &[u8]) -> Response {
        let (mut sends, mut send_at) = (FuturesUnordered::new(), Instant::now());
        loop {
            // Without a timer for the first, which would cost a millisecond.
            if send_at <= Instant::now() {
                let verified = self.line.get().and_then(|line| Some((line, line.verified()?)));
                sends.extend(verified.map(|(line, connection)| self.send(line, connection, payload)));
                send_at = Instant::now() + if verified.is_some() { AFTER_SILENCE } else { LOOK_FOR_LINE_EVERY };
            }
            tokio::select! {
                Some(answer) = sends.next() => match answer {
                    Some(response) => return response,
                    None => send_at = send_at.min(Instant::now() + AFTER_UNAVAILABLE),
                },
                () = sleep_until(send_at) => {}
            }
        }
    }

    /// Gives none if sending it again may help.
    async fn send(&self, line: &Line, connection: u64, payload: &[u8]) -> Option<Response> {
        let (client, bytes) = (&line.link.client, payload.len());
        if bytes > client.max_payload() {
            let message = format!("the request has {bytes} bytes, which is more than NATS takes");
            return Some(Response {
                error: Some(Refusal { code: "too_large".into(), message }),
                ..Response::default()
            });
        }
        // In its shared inbox, the client would keep a place for an answer that never comes.
        let request = async_nats::Request::new().inbox(client.new_inbox()).payload(payload.to_vec().into());
        let reply = client.send_request(self.subject.clone(), request).await.ok()?;
        let response: Response = jetjob_protocol::from_json(&reply.payload).ok()?;
        let is_unavailable = response.error.as_ref().is_some_and(|error| error.code == "unavailable");
        // On another connection, another cluster may have answered.
        (line.link.connection() == connection && !is_unavailable).then_some(response)
    }
}
