use std::iter::successors;
use std::sync::Arc;

use crate::{Cron, Tz};

/// A set of instants, called ticks.
#[derive(Clone, Debug, PartialEq)]
pub enum Timetable {
    Cron {
        cron: Arc<Cron>,
        tz: Tz,
    },
    /// `anchor + k * period` for every integer `k`. No ticks unless `period` is positive.
    Every {
        period: i64,
        anchor: i64,
    },
    At(i64),
}

/// The ends and the size of an unbroken series of ticks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub first: i64,
    pub last: i64,
    pub count: u64,
}

impl Timetable {
    /// The first tick strictly after `after`.
    pub fn next_after(&self, after: i64) -> Option<i64> {
        match *self {
            Self::Cron { ref cron, tz } => cron.next_after(after, tz),
            Self::Every { period, .. } if period <= 0 => None,
            Self::Every { period, anchor } => {
                let since_tick = (after.rem_euclid(period) - anchor.rem_euclid(period)).rem_euclid(period);
                after.checked_add(period - since_tick)
            }
            Self::At(at) => (at > after).then_some(at),
        }
    }

    /// The ticks in `(after, through]`, counted without visiting each.
    pub fn span(&self, after: i64, through: i64) -> Option<Span> {
        let (first, count) = self.first_and_count(after, through)?;
        Some(Span { first, last: self.nth(first, through, count - 1)?, count })
    }

    /// The last `limit` ticks in `(after, through]`, oldest first.
    pub fn latest(&self, after: i64, through: i64, limit: usize) -> Vec<i64> {
        let Some((first, count)) = self.first_and_count(after, through).filter(|_| limit > 0) else {
            return Vec::new();
        };
        let kept = count.min(limit as u64);
        successors(self.nth(first, through, count - kept), |tick| self.next_after(*tick)).take(kept as usize).collect()
    }

    fn first_and_count(&self, after: i64, through: i64) -> Option<(i64, u64)> {
        let first = self.next_after(after).filter(|first| *first <= through)?;
        let count = match *self {
            Self::Cron { ref cron, tz } => cron.count(after, through, tz),
            Self::Every { period, .. } => through.abs_diff(first) / period.unsigned_abs() + 1,
            Self::At(_) => 1,
        };
        Some((first, count))
    }

    /// The tick that comes `steps` ticks after the tick `first`, known to be no later than `through`.
    fn nth(&self, first: i64, through: i64, steps: u64) -> Option<i64> {
        match *self {
            Self::Cron { ref cron, tz } if steps > 0 => {
                // Each round counts half as much as the one before, so all cost as much as one count.
                let (mut after, mut through, mut steps) = (first, through, steps);
                while steps > 1 {
                    let middle = after.midpoint(through);
                    match cron.count(after, middle, tz) {
                        count if count >= steps => through = middle,
                        count => (after, steps) = (middle, steps - count),
                    }
                }
                cron.next_after(after, tz)
            }
            Self::Every { period, .. } => first.checked_add_unsigned(steps * period.unsigned_abs()),
            Self::Cron { .. } | Self::At(_) => Some(first),
        }
    }
}
