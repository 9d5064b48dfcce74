use jetjob_api::{Event, Status};
use jetjob_protocol::wire::{Directive, StartReply};
use jetjob_protocol::{SmolStr, Timestamp};

use crate::command::{Answer, Command};
use crate::journal::SnapshotRef;
use crate::permit::Note;
use crate::trace::Span;

/// Something for the driver to do. Any of these may be lost: the engine repeats what matters.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// For the app's trigger subject.
    Queue {
        app: SmolStr,
        directive: Directive,
    },
    /// For one executor's own subject.
    Direct {
        app: SmolStr,
        instance: SmolStr,
        directive: Directive,
    },
    /// This and an answer go out at `at`: see [`wait_for`](crate::wait_for).
    Reply {
        to: String,
        reply: StartReply,
        at: Timestamp,
    },
    Answer {
        to: String,
        answer: Answer,
        at: Timestamp,
    },
    /// For a partition's inbox. Once it is stored, tell [`Engine::handle_stored`](crate::Engine::handle_stored).
    Command {
        partition: u16,
        command: Command,
    },
    /// For a partition's owner, which gives it to [`Engine::handle_note`](crate::Engine::handle_note).
    Note {
        partition: u16,
        note: Note,
    },
    Event(Event),
    /// Each with its app.
    Measures(Vec<(SmolStr, Measure)>),
    /// Only with a [tracer](crate::Config::tracer).
    Span(Box<Span>),
    /// Find these runs in the index, and give them to [`Engine::handle_looked_up`](crate::Engine::handle_looked_up).
    /// The driver tries until it can.
    LookUp(Vec<u64>),
    /// Tell [`Owner::handle_snapshot_stored`](crate::Owner::handle_snapshot_stored) how it went.
    StoreSnapshot {
        snapshot: SnapshotRef,
        bytes: Vec<u8>,
    },
    /// The journal names this snapshot, so those of the partition with a lower epoch and sequence can go.
    SnapshotNamed(SnapshotRef),
}

/// What metrics count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Started { late_ms: i64 },
    Ended { status: Status, took_ms: Option<i64> },
    Skipped { ticks: u64 },
    StepEnded { status: Status, took_ms: Option<i64> },
}
