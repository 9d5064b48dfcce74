//! Operations on runs.

pub mod backfill;
pub mod commands;
pub mod evidence;
pub mod failures;
pub mod kill_all;
mod rerun;
pub mod series;
mod steps;
mod views;
