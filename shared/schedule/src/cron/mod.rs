//! Cron expressions, and the rule that turns their wall-clock times into instants.

mod bits;
mod business;
mod clock;
mod dates;
mod dialect;
mod error;
mod field;
mod slip;

use std::sync::Arc;

use crate::zone::Era;
use crate::{Tz, Workdays};
pub use business::{Business, Fate, Part, Pin};
use clock::Clock;
use dates::Dates;
pub use error::CronError;
pub use slip::Slip;

const DAY: i64 = 86_400;
/// The first second of the year 10000, which RFC 3339 cannot express.
const END_OF_TIME: i64 = 253_402_300_800;

/// A cron expression. It fires on whole seconds, in the years 1970 to 9999.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    clock: Clock,
    dates: Dates,
    /// Whether it names times of day, which must come exactly once even when the clocks change.
    /// Otherwise it is a rhythm, and fires whenever the wall clock matches.
    fixed: bool,
    business: Option<Box<(Arc<Business>, Part)>>,
}

impl Cron {
    /// Reads five fields or a macro such as `@daily` as Unix cron, and six or seven as Quartz.
    pub fn parse(expression: &str) -> Result<Self, CronError> {
        let (clock, dates, fixed) = dialect::parse(expression)?;
        Ok(Self { clock, dates, fixed, business: None })
    }

    /// With all ticks that get a record under this calendar.
    pub fn under(&self, business: Business) -> Self {
        Self { business: Some(Box::new((Arc::new(business), Part::All))), ..self.clone() }
    }

    /// `None` if it has no calendar, so that all parts are the same.
    pub fn part(&self, part: Part) -> Option<Self> {
        let (business, _) = self.business.as_deref()?;
        Some(Self { business: Some(Box::new((business.clone(), part))), ..self.clone() })
    }

    /// What becomes of a tick, and the last instant up to which the same holds for later ones.
    pub fn fate(&self, tick: i64, tz: Tz) -> (Fate, i64) {
        let Some((business, _)) = self.business.as_deref() else { return (Fate::Runs, i64::MAX) };
        let (second, era) = (tick.div_euclid(1000), &tz.eras_from(tick.div_euclid(1000))[0]);
        // A tick that a change of the clocks has put off belongs to the time that was left out.
        let first = if second == era.start { self.first_wall_time(era, second) } else { second + era.offset };
        let wall = self.next_match(first).unwrap_or(first);
        let (day, time) = (wall.div_euclid(DAY), wall.rem_euclid(DAY));
        let until = day * DAY + business.cuts(day).into_iter().find(|cut| *cut > time).unwrap_or(DAY) - era.offset;
        (business.fate(&self.dates, day, time).unwrap_or(Fate::Holiday), (until.min(era.end) * 1000 - 1).max(tick))
    }

    /// What must stay as it is, if these workdays hold after the instant `now`.
    pub fn pins_for(&self, new: &Workdays, now: i64, tz: Tz) -> Vec<Pin> {
        let eras = tz.eras_from(now.div_euclid(1000));
        // A rhythm fires again in an hour that the clocks are about to repeat, so that has not passed.
        let repeated = eras.get(1).filter(|_| !self.fixed).map_or(i64::MAX, |next| next.start + next.offset - 1);
        let wall = (now.div_euclid(1000) + eras[0].offset).min(repeated);
        self.business.as_deref().map(|(business, _)| business.pins_for(&self.dates, new, wall)).unwrap_or_default()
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
        if let Some((business, part)) = self.business.as_deref() {
            let stretches = business.stretches(&self.dates, *part, wall);
            return stretches.take_while(|(from, _)| *from < END_OF_TIME).find_map(|(from, until)| {
                let from = Some(from.max(wall)).filter(|from| *from < until)?;
                let time = self.clock.next(from.rem_euclid(DAY) as u32)?;
                Some(from - from.rem_euclid(DAY) + i64::from(time)).filter(|wall| *wall < until)
            });
        }
        let today = wall.div_euclid(DAY);
        let time_today = self.clock.next(wall.rem_euclid(DAY) as u32);
        let day = self.dates.next(today + i64::from(time_today.is_none()))?;
        let time = if day == today { time_today } else { self.clock.next(0) };
        Some(day * DAY + i64::from(time?))
    }

    /// The number of matching wall times in `from..until`.
    fn count_matches(&self, from: i64, until: i64) -> u64 {
        if from >= until {
            return 0;
        } else if let Some((business, part)) = self.business.as_deref() {
            let stretches = business.stretches(&self.dates, *part, from).take_while(|(start, _)| *start < until);
            let count = |(start, end): (i64, i64)| {
                let before = |wall: i64| self.clock.count_before((wall - (start - start.rem_euclid(DAY))) as u32);
                before(end) - before(start)
            };
            let cut = stretches.map(|(start, end)| (start.max(from), end.min(until)));
            return cut.filter(|(start, end)| start < end).map(count).sum();
        }
        let earlier_that_day = |wall: i64| {
            let day = wall.div_euclid(DAY);
            self.dates.count(day, day + 1) * self.clock.count_before(wall.rem_euclid(DAY) as u32)
        };
        let days = self.dates.count(from.div_euclid(DAY), until.div_euclid(DAY));
        days * self.clock.count_before(DAY as u32) + earlier_that_day(until) - earlier_that_day(from)
    }
}

fn first_second_after(instant: i64) -> i64 {
    (instant.div_euclid(1000) + 1).clamp(0, END_OF_TIME)
}
