//! Operations on jobs.

mod apply;
mod canary;
mod cycles;
pub mod declared;
mod edits;
mod kept_versions;
mod names;
pub mod plan;
mod preview;
pub mod review;
pub mod saving;
pub mod set;
pub mod versions;
pub mod views;
