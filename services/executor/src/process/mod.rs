//! Runs a program so that none of its descendants outlives it, or outlives this process.

mod ending;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use ending::{Ending, Exit};
#[cfg(unix)]
pub use unix::{Supervisor, Tree, signal_name, supervise_if_asked};
#[cfg(windows)]
pub use windows::{Supervisor, Tree, signal_name, supervise_if_asked};
