//! The times of day at which a cron expression fires.

use super::bits::Bits;

/// The times of day that an expression matches, as seconds since midnight.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    pub seconds: Bits,
    pub minutes: Bits,
    pub hours: Bits,
}

impl Clock {
    /// The first match at or after `time` on the same day.
    pub fn next(&self, time: u32) -> Option<u32> {
        let (hour, minute, second) = split(time);
        let join = |hour, minute, second| Some(hour * 3600 + minute * 60 + second);
        if self.hours.has(hour) {
            if self.minutes.has(minute)
                && let Some(second) = self.seconds.first_from(second)
            {
                return join(hour, minute, second);
            }
            if let Some(minute) = self.minutes.first_from(minute + 1) {
                return join(hour, minute, self.seconds.first_from(0)?);
            }
        }
        join(self.hours.first_from(hour + 1)?, self.minutes.first_from(0)?, self.seconds.first_from(0)?)
    }

    /// The number of matches from midnight up to, but without, `time`.
    pub fn count_before(&self, time: u32) -> u64 {
        let (hour, minute, second) = split(time);
        let this_minute = if self.minutes.has(minute) { self.seconds.count_below(second) } else { 0 };
        let this_hour = self.minutes.count_below(minute) * self.seconds.len() + this_minute;
        let whole_hours = self.hours.count_below(hour) * self.minutes.len() * self.seconds.len();
        whole_hours + if self.hours.has(hour) { this_hour } else { 0 }
    }
}

fn split(time: u32) -> (u32, u32, u32) {
    (time / 3600, time / 60 % 60, time % 60)
}
