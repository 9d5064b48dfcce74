//! Requests for triggers from the app's consumer.

use std::collections::VecDeque;

use super::messages::{Kind, Output, Sender};

const OUTSTANDING: usize = 2;
const EXPIRES_MS: i64 = 2000;
/// Some servers answer nothing while the consumer does not exist, so pulls are short until one is answered.
const PROBE_MS: i64 = 250;
/// A pull counts as lost this long after it should have expired.
const SLACK_MS: i64 = 500;

#[derive(Default)]
pub(super) struct Pulls {
    /// Numbers with the times at which they count as lost, oldest first.
    outstanding: VecDeque<(u64, i64)>,
    sent: u64,
    consumer_answers: bool,
    paused_until: Option<i64>,
}

impl Pulls {
    /// A delivery does not say which pull it answers, but the server takes them in order.
    pub fn delivered(&mut self) {
        self.outstanding.pop_front();
        self.consumer_answers = true;
    }

    pub fn ended(&mut self, number: u64, expired: bool, now: i64) {
        self.outstanding.retain(|&(outstanding, _)| outstanding != number);
        self.consumer_answers = expired;
        if !expired {
            self.paused_until = Some(now + PROBE_MS);
        }
    }

    pub fn reset(&mut self) {
        *self = Self { sent: self.sent, ..Self::default() };
    }

    pub fn send(&mut self, free: usize, sender: &mut Sender) {
        let (now, before) = (sender.now, self.outstanding.len());
        self.outstanding.retain(|&(_, lost_at)| lost_at > now);
        self.consumer_answers &= self.outstanding.len() == before;
        self.paused_until.take_if(|until| *until <= now);
        while self.paused_until.is_none() && self.outstanding.len() < free.min(OUTSTANDING) {
            let expires_ms = if self.consumer_answers { EXPIRES_MS } else { PROBE_MS };
            self.sent += 1;
            self.outstanding.push_back((self.sent, now + expires_ms + SLACK_MS));
            sender.outputs.push_back(Output::Pull { expires_ms, ticket: sender.ticket(Kind::Pull, self.sent) });
        }
    }

    pub fn next_send(&self) -> Option<i64> {
        self.outstanding.iter().map(|&(_, lost_at)| lost_at).chain(self.paused_until).min()
    }
}
