//! Limits how many events a partition sends.

use jetjob_api::Status;

/// Each is a message of its own, which would cost a busy partition more than its runs do.
const EVENTS_PER_SECOND: u32 = 100;

#[derive(Debug, Default)]
pub struct Allowance {
    pub second: i64,
    pub used: u32,
}

impl Allowance {
    /// Half is kept for the runs that went wrong.
    pub fn take(&mut self, status: Status, mono: i64) -> bool {
        if std::mem::replace(&mut self.second, mono / 1000) != mono / 1000 {
            self.used = 0;
        }
        let is_routine = matches!(status, Status::Waiting | Status::Running | Status::Succeeded);
        let is_allowed = self.used < if is_routine { EVENTS_PER_SECOND / 2 } else { EVENTS_PER_SECOND };
        self.used += u32::from(is_allowed);
        is_allowed
    }
}
