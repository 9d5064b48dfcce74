//! Cron expressions, and the rule that turns their wall-clock times into instants.

mod bits;
mod calendar;
mod clock;
mod dialect;
mod error;
mod field;
mod slip;

use crate::Tz;
use crate::zone::Era;
use calendar::Calendar;
use clock::Clock;
pub use error::CronError;
pub use slip::Slip;

const DAY: i64 = 86_400;
/// The first second of the year 10000, which RFC 3339 cannot express.
const END_OF_TIME: i64 = 253_402_300_800;

/// A cron expression. It fires on whole seconds, in the years 1970 to 9999.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    clock: Clock,
    calendar: Calendar,
    /// Whether it names times of day, which must come exactly once even when the clocks change.
    /// Otherwise it is a rhythm, and fires whenever the wall clock matches.
    fixed: bool,
}

impl Cron {
    /// Reads five fields or a macro such as `@daily` as Unix cron, and six or seven as Quartz.
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        let (clock, calendar, fixed) = dialect::parse(expression)?;
        Ok(Self { clock, calendar, fixed })
    }

    /// The first tick strictly after `after`, with the expression read in `tz`.
    pub fn next_after(&self, after: i64, tz: Tz) -> Option<i64> {
        let from = first_second_after(after);
        // No wall time in this range matches, and its end does. It often reaches over several eras.
        let mut searched = i64::MAX..=i64::MAX;
        for era in tz.eras_from(from) {
            let wall = self.first_wall_time(era, from);
            if !searched.contains(&wall) {
                searched = wall..=self.next_match(wall).unwrap_or(i64::MAX);
            }
            let tick = searched.end().saturating_sub(era.offset).max(era.start);
            if tick < era.end {
                return (tick < END_OF_TIME).then(|| tick * 1000);
            }
        }
        None
    }

    /// The number of ticks in `(after, through]`.
    pub(crate) fn count(&self, after: i64, through: i64, tz: Tz) -> u64 {
        let (from, until) = (first_second_after(after), first_second_after(through));
        if from >= until {
            return 0;
        }
        let in_era = |era: &Era| {
            let (first, end) = (self.first_wall_time(era, from), until.min(era.end) + era.offset);
            // Whatever matched in a gap shares one tick with the era's first second.
            let after_gap = era.start + era.offset + 1;
            self.count_matches(first, after_gap).min(1) + self.count_matches(first.max(after_gap), end)
        };
        tz.eras_from(from).iter().take_while(|era| era.start < until).map(in_era).sum()
    }

    /// The earliest wall time that can cause a tick in `era` at or after the second `from`.
    ///
    /// A fixed schedule carries on from the wall time at which the previous era ended. That takes in
    /// the times that were skipped, and leaves out those that are repeated.
    fn first_wall_time(&self, era: &Era, from: i64) -> i64 {
        let opening = era.start + if self.fixed { era.previous_offset } else { era.offset };
        if from <= era.start { opening } else { opening.max(from + era.offset) }
    }

    /// The first matching wall time at or after `wall`. Wall times are seconds since 1970 on a local clock.
    fn next_match(&self, wall: i64) -> Option<i64> {
        let today = wall.div_euclid(DAY);
        let time_today = self.clock.next(wall.rem_euclid(DAY) as u32);
        let day = self.calendar.next(today + i64::from(time_today.is_none()))?;
        let time = if day == today { time_today } else { self.clock.next(0) };
        Some(day * DAY + i64::from(time?))
    }

    /// The number of matching wall times in `from..until`.
    fn count_matches(&self, from: i64, until: i64) -> u64 {
        if from >= until {
            return 0;
        }
        let earlier_that_day = |wall: i64| {
            let day = wall.div_euclid(DAY);
            self.calendar.count(day, day + 1) * self.clock.count_before(wall.rem_euclid(DAY) as u32)
        };
        let days = self.calendar.count(from.div_euclid(DAY), until.div_euclid(DAY));
        days * self.clock.count_before(DAY as u32) + earlier_that_day(until) - earlier_that_day(from)
    }
}

fn first_second_after(instant: i64) -> i64 {
    (instant.div_euclid(1000) + 1).clamp(0, END_OF_TIME)
}
