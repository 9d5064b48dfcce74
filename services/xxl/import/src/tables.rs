//! The rows that an import needs, from either source.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use crate::log::{LOG, LOG_COLUMNS, Log};
use crate::row::Row;

pub const JOBS: &str = "xxl_job_info";
pub const GROUPS: &str = "xxl_job_group";
pub const USERS: &str = "xxl_job_user";

const KEPT_BYTES: usize = 256 << 20;
/// About what a value costs in memory beside its text.
const VALUE_OVERHEAD: usize = 100;
/// Masked on reading, so that nothing can print them.
const SECRETS: [&str; 3] = ["password", "token", "access_token"];

/// The columns of every version. Those that were added or renamed are looked for where they are used.
const JOB_COLUMNS: [&str; 14] = [
    "job_group",
    "author",
    "alarm_email",
    "executor_route_strategy",
    "executor_handler",
    "executor_param",
    "executor_block_strategy",
    "executor_timeout",
    "executor_fail_retry_count",
    "glue_type",
    "glue_source",
    "child_jobid",
    "trigger_status",
    "trigger_next_time",
];
const OTHER_JOB_COLUMNS: [&str; 12] = [
    "id",
    "job_desc",
    "name",
    "job_cron",
    "schedule_type",
    "schedule_conf",
    "misfire_strategy",
    "trigger_last_time",
    "add_time",
    "update_time",
    "glue_remark",
    "glue_updatetime",
];
const GROUP_COLUMNS: [&str; 8] =
    ["id", "app_name", "title", "name", "address_type", "address_list", "update_time", "access_token"];

impl Row {
    /// The columns of a job or a group that hold something, and that no release has in its table.
    pub fn foreign_columns(&self, table: &str) -> Vec<&str> {
        let is_known = |column: &&str| match table {
            JOBS => JOB_COLUMNS.contains(column) || OTHER_JOB_COLUMNS.contains(column),
            _ => GROUP_COLUMNS.contains(column),
        };
        let filled = self.0.iter().filter(|(_, value)| !value.is_empty()).map(|(column, _)| column.as_str());
        filled.filter(|column| !is_known(column)).collect()
    }
}

/// Rows by their ID.
#[derive(Clone, Default, PartialEq)]
pub struct Tables {
    pub(crate) jobs: BTreeMap<i64, Row>,
    pub(crate) groups: BTreeMap<i64, Row>,
    pub(crate) users: BTreeMap<i64, Row>,
    /// With this, the run log is read, and no other table.
    pub log: Option<Log>,
    /// Of all tables, in lower case.
    pub(crate) names: BTreeSet<String>,
    /// Why the source may not be faithful.
    pub(crate) doubts: BTreeSet<String>,
    bytes: usize,
}

impl Tables {
    pub fn of_log(log: Log) -> Self {
        Self { log: Some(log), ..Self::default() }
    }

    fn wanted(&self) -> &[&str] {
        if self.log.is_some() { &[LOG] } else { &[JOBS, GROUPS, USERS] }
    }

    pub(crate) fn wants(&self, table: &str) -> bool {
        self.wanted().contains(&table)
    }

    /// Whether the value of this column makes a difference.
    pub(crate) fn reads(table: &str, column: &str) -> bool {
        let is_known = match table {
            JOBS => JOB_COLUMNS.contains(&column) || OTHER_JOB_COLUMNS.contains(&column),
            GROUPS => GROUP_COLUMNS.contains(&column),
            LOG => LOG_COLUMNS.contains(&column),
            _ => false,
        };
        is_known && !["add_time", "update_time", "glue_updatetime", "glue_remark", "access_token"].contains(&column)
    }

    pub(crate) fn doubt(&mut self, doubt: impl Into<String>) {
        self.doubts.insert(doubt.into());
    }

    fn rows(&mut self, table: &str) -> &mut BTreeMap<i64, Row> {
        match table {
            JOBS => &mut self.jobs,
            GROUPS => &mut self.groups,
            _ => &mut self.users,
        }
    }

    pub(crate) fn last_id(&mut self, table: &str) -> Option<i64> {
        self.rows(table).keys().next_back().copied()
    }

    pub(crate) fn empty(&mut self, table: &str) {
        self.rows(table).clear();
    }

    pub(crate) fn add(&mut self, table: &str, values: BTreeMap<String, String>) -> Result<()> {
        let mut row = Row(values);
        if let Some(log) = &mut self.log {
            return log.add(&row);
        }
        for (column, value) in &mut row.0 {
            if SECRETS.contains(&column.as_str()) && !value.is_empty() {
                *value = "***".into();
            }
            self.bytes += value.len() + VALUE_OVERHEAD;
        }
        ensure!(self.bytes <= KEPT_BYTES, "the jobs take more than {} MiB", KEPT_BYTES >> 20);

        let required: &[&str] = match table {
            JOBS if row.has("job_cron") => &["job_group", "glue_type"],
            JOBS => &["job_group", "glue_type", "schedule_type"],
            GROUPS => &["app_name"],
            _ => &[],
        };
        if let Some(column) = required.iter().find(|column| !row.has(column)) {
            bail!("{table} has no column {column}, so it is not from XXL-JOB 2.2 to 3.5");
        }
        let absent = Vec::from_iter(JOB_COLUMNS.into_iter().filter(|column| table == JOBS && !row.has(column)));
        if !absent.is_empty() {
            self.doubt(format!("some jobs lack these columns, which count as empty: {}", absent.join(", ")));
        }
        for column in ["job_group", "executor_timeout", "executor_fail_retry_count", "trigger_status"] {
            let text = row.text(column);
            ensure!(text.is_empty() || text.parse::<i64>().is_ok(), "{table}.{column} is not a whole number");
        }
        let id = row.text("id").parse::<i64>().ok().with_context(|| format!("a row of {table} has no ID"))?;
        ensure!(self.rows(table).insert(id, row).is_none(), "{table} has the ID {id} twice");
        Ok(())
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let is_older = !self.names.contains(JOBS) && self.names.iter().any(|name| name.ends_with("qrtz_trigger_info"));
        ensure!(!is_older, "these are the tables of XXL-JOB 2.0 or older; only 2.2 to 3.5 can be imported");
        for table in self.wanted().iter().filter(|table| **table != USERS) {
            ensure!(self.names.contains(*table), "there is no table {table}, which XXL-JOB's database has");
        }
        ensure!(!self.jobs.is_empty() || self.log.is_some(), "{JOBS} has no rows, so there is nothing to import");
        Ok(self)
    }
}
