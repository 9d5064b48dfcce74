//! Judges a simulation by what handlers did and by the entries that the journal accepted.
//!
//! It keeps books of its own. The engine's `State` is used only to compare replay with memory.

mod attempts;
mod books;
mod commands;
mod handlers;
mod journal;
mod needs;
mod placement;
mod progress;
mod reruns;
mod rule;
mod runs;
mod steps;
mod ticks;
mod truth;

pub use books::Checker;
pub use journal::COMPARISONS;
pub use rule::{Rule, Violation};
pub use truth::{TrueRun, Truth};
