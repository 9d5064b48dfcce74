//! Handlers that have started: their timeouts and leases, and requests to stop.

use std::collections::BTreeSet;
use std::sync::Arc;

use jetjob_protocol::SmolStr;
use jetjob_protocol::limits::{self, OUTPUT_BYTES, RESULT_BYTES};
use jetjob_protocol::wire::{AttemptId, Grant, Outcome, Report};
use rustc_hash::FxHashMap;

use super::asks::Claim;
use super::logs::AttemptLog;
use super::messages::{Ending, Output, Outputs, StepOutput, Stop};
use super::waits::Moment;

/// The most time that a handler is given to stop.
pub const STOP_WITHIN_MS: i64 = 5000;
/// An interrupted handler's future is dropped after this.
pub(super) const ABORT_AFTER_MS: i64 = STOP_WITHIN_MS + 1000;

/// A grant that is to be run.
pub(super) struct Start {
    pub claim: Claim,
    pub grant: Grant,
    pub inputs: Option<Arc<str>>,
    pub log: AttemptLog,
    pub moment: Option<Moment>,
}

struct Attempt {
    claim: Claim,
    log: AttemptLog,
    /// Only a step has them. Its items share the one text.
    inputs: Option<Arc<str>>,
    output: Option<StepOutput>,
    timeout_at: Option<i64>,
    /// Taken once it has run low: a handler that was told to stop is not told to go on.
    lease: Option<Lease>,
    stop: Option<Stop>,
    abort_at: Option<i64>,
    /// Its entry in `Running::timers`. Early if the lease was renewed since.
    timer: Option<i64>,
}

#[derive(Clone, Copy)]
struct Lease {
    asked_at: i64,
    length: i64,
}

impl Lease {
    fn end(self, renewed_at: i64) -> i64 {
        self.asked_at.max(renewed_at).saturating_add(self.length)
    }

    /// The last part of the lease, which is kept for stopping.
    fn reserve(self) -> i64 {
        (self.length / 3).min(STOP_WITHIN_MS)
    }

    fn runs_low_at(self, renewed_at: i64) -> i64 {
        self.end(renewed_at) - self.reserve()
    }
}

pub(super) struct Running {
    attempts: FxHashMap<AttemptId, Box<Attempt>>,
    timers: BTreeSet<(i64, AttemptId)>,
    leases: BTreeSet<(i64, AttemptId)>,
    /// When the newest stored heartbeat was sent.
    renewed_at: i64,
}

impl Running {
    pub fn new() -> Self {
        Self { attempts: FxHashMap::default(), timers: BTreeSet::new(), leases: BTreeSet::new(), renewed_at: i64::MIN }
    }

    pub fn len(&self) -> usize {
        self.attempts.len()
    }

    pub fn contains(&self, attempt: &AttemptId) -> bool {
        self.attempts.contains_key(attempt)
    }

    pub fn attempts(&self) -> impl Iterator<Item = AttemptId> {
        self.attempts.keys().copied()
    }

    pub fn log(&mut self, attempt: &AttemptId) -> Option<&mut AttemptLog> {
        self.attempts.get_mut(attempt).map(|attempt| &mut attempt.log)
    }

    pub fn inputs(&self, attempt: &AttemptId) -> Option<Arc<str>> {
        self.attempts.get(attempt)?.inputs.clone()
    }

    pub fn set_output(&mut self, attempt: &AttemptId, output: StepOutput) {
        if let Some(attempt) = self.attempts.get_mut(attempt).filter(|attempt| attempt.inputs.is_some()) {
            attempt.output = Some(match output {
                StepOutput::Text(text) if text.len() > OUTPUT_BYTES => StepOutput::TooLarge(text.len() as u64),
                output => output,
            });
        }
    }

    pub fn shortest_lease(&self) -> Option<i64> {
        self.leases.first().map(|&(length, _)| length)
    }

    pub fn renew_leases(&mut self, sent_at: i64) {
        self.renewed_at = self.renewed_at.max(sent_at);
    }

    /// Whether a handler would be told to stop as soon as it started.
    pub fn lease_is_spent(&self, grant: &Grant, asked_at: i64, now: i64) -> bool {
        lease_of(grant, asked_at).is_some_and(|lease| lease.runs_low_at(self.renewed_at) <= now)
    }

    pub fn start(
        &mut self,
        Start { claim, grant, inputs, log, moment }: Start,
        asked_at: i64,
        now: i64,
        outputs: &mut Outputs,
    ) {
        let mut attempt = Attempt {
            claim,
            log,
            inputs,
            output: None,
            timeout_at: grant.timeout_ms.map(|timeout| moment.map_or(now, |it| it.latest).saturating_add(timeout)),
            lease: lease_of(&grant, asked_at),
            stop: None,
            abort_at: None,
            timer: None,
        };
        self.leases.extend(attempt.lease.map(|lease| (lease.length, grant.attempt)));
        attempt.set_timer(&mut self.timers, self.renewed_at);
        self.attempts.insert(grant.attempt, Box::new(attempt));
        outputs.push_back(Output::Run(Box::new(grant), moment));
    }

