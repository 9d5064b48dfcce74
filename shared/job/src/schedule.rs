use std::sync::Arc;

use jetjob_protocol::{JobKey, Period, Timestamp, is_default};
use jetjob_schedule::{
    Business, Cron, CronError, Fate, Part, Pin, Rule, Span, Timetable, Tz, Workdays, ZoneError, parse_zone,
};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::shared::Shared;
use crate::{FieldError, OnHoliday};

/// When a job is due. Exactly one of `cron`, `every`, `delay` and `at` is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Schedule {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub cron: Option<SmolStr>,
    /// The zone in which `cron` is read. Defaults to the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub tz: Option<SmolStr>,
    /// The name of a business calendar for `cron`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub calendar: Option<SmolStr>,
    #[serde(skip_serializing_if = "is_default")]
    pub on_holiday: OnHoliday,
    /// Only the ticks on this business day of the month. -1 is the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub business_day: Option<i8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Period>,
    /// Counted from the end of the previous run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// No tick is earlier than this. With `every` or `delay`, it is the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Timestamp>,
    /// No tick is later than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Timestamp>,
    /// Runs start late by an offset below this, the same for each tick of a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jitter: Option<Period>,
}

impl Schedule {
    /// How long after its due time each tick of this job fires.
    pub fn offset(&self, job: &JobKey) -> i64 {
        let jitter = self.jitter.filter(|jitter| jitter.0 > 0);
        jitter.map_or(0, |jitter| (job.stable_hash("jitter") % jitter.0 as u64) as i64)
    }

    /// Its own zone, or else the cluster's.
    pub fn zone(&self, cluster: Tz) -> Result<Tz, ZoneError> {
        self.tz.as_deref().map_or(Ok(cluster), parse_zone)
    }

    /// The due times of this schedule if it was set at `set_at`, in a cluster whose zone is `zone`.
    /// `None` for `delay`, whose due times depend on its runs. A calendar counts only after [`Ticks::under`].
    pub fn ticks(&self, zone: Tz, set_at: Timestamp) -> Result<Option<Ticks>, FieldError> {
        let wrong = |field: &str, message: String| FieldError { field: format!("schedule.{field}"), message };
        let timetable = if let Some(expression) = &self.cron {
            let cron = shared_cron(expression).map_err(|cause| wrong("cron", cause.to_string()))?;
            let tz = self.zone(zone).map_err(|cause| wrong("tz", cause.to_string()))?;
            Timetable::Cron { cron, tz }
        } else if let Some(Period(period)) = self.every {
            if period <= 0 {
                return Err(wrong("every", "must be longer than zero".into()));
            }
            // Due times on whole seconds are easier to read and to name.
            let phase = if period % 1000 == 0 { (set_at.0 + 999) / 1000 * 1000 } else { set_at.0 };
            let first = self.start.unwrap_or(Timestamp(phase + period));
            let timetable = Timetable::Every { period, anchor: first.0 };
            return Ok(Some(Ticks { timetable, start: first, end: self.end.unwrap_or(Timestamp::MAX) }));
        } else if let Some(at) = self.at {
            Timetable::At(at.0)
        } else {
            return Ok(None);
        };
        Ok(Some(Ticks { timetable, start: self.start.unwrap_or_default(), end: self.end.unwrap_or(Timestamp::MAX) }))
    }
}

/// Many jobs have one expression, and parsing it is most of what loading a job costs.
fn shared_cron(expression: &SmolStr) -> Result<Arc<Cron>, CronError> {
    static PARSED: Shared<SmolStr, Cron> = Shared::new();
    PARSED.get(expression).map_or_else(|| Ok(PARSED.add(expression.clone(), Cron::parse(expression)?)), Ok)
}

/// A schedule's due times, between its start and its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Ticks {
    timetable: Timetable,
    start: Timestamp,
    end: Timestamp,
}

impl Ticks {
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let next = self.timetable.next_after(after.max(self.start - 1).0)?;
        Some(Timestamp(next)).filter(|next| *next <= self.end)
    }

    /// The ticks in `(after, through]`.
    pub fn span(&self, after: Timestamp, through: Timestamp) -> Option<Span> {
        let (after, through) = self.clamp(after, through)?;
        self.timetable.span(after, through)
    }

    /// The last `limit` ticks in `(after, through]`, oldest first.
    pub fn latest(&self, after: Timestamp, through: Timestamp, limit: usize) -> Vec<Timestamp> {
        let ticks = self.clamp(after, through).map(|(after, through)| self.timetable.latest(after, through, limit));
        ticks.into_iter().flatten().map(Timestamp).collect()
    }

    /// The same rhythm with no start or end, for naming ticks from before a job existed.
    pub fn unbounded(&self) -> Self {
        Self { timetable: self.timetable.clone(), start: Timestamp(0), end: Timestamp::MAX }
    }

    /// Only a cron schedule has one.
    pub fn zone(&self) -> Option<Tz> {
        if let Timetable::Cron { tz, .. } = self.timetable { Some(tz) } else { None }
    }

    /// Reads a cron schedule by other rules for its zone.
    pub fn with_zone_rules(mut self, rules: impl FnOnce(Tz) -> Tz) -> Self {
        if let Timetable::Cron { tz, .. } = &mut self.timetable {
            *tz = rules(*tz);
        }
        self
    }

    /// All that get a record, if `schedule` names a calendar and that has these workdays.
    pub fn under(mut self, schedule: &Schedule, workdays: Arc<Workdays>, pins: Vec<Pin>) -> Self {
        let rule = match (schedule.business_day, schedule.on_holiday) {
            (Some(nth), _) => Rule::BusinessDay(nth),
            (_, OnHoliday::Skip) => Rule::Skip,
            (_, OnHoliday::Next) => Rule::Next,
            (_, OnHoliday::Previous) => Rule::Previous,
            (_, OnHoliday::NextInMonth) => Rule::NextInMonth,
        };
        if let Timetable::Cron { cron, .. } = &mut self.timetable
            && schedule.calendar.is_some()
        {
            *cron = Arc::new(cron.under(Business { workdays, rule, pins }));
        }
        self
    }

    pub fn part(&self, part: Part) -> Self {
        let mut ticks = self.clone();
        if let Timetable::Cron { cron, .. } = &mut ticks.timetable
            && let Some(part) = cron.part(part)
        {
            *cron = Arc::new(part);
        }
        ticks
    }

    /// What becomes of a tick, and the last instant up to which the same holds for later ones.
    pub fn fate(&self, tick: Timestamp) -> (Fate, Timestamp) {
        let Timetable::Cron { cron, tz } = &self.timetable else { return (Fate::Runs, Timestamp::MAX) };
        let (fate, through) = cron.fate(tick.0, *tz);
        (fate, Timestamp(through))
    }

    /// What must stay as it is, if its calendar has these workdays after `now`.
    pub fn pins_for(&self, workdays: &Workdays, now: Timestamp) -> Vec<Pin> {
        let Timetable::Cron { cron, tz } = &self.timetable else { return Vec::new() };
        cron.pins_for(workdays, now.0, *tz)
    }

    fn clamp(&self, after: Timestamp, through: Timestamp) -> Option<(i64, i64)> {
        Some((after.max(self.start - 1).0, through.min(self.end).0)).filter(|(after, through)| after < through)
    }
}
