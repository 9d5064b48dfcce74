//! The rules that jobs share: calendars, pools and blackouts, each under a name.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_format::whole;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::{Blackout, Calendar, FieldError, InBlackout, Pool, Schedule, Ticks};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleKind {
    Calendar,
    Pool,
    Blackout,
}

impl RuleKind {
    pub const ALL: [Self; 3] = [Self::Calendar, Self::Pool, Self::Blackout];

    pub fn word(self) -> &'static str {
        &self.plural()[..self.plural().len() - 1]
    }

    /// Its part of a path, and its key in a job file.
    pub fn plural(self) -> &'static str {
        ["calendars", "pools", "blackouts"][self as usize]
    }

    /// Reads one as a person wrote it, and gives it in its regular form.
    pub fn read(self, value: &Value) -> Result<Value, Vec<FieldError>> {
        match self {
            Self::Calendar => Calendar::from_value(value).map(|rule| serde_json::json!(rule)),
            Self::Pool => Pool::from_value(value).map(|rule| serde_json::json!(rule)),
            Self::Blackout => Blackout::from_value(value).map(|rule| serde_json::json!(rule)),
        }
    }
}

jetjob_protocol::display_as_serialized!(RuleKind);

/// `Deserialize` is for what jetjob stored itself, and checks little.
pub trait Rule: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: RuleKind;

    /// Reads one from a file or a request, or says everything that is wrong with it.
    fn from_value(value: &Value) -> Result<Self, Vec<FieldError>>;
}

/// Those of a cluster, by name.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Each with the time at which it was saved.
    pub calendars: BTreeMap<SmolStr, (Arc<Calendar>, Timestamp)>,
    pub pools: BTreeMap<SmolStr, Arc<Pool>>,
    pub blackouts: Blackouts,
}

impl Rules {
    /// Takes one in its regular form. `None` deletes it.
    pub fn set(&mut self, kind: RuleKind, name: &str, rule: Option<&Value>, at: Timestamp) -> serde_json::Result<()> {
        match (kind, rule) {
            (RuleKind::Calendar, Some(rule)) => drop(self.calendars.insert(name.into(), (whole(rule)?, at))),
            (RuleKind::Calendar, None) => drop(self.calendars.remove(name)),
            (RuleKind::Pool, Some(rule)) => drop(self.pools.insert(name.into(), whole(rule)?)),
            (RuleKind::Pool, None) => drop(self.pools.remove(name)),
            (RuleKind::Blackout, rule) => self.blackouts.set(name, rule.map(whole).transpose()?),
        }
        Ok(())
    }

    pub fn calendar(&self, name: &str) -> Option<&Calendar> {
        self.calendars.get(name).map(|(calendar, _)| calendar.as_ref())
    }

    /// As [`Schedule::ticks`], under its calendar as that is now.
    pub fn ticks(&self, schedule: &Schedule, zone: Tz, set_at: Timestamp) -> Option<Ticks> {
        let workdays = schedule.calendar.as_ref().and_then(|name| self.calendar(name)).map(Calendar::workdays);
        Some(schedule.ticks(zone, set_at).ok()??.under(schedule, Arc::new(workdays.unwrap_or_default()), Vec::new()))
    }
}

/// Every tick asks for its own, so they are also kept by app and by job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Blackouts {
    by_name: BTreeMap<SmolStr, Arc<Blackout>>,
    by_target: BTreeMap<SmolStr, Vec<SmolStr>>,
}

impl Blackouts {
    /// `None` deletes it.
    pub fn set(&mut self, name: &str, blackout: Option<Arc<Blackout>>) {
        if self.by_name.remove(name).is_some() {
            self.by_target.values_mut().for_each(|names| names.retain(|other| other != name));
            self.by_target.retain(|_, names| !names.is_empty());
        }
        if let Some(blackout) = blackout {
            for target in blackout.apps.iter().map(SmolStr::as_str).chain(blackout.jobs.iter().map(JobKey::as_str)) {
                self.by_target.entry(target.into()).or_default().push(name.into());
            }
            self.by_name.insert(name.into(), blackout);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Those of the job with this identity, which is now in `app`.
    pub fn of<'a>(&'a self, id: &'a JobKey, app: &'a str) -> impl Iterator<Item = (&'a SmolStr, &'a Blackout)> {
        let names = [id.as_str(), app].into_iter().filter_map(|target| self.by_target.get(target)).flatten();
        names.map(|name| (name, &*self.by_name[name]))
    }

    /// Of those that skip ticks and end after `at`, the first to begin.
    pub fn next_skipping<'a>(
        &'a self,
        (id, app): (&'a JobKey, &'a str),
        at: Timestamp,
    ) -> Option<(&'a SmolStr, &'a Blackout)> {
        self.of(id, app).filter(|(_, it)| it.ticks == InBlackout::Skip && at < it.to).min_by_key(|(_, it)| it.from)
    }

    /// Of those that hold some of `from..=through`, the last to end.
    pub fn during<'a>(
        &'a self,
        (id, app): (&'a JobKey, &'a str),
        from: Timestamp,
        through: Timestamp,
    ) -> Option<(&'a SmolStr, &'a Blackout)> {
        self.of(id, app).filter(|(_, it)| it.from <= through && from < it.to).max_by_key(|(_, blackout)| blackout.to)
    }

    /// Of those that hold `at`, the last to end.
    pub fn at<'a>(&'a self, (id, app): (&'a JobKey, &'a str), at: Timestamp) -> Option<(&'a SmolStr, &'a Blackout)> {
        self.during((id, app), at, at)
    }
}
