//! What runs are chosen by.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use jetjob_api::Status;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use crate::names::Names;
use crate::record::{Record, first_key_at};
use crate::texts::{self, Sought};
use crate::words::Words;

/// `None` for all.
pub type Apps = Option<Vec<String>>;

pub fn is_among(apps: &Apps, app: &str) -> bool {
    apps.as_ref().is_none_or(|apps| apps.iter().any(|wanted| wanted == app))
}

/// It goes by present names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filter {
    pub apps: Apps,
    /// A job's name, without its app.
    pub job: Option<String>,
    /// Only runs of the jobs that have it.
    pub tag: Option<String>,
    /// Those jobs, once the index has looked them up.
    #[serde(skip)]
    pub among: Option<Arc<BTreeSet<JobKey>>>,
    pub status: Option<Status>,
    /// Only open failures, of jobs that exist.
    pub unresolved: bool,
    /// Only rows with a lower key.
    pub before: Option<i64>,
    /// Only runs created from this time on.
    pub from: Option<Timestamp>,
    /// Only runs that ended from the first time through the second.
    pub ended: Option<(Timestamp, Timestamp)>,
    /// In a run's params, results, executors, note or the name of who asked.
    pub words: Words,
    /// The name or the instance ID of one that it has run on.
    pub executor: Option<String>,
    /// Who asked for it.
    pub by: Option<String>,
    pub limit: usize,
}

impl Filter {
    pub fn of(job: &JobKey, limit: usize) -> Self {
        Self { apps: Some(vec![job.app().into()]), job: Some(job.name().into()), limit, ..Self::default() }
    }

    /// Leaves out the runs that were created after `time`.
    pub fn through(self, time: Timestamp) -> Self {
        Self { before: Some(first_key_at(time + 1).min(self.before.unwrap_or(i64::MAX))), ..self }
    }

    pub(crate) fn admits_job(&self, name: &JobKey) -> bool {
        is_among(&self.apps, name.app())
            && self.job.as_ref().is_none_or(|only| only == name.name())
            && self.among.as_ref().is_none_or(|jobs| jobs.contains(name))
    }

    /// Each of these is in the text of a run that it admits.
    pub(crate) fn sought(&self, sql: &Connection) -> anyhow::Result<Sought> {
        let names = self.executor.iter().chain(&self.by).map(|name| name.to_lowercase());
        Sought::new(sql, self.words.iter().map(String::from).chain(names))
    }

    pub(crate) fn admits(&self, record: &Record, names: &Names, sought: &Sought) -> bool {
        let head = record.head();
        self.admits_job(&names.name_of(head.job))
            && self.status.is_none_or(|only| only == head.status)
            && self.ended.is_none_or(|(from, through)| head.ended_at.is_some_and(|at| (from..=through).contains(&at)))
            && self.executor.as_ref().is_none_or(|executor| texts::ran_on(record, executor))
            && self.by.as_ref().is_none_or(|by| record.work().by_hand().is_some_and(|by_hand| by_hand.by == *by))
            && sought.is_in(record)
    }
}

/// The first 8 or more digits of a run's ID.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ShortId(pub(crate) String);

impl FromStr for ShortId {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim().replace('-', "").to_ascii_lowercase();
        let is_right = (8..=32).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_right.then_some(Self(digits)).ok_or("a run's ID is a UUID, or its first 8 or more digits")
    }
}

impl ShortId {
    pub(crate) fn fits(&self, id: uuid::Uuid) -> bool {
        id.simple().encode_lower(&mut uuid::Uuid::encode_buffer()).starts_with(&self.0)
    }
}
