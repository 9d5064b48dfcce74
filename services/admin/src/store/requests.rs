//! Replies to this connection's requests. The client's own table keeps an entry for each request
//! that is never answered, and in an outage those come many times a second.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use async_nats::{Client, Message, SubscribeError};
use futures_util::StreamExt;
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use crate::lock;

type Waiting = Arc<Mutex<FxHashMap<u64, oneshot::Sender<Message>>>>;

pub(super) struct Requests {
    prefix: String,
    last: AtomicU64,
    waiting: Waiting,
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
        let mut replies = client.subscribe(format!("{prefix}.*")).await?;
        let listeners = waiting.clone();
        let router = tokio::spawn(async move {
            while let Some(reply) = replies.next().await {
                let number = reply.subject.rsplit('.').next().and_then(|number| number.parse().ok());
                if let Some(listener) = number.and_then(|number| lock(&listeners).remove(&number)) {
                    let _ = listener.send(reply);
                }
            }
        });
        Ok(Self { prefix, last: AtomicU64::new(0), waiting, _router: AbortOnDropHandle::new(router) })
    }

    pub fn listen(&self) -> Listener {
        let number = self.last.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = oneshot::channel();
        lock(&self.waiting).insert(number, sender);
        Listener { subject: format!("{}.{number}", self.prefix), reply, number, waiting: self.waiting.clone() }
    }
}

impl Listener {
    pub async fn reply(mut self) -> Option<Message> {
        (&mut self.reply).await.ok()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        lock(&self.waiting).remove(&self.number);
    }
}
