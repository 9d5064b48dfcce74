//! Runs admins and executors against a modelled JetStream, with jobs and faults drawn from a seed,
//! and checks the promises.
//!
//! The engine, the ownership machine, the clock, presence and the executor's core are the real ones.
//! Their drivers, the network and the store are models.

mod admin;
mod check;
mod dice;
mod executor;
mod jetstream;
mod network;
mod scenario;
mod tally;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use check::{Rule, Violation};
pub use tally::Tally;

/// A safeguard to leave out, to show that the checker notices.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Sabotage {
    /// The journal stores an append whatever sequence it expects.
    Fence,
    /// An attempt that runs is granted to whoever else asks.
    GrantCheck,
    /// Any result for a shard counts for the attempt that is running.
    ResultDedup,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub sabotage: Option<Sabotage>,
    /// Prints the journal, the faults and what handlers do.
    pub trace: bool,
}

#[derive(Debug, PartialEq)]
pub struct Report {
    /// The first one. The simulation ends there.
    pub violation: Option<Violation>,
    pub tally: Tally,
    pub simulated_ms: i64,
    /// A hash of every journal entry and the time at which it was stored.
    pub fingerprint: u64,
}

/// The same seed and options always give the same report.
pub fn simulate(seed: u64, options: Options) -> Report {
    let mut world = world::World::new(seed, options);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| world.run())) {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        world.env.checker.fail(Rule::NoPanic, text.unwrap_or("with no message").into());
    }
    world.into_report()
}
