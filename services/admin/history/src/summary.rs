//! What checks across many jobs need to know of each, kept in columns so that none has to be parsed.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use jetjob_job::{Job, Schedule, Settings};
use jetjob_protocol::{JobKey, Period, SmolStr, Timestamp};
use jetjob_schedule::{Slip, Tz};
use rusqlite::Connection;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::job_keys::range_of;

/// Cron expressions are compared by their ticks from here on, so that spelling does not matter.
const SAMPLE_FROM: Timestamp = Timestamp(1_767_225_600_000);
const SAMPLE_TICKS: usize = 14;
/// The tick after each of these steps tells apart crons that differ only on some days or in some months.
const PROBES: i64 = 16;
const PROBE_STEP_MS: i64 = (23 * 24 + 7) * 3_600_000;
const RHYTHMS_REMEMBERED: usize = 100_000;

#[derive(Clone, Debug)]
pub struct JobSummary {
    pub key: JobKey,
    /// Those that it needs of its own app, one to a line.
    pub handlers: SmolStr,
    pub paused: bool,
    /// Jobs that do the same work at the same times share this.
    pub fingerprint: Option<i64>,
    /// Between two ticks.
    pub shortest: Option<Period>,
    pub longest: Option<Period>,
    pub timeout: Option<Period>,
    /// The channels that it names itself, with spaces between them.
    pub alerts: SmolStr,
    /// Its cron expression, if that is likely a slip.
    pub slip: Option<SmolStr>,
}

#[derive(Clone, Copy)]
struct Rhythm {
    mark: u64,
    shortest: Option<Period>,
    longest: Option<Period>,
}

pub struct Summariser {
    zone: Tz,
    crons: FxHashMap<(Option<SmolStr>, Option<SmolStr>), Rhythm>,
}

impl Summariser {
    pub fn new(zone: Tz) -> Self {
        Self { zone, crons: FxHashMap::default() }
    }

    pub fn summarise(&mut self, key: &JobKey, job: &Job) -> JobSummary {
        let rhythm = job.schedule.as_ref().map(|schedule| self.rhythm(schedule));
        let work = |it: Settings<'_>| {
            FxBuildHasher.hash_one((it.handler_name(), it.script().map(|it| &it.source), it.params(None), it.labels()))
        };
        let work = Vec::from_iter(job.all_settings().map(work));
        let own = job.all_settings().filter(|settings| *settings.app() == job.app && !job.stays_in_shadow());
        let handlers = BTreeSet::from_iter(own.map(Settings::handler_name));
        let window = job.schedule.as_ref().map(|it| (it.start, it.end, &it.calendar, it.on_holiday, it.business_day));
        JobSummary {
            key: key.clone(),
            paused: job.paused,
            fingerprint: rhythm
                .filter(|_| !job.paused)
                .map(|it| FxBuildHasher.hash_one((it.mark, window, &work)) as i64),
            handlers: Vec::from_iter(handlers).join("\n").into(),
            shortest: rhythm.and_then(|rhythm| rhythm.shortest),
            longest: rhythm.and_then(|rhythm| rhythm.longest),
            timeout: job.timeout,
            alerts: job.alerts.as_deref().unwrap_or_default().join(" ").into(),
            slip: job.schedule.as_ref().and_then(|it| it.cron.clone()).filter(|cron| Slip::find(cron).is_some()),
        }
    }

    fn rhythm(&mut self, schedule: &Schedule) -> Rhythm {
        let Schedule { cron, tz, every, delay, at, .. } = schedule;
        if cron.is_none() {
            // A delay cannot be outrun, so it has no shortest period.
            let mark = FxBuildHasher.hash_one((every, delay, at));
            return Rhythm { mark, shortest: *every, longest: every.or(*delay) };
        } else if self.crons.len() == RHYTHMS_REMEMBERED {
            self.crons.clear();
        }
        *self.crons.entry((cron.clone(), tz.clone())).or_insert_with(|| {
            let ticks = schedule.ticks(self.zone, SAMPLE_FROM).ok().flatten().map(|ticks| ticks.unbounded());
            let sample = std::iter::successors(Some(SAMPLE_FROM), |tick| ticks.as_ref()?.next_after(*tick));
            let sample: Vec<Timestamp> = sample.skip(1).take(SAMPLE_TICKS).collect();
            let periods = || sample.windows(2).map(|pair| Period(pair[1] - pair[0]));
            let probes = (1..=PROBES).map(|step| ticks.as_ref()?.next_after(SAMPLE_FROM + step * PROBE_STEP_MS));
            Rhythm {
                mark: FxBuildHasher.hash_one((&sample, Vec::from_iter(probes))),
                shortest: periods().min(),
                longest: periods().max(),
            }
        })
    }
}

