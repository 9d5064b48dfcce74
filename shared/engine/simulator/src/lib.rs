//! Runs admins and executors against a modelled JetStream, with jobs and faults drawn from a seed,
//! and checks the promises.
//!
//! The engine, the ownership machine, the clock, presence and the executor's core are the real ones.
//! Their drivers, the network and the store are models.

mod address;
mod admin;
mod check;
mod dice;
mod env;
mod event;
mod executor;
mod jetstream;
mod network;
mod options;
mod plan;
mod rules;
mod scenario;
mod store;
mod tally;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use check::{Rule, TrueRun, Truth, Violation};
pub use options::{Options, Sabotage};
pub use tally::Tally;
pub use world::Report;

/// The same seed and options always give the same report.
pub fn simulate(seed: u64, options: Options) -> Report {
    let mut world = world::World::new(seed, options);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| world.run())) {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        world.env.checker.fail(Rule::NoPanic, text.unwrap_or("with no message").into());
    }
    world.into_report()
}
