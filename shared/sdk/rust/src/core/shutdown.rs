//! The steps from a request to shut down to the last heartbeat.

use super::running::ABORT_AFTER_MS;
use super::state::{Core, Phase};

/// A handler that outlasts its abort by this long is blocking its thread, and is left unreported.
const ABORT_TAKES_MS: i64 = 1000;
const FLUSH_FOR_MS: i64 = 5000;
const FAREWELL_FOR_MS: i64 = 1000;
/// The largest integer that the wire allows.
const LONGEST_GRACE_MS: i64 = (1 << 53) - 1;

impl Core {
    /// Takes nothing new, and interrupts handlers after `grace_ms`. A second call can shorten that.
    pub fn handle_shutdown(&mut self, grace_ms: i64, now: i64) {
        let until = now + grace_ms.min(LONGEST_GRACE_MS);
        let since = match self.phase {
            Phase::Serving => {
                self.stop_taking(now);
                now
            }
            Phase::Finishing { since, until: earlier } if until < earlier => since,
            _ => return,
        };
        (self.phase, self.grace_ms) = (Phase::Finishing { since, until }, Some(until - since));
        self.beats.beat_by(now);
    }

    /// Nothing more will come out, once `poll_output` has returned `None`.
    pub fn has_stopped(&self) -> bool {
        self.phase == Phase::Stopped
    }

    pub(super) fn advance_shutdown(&mut self, now: i64) {
        loop {
            let overdue = self.phase.deadline().is_some_and(|until| until <= now);
            let (idle, flushed) = (self.running.len() == 0, self.results.len() == 0 && self.logs.is_empty());
            self.phase = match self.phase {
                Phase::Finishing { .. } if idle || overdue => {
                    self.running.interrupt_all(now, &mut self.outputs);
                    Phase::Interrupting { until: now + ABORT_AFTER_MS + ABORT_TAKES_MS }
                }
                Phase::Interrupting { .. } if idle || overdue => Phase::Flushing { until: now + FLUSH_FOR_MS },
                Phase::Flushing { .. } if flushed || overdue => {
                    self.beats.beat_by(now);
                    Phase::Farewell { until: now + FAREWELL_FOR_MS, heartbeat: self.beats.next_number() }
                }
                Phase::Farewell { .. } if overdue || !self.is_connected => {
                    self.results.save(&mut self.outputs);
                    Phase::Stopped
                }
                _ => return,
            };
        }
    }
}
