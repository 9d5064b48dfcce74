//! When a grant that has come early starts its handler.

use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::{GRANT_FRESH_FOR_MS, Wait};

/// The owner read the request after it was sent and before the reply came. That bounds the moment, whatever the clocks show.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub wall: Timestamp,
    pub earliest: i64,
    pub latest: i64,
}

impl Moment {
    pub(super) fn of(wait: Wait, asked_at: i64, now: i64) -> Self {
        let ms = wait.ms.clamp(0, GRANT_FRESH_FOR_MS);
        // The owner counts whole milliseconds.
        Self { wall: wait.until, earliest: asked_at.min(now) + ms - 1, latest: now + ms }
    }
}
