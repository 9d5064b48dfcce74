//! Start requests that wait for the owner. Apps take turns.
//!
//! An executor repeats a request until it is answered, and passes over a grant that is stale. An owner
//! that had fallen behind and answered every repeat would fall further behind, until nothing started.

use std::collections::VecDeque;

use async_nats::Message;
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt};
use jetjob_jetstream::subjects::app_of;
use jetjob_protocol::SmolStr;
use rustc_hash::FxHashMap;

/// Of one app. More are dropped.
const APP_BYTES: usize = 4 << 20;
const ALL_BYTES: usize = 8 * APP_BYTES;
/// A request keeps alive the buffer that it was read into.
const REQUEST_BYTES: usize = 1024;
const MOST_READ_AT_ONCE: usize = 1024;

pub(super) struct Starts<S> {
    arrivals: S,
    apps: FxHashMap<SmolStr, Queue>,
    turns: VecDeque<SmolStr>,
    bytes: usize,
}

#[derive(Default)]
struct Queue {
    order: VecDeque<Bytes>,
    /// The latest repeat of each payload.
    latest: FxHashMap<Bytes, Message>,
    bytes: usize,
}

impl<S: Stream<Item = Message> + Unpin> Starts<S> {
    pub fn new(arrivals: S) -> Self {
        Self { arrivals, apps: FxHashMap::default(), turns: VecDeque::new(), bytes: 0 }
    }

    /// The next app's oldest request, as its latest repeat. Safe to cancel.
    pub async fn next(&mut self) -> Option<Message> {
        if self.turns.is_empty() {
            let first = self.arrivals.next().await?;
            self.add(first);
        }
        for _ in 0..MOST_READ_AT_ONCE {
            let Some(Some(new)) = tokio::task::unconstrained(self.arrivals.next()).now_or_never() else { break };
            self.add(new);
        }
        let app = self.turns.pop_front()?;
        let queue = self.apps.get_mut(&app)?;
        let request = queue.latest.remove(&queue.order.pop_front()?)?;
        let bytes = request.payload.len() + REQUEST_BYTES;
        (queue.bytes, self.bytes) = (queue.bytes - bytes, self.bytes - bytes);
        if queue.order.is_empty() {
            self.apps.remove(&app);
        } else {
            self.turns.push_back(app);
        }
        Some(request)
    }

    fn add(&mut self, request: Message) {
        if self.bytes >= ALL_BYTES {
            return;
        }
        let queue = self.apps.entry(app_of(&request.subject).into()).or_insert_with_key(|app| {
            self.turns.push_back(app.clone());
            Queue::default()
        });
        if let Some(earlier) = queue.latest.get_mut(&request.payload) {
            *earlier = request;
        } else if queue.bytes < APP_BYTES {
            let bytes = request.payload.len() + REQUEST_BYTES;
            (queue.bytes, self.bytes) = (queue.bytes + bytes, self.bytes + bytes);
            queue.order.push_back(request.payload.clone());
            queue.latest.insert(request.payload.clone(), request);
        }
    }
}

#[cfg(test)]
mod tests {
    use jetjob_jetstream::subjects;

    use super::*;

    #[tokio::test]
    async fn apps_take_turns_and_a_request_is_answered_at_its_latest_repeat() {
        let sent = [("a", "1"), ("a", "2"), ("b", "1"), ("a", "1"), ("a", "1")];
        let messages = sent.into_iter().enumerate().map(|(number, (subject, payload))| Message {
            subject: subjects::start(subject, 0).into(),
            reply: Some(number.to_string().into()),
            payload: payload.into(),
            headers: None,
            status: None,
            description: None,
            length: 0,
        });
        let (mut starts, mut answered) = (Starts::new(futures_util::stream::iter(messages)), Vec::new());
        while let Some(request) = starts.next().await {
            answered.push(request.reply.unwrap().to_string());
        }
        assert_eq!(answered, ["4", "2", "1"]);
    }
}
