//! Jobs that the code declares.

use std::time::Duration;

use jetjob_protocol::Period;
use serde_json::{Map, Value, json};

use crate::core::millis;

/// A job for [`Executor::job`](crate::Executor::job). Each method sets the field of its name, as in a job file.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Job(pub(crate) Value);

impl Job {
    /// A job of this handler, with no schedule so far.
    pub fn new(handler: &str) -> Self {
        Self(json!({"name": handler, "handler": handler}))
    }

    /// The job's name, without its app. The default is the handler's.
    pub fn name(self, name: &str) -> Self {
        self.field("name", name)
    }

    /// Such as `0 0 2 1 * ?`. An admin checks it when the executor starts.
    pub fn cron(self, cron: &str) -> Self {
        self.field("schedule.cron", cron)
    }

    /// The zone of `cron`, such as `Asia/Shanghai`. The default is the cluster's.
    pub fn tz(self, tz: &str) -> Self {
        self.field("schedule.tz", tz)
    }

    /// Ticks at this rate, whatever the runs take.
    pub fn every(self, every: Duration) -> Self {
        self.field("schedule.every", period(every))
    }

    /// Ticks this long after the last run ended.
    pub fn delay(self, delay: Duration) -> Self {
        self.field("schedule.delay", period(delay))
    }

    /// The calendar that says which days of `cron` are business days.
    pub fn calendar(self, calendar: &str) -> Self {
        self.field("schedule.calendar", calendar)
    }

    /// For a tick on a day that is not worked: `skip`, `next`, `previous` or `next_in_month`.
    pub fn on_holiday(self, on_holiday: &str) -> Self {
        self.field("schedule.on_holiday", on_holiday)
    }

    /// Which business day of the month it ticks on. The last is -1.
    pub fn business_day(self, business_day: i32) -> Self {
        self.field("schedule.business_day", business_day)
    }

    pub fn params(self, params: &str) -> Self {
        self.field("params", params)
    }

    pub fn retries(self, retries: u16) -> Self {
        self.field("retries", retries)
    }

    pub fn retry_backoff(self, retry_backoff: Duration) -> Self {
        self.field("retry_backoff", period(retry_backoff))
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        self.field("timeout", period(timeout))
    }

    /// `serial`, `discard_later`, `cover_early` or `parallel`.
    pub fn overlap(self, overlap: &str) -> Self {
        self.field("overlap", overlap)
    }

    /// `fire_once`, `skip` or `fire_all`.
    pub fn misfire(self, misfire: &str) -> Self {
        self.field("misfire", misfire)
    }

    /// Such as `queue` or `broadcast`.
    pub fn route(self, route: &str) -> Self {
        self.field("route", route)
    }

    pub fn shards(self, shards: u16) -> Self {
        self.field("shards", shards)
    }

    pub fn pool(self, pool: &str) -> Self {
        self.field("pool", pool)
    }

    /// From -100 to 100.
    pub fn priority(self, priority: i8) -> Self {
        self.field("priority", priority)
    }

    pub fn description(self, description: &str) -> Self {
        self.field("description", description)
    }

    /// Sets any field, such as `max_waiting`, or `schedule.jitter` for one inside another.
    pub fn field(mut self, path: &str, value: impl Into<Value>) -> Self {
        let place = path.split('.').fold(&mut self.0, |outer, name| {
            if !outer.is_object() {
                *outer = Map::new().into();
            }
            &mut outer[name]
        });
        *place = value.into();
        self
    }
}

fn period(duration: Duration) -> String {
    Period(millis(duration)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_has_only_what_was_given() {
        let job = Job::new("report").every(Duration::from_secs(90)).field("schedule.jitter", "5s").priority(-3);
        let schedule = json!({"every": "1m 30s", "jitter": "5s"});
        assert_eq!(job.0, json!({"name": "report", "handler": "report", "schedule": schedule, "priority": -3}));
    }
}
