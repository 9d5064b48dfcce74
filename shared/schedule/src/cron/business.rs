//! A cron expression under a business calendar. Its times of day stay, and its days change.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::DAY;
use super::dates::Dates;
use crate::workdays::{FURTHEST, Place, Rule, Workdays, month_of};

const MOST_PINS: usize = 200;

/// What becomes of a tick.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Runs,
    /// Its day is off.
    Holiday,
    /// It runs on this other day.
    Moved(i64),
    /// The calendar does not cover the days that would tell.
    Unknown,
    /// A change of the calendar moved it into the past.
    Lost,
}

/// Some of a schedule's ticks. Each part has all of the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// All that get a record.
    All,
    /// Those that should run, or perhaps should.
    Owed,
    /// Those that a person may run. An unknown tick that may yet get another day is not among them.
    Nameable,
    Runs,
}

/// Keeps ticks where an earlier calendar put them, so that a change neither repeats one nor drops it unseen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    origin: i64,
    /// The seconds of the day.
    from: i64,
    until: i64,
    place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Business {
    pub workdays: Arc<Workdays>,
    pub rule: Rule,
    pub pins: Vec<Pin>,
}

impl Business {
    fn place(&self, origin: i64, second: i64) -> Place {
        let pin = self.pins.iter().find(|pin| pin.origin == origin && (pin.from..pin.until).contains(&second));
        pin.map_or_else(|| self.workdays.place(origin, self.rule), |pin| pin.place)
    }

    fn pins_near(&self, day: i64) -> impl Iterator<Item = &Pin> {
        self.pins.iter().filter(move |pin| (pin.origin - day).abs() <= FURTHEST)
    }

    /// The seconds at which the fate of the day's ticks may change, with its start and its end.
    pub(super) fn cuts(&self, day: i64) -> Vec<i64> {
        let mut cuts = Vec::from_iter(self.pins_near(day).flat_map(|pin| [pin.from, pin.until]).chain([0, DAY]));
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    }

    /// `None` if there is no tick then, whatever the time of day.
    pub(super) fn fate(&self, dates: &Dates, day: i64, second: i64) -> Option<Fate> {
        if let Rule::BusinessDay(_) = self.rule {
            return match self.place(month_of(day).start, second) {
                _ if !dates.has(day) => None,
                Place::Day(other) if other == day => Some(Fate::Runs),
                Place::Lost(other) if other == day => Some(Fate::Lost),
                Place::Unknown if self.workdays.works(day) != Some(false) => Some(Fate::Unknown),
                _ => None,
            };
        }
        let takes_others = self.rule != Rule::Skip && self.workdays.works(day) == Some(true);
        let beside = [-1, 1].into_iter().filter(|_| takes_others).flat_map(|it| self.workdays.days_off_beside(day, it));
        let origins = [day].into_iter().chain(beside).chain(self.pins_near(day).map(|pin| pin.origin));
        let places = origins.filter(|origin| dates.has(*origin)).map(|origin| self.place(origin, second));
        match places.filter(|place| [Place::Day(day), Place::Lost(day)].contains(place)).max_by_key(is_a_day) {
            Some(Place::Day(_)) => Some(Fate::Runs),
            Some(_) => Some(Fate::Lost),
            None => dates.has(day).then(|| match self.place(day, second) {
                Place::Day(other) => Fate::Moved(other),
                Place::Unknown => Fate::Unknown,
                Place::Nowhere | Place::Lost(_) => Fate::Holiday,
            }),
        }
    }

    fn includes(&self, part: Part, fate: Fate) -> bool {
        match fate {
            Fate::Runs => true,
            Fate::Lost => part != Part::Runs,
            Fate::Unknown => part != Part::Runs && (part != Part::Nameable || self.rule == Rule::Skip),
            Fate::Holiday | Fate::Moved(_) => part == Part::All,
        }
    }

    /// The wall times, `from..until`, in which the cron's times of day are ticks of this part.
    pub(super) fn stretches(&self, dates: &Dates, part: Part, from: i64) -> impl Iterator<Item = (i64, i64)> {
        let pinned = self.pins.iter().flat_map(|pin| [pin.origin - FURTHEST, pin.origin + FURTHEST]);
        let known = pinned.chain([self.workdays.first, self.workdays.first + self.workdays.is_worked.len() as i64]);
        let (first, last) = known.fold((i64::MAX, i64::MIN), |(first, last), day| (first.min(day), last.max(day)));
        // On any other day only the cron's own ticks can be, and they are unknown.
        let candidate = move |day: i64| {
            let own = || dates.next(day).filter(|_| self.includes(part, Fate::Unknown));
            if day > last { own() } else { Some(if day < first { own().unwrap_or(first).min(first) } else { day }) }
        };
        std::iter::successors(candidate(from.div_euclid(DAY)), move |day| candidate(day + 1)).flat_map(move |day| {
            let cuts = self.cuts(day);
            let is_in = move |second| self.fate(dates, day, second).is_some_and(|fate| self.includes(part, fate));
            let ends = (1..cuts.len()).map(move |end| (cuts[end - 1], cuts[end]));
            // One that is left out is empty, so that whoever looks for an end sees the days go by.
            ends.map(move |(from, until)| (day * DAY + from, day * DAY + if is_in(from) { until } else { from }))
        })
    }

    /// The pins for other workdays that hold after the wall time `now`.
    pub(super) fn pins_for(&self, dates: &Dates, new: &Workdays, now: i64) -> Vec<Pin> {
        let today = now.div_euclid(DAY);
        let near = today - FURTHEST..=today + FURTHEST;
        let mut pins = Vec::from_iter(self.pins.iter().filter(|pin| pin.origin < *near.start()).copied());
        let is_origin = |day: &i64| match self.rule {
            Rule::BusinessDay(_) => month_of(*day).start == *day,
            _ => dates.has(*day),
        };
        for origin in near.filter(is_origin) {
            let mut cuts = self.cuts(origin);
            cuts.insert(cuts.partition_point(|cut| *cut <= now % DAY), now % DAY + 1);
            cuts.dedup();
            for (from, until) in cuts.windows(2).map(|pair| (pair[0], pair[1])) {
                let (has_passed, wanted) = (|day: i64| day * DAY + from <= now, new.place(origin, self.rule));
                let place = match (self.place(origin, from), wanted) {
                    (old @ (Place::Day(day) | Place::Lost(day)), _) if has_passed(day) => old,
                    (Place::Day(day) | Place::Lost(day), Place::Day(other)) if has_passed(other) => {
                        if new.works(day) == Some(true) { Place::Day(day) } else { Place::Lost(day) }
                    }
                    (_, Place::Day(other)) if has_passed(other) && !has_passed(origin) => Place::Lost(origin),
                    _ => wanted,
                };
                match pins.last_mut() {
                    _ if place == wanted => {}
                    Some(last) if (last.origin, last.until, last.place) == (origin, from, place) => last.until = until,
                    _ => pins.push(Pin { origin, from, until, place }),
                }
            }
        }
        pins.split_off(pins.len().saturating_sub(MOST_PINS))
    }
}

fn is_a_day(place: &Place) -> bool {
    matches!(place, Place::Day(_))
}
