//! Start requests that wait for the owner.
//!
//! An executor repeats a request until it is answered, and passes over a grant that is stale. An owner
//! that had fallen behind and answered every repeat would fall further behind, until nothing started.

use std::collections::VecDeque;

use async_nats::Message;
use futures_util::{FutureExt, Stream, StreamExt};

const MOST_WAITING: usize = 256;
const MOST_READ_AT_ONCE: usize = 4096;

pub(super) struct Starts<S> {
    arrivals: S,
    waiting: VecDeque<Message>,
}

impl<S: Stream<Item = Message> + Unpin> Starts<S> {
    pub fn new(arrivals: S) -> Self {
        Self { arrivals, waiting: VecDeque::new() }
    }

    /// The oldest request, as its latest repeat. Safe to cancel.
    pub async fn next(&mut self) -> Option<Message> {
        if self.waiting.is_empty() {
            self.waiting.push_back(self.arrivals.next().await?);
        }
        for _ in 0..MOST_READ_AT_ONCE {
            if self.waiting.len() == MOST_WAITING {
                break;
            }
            let Some(Some(new)) = tokio::task::unconstrained(self.arrivals.next()).now_or_never() else { break };
            match self.waiting.iter_mut().find(|old| old.payload == new.payload && old.subject == new.subject) {
                Some(old) => *old = new,
                None => self.waiting.push_back(new),
            }
        }
        self.waiting.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_request_keeps_its_place_and_is_answered_at_its_latest_repeat() {
        let sent = [("a", "1"), ("a", "2"), ("b", "1"), ("a", "1"), ("a", "1")];
        let messages = sent.into_iter().enumerate().map(|(number, (subject, payload))| Message {
            subject: subject.into(),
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
        assert_eq!(answered, ["4", "1", "2"]);
    }
}
