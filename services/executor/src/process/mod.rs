//! Runs a program so that none of its descendants outlives it, or outlives this process.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

mod ending;

pub use ending::{Ending, Exit};
pub use system::{Supervisor, Tree, signal_name, supervise_if_asked};
