//! What goes into the core and comes out of it, beside the messages of the wire.

use std::collections::BTreeSet;
use std::fmt;

use jetjob_protocol::wire::{AttemptId, Callback, Grant, Heartbeat, LogChunk, Report, StartRequest};
use jetjob_protocol::{JobKey, Labels, SmolStr};
use serde::{Deserialize, Serialize};

use super::waits::Moment;

#[derive(Clone, Debug)]
pub struct Config {
    pub app: SmolStr,
    pub instance: SmolStr,
    pub name: SmolStr,
    pub handlers: BTreeSet<SmolStr>,
    pub slots: usize,
    pub log_limit: usize,
    pub labels: Labels,
    pub reserved: bool,
    pub reads_secrets: bool,
    /// The driver can start a handler at a later moment.
    pub waits: bool,
}

/// A dead instance on the same data directory, with the results it saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Predecessor {
    pub instance: SmolStr,
    pub results: Vec<SavedResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedResult {
    pub callback: SmolStr,
    pub report: Report,
}

/// Why a handler is asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The run was killed, or covered by a later one.
    Killed,
    TimedOut,
    /// The executor is shutting down, and its grace period is over.
    Interrupted,
    /// The job says `on_disconnect: cancel`, and the executor has been cut off for too long.
    Disconnected,
}

/// How a handler ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Succeeded(String),
    Failed(String),
    GaveUp(String),
    Later {
        after_ms: i64,
        message: String,
    },
    /// Its future was dropped.
    Dropped,
}

/// What the handler of a step gives to later steps.
#[derive(Clone, Debug, PartialEq)]
pub enum StepOutput {
    /// The owner checks that it is JSON.
    Text(String),
    /// The size of one that was too large to be read.
    TooLarge(u64),
}

/// Something for the driver to do. A message may be lost: the core repeats what matters.
#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// Pull one trigger, waiting at most this long.
    Pull {
        expires_ms: i64,
        ticket: Ticket,
    },
    Start {
        subject: SmolStr,
        request: StartRequest,
        ticket: Ticket,
    },
    /// `id` is the `Nats-Msg-Id`, here and in the next two.
    Heartbeat {
        id: String,
        heartbeat: Heartbeat,
        ticket: Ticket,
    },
    Callback {
        subject: SmolStr,
        id: String,
        callback: Callback,
        ticket: Ticket,
    },
    Log {
        job: JobKey,
        id: String,
        chunks: Vec<LogChunk>,
        ticket: Ticket,
    },
    /// Start the handler, now or at that moment, and call `handle_ended` when it has ended, in whatever way.
    Run(Box<Grant>, Option<Moment>),
    /// Ask the handler to end by this time. A second request keeps the reason and may bring the time forward.
    Stop {
        attempt: AttemptId,
        reason: Stop,
        by: i64,
    },
    /// Drop the handler's future.
    Abort(AttemptId),
    /// Write these results to the data directory.
    Save {
        file: u64,
        results: Vec<SavedResult>,
    },
    /// All results of that file are stored.
    Forget {
        file: u64,
    },
    /// The predecessors' results are stored, and so is a heartbeat that names them.
    ForgetPredecessors,
}

/// Goes out with a message, as the end of its reply subject, and so comes back with the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket {
    /// Counts connections. An answer to what was sent on an earlier one may be from another store.
    pub link: u32,
    pub kind: Kind,
    /// The nonce of a start request, or else the number of the message among its kind.
    pub number: u64,
    pub sent_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pull,
    Start,
    Heartbeat,
    Callback,
    Log,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pull => "pull",
            Self::Start => "start",
            Self::Heartbeat => "heartbeat",
            Self::Callback => "callback",
            Self::Log => "log",
        }
    }
}

impl Ticket {
    pub fn parse(text: &str) -> Option<Self> {
        let mut tokens = text.splitn(4, '.');
        let name = tokens.next()?;
        let kinds = [Kind::Pull, Kind::Start, Kind::Heartbeat, Kind::Callback, Kind::Log];
        Some(Self {
            kind: kinds.into_iter().find(|kind| kind.as_str() == name)?,
            link: tokens.next()?.parse().ok()?,
            number: tokens.next()?.parse().ok()?,
            sent_at: tokens.next()?.parse().ok()?,
        })
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.kind.as_str(), self.link, self.number, self.sent_at)
    }
}

/// What the parts of the core need in order to send at one instant.
pub(super) struct Sender<'a> {
    pub config: &'a Config,
    pub link: u32,
    pub now: i64,
    pub outputs: &'a mut Outputs,
}

pub(super) type Outputs = std::collections::VecDeque<Output>;

impl Sender<'_> {
    pub fn ticket(&self, kind: Kind, number: u64) -> Ticket {
        Ticket { link: self.link, kind, number, sent_at: self.now }
    }

    pub fn message_id(&self, kind: Kind, number: u64) -> String {
        format!("{}.{}.{number}", self.config.instance, kind.as_str())
    }
}

/// At least the size of `text` as a JSON string. Lists are bounded by this, since escapes take up to six bytes.
pub fn encoded_len(text: &str) -> usize {
    let size = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(size).sum::<usize>() + 2
}
