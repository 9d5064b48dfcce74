//! Limits how often a warning is logged.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Keeps a fault that comes in floods from filling the log.
#[derive(Default)]
pub struct Throttle(Mutex<Option<Instant>>);

impl Throttle {
    pub fn is_due(&self) -> bool {
        let mut said_at = self.0.lock();
        let is_due = said_at.is_none_or(|at| at.elapsed() >= Duration::from_secs(10));
        if is_due {
            *said_at = Some(Instant::now());
        }
        is_due
    }
}
