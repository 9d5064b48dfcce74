//! Which apps are paused, kept in the meta bucket.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{Item, Start, Store, StoreError, bucket_stream, bucket_subject, to_json};
use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

/// The value of `app.<app>`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AppSettings {
    paused: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Pauses {
    /// The revision of the bucket that this reflects.
    pub revision: u64,
    /// Whether each is paused, and since when by the server's clock.
    pub apps: BTreeMap<SmolStr, (bool, Timestamp)>,
}

pub struct PausedApps {
    store: Store,
    /// `None` until the bucket has been read.
    known: watch::Sender<Option<Arc<Pauses>>>,
}

impl PausedApps {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, known: watch::Sender::default() }
    }

    pub(crate) fn known(&self) -> Option<Arc<Pauses>> {
        self.known.borrow().clone()
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Option<Arc<Pauses>>> {
        self.known.subscribe()
    }

    /// Whether the app is paused, and since when by the server's clock.
    pub fn state(&self, app: &str) -> Option<(bool, Timestamp)> {
        self.known()?.apps.get(app).copied()
    }

    pub fn contains(&self, app: &str) -> bool {
        self.state(app).is_some_and(|(paused, _)| paused)
    }

    /// Returns the revision to have confirmed.
    pub async fn set(&self, app: &str, paused: bool) -> Result<u64, StoreError> {
        self.store.put(META_BUCKET, &format!("app.{app}"), Some(to_json(&AppSettings { paused })), None).await
    }

    pub(crate) async fn follow(&self, store: &Store) {
        let filter = bucket_subject(META_BUCKET, "app.*");
        let mut items = store.read(bucket_stream(META_BUCKET), vec![filter], Start::default());
        let mut known = Pauses::default();
        while let Some(item) = items.recv().await {
            match item {
                Item::Opened(_) => {}
                Item::Restarted => known = Pauses::default(),
                Item::Message(message) => {
                    let app = message.subject.rsplit('.').next().unwrap_or_default();
                    let is_deleted = message.payload.is_empty();
                    let settings = if is_deleted {
                        Some(AppSettings::default())
                    } else {
                        store.parse(&message.subject, &message.payload)
                    };
                    known.apps.extend(settings.map(|settings| (app.into(), (settings.paused, message.stored_at))));
                    known.revision = message.sequence;
                }
                Item::CaughtUp(_) => {
                    if self.known.borrow().as_ref().is_none_or(|shown| shown.revision != known.revision) {
                        self.known.send_replace(Some(Arc::new(known.clone())));
                    }
                }
            }
        }
    }
}

pub async fn last_app_revision(store: &Store) -> Result<u64, StoreError> {
    Ok(store.get(META_BUCKET, "app.*").await?.map_or(0, |last| last.sequence))
}
