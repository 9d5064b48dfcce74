//! What XXL-JOB's run log says of the ticks that it fired.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use anyhow::{Context, Result, ensure};
use chrono::NaiveDateTime;
use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;

use crate::row::Row;

pub const LOG: &str = "xxl_job_log";
pub const LOG_COLUMNS: [&str; 8] = [
    "id",
    "job_id",
    "trigger_time",
    "trigger_code",
    "trigger_msg",
    "executor_sharding_param",
    "executor_handler",
    "executor_param",
];
const MOST_FIRINGS: usize = 20_000_000;
/// A row's first line names its cause only in words, in each language of the admin. These are not a tick's.
const OTHER_CAUSES: [&str; 11] =
    ["Manual", "Parent", "Api ", "retry", "手动", "父任务", "API", "重试", "手動", "父任務", "重試"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Firing {
    pub at: Timestamp,
    pub log_id: i64,
    /// An executor has taken it.
    pub is_delivered: bool,
    pub work: u64,
}

/// Stands for a handler and its params.
pub fn work(handler: &str, params: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    (handler.trim(), params).hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, PartialEq)]
pub struct Log {
    /// In which the table has its times.
    pub(crate) zone: Tz,
    pub(crate) wanted: RangeInclusive<Timestamp>,
    /// By the job's ID.
    pub firings: BTreeMap<i64, Vec<Firing>>,
    /// Of all rows, also those that are not kept.
    pub oldest_and_newest: Option<(Timestamp, Timestamp)>,
    count: usize,
}

impl Log {
    pub fn new(jobs: impl Iterator<Item = i64>, wanted: RangeInclusive<Timestamp>, zone: Tz) -> Self {
        Self { zone, wanted, firings: jobs.map(|id| (id, Vec::new())).collect(), oldest_and_newest: None, count: 0 }
    }

    pub(crate) fn add(&mut self, row: &Row) -> Result<()> {
        let written = row.text("trigger_time");
        if written.is_empty() {
            return Ok(());
        }
        let at = self.instant(written).with_context(|| format!("{LOG}.trigger_time is not YYYY-MM-DD HH:MM:SS"))?;
        self.oldest_and_newest = Some(self.oldest_and_newest.map_or((at, at), |(old, new)| (old.min(at), new.max(at))));
        let cause = row.text("trigger_msg").split("<br>").next().unwrap_or_default();
        let shard = row.text("executor_sharding_param");
        let is_tick =
            !OTHER_CAUSES.iter().any(|word| cause.contains(word)) && (shard.is_empty() || shard.starts_with("0/"));
        if let Some(firings) =
            self.firings.get_mut(&row.number("job_id")).filter(|_| is_tick && self.wanted.contains(&at))
        {
            let work = work(row.text("executor_handler"), row.text("executor_param"));
            firings.push(Firing {
                at,
                log_id: row.number("id"),
                is_delivered: row.number("trigger_code") == 200,
                work,
            });
            self.count += 1;
        }
        ensure!(self.count <= MOST_FIRINGS, "the log has over {MOST_FIRINGS} ticks in that time: compare fewer days");
        Ok(())
    }

    fn instant(&self, written: &str) -> Option<Timestamp> {
        let written = written.replacen('T', " ", 1);
        let (wall, _) = NaiveDateTime::parse_and_remainder(&written, "%Y-%m-%d %H:%M:%S").ok()?;
        let wall = wall.and_utc().timestamp_millis();
        let by_offset_at = |at: i64| wall - i64::from(self.zone.local(at).offset().local_minus_utc()) * 1000;
        Some(Timestamp(by_offset_at(by_offset_at(wall))))
    }
}