/// The next of an app's jobs, in order.
pub fn page(sql: &Connection, app: &str, after: Option<&JobKey>, limit: usize) -> anyhow::Result<Vec<JobSummary>> {
    let (start, end) = range_of(Some(app), after);
    let mut select = sql.prepare_cached(
        "SELECT key, handler, paused, fingerprint, shortest, longest, timeout, alerts, slip FROM jobs
         WHERE key > ? AND key < ? AND handler NOT NULL ORDER BY key",
    )?;
    let rows = select.query_and_then((start, end), |row| {
        let period = |column| row.get::<_, Option<i64>>(column).map(|millis| millis.map(Period));
        Ok(JobSummary {
            key: row.get_ref(0)?.as_str()?.parse()?,
            handlers: row.get_ref(1)?.as_str()?.into(),
            paused: row.get(2)?,
            fingerprint: row.get(3)?,
            shortest: period(4)?,
            longest: period(5)?,
            timeout: period(6)?,
            alerts: row.get_ref(7)?.as_str()?.into(),
            slip: row.get_ref(8)?.as_str_or_null()?.map(SmolStr::from),
        })
    })?;
    rows.take(limit).collect()
}

/// The marks that several jobs have.
pub fn shared_fingerprints(sql: &Connection) -> anyhow::Result<FxHashSet<i64>> {
    let mut select = sql.prepare_cached(
        "SELECT fingerprint FROM jobs WHERE fingerprint NOT NULL GROUP BY fingerprint HAVING count(*) > 1",
    )?;
    Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// A few of the other jobs that do the same work at the same times.
pub fn duplicates(sql: &Connection, of: &JobSummary) -> anyhow::Result<Vec<JobKey>> {
    let mut select = sql.prepare_cached("SELECT key FROM jobs WHERE fingerprint = ? AND key <> ? LIMIT 3")?;
    select.query_and_then((of.fingerprint, of.key.as_str()), |row| Ok(row.get_ref(0)?.as_str()?.parse()?))?.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn summary(schedule: Value, params: &str) -> JobSummary {
        let job = json!({"app": "a", "name": "b", "handler": "h", "schedule": schedule, "params": params});
        let job = Job::from_value(&job).unwrap();
        Summariser::new(jetjob_schedule::parse_zone("Asia/Shanghai").expect("it is a zone"))
            .summarise(&job.key().unwrap(), &job)
    }

    #[test]
    fn duplicates_are_told_by_their_ticks_and_not_their_spelling() {
        let fingerprint = |schedule, params| summary(schedule, params).fingerprint.unwrap();
        let plain = fingerprint(json!({"cron": "0 2 1 * *"}), "");
        assert_eq!(plain, fingerprint(json!({"cron": "0 0 2 1 * ?", "tz": "Asia/Shanghai"}), ""));
        assert_ne!(plain, fingerprint(json!({"cron": "0 2 1 * *", "tz": "UTC"}), ""));
        assert_ne!(plain, fingerprint(json!({"cron": "0 2 1 * *"}), "region=west"));
        for some_days in ["0 * * * 1-5", "0 * * 1 *", "0 * 1-15 * *"] {
            assert_ne!(
                fingerprint(json!({"cron": "0 * * * *"}), ""),
                fingerprint(json!({"cron": some_days}), ""),
                "{some_days}"
            );
        }
    }

    #[test]
    fn an_uneven_schedule_has_a_shortest_and_a_longest_period() {
        let monthly = summary(json!({"cron": "0 2 1 * *"}), "");
        assert_eq!([monthly.shortest, monthly.longest], ["28d", "31d"].map(|days| days.parse().ok()));
    }
}
