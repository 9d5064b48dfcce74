//! Operations on runs.

pub mod commands;
mod evidence;
mod views;
