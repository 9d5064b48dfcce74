//! The scheduler's decisions, with no I/O, clock or random source of their own.
//!
//! An admin runs the [`ownership`] machine for each partition:
//!
//! 1. It waits until the partition may be claimed, and then keeps the [`Claim`] renewed.
//! 2. It fences the journal, and [`Recovery`] rebuilds the [`State`] from a snapshot and the tail.
//! 3. Inputs go to the [`Owner`]'s [`Engine`] through its `handle_*` methods.
//! 4. [`Owner::poll_append`] gives what to write, and [`Owner::handle_accepted`] what to do once
//!    it is written. Nothing leaves the process before that.
//!
//! Appends are split by size and an owner can die between any two, so every prefix of the facts is
//! a valid state, from which the next owner works out what is left to do.

pub mod command;
pub mod fact;
pub mod journal;
pub mod ownership;
pub mod permit;
pub mod presence;
pub mod reason;
pub mod state;
pub mod task;
pub mod trace;

mod ability;
mod clock;
mod config;
mod decide;
mod effect;
mod evidence;
mod executors;
mod gaps;
mod ids;
mod lease;
mod output;
mod outputs;
mod owner;
mod packing;
mod recovery;
mod short;
mod upgrade;
mod work;

pub use clock::{Clock, ClockChange, Now};
pub use config::Config;
#[cfg(feature = "sabotage")]
pub use decide::Sabotage;
pub use decide::{Credit, Edit, Engine, MOST_AHEAD_MS, Pace, wait_for};
pub use effect::{Effect, Measure};
pub use ids::{rerun_id, tick_id};
pub use lease::{CLAIM_AHEAD_MS, Claim, partitions_to_ask_for};
pub use outputs::check_output;
pub use owner::{Append, Owner, Verdict};
pub use recovery::{Recovery, RecoveryError};
pub use state::State;
pub use upgrade::ZONE_DATA_OF_FORMAT_1;
pub use work::{Work, is_failure};
