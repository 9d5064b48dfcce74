//! Start requests: attempts that have a slot set aside and wait for the owner's word.

use std::collections::BTreeMap;

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::LIST_ITEMS;
use jetjob_protocol::wire::{AttemptId, GRANT_FRESH_FOR_MS, REPEAT_START_EVERY_MS, StartRequest};
use rustc_hash::FxHashMap;

use super::messages::{Kind, Output, Sender};

/// After this, a partition that does not answer no longer holds slots.
pub(super) const GIVE_UP_AFTER_MS: i64 = 5000;
/// An answer this slow warns that grants will soon arrive stale.
const SLOW_ANSWER_MS: i64 = GRANT_FRESH_FOR_MS / 3;
const NARROWEST_WINDOW: usize = 16;

/// An attempt that has been asked for, with what its report needs.
pub(super) struct Claim {
    pub attempt: AttemptId,
    pub nonce: u64,
    pub callback: SmolStr,
}

struct Ask {
    callback: SmolStr,
    /// None until it has been sent.
    nonce: Option<u64>,
}

/// What gathers for one start subject.
#[derive(Default)]
struct Lane {
    start: Vec<AttemptId>,
    hand_back: Vec<AttemptId>,
    latest_nonce: u64,
}

struct Request {
    subject: SmolStr,
    /// May still list attempts that were withdrawn.
    attempts: Vec<AttemptId>,
    first_sent: i64,
    repeat_at: i64,
}

#[derive(Default)]
pub(super) struct Asks {
    asks: FxHashMap<AttemptId, Ask>,
    lanes: BTreeMap<SmolStr, Lane>,
    requests: BTreeMap<u64, Request>,
    nonce: u64,
    /// Since an answer was slow: how many attempts may wait for one, and when that was last lowered.
    window: Option<(usize, i64)>,
}

impl Asks {
    pub fn len(&self) -> usize {
        self.asks.len()
    }

    /// How many more attempts may be asked for.
    pub fn room(&self) -> usize {
        self.window.map_or(usize::MAX, |(window, _)| window.saturating_sub(self.len()))
    }

    /// Asks for less at a time while owners are behind. Otherwise every grant would come too late to be
    /// used, and handing those back would keep the owners behind for good.
    pub fn adjust_window(&mut self, asked_at: i64, settled: usize, now: i64) {
        if now.saturating_sub(asked_at) <= SLOW_ANSWER_MS {
            self.window = self.window.map(|(window, at)| (window.saturating_add(settled), at));
        } else if self.window.is_none_or(|(_, lowered_at)| asked_at > lowered_at) {
            let waiting = (self.len() + settled).min(self.window.map_or(usize::MAX, |(window, _)| window));
            self.window = Some(((waiting / 4).max(NARROWEST_WINDOW), now));
        }
    }

    pub fn contains(&self, attempt: &AttemptId) -> bool {
        self.asks.contains_key(attempt)
    }

    pub fn attempts(&self) -> impl Iterator<Item = AttemptId> {
        self.asks.keys().copied()
    }

    pub fn nonce(&self) -> u64 {
        self.nonce
    }

    pub fn ask(&mut self, attempt: AttemptId, start: &SmolStr, callback: &SmolStr) {
        self.asks.insert(attempt, Ask { callback: callback.clone(), nonce: None });
        self.lanes.entry(start.clone()).or_default().start.push(attempt);
    }

    pub fn hand_back(&mut self, attempt: AttemptId, start: &SmolStr) {
        self.lanes.entry(start.clone()).or_default().hand_back.push(attempt);
    }

    /// Ends the wait for an attempt if it was asked for under this nonce. So a grant counts once.
    pub fn settle(&mut self, attempt: AttemptId, nonce: u64) -> Option<Claim> {
        (self.asks.get(&attempt)?.nonce == Some(nonce)).then(|| self.withdraw(attempt))?
    }

    /// A reply settled some of a request's attempts. The others did not fit, and are asked for at once.
    pub fn ask_for_rest(&mut self, nonce: u64, now: i64) {
        if let Some(request) = self.requests.get_mut(&nonce) {
            request.repeat_at = now;
        }
    }

    /// Gives an attempt up. Returns a claim if the owner may have heard of it.
    pub fn withdraw(&mut self, attempt: AttemptId) -> Option<Claim> {
        let Ask { callback, nonce } = self.asks.remove(&attempt)?;
        Some(Claim { attempt, nonce: nonce?, callback })
    }

