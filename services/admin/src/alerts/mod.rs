//! Alerts. One admin watches the index and stores notices; each channel reads them in order.
//!
//! An alert's key holds its latest notice, and is written only by compare-and-set. So one write both changes
//! the alert and queues its message, and neither a second admin nor a restart can raise it again.

mod channel;
mod deliver;
mod email;
mod examine;
mod message;
mod pace;
mod post;
mod watch;
mod wording;

use std::collections::BTreeSet;

use jetjob_protocol::subjects::{ALERTS_BUCKET, META_BUCKET};
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};

pub use self::channel::{check, send};
pub use self::deliver::deliver;
pub use self::watch::watch;
pub use self::wording::test_notice;
use crate::documents::{AlertKind, AppSettings, ChannelKind, ChannelRequest, Lang, Notice, Stage};
use crate::index::history::Trouble;
use crate::store::{Shelf, Store, StoreError};

pub struct Alerts {
    pub channels: Shelf<ChannelRequest>,
    pub settings: Shelf<AppSettings>,
    pub raised: Shelf<Raised>,
    pub deliveries: Shelf<Delivery>,
    cursor: Shelf<watch::Cursor>,
}

impl Alerts {
    pub fn new(store: &Store) -> Self {
        Self {
            channels: Shelf::new(store, META_BUCKET, "channel"),
            settings: Shelf::new(store, META_BUCKET, "settings"),
            raised: Shelf::new(store, ALERTS_BUCKET, "alert"),
            deliveries: Shelf::new(store, ALERTS_BUCKET, "delivery"),
            cursor: Shelf::new(store, ALERTS_BUCKET, "read"),
        }
    }

    /// The names of the channels that carry alerts.
    pub async fn carriers(&self) -> Result<BTreeSet<String>, StoreError> {
        let channels = self.channels.values().await?.into_iter();
        Ok(channels.filter(|(_, channel)| channel.kind != ChannelKind::Ping).map(|(name, _)| name).collect())
    }
}

/// What one alert is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Job(JobKey, AlertKind),
    Executors(String),
}

impl Topic {
    fn of(notice: &Notice) -> Option<Self> {
        match &notice.job {
            Some(name) => Some(Self::Job(JobKey::new(&notice.app, name).ok()?, notice.kind)),
            None => Some(Self::Executors(notice.app.clone())),
        }
    }

    fn key(&self) -> String {
        match self {
            Self::Job(job, kind) => format!("{kind}.{}", job.dotted()),
            Self::Executors(app) => format!("{}.{app}", AlertKind::TooFewExecutors),
        }
    }
}

/// An alert, as of its latest notice.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Raised {
    notice: Notice,
    /// The notice's title and reason in Chinese.
    chinese: (String, String),
    channels: Vec<String>,
    /// The ID of the last trouble that the notice counts.
    seen: i64,
    /// The last that this alert has counted, since an index may have lost it.
    trouble: Option<Trouble>,
    reminders: u32,
    /// How often in a row it has come back soon after its all-clear.
    relapses: u32,
}

impl Raised {
    pub fn is_open(&self) -> bool {
        self.notice.stage != Stage::AllClear
    }

    pub fn notice(&self, lang: Lang) -> Notice {
        let (title, why) = self.chinese.clone();
        if lang == Lang::Zh { Notice { title, why, ..self.notice.clone() } } else { self.notice.clone() }
    }
}

/// How far a channel has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// The revision of the last notice that is dealt with.
    through: u64,
    /// An admin is sending, or has just sent.
    busy_until: Timestamp,
    pub delivered_at: Option<Timestamp>,
    setback: Option<Setback>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setback {
    /// Of the channel's settings. Other settings get a try at once.
    revision: u64,
    pub since: Timestamp,
    pub tries: u32,
    retry_at: Timestamp,
    pub error: String,
}

impl Delivery {
    /// Why the channel fails with the settings of this revision.
    pub fn setback(&self, revision: u64) -> Option<&Setback> {
        self.setback.as_ref().filter(|setback| setback.revision == revision)
    }
}
