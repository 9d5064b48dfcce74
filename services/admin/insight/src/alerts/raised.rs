//! An alert as it is stored.

use jetjob_admin_history::queries::Incident;
use jetjob_api::{AlertKind, Notice, Stage};
use jetjob_messages::Lang;
use jetjob_protocol::JobKey;
use serde::{Deserialize, Serialize};

/// What one alert is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Job(JobKey, AlertKind),
    App(String, AlertKind),
}

impl Topic {
    pub fn of(notice: &Notice) -> Option<Self> {
        match &notice.job {
            Some(name) => Some(Self::Job(JobKey::new(&notice.app, name).ok()?, notice.kind)),
            None => Some(Self::App(notice.app.clone(), notice.kind)),
        }
    }

    pub fn app(&self) -> &str {
        match self {
            Self::Job(job, _) => job.app(),
            Self::App(app, _) => app,
        }
    }

    pub fn key(&self) -> String {
        match self {
            Self::Job(job, kind) => format!("{kind}.{}", job.dotted()),
            Self::App(app, kind) => format!("{kind}.{app}"),
        }
    }
}

/// An alert, as of its latest notice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Raised {
    pub notice: Notice,
    /// The notice's title and reason in Chinese.
    pub chinese: (String, String),
    /// Those that get this notice.
    pub channels: Vec<String>,
    /// The others that have heard of the alert, and so will hear of its end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<String>,
    /// The ID of the last incident that the notice counts.
    pub seen: i64,
    /// The last that this alert has counted, since an index may have lost it.
    #[serde(rename = "trouble")]
    pub incident: Option<Incident>,
    /// The executors that the notice says are lacking.
    #[serde(default)]
    pub lacking: u32,
    pub reminders: u32,
    /// How often in a row it has come back soon after its end.
    pub relapses: u32,
}

impl Raised {
    pub fn is_open(&self) -> bool {
        matches!(self.notice.stage, Stage::First | Stage::Reminder)
    }

    pub fn told(&self) -> impl Iterator<Item = &String> {
        self.channels.iter().chain(&self.others)
    }

    pub fn notice(&self, lang: Lang) -> Notice {
        let (title, why) = self.chinese.clone();
        if lang == Lang::Zh { Notice { title, why, ..self.notice.clone() } } else { self.notice.clone() }
    }
}

/// The ID of the first incident that has not been looked at.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub incarnation: u64,
    pub next: i64,
}
