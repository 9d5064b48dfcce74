//! Draws calendars, blackouts, pools and labels.

use std::sync::Arc;

use jetjob_job::{Blackout, Calendar, Date, InBlackout, Pool, Rate, Rules, Weekday};
use jetjob_protocol::{JobKey, Labels, Period, Timestamp};
use jetjob_schedule::Tz;

use crate::dice::Dice;

pub const CALENDAR: &str = "days";
pub const POOLS: [&str; 2] = ["few", "slow"];
/// An app's first executor has them all.
pub const LABELS: [&str; 3] = ["zone=a", "gpu=yes", "zone=a,gpu=yes"];
pub const CANARY: &str = "version=2";

pub fn labels(text: &str) -> Labels {
    text.parse().expect("they are plain")
}

/// Of the days around the origin. It may end among them.
pub fn calendar(origin: Timestamp, dice: &mut Dice) -> Arc<Calendar> {
    use Weekday::*;
    let today = Date::of(origin, Tz::UTC).day();
    let off = (today - 1..=today + 1).filter(|_| dice.chance(0.3)).map(Date::of_day).collect();
    let (from, through) = (Date::of_day(today - 40), Date::of_day(today + dice.pick(&[0, 3, 60, 60])));
    let (description, on, names) = Default::default();
    Arc::new(Calendar {
        description,
        weekdays: [Mon, Tue, Wed, Thu, Fri, Sat, Sun].into(),
        from,
        through,
        off,
        on,
        names,
    })
}

pub fn draw(origin: Timestamp, calm_at: i64, jobs: &[JobKey], dice: &mut Dice) -> Rules {
    let mut rules = Rules::default();
    rules.calendars.insert(CALENDAR.into(), (calendar(origin, dice), origin));
    let rate = Rate { starts: dice.pick(&[1, 3, 10]), per: Period(dice.pick(&[300, 2000])) };
    let limits = [(Some(dice.pick(&[1, 1, 2, 3])), None), (dice.maybe(0.5, |_| 2), Some(rate))];
    for (name, (limit, rate)) in POOLS.into_iter().zip(limits) {
        rules.pools.insert(name.into(), Arc::new(Pool { limit, rate, ..Pool::default() }));
    }
    for name in ["one", "two"] {
        let (from, job) = (dice.between(2000, calm_at), dice.pick(jobs));
        let (to, ticks) =
            (calm_at.min(from + dice.scale(500, 20_000)), dice.pick(&[InBlackout::Hold, InBlackout::Skip]));
        let (apps, jobs) = if dice.chance(0.5) { (vec![job.app().into()], vec![]) } else { (vec![], vec![job]) };
        let blackout = Blackout { from: origin + from, to: origin + to + 1, reason: name.into(), apps, jobs, ticks };
        rules.blackouts.set(name, Some(Arc::new(blackout)));
    }
    rules
}
