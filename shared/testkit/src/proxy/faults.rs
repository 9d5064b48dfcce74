//! Faults that strike single messages.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::frame::{Direction, Frame};
use crate::wait::until;

const MOST_AWAITED_REPLIES: usize = 10_000;

/// Which messages a fault strikes.
#[derive(Clone, Debug)]
pub struct Messages {
    route: Route,
    prefix: String,
    containing: String,
    every: u64,
    most: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Going(Direction),
    Replies,
}

impl Messages {
    /// What clients publish to subjects that start with `prefix`.
    pub fn to_server(prefix: &str) -> Self {
        Self::new(Route::Going(Direction::ToServer), prefix)
    }

    /// What clients receive under subjects that start with `prefix`. A message from a stream keeps
    /// the subject that it was published to.
    pub fn to_client(prefix: &str) -> Self {
        Self::new(Route::Going(Direction::ToClient), prefix)
    }

    /// The answers that clients get to their requests on subjects that start with `prefix`: a grant,
    /// or JetStream's acknowledgement of a write.
    pub fn replies_to(prefix: &str) -> Self {
        Self::new(Route::Replies, prefix)
    }

    /// Only those with this text in their subjects, headers or payload.
    pub fn containing(self, text: &str) -> Self {
        Self { containing: text.into(), ..self }
    }

    /// Only the first of each `n`.
    pub fn every(self, n: u64) -> Self {
        assert!(n > 0, "every 0th message means nothing");
        Self { every: n, ..self }
    }

    /// At most `n` in all.
    pub fn first(self, n: u64) -> Self {
        Self { most: n, ..self }
    }

    fn new(route: Route, prefix: &str) -> Self {
        Self { route, prefix: prefix.into(), containing: String::new(), every: 1, most: u64::MAX }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Count,
    Drop,
    Delay(Duration),
    Double,
    Rewrite(fn(&[u8]) -> Vec<u8>),
}

/// A fault in force. It stays so when this handle is dropped.
#[derive(Clone)]
pub struct Fault {
    messages: Messages,
    action: Action,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    lifted: bool,
    matches: u64,
    hits: u64,
    awaited_replies: VecDeque<String>,
}

impl Fault {
    pub(super) fn new(messages: Messages, action: Action) -> Self {
        Self { messages, action, state: Arc::default() }
    }

    /// How many messages it has struck.
    pub fn hits(&self) -> u64 {
        self.state.lock().unwrap().hits
    }

    pub async fn wait_for_hits(&self, hits: u64) {
        let what = format!("{hits} hits of {:?} on {:?}", self.action, self.messages);
        until(&what, || async { (self.hits() >= hits).then_some(()) }).await;
    }

    /// Ends this fault alone. What it has delayed still arrives late.
    pub fn lift(&self) {
        self.state.lock().unwrap().lifted = true;
    }

    pub(super) fn only_counts(&self) -> bool {
        matches!(self.action, Action::Count)
    }

    /// What to do with a frame, if the fault strikes it.
    pub(super) fn judge(&self, direction: Direction, frame: &Frame) -> Option<Action> {
        let address = frame.address.as_ref()?;
        let Messages { route, prefix, containing, every, most } = &self.messages;
        let mut state = self.state.lock().unwrap();
        if state.lifted || state.hits >= *most {
            return None;
        }
        let on_route = match (*route, direction) {
            (Route::Going(wanted), _) => wanted == direction && address.subject.starts_with(prefix),
            (Route::Replies, Direction::ToClient) => {
                state.awaited_replies.iter().rev().any(|reply| *reply == address.subject)
            }
            (Route::Replies, Direction::ToServer) => {
                state
                    .awaited_replies
                    .extend(address.reply.iter().filter(|_| address.subject.starts_with(prefix)).cloned());
                if state.awaited_replies.len() > MOST_AWAITED_REPLIES {
                    state.awaited_replies.pop_front();
                }
                false
            }
        };
        if !on_route || !(containing.is_empty() || String::from_utf8_lossy(&frame.bytes).contains(containing)) {
            return None;
        }
        let strikes = state.matches.is_multiple_of(*every);
        state.matches += 1;
        state.hits += u64::from(strikes);
        strikes.then_some(self.action)
    }
}
