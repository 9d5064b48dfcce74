//! The ownership machine: it claims a partition, fences and recovers its journal, appends to it, and
//! gives the partition up.
//!
//! It is async code that waits only on its [`Driver`], so it needs no runtime. The admin drives it
//! with NATS and real time, and the simulator with models of both.

mod append;
mod claim;
mod driver;
mod progress;
mod recover;
mod run;
mod wait;

pub use append::append;
pub use driver::{Driver, End, Failure, Message, Notice};
pub use progress::Progress;
pub use run::{HAND_OVER_WITHIN_MS, run};
pub use wait::insist;
