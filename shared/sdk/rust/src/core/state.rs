//! What the core remembers between two calls.

use jetjob_protocol::SmolStr;

use super::messages::{Config, Outputs, Ticket};
use super::{asks, backlog, beats, logs, pulls, results, running};

/// An attempt moves from `backlog` (if it was directed) through `asks` and `running` to `results`.
pub struct Core {
    pub(super) config: Config,
    pub(super) phase: Phase,
    /// From the start of a shutdown: how long handlers were given.
    pub(super) grace_ms: Option<i64>,
    pub(super) is_drained: bool,
    pub(super) is_connected: bool,
    pub(super) link: u32,
    pub(super) pulls: pulls::Pulls,
    pub(super) backlog: backlog::Backlog,
    pub(super) asks: asks::Asks,
    pub(super) running: running::Running,
    pub(super) results: results::Results,
    pub(super) logs: logs::Logs,
    pub(super) beats: beats::Beats,
    pub(super) jobs: Vec<serde_json::Value>,
    pub(super) predecessors: Vec<SmolStr>,
    pub(super) succession: Succession,
    pub(super) outputs: Outputs,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Succession {
    SendingResults,
    /// Heartbeats from this number on name the predecessors.
    Announcing(u64),
    Done,
}

impl Core {
    pub(super) fn is_current(&self, ticket: Ticket) -> bool {
        self.is_connected && ticket.link == self.link
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    Serving,
    Finishing {
        since: i64,
        until: i64,
    },
    Interrupting {
        until: i64,
    },
    Flushing {
        until: i64,
    },
    /// Heartbeats from this number on say `stopped`.
    Farewell {
        until: i64,
        heartbeat: u64,
    },
    Stopped,
}

impl Phase {
    pub fn deadline(self) -> Option<i64> {
        match self {
            Self::Serving | Self::Stopped => None,
            Self::Finishing { until, .. }
            | Self::Interrupting { until }
            | Self::Flushing { until }
            | Self::Farewell { until, .. } => Some(until),
        }
    }
}
