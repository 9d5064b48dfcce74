//! What a proxy shares with its connections: the state of the network, and counts.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use tokio::sync::watch;

use super::faults::Fault;
use super::frame::Direction;
use super::tape::Tape;

#[derive(Default)]
pub(super) struct Shared {
    pub conditions: watch::Sender<Conditions>,
    pub connections: AtomicU64,
    pub severed: AtomicU64,
    pub refused: AtomicU64,
    pub held: AtomicU64,
    pub slowed: AtomicU64,
    pub tape: Tape,
}

#[derive(Default)]
pub(super) struct Conditions {
    pub server_port: u16,
    /// A connection ends when this changes.
    pub era: u64,
    pub cut: bool,
    pub black_holes: Vec<Direction>,
    pub latency: Duration,
    pub faults: Vec<Fault>,
    /// The addresses that clients learn of, as `HOST:PORT`.
    pub announced: Vec<String>,
}
