use jetjob_api::Event;
use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::{Directive, StartReply};

use crate::command::{Answer, Command};
use crate::journal::SnapshotRef;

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
    Reply {
        to: String,
        reply: StartReply,
    },
    Answer {
        to: String,
        answer: Answer,
    },
    /// For a partition's inbox. Once it is stored, tell [`Engine::handle_stored`](crate::Engine::handle_stored).
    Command {
        partition: u16,
        command: Command,
    },
    Event(Event),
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
