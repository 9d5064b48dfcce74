//! Alerts. One admin watches the index and stores notices; each channel reads them in order.
//!
//! An alert's key holds its latest notice, and is written only by compare-and-set. So one write both changes
//! the alert and queues its message, and neither a second admin nor a restart can raise it again.

pub mod deliver;
pub(crate) mod examine;
mod pace;
pub(crate) mod raised;
mod scene;
pub mod service;
mod shortage;
mod storm;
pub mod survey;
pub mod watch;
pub(crate) mod wording;
