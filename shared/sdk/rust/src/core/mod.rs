//! The executor's side of the protocol, with no I/O, clock or random source of its own.
//!
//! A driver passes in what happened through the `handle_` methods, then takes outputs from
//! [`Core::poll_output`] until there are none, and polls again no later than [`Core::next_wake`].
//! What is passed in between two polls travels in the same lists. `now` is in milliseconds, on any
//! clock that never goes back. A new core is disconnected.

mod asks;
mod backlog;
mod beats;
mod intake;
mod logs;
mod messages;
mod pulls;
mod results;
mod running;
mod shutdown;
mod state;
#[cfg(test)]
mod tests;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use jetjob_protocol::wire::{AttemptId, ExecutorState, Heartbeat, LogSource};
use jetjob_protocol::{SmolStr, Timestamp, WIRE};

pub use self::backlog::{Backlog, Waiting};
pub(crate) use self::beats::HANDLER_LIST_BYTES;
pub use self::intake::{ForeignSubject, UNSENT_RESULTS};
pub(crate) use self::messages::encoded_len;
pub use self::messages::{Config, Ending, Kind, Output, Predecessor, SavedResult, StepOutput, Stop, Ticket};
use self::messages::{Outputs, Sender};
pub use self::running::STOP_WITHIN_MS;
pub use self::state::Core;
use self::state::{Phase, Succession};
pub use self::waits::Moment;

const SDK: &str = concat!("rust/", env!("CARGO_PKG_VERSION"));

impl Core {
    /// `predecessors` come newest first.
    pub fn new(config: Config, predecessors: Vec<Predecessor>, now: i64) -> Self {
        let mut core = Self {
            results: results::Results::new(config.instance.clone()),
            config,
            phase: Phase::Serving,
            grace_ms: None,
            is_drained: false,
            is_connected: false,
            link: 0,
            pulls: Default::default(),
            backlog: Backlog::new(backlog::BACKLOG_ITEMS),
            asks: Default::default(),
            running: running::Running::new(),
            logs: Default::default(),
            beats: Default::default(),
            jobs: Vec::new(),
            predecessors: Vec::new(),
            succession: if predecessors.is_empty() { Succession::Done } else { Succession::SendingResults },
            outputs: Outputs::new(),
        };
        for Predecessor { instance, results } in predecessors {
            for result in results {
                if core.is_own_subject(&result.callback, intake::CALLBACK) {
                    core.results.inherit(&instance, result, now);
                }
            }
            core.predecessors.push(instance);
        }
        core.predecessors.truncate(beats::NAMED_PREDECESSORS);
        core
    }

    /// Has every heartbeat carry these definitions.
    pub fn declare(&mut self, jobs: Vec<serde_json::Value>) {
        self.jobs = jobs;
    }

    /// There is a new connection, and it leads to the right cluster.
    pub fn handle_connected(&mut self, now: i64) {
        self.is_connected = true;
        self.link += 1;
        self.pulls.reset();
        self.beats.beat_by(now);
        self.results.resend_all(now);
        self.logs.resend_all(now);
    }

    /// Until it is connected again, the core sends nothing and believes nothing it receives.
    pub fn handle_disconnected(&mut self) {
        self.is_connected = false;
        self.asks.forget_unsent();
    }

    /// JetStream answered a heartbeat, callback or log. `sequence` is 0 unless it confirmed storing it.
    pub fn handle_ack(&mut self, ticket: Ticket, sequence: u64, now: i64) {
        if !self.is_current(ticket) {
            return;
        }
        match (ticket.kind, sequence) {
            (Kind::Heartbeat, 0) => self.beats.refused(now),
            (Kind::Heartbeat, _) => self.heartbeat_stored(ticket, now),
            (Kind::Callback, 1..) => self.results.stored(ticket.number, &mut self.outputs),
            (Kind::Log, 1..) => self.logs.stored(ticket.number, |attempt| self.results.release(attempt)),
            _ => {}
        }
    }

    /// A handler has really ended, and its slot is free.
    pub fn handle_ended(&mut self, attempt: AttemptId, ending: Ending, shard_ignored: bool, now: i64) {
        if let Some((callback, report, log)) = self.running.end(attempt, ending, shard_ignored) {
            self.beats.clear_progress(&attempt);
            self.results.push(callback, report, self.logs.close(log), now);
        }
    }

    /// Returns whether a poll now has something to send that it had not before.
    pub fn handle_log(&mut self, attempt: AttemptId, source: LogSource, text: &str, at: Timestamp) -> bool {
        let could_send = self.logs.can_send();
        if let Some(log) = self.running.log(&attempt) {
            self.logs.write(log, self.config.log_limit, source, text, at);
        }
        !could_send && self.logs.can_send()
    }

    /// Whether handlers should wait before they log more. Never for long if NATS takes nothing.
    pub fn log_is_behind(&self, now: i64) -> bool {
        self.can_send() && self.logs.is_behind(now)
    }

