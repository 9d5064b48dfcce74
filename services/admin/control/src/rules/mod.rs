//! Operations on calendars, pools and blackouts.

pub mod edits;
mod uses;
mod views;
