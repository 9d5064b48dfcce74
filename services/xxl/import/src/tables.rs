//! The rows that an import needs, from either source.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

pub const JOBS: &str = "xxl_job_info";
pub const GROUPS: &str = "xxl_job_group";
pub const USERS: &str = "xxl_job_user";

pub const KEPT_BYTES: usize = 256 << 20;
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

/// Values by column, in lower case. NULL is empty, which XXL-JOB treats alike.
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn has(&self, column: &str) -> bool {
        self.0.contains_key(column)
    }

    pub fn text(&self, column: &str) -> &str {
        self.0.get(column).map_or("", String::as_str)
    }

    /// One of XXL-JOB's constants.
    pub fn word(&self, column: &str) -> String {
        self.text(column).trim().to_ascii_uppercase()
    }

    /// `Tables::add` has checked the columns that hold numbers.
    pub fn number(&self, column: &str) -> i64 {
        self.text(column).parse().unwrap_or(0)
    }

    /// The title of a job or a group.
    pub fn title(&self) -> &str {
        let titles = ["name", "job_desc", "title"].map(|column| self.text(column).trim());
        titles.into_iter().find(|title| !title.is_empty()).unwrap_or_default()
    }

    pub fn is_running(&self) -> bool {
        self.number("trigger_status") == 1
    }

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
#[derive(Default)]
pub struct Tables {
    pub(crate) jobs: BTreeMap<i64, Row>,
    pub(crate) groups: BTreeMap<i64, Row>,
    pub(crate) users: BTreeMap<i64, Row>,
    /// Of all tables, in lower case.
    pub(crate) names: BTreeSet<String>,
    /// Why the source may not be faithful.
    pub(crate) doubts: Vec<&'static str>,
    pub(crate) bytes: usize,
}

impl Tables {
    pub(crate) fn wants(table: &str) -> bool {
        [JOBS, GROUPS, USERS].contains(&table)
    }

    pub(crate) fn add(&mut self, table: &str, columns: &[String], values: Vec<Vec<u8>>) -> Result<()> {
        let (found, expected) = (values.len(), columns.len());
        ensure!(found == expected, "a row of {table} has {found} values for {expected} columns");
        let mut row = Row(BTreeMap::new());
        for (column, mut value) in columns.iter().zip(values) {
            if SECRETS.contains(&column.as_str()) && !value.is_empty() {
                value = b"***".into();
            }
            self.bytes += value.len() + VALUE_OVERHEAD;
            let text = String::from_utf8(value)
                .ok()
                .with_context(|| format!("{table}.{column} is not UTF-8: dump with --default-character-set=utf8mb4"))?;
            row.0.insert(column.clone(), text);
        }
        ensure!(self.bytes <= KEPT_BYTES, "the jobs take more than {} MiB", KEPT_BYTES >> 20);

        let (rows, required): (_, &[&str]) = match table {
            JOBS => (&mut self.jobs, &JOB_COLUMNS),
            GROUPS => (&mut self.groups, &["app_name"]),
            _ => (&mut self.users, &[]),
        };
        let schedule = (table == JOBS && !row.has("job_cron")).then_some(["schedule_type", "schedule_conf"]);
        if let Some(column) = required.iter().chain(schedule.iter().flatten()).find(|column| !row.has(column)) {
            bail!("{table} has no column {column}, so it is not from XXL-JOB 2.2 to 3.5");
        }
        for column in ["job_group", "executor_timeout", "executor_fail_retry_count", "trigger_status"] {
            let text = row.text(column);
            ensure!(text.is_empty() || text.parse::<i64>().is_ok(), "{table}.{column} is not a whole number");
        }
        let id = row.text("id").parse().ok().with_context(|| format!("a row of {table} has no ID"))?;
        ensure!(rows.insert(id, row).is_none(), "{table} has the ID {id} twice");
        Ok(())
    }

    pub(crate) fn checked(self) -> Result<Self> {
        let is_older = !self.names.contains(JOBS) && self.names.iter().any(|name| name.ends_with("qrtz_trigger_info"));
        ensure!(!is_older, "these are the tables of XXL-JOB 2.0 or older; only 2.2 to 3.5 can be imported");
        for table in [JOBS, GROUPS] {
            ensure!(self.names.contains(table), "there is no table {table}, which XXL-JOB's database has");
        }
        ensure!(!self.jobs.is_empty(), "{JOBS} has no rows, so there is nothing to import");
        Ok(self)
    }
}
