//! Taking work: triggers, directives and grants.

use std::sync::Arc;

use jetjob_protocol::wire::{AttemptId, Directive, GRANT_FRESH_FOR_MS, Offer, Outcome, Report, StartReply, Trigger};
use jetjob_protocol::{SmolStr, check_name};

use super::asks::Claim;
use super::backlog::Waiting;
use super::logs::AttemptLog;
use super::messages::{Kind, Stop, Ticket};
use super::running::Start;
use super::state::{Core, Phase};
use super::waits::Moment;

/// With this many results unsent, the executor takes no more work.
pub const UNSENT_RESULTS: usize = 10_000;
/// Nor with this many bytes of them.
pub(super) const UNSENT_BYTES: usize = 64 << 20;

/// A message that names a subject which is not this app's. It has been skipped.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("it names a subject that is not this app's")]
pub struct ForeignSubject;

impl Core {
    /// A pull delivered a message: a trigger, or `None` for anything else.
    pub fn handle_pulled(&mut self, trigger: Option<Trigger>) -> Result<(), ForeignSubject> {
        if !self.is_connected {
            return Ok(());
        }
        self.pulls.delivered();
        let Some(trigger) = trigger else { return Ok(()) };
        self.check_subjects(&trigger)?;
        self.ask_from_backlog();
        for offer in &trigger.offers {
            if self.holds(&offer.attempt) || self.backlog.contains(&offer.attempt) {
                continue;
            }
            if self.free() > 0 && self.config.handlers.contains(&offer.handler) {
                self.asks.ask(offer.attempt, &trigger.start, &trigger.callback);
            } else {
                self.asks.hand_back(offer.attempt, &trigger.start);
            }
        }
        Ok(())
    }

    /// A pull ended with a status: it `expired`, or there is no consumer to serve it.
    pub fn handle_pull_ended(&mut self, ticket: Ticket, expired: bool, now: i64) {
        if self.is_current(ticket) && ticket.kind == Kind::Pull {
            self.pulls.ended(ticket.number, expired, now);
        }
    }

    /// A message on this executor's own subject.
    pub fn handle_directive(&mut self, directive: Directive, now: i64) -> Result<(), ForeignSubject> {
        match directive {
            _ if !self.is_connected => {}
            Directive::Trigger(trigger) => {
                self.check_subjects(&trigger)?;
                self.ask_from_backlog();
                for Offer { attempt, handler, rank } in trigger.offers {
                    if self.is_taking() && !self.holds(&attempt) && self.config.handlers.contains(&handler) {
                        let (start, callback) = (trigger.start.clone(), trigger.callback.clone());
                        self.backlog.push(rank, Waiting { attempt, handler, start, callback });
                    }
                }
            }
            Directive::Cancel(cancels) => {
                for cancel in cancels {
                    self.backlog.remove(&cancel.attempt);
                    if let Some(claim) = self.asks.withdraw(cancel.attempt) {
                        self.hand_back(claim, now);
                    }
                    let reason = if cancel.timed_out { Stop::TimedOut } else { Stop::Killed };
                    self.running.cancel(&cancel.attempt, reason, now, &mut self.outputs);
                }
            }
            Directive::Drain(drained) if drained == self.is_drained => {}
            Directive::Drain(true) => {
                self.is_drained = true;
                self.stop_taking(now);
            }
            Directive::Drain(false) => {
                self.is_drained = false;
                self.beats.beat_by(now);
            }
        }
        Ok(())
    }

    pub fn handle_start_reply(&mut self, ticket: Ticket, reply: StartReply, now: i64) {
        if !self.is_current(ticket) || ticket.kind != Kind::Start {
            return;
        }
        let (nonce, asked_at, before) = (ticket.number, ticket.sent_at, self.asks.len());
        for attempt in reply.refused {
            self.asks.settle(attempt, nonce);
        }
        // A stale grant is passed over: the request's next repeat brings a fresh one or a refusal.
        let is_fresh = now.saturating_sub(asked_at) <= GRANT_FRESH_FOR_MS;
        let shared: Vec<Arc<str>> = reply.inputs.into_iter().map(Arc::from).collect();
        let moment = reply.wait.map(|wait| Moment::of(wait, asked_at, now));
        for grant in reply.granted {
            if !is_fresh || self.running.lease_is_spent(&grant, asked_at, now) {
                continue;
            }
            let Some(claim) = self.asks.settle(grant.attempt, nonce) else { continue };
            let inputs = grant.step.as_ref().and_then(|step| shared.get(step.inputs)).cloned();
            // Only a step may be of another app's job.
            let is_usable = if grant.step.is_some() { inputs.is_some() } else { grant.job.app() == self.config.app };
            // The job may have been given another handler since it was offered.
            if is_usable && self.config.handlers.contains(&grant.handler) {
                let log = AttemptLog::new(&self.config.app, &grant);
                self.running.start(Start { claim, grant, inputs, log, moment }, asked_at, now, &mut self.outputs);
            } else {
                self.hand_back(claim, now);
            }
        }
        self.asks.adjust_window(asked_at, before - self.asks.len(), now);
        if self.asks.len() < before {
            self.asks.ask_for_rest(nonce, now);
        }
    }

    pub(super) fn is_taking(&self) -> bool {
        self.phase == Phase::Serving && !self.is_drained
    }

    pub(super) fn free(&self) -> usize {
        let has_room = self.is_taking() && self.results.len() < UNSENT_RESULTS && self.results.bytes() < UNSENT_BYTES;
        if has_room { self.asks.room().min(self.config.slots - self.asks.len() - self.running.len()) } else { 0 }
    }

    pub(super) fn stop_taking(&mut self, now: i64) {
        self.backlog.clear();
        for claim in self.asks.withdraw_all() {
            self.hand_back(claim, now);
        }
        self.beats.beat_by(now);
    }

    pub(super) fn ask_from_backlog(&mut self) {
        while self.free() > 0
            && let Some(waiting) = self.backlog.pop(|_| true)
        {
            self.asks.ask(waiting.attempt, &waiting.start, &waiting.callback);
        }
    }

    pub(super) fn hand_back(&mut self, Claim { attempt, nonce, callback }: Claim, now: i64) {
        let (outcome, message) = (Outcome::HandedBack, String::new());
        let report = Report {
            attempt,
            nonce,
            outcome,
            message,
            after_ms: None,
            shard_ignored: false,
            output: None,
            output_bytes: None,
        };
        self.results.push(callback, report, false, now);
    }

    /// Whether `subject` is `prefix`, this app, and one more plain token.
    pub(super) fn is_own_subject(&self, subject: &SmolStr, prefix: &str) -> bool {
        let rest = subject.strip_prefix(prefix).and_then(|rest| rest.split_once('.'));
        rest.is_some_and(|(app, partition)| app == self.config.app && check_name(partition).is_ok())
    }

    fn check_subjects(&self, trigger: &Trigger) -> Result<(), ForeignSubject> {
        let own = self.is_own_subject(&trigger.start, START) && self.is_own_subject(&trigger.callback, CALLBACK);
        own.then_some(()).ok_or(ForeignSubject)
    }

    fn holds(&self, attempt: &AttemptId) -> bool {
        self.asks.contains(attempt) || self.running.contains(attempt) || self.results.contains(attempt)
    }
}

const START: &str = "jetjob.start.";
pub(super) const CALLBACK: &str = "jetjob.callback.";