    pub fn cancel(&mut self, attempt: &AttemptId, reason: Stop, now: i64, outputs: &mut Outputs) {
        if let Some(attempt) = self.attempts.get_mut(attempt).filter(|attempt| attempt.stop.is_none()) {
            attempt.ask_to_stop(reason, now + STOP_WITHIN_MS, outputs);
        }
    }

    pub fn interrupt_all(&mut self, now: i64, outputs: &mut Outputs) {
        let mut attempts: Vec<_> = self.attempts.values_mut().collect();
        attempts.sort_unstable_by_key(|attempt| attempt.claim.attempt);
        for attempt in attempts {
            attempt.ask_to_stop(Stop::Interrupted, now + STOP_WITHIN_MS, outputs);
            attempt.abort_by(now + ABORT_AFTER_MS);
            attempt.set_timer(&mut self.timers, self.renewed_at);
        }
    }

    pub fn expire(&mut self, now: i64, outputs: &mut Outputs) {
        while let Some(&(_, id)) = self.timers.first().filter(|(at, _)| *at <= now) {
            let attempt = self.attempts.get_mut(&id).expect("a timer ends with its attempt");
            if attempt.timeout_at.take_if(|at| *at <= now).is_some() && attempt.stop.is_none() {
                attempt.ask_to_stop(Stop::TimedOut, now + STOP_WITHIN_MS, outputs);
            }
            if let Some(lease) = attempt.lease.take_if(|lease| lease.runs_low_at(self.renewed_at) <= now) {
                self.leases.remove(&(lease.length, id));
                let end = lease.end(self.renewed_at);
                attempt.ask_to_stop(Stop::Disconnected, end - lease.reserve() / 4, outputs);
                attempt.abort_by(end - lease.reserve() / 8);
            }
            if attempt.abort_at.take_if(|at| *at <= now).is_some() {
                outputs.push_back(Output::Abort(id));
            }
            attempt.set_timer(&mut self.timers, self.renewed_at);
        }
    }

    pub fn next_deadline(&self) -> Option<i64> {
        self.timers.first().map(|&(at, _)| at)
    }

    /// Frees the slot, and returns the callback subject, the result and the log.
    pub fn end(&mut self, id: AttemptId, ending: Ending, shard_ignored: bool) -> Option<(SmolStr, Report, AttemptLog)> {
        let Attempt { claim, log, output, lease, stop, timer, .. } = *self.attempts.remove(&id)?;
        if let Some(at) = timer {
            self.timers.remove(&(at, id));
        }
        if let Some(lease) = lease {
            self.leases.remove(&(lease.length, id));
        }
        let (outcome, mut message, after_ms) = judge(ending, stop);
        limits::cut(&mut message, RESULT_BYTES);
        let (output, output_bytes) = match output.filter(|_| outcome == Outcome::Succeeded) {
            Some(StepOutput::Text(text)) => (Some(text), None),
            Some(StepOutput::TooLarge(bytes)) => (None, Some(bytes)),
            None => (None, None),
        };
        let report =
            Report { attempt: id, nonce: claim.nonce, outcome, message, after_ms, shard_ignored, output, output_bytes };
        Some((claim.callback, report, log))
    }
}

impl Attempt {
    fn ask_to_stop(&mut self, reason: Stop, by: i64, outputs: &mut Outputs) {
        let reason = *self.stop.get_or_insert(reason);
        outputs.push_back(Output::Stop { attempt: self.claim.attempt, reason, by });
    }

    fn abort_by(&mut self, at: i64) {
        self.abort_at = Some(self.abort_at.map_or(at, |earlier| earlier.min(at)));
    }

    fn set_timer(&mut self, timers: &mut BTreeSet<(i64, AttemptId)>, renewed_at: i64) {
        if let Some(at) = self.timer {
            timers.remove(&(at, self.claim.attempt));
        }
        let lease_low_at = self.lease.map(|lease| lease.runs_low_at(renewed_at));
        self.timer = [self.timeout_at, lease_low_at, self.abort_at].into_iter().flatten().min();
        timers.extend(self.timer.map(|at| (at, self.claim.attempt)));
    }
}

fn lease_of(grant: &Grant, asked_at: i64) -> Option<Lease> {
    grant.lease_ms.map(|length| Lease { asked_at, length: length.max(0) })
}

fn judge(ending: Ending, stop: Option<Stop>) -> (Outcome, String, Option<i64>) {
    let (outcome, message, after_ms) = match ending {
        Ending::Succeeded(message) => return (Outcome::Succeeded, message, None),
        Ending::Failed(message) => (Outcome::Failed, message, None),
        Ending::GaveUp(message) => (Outcome::GaveUp, message, None),
        Ending::Later { after_ms, message } => (Outcome::Later, message, Some(after_ms)),
        Ending::Dropped => (Outcome::Interrupted, "the handler was dropped before it returned".into(), None),
    };
    match stop {
        None => (outcome, message, after_ms),
        Some(Stop::Killed) => (Outcome::Cancelled, message, None),
        Some(Stop::TimedOut) => (Outcome::TimedOut, message, None),
        Some(Stop::Interrupted) => (Outcome::Interrupted, message, None),
        Some(Stop::Disconnected) => (Outcome::Disconnected, message, None),
    }
}
