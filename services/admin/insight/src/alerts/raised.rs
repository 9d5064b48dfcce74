//! Alerts. One admin watches the index and stores notices; each channel reads them in order.
//!
//! An alert's key holds its latest notice, and is written only by compare-and-set. So one write both changes
//! the alert and queues its message, and neither a second admin nor a restart can raise it again.

mod audience;
mod channel;
mod deliver;
mod delivery;
mod email;
mod examine;
mod keys;
mod message;
mod pace;
mod post;
mod scene;
mod sealing;
mod shortage;
mod watch;
mod wording;

use jetjob_protocol::JobKey;
use jetjob_protocol::subjects::{ALERTS_BUCKET, META_BUCKET};
use serde::{Deserialize, Serialize};

pub use self::audience::Audiences;
pub use self::channel::{StoredChannel, check, send};
pub use self::deliver::deliver;
pub use self::delivery::ChannelState;
use self::delivery::Delivery;
pub use self::keys::Keys;
pub use self::scene::open_alerts;
pub use self::sealing::{LOCKED, keep_sealed, seal_for_all};
pub use self::watch::watch;
pub use self::wording::test_notice;
use jetjob_api::{AlertKind, AppSettings, Notice, Stage};
use jetjob_messages::Lang;

use crate::index::history::Trouble;
use crate::store::{Shelf, Store};

pub struct Alerts {
    pub channels: Shelf<StoredChannel>,
    pub settings: Shelf<AppSettings>,
    keys: Keys,
    raised: Shelf<Raised>,
    deliveries: Shelf<Delivery>,
    cursor: Shelf<watch::Cursor>,
    holders: Shelf<sealing::Holders>,
}

impl Alerts {
    pub fn new(store: &Store, keys: Keys) -> Self {
        Self {
            channels: Shelf::new(store, META_BUCKET, "channel"),
            settings: Shelf::new(store, META_BUCKET, "settings"),
            keys,
            raised: Shelf::new(store, ALERTS_BUCKET, "alert"),
            deliveries: Shelf::new(store, ALERTS_BUCKET, "delivery"),
            cursor: Shelf::new(store, ALERTS_BUCKET, "read"),
            holders: Shelf::new(store, META_BUCKET, "keys"),
        }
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
struct Raised {
    notice: Notice,
    /// The notice's title and reason in Chinese.
    chinese: (String, String),
    /// Those that get this notice.
    channels: Vec<String>,
    /// The others that have heard of the alert, and so will hear of its end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<String>,
    /// The ID of the last trouble that the notice counts.
    seen: i64,
    /// The last that this alert has counted, since an index may have lost it.
    trouble: Option<Trouble>,
    /// The executors that the notice says are lacking.
    #[serde(default)]
    lacking: u32,
    reminders: u32,
    /// How often in a row it has come back soon after its end.
    relapses: u32,
}

impl Raised {
    fn is_open(&self) -> bool {
        matches!(self.notice.stage, Stage::First | Stage::Reminder)
    }

    fn told(&self) -> impl Iterator<Item = &String> {
        self.channels.iter().chain(&self.others)
    }

    fn notice(&self, lang: Lang) -> Notice {
        let (title, why) = self.chinese.clone();
        if lang == Lang::Zh { Notice { title, why, ..self.notice.clone() } } else { self.notice.clone() }
    }
}