    /// Hands back what has not been sent, and returns the rest.
    pub fn withdraw_all(&mut self) -> Vec<Claim> {
        self.requests.clear();
        for lane in self.lanes.values_mut() {
            lane.hand_back.append(&mut lane.start);
        }
        let attempts: Vec<_> = self.attempts().collect();
        attempts.into_iter().filter_map(|attempt| self.withdraw(attempt)).collect()
    }

    /// The owner offers these again.
    pub fn forget_unsent(&mut self) {
        self.lanes.clear();
        self.asks.retain(|_, ask| ask.nonce.is_some());
    }

    pub fn withdraw_unanswered(&mut self, now: i64) -> Vec<Claim> {
        let mut claims = Vec::new();
        while self.next_deadline().is_some_and(|deadline| deadline <= now)
            && let Some((nonce, request)) = self.requests.pop_first()
        {
            claims.extend(request.attempts.into_iter().filter_map(|attempt| self.settle(attempt, nonce)));
        }
        claims
    }

    pub fn send(&mut self, free: usize, sender: &mut Sender) {
        let now = sender.now;
        self.requests.retain(|&nonce, request| {
            if request.repeat_at <= now {
                request.repeat_at = now + REPEAT_START_EVERY_MS;
                request.attempts.retain(|attempt| self.asks.get(attempt).is_some_and(|ask| ask.nonce == Some(nonce)));
                if !request.attempts.is_empty() {
                    send(sender, &request.subject, nonce, free, request.attempts.clone(), Vec::new());
                }
            }
            !request.attempts.is_empty()
        });
        self.lanes.retain(|subject, lane| {
            while !lane.start.is_empty() || !lane.hand_back.is_empty() {
                let nothing_to_gain = lane.start.is_empty() || lane.start.len().max(lane.hand_back.len()) >= LIST_ITEMS;
                if !nothing_to_gain && lane.gathers_until(&self.requests).is_some_and(|until| now < until) {
                    break;
                }
                self.nonce += 1;
                let nonce = self.nonce;
                let mut start = take_list(&mut lane.start);
                start.retain(|attempt| {
                    let unsent = self.asks.get_mut(attempt).filter(|ask| ask.nonce.is_none());
                    unsent.map(|ask| ask.nonce = Some(nonce)).is_some()
                });
                if !start.is_empty() {
                    let (subject, attempts, repeat_at) = (subject.clone(), start.clone(), now + REPEAT_START_EVERY_MS);
                    self.requests.insert(nonce, Request { subject, attempts, first_sent: now, repeat_at });
                    lane.latest_nonce = nonce;
                }
                send(sender, subject, nonce, free, start, take_list(&mut lane.hand_back));
            }
            self.requests.contains_key(&lane.latest_nonce)
        });
    }

    pub fn next_deadline(&self) -> Option<i64> {
        self.requests.first_key_value().map(|(_, request)| request.first_sent + GIVE_UP_AFTER_MS)
    }

    pub fn next_send(&self) -> Option<i64> {
        let gathering = self.lanes.values().filter(|lane| !lane.start.is_empty());
        let repeats = self.requests.values().map(|request| request.repeat_at);
        gathering.filter_map(|lane| lane.gathers_until(&self.requests)).chain(repeats).min()
    }
}

impl Lane {
    /// Asks gather behind the previous request until it is answered or overdue.
    fn gathers_until(&self, requests: &BTreeMap<u64, Request>) -> Option<i64> {
        requests.get(&self.latest_nonce).map(|request| request.first_sent + REPEAT_START_EVERY_MS)
    }
}

fn take_list(attempts: &mut Vec<AttemptId>) -> Vec<AttemptId> {
    attempts.drain(..attempts.len().min(LIST_ITEMS)).collect()
}

fn send(
    sender: &mut Sender,
    subject: &SmolStr,
    nonce: u64,
    free: usize,
    start: Vec<AttemptId>,
    hand_back: Vec<AttemptId>,
) {
    if start.is_empty() && hand_back.is_empty() {
        return;
    }
    let (executor, name) = (sender.config.instance.clone(), sender.config.name.clone());
    let request =
        StartRequest { executor, name, nonce, free: free as u32, start, hand_back, waits: sender.config.waits };
    let ticket = sender.ticket(Kind::Start, nonce);
    sender.outputs.push_back(Output::Start { subject: subject.clone(), request, ticket });
}
