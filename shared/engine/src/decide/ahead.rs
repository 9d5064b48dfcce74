//! Does a tick's work a moment before it is due, so that only the handler is left to start.
//!
//! The run is made, offered and started as of its due time, and the grant waits for that time: with the executor if it can,
//! or else here. This is only for a job with nothing under way, where no result that is yet to come can change the decision.

use jetjob_job::RuleKind;
use jetjob_protocol::Timestamp;

use super::Engine;
use crate::Effect;

/// Less than the time after which an executor repeats a request.
pub const MOST_AHEAD_MS: i64 = 200;
const LEAST_AHEAD_MS: i64 = 10;
/// An executor sets a slot aside meanwhile, so the work begins no sooner than it must.
const RUNS_PER_MS: usize = 50;
/// The grant has yet to be stored and sent, and the next time may be slower.
const TIMES_TAKEN: i64 = 3;
const MOST_FIRED: usize = 1000;

#[derive(Debug, Default)]
pub struct Ahead {
    /// The instant that was last fired ahead.
    fired: Timestamp,
    /// The next one, and when to fire it.
    planned: (Timestamp, Timestamp),
    /// When the work for `fired` began.
    began: Timestamp,
    /// The longest that such work has taken lately, until an executor asked to start it.
    took_ms: i64,
}

/// How long something that was decided as of `at` has to wait. A time further ahead is from a clock that was set back.
pub fn wait_for(at: Timestamp, now: Timestamp) -> i64 {
    Some(at - now).filter(|wait| (1..=2 * MOST_AHEAD_MS).contains(wait)).unwrap_or(0)
}

impl Ahead {
    /// An executor asks to start a run that was made as of `made_at`. On a busy cluster, the next begins sooner.
    pub fn hear_of_request(&mut self, made_at: Timestamp, now: Timestamp) {
        if made_at == self.fired && now - self.began <= MOST_AHEAD_MS {
            self.took_ms = self.took_ms.max(now - self.began);
        }
    }
}

impl Engine {
    /// When there is next something to do for the alarms at `first`.
    pub(super) fn next_step_for(&self, first: Timestamp) -> Timestamp {
        let Ahead { fired, planned: (instant, begin), .. } = self.ahead;
        let step = if instant == first { begin } else { first - MOST_AHEAD_MS };
        // One instant at a time, since a reply waits for the latest of its grants.
        // An owner of format 1 would not hold a grant back.
        if fired == first || !self.state.has_format_2() { first } else { step.max(fired).min(first) }
    }

    pub(super) fn fire_ahead(&mut self) {
        let now = self.now.wall;
        let is_next = |first: &Timestamp| now < *first && *first <= self.claimed_through;
        let Some(first) = self.alarms.first().filter(is_next).filter(|first| self.next_step_for(*first) <= now) else {
            return;
        };
        let keys = self.due_jobs(first, MOST_FIRED);
        // The other partitions are likely to have as many.
        let expected = (keys.len() * usize::from(self.config.partitions) / RUNS_PER_MS) as i64;
        let lead = LEAST_AHEAD_MS + expected.max(TIMES_TAKEN * self.ahead.took_ms);
        self.ahead.planned = (first, first - lead.min(MOST_AHEAD_MS));
        if self.ahead.planned.1 > now {
            return;
        }
        self.settle();
        self.ahead = Ahead { fired: first, began: now, took_ms: self.ahead.took_ms * 7 / 8, ..self.ahead };
        self.now.wall = first;
        for key in keys {
            let job = &self.state.jobs[&key];
            // A permit that was taken early would be missed by another run.
            let has_pool = job.spec.as_ref().is_some_and(|spec| spec.uses().any(|(kind, _)| kind == RuleKind::Pool));
            if job.unended().next().is_none() && job.rare().backlog.is_empty() && !has_pool {
                self.fire(key);
            }
        }
        self.settle();
        self.now.wall = now;
    }

    /// The time to act at, on something that was decided as of `at`.
    pub(super) fn not_before(&self, at: Timestamp) -> Timestamp {
        self.now.wall + wait_for(at, self.now.wall)
    }

    /// Whoever is told that a job is paused must see no tick of it afterwards, so an answer waits too.
    pub(super) fn emit_answer(&mut self, to: String, answer: crate::command::Answer) {
        self.emit(Effect::Answer { to, answer, at: self.not_before(self.state.time) });
    }
}
