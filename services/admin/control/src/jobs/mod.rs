//! Operations on jobs.

mod apply;
mod canary;
mod cycles;
mod edits;
mod kept_versions;
mod names;
pub mod plan;
mod preview;
pub mod review;
pub mod saving;
pub mod set;
mod versions;
pub mod views;
