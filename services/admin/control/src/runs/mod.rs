//! Operations on runs.

mod backfill;
pub mod commands;
mod evidence;
mod failures;
mod rerun;
mod views;
