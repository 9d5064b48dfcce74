//! Replies to this connection's requests. The client's own table keeps an entry for each request
//! that is never answered, and in an outage those come many times a second.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use async_nats::{Client, Message, SubscribeError};
use futures_util::StreamExt;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

const MOST_LAG_MS: u64 = 2500;

type Waiting = Arc<Mutex<FxHashMap<u64, oneshot::Sender<Message>>>>;

pub(super) struct Requests {
    prefix: String,
    last: AtomicU64,
    waiting: Waiting,
    born: Instant,
    /// How long replies have lately taken, also those that came too late.
    lag_ms: Arc<AtomicU64>,
    _router: AbortOnDropHandle<()>,
}

/// A subject on which one message is awaited.
pub struct Listener {
    pub subject: String,
    pub(super) reply: oneshot::Receiver<Message>,
    number: u64,
    waiting: Waiting,
}

impl Requests {
    pub async fn start(client: &Client) -> Result<Self, SubscribeError> {
        let (prefix, waiting) = (client.new_inbox(), Waiting::default());
        let mut replies = client.subscribe(format!("{prefix}.*.*")).await?;
        let (born, lag_ms) = (Instant::now(), Arc::<AtomicU64>::default());
        let (listeners, lag) = (waiting.clone(), lag_ms.clone());
        let router = tokio::spawn(async move {
            while let Some(reply) = replies.next().await {
                let mut tokens = reply.subject.rsplit('.').map(|token| token.parse::<u64>().ok());
                let (number, sent_ms) = (tokens.next().flatten(), tokens.next().flatten());
                let took = sent_ms.map_or(0, |sent_ms| (born.elapsed().as_millis() as u64).saturating_sub(sent_ms));
                lag.store(took.max(lag.load(Ordering::Relaxed) * 9 / 10).min(MOST_LAG_MS), Ordering::Relaxed);
                if let Some(listener) = number.and_then(|number| listeners.lock().remove(&number)) {
                    let _ = listener.send(reply);
                }
            }
        });
        Ok(Self { prefix, last: AtomicU64::new(0), waiting, born, lag_ms, _router: AbortOnDropHandle::new(router) })
    }

    pub fn lag(&self) -> Duration {
        Duration::from_millis(self.lag_ms.load(Ordering::Relaxed))
    }

    pub fn listen(&self) -> Listener {
        let number = self.last.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        self.waiting.lock().insert(number, sender);
        let subject = format!("{}.{}.{number}", self.prefix, self.born.elapsed().as_millis());
        Listener { subject, reply, number, waiting: self.waiting.clone() }
    }
}

impl Listener {
    pub async fn reply(mut self) -> Option<Message> {
        (&mut self.reply).await.ok()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.waiting.lock().remove(&self.number);
    }
}