    pub fn handle_progress(&mut self, attempt: AttemptId, percent: u8, message: String) {
        if self.running.contains(&attempt) {
            self.beats.set_progress(attempt, percent, message);
        }
    }

    /// The inputs of a step that runs, as JSON.
    pub fn inputs(&self, attempt: AttemptId) -> Option<Arc<str>> {
        self.running.inputs(&attempt)
    }

    /// The last output is reported, if the attempt is a step's and succeeds.
    pub fn handle_step_output(&mut self, attempt: AttemptId, output: StepOutput) {
        self.running.set_output(&attempt, output);
    }

    pub fn poll_output(&mut self, now: i64) -> Option<Output> {
        if self.outputs.is_empty() && !self.has_stopped() {
            self.expire(now);
            if self.can_send() {
                self.send(now);
            }
        }
        self.outputs.pop_front()
    }

    /// When to poll again if nothing is passed in. Valid once `poll_output` has returned `None`.
    pub fn next_wake(&self) -> Option<i64> {
        if self.has_stopped() {
            return None;
        }
        let deadlines = [
            self.asks.next_deadline(),
            self.running.next_deadline(),
            self.results.next_deadline(),
            self.phase.deadline(),
        ];
        let beat = self.beats.next_send(self.running.shortest_lease());
        let sends = [
            Some(beat),
            self.pulls.next_send(),
            self.asks.next_send(),
            self.results.next_send(),
            self.logs.next_send(),
        ];
        deadlines.into_iter().chain(sends.into_iter().filter(|_| self.is_connected)).flatten().min()
    }

    /// How many handlers have started and not ended.
    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn unsent_results(&self) -> usize {
        self.results.len()
    }

    fn can_send(&self) -> bool {
        self.is_connected && !self.has_stopped()
    }

    fn heartbeat_stored(&mut self, ticket: Ticket, now: i64) {
        // A lease that ran low before this answer, as in a pause of the process, is not renewed by it.
        self.running.expire(now, &mut self.outputs);
        self.running.renew_leases(ticket.sent_at);
        if matches!(self.succession, Succession::Announcing(first) if ticket.number >= first) {
            self.succession = Succession::Done;
            self.outputs.push_back(Output::ForgetPredecessors);
        }
        if let Phase::Farewell { until, heartbeat } = &mut self.phase
            && ticket.number >= *heartbeat
        {
            *until = now;
        }
    }

    fn expire(&mut self, now: i64) {
        for claim in self.asks.withdraw_unanswered(now) {
            self.hand_back(claim, now);
        }
        self.running.expire(now, &mut self.outputs);
        self.results.expire(now, &mut self.outputs);
        self.advance_shutdown(now);
    }

    fn send(&mut self, now: i64) {
        if self.succession == Succession::SendingResults && !self.results.has_inherited() {
            self.succession = Succession::Announcing(self.beats.next_number());
            self.beats.beat_by(now);
        }
        self.ask_from_backlog();
        let free = self.free();
        let heartbeat = (self.beats.next_send(self.running.shortest_lease()) <= now).then(|| self.heartbeat());
        let mut sender = Sender { config: &self.config, link: self.link, now, outputs: &mut self.outputs };
        if let Some(heartbeat) = heartbeat {
            let number = self.beats.begin(now);
            let (id, ticket) = (sender.message_id(Kind::Heartbeat, number), sender.ticket(Kind::Heartbeat, number));
            sender.outputs.push_back(Output::Heartbeat { id, heartbeat, ticket });
        }
        self.asks.send(free, &mut sender);
        if !self.config.reserved {
            self.pulls.send(free, &mut sender);
        }
        self.results.send(&mut sender);
        self.logs.send(&mut sender);
    }

    fn heartbeat(&mut self) -> Heartbeat {
        let mut holding: Vec<_> =
            self.asks.attempts().chain(self.running.attempts()).chain(self.results.attempts()).collect();
        holding.sort_unstable();
        let state = match self.phase {
            Phase::Farewell { .. } | Phase::Stopped => ExecutorState::Stopped,
            _ if self.is_taking() => ExecutorState::Online,
            _ => ExecutorState::Draining,
        };
        Heartbeat {
            format: WIRE,
            name: self.config.name.clone(),
            state,
            handlers: self.config.handlers.iter().cloned().collect(),
            steps: true,
            secrets: self.config.reads_secrets,
            labels: self.config.labels.clone(),
            reserved: self.config.reserved,
            jobs: self.jobs.clone(),
            slots: self.config.slots as u32,
            free: self.free() as u32,
            nonce: self.asks.nonce(),
            holding,
            progress: self.beats.progress_list(),
            problem: None,
            grace_ms: self.grace_ms,
            replaces: if self.succession == Succession::SendingResults {
                Vec::new()
            } else {
                self.predecessors.clone()
            },
            sdk: SmolStr::new_static(SDK),
        }
    }
}

/// A duration in the core's unit of time.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}
