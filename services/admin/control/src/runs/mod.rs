//! Operations on runs.

mod backfill;
pub mod commands;
mod evidence;
mod failures;
mod kill_all;
mod rerun;
mod series;
mod steps;
mod views;
