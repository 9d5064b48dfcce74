//! What owners need of the meta bucket: which apps are paused, and the calendars, pools and blackouts.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::try_join_all;
use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{
    Collection, Item, Start, Store, StoreError, StoredMessage, bucket_stream, bucket_subject, to_json,
};
use jetjob_job::{RuleKind, Rules};
use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::owners::ANSWER_WITHIN;

/// The value of `app.<app>`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AppSettings {
    paused: bool,
}

/// Its times are by the server's clock.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The revision of the bucket that this reflects.
    pub revision: u64,
    /// Whether each is paused, and since when.
    pub apps: BTreeMap<SmolStr, (bool, Timestamp)>,
    pub rules: Arc<Rules>,
}

pub struct Meta {
    store: Store,
    /// `None` until the bucket has been read.
    known: watch::Sender<Option<Arc<Known>>>,
    stored: [Collection<Value>; 3],
}

fn keys() -> impl Iterator<Item = String> {
    RuleKind::ALL.map(RuleKind::word).into_iter().chain(["app"]).map(|prefix| format!("{prefix}.*"))
}

impl Known {
    fn take(&mut self, message: &StoredMessage, store: &Store) -> Result<(), StoreError> {
        let mut parts = message.subject.rsplit('.');
        let (name, prefix) = (parts.next().unwrap_or_default(), parts.next());
        if let Some(kind) = RuleKind::ALL.into_iter().find(|kind| Some(kind.word()) == prefix) {
            let rule = Collection::<Value>::read(message)?.value;
            let set = Arc::make_mut(&mut self.rules).set(kind, name, rule.as_ref(), message.stored_at);
            set.map_err(|cause| StoreError::Unreadable(format!("the {kind} {name} cannot be read: {cause}")))?;
        } else {
            let is_deleted = message.payload.is_empty();
            let settings =
                if is_deleted { Some(AppSettings::default()) } else { store.parse(&message.subject, &message.payload) };
            self.apps.extend(settings.map(|settings| (name.into(), (settings.paused, message.stored_at))));
        }
        self.revision = message.sequence;
        Ok(())
    }
}

impl Meta {
    pub(crate) fn new(store: Store) -> Self {
        let stored = RuleKind::ALL.map(|kind| Collection::new(&store, META_BUCKET, kind.word()));
        Self { store, known: watch::Sender::default(), stored }
    }

    pub(crate) fn known(&self) -> Option<Arc<Known>> {
        self.known.borrow().clone()
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<Option<Arc<Known>>> {
        self.known.subscribe()
    }

    /// Whether the app is paused, and since when by the server's clock.
    pub fn pause_of(&self, app: &str) -> Option<(bool, Timestamp)> {
        self.known()?.apps.get(app).copied()
    }

    pub fn is_paused(&self, app: &str) -> bool {
        self.pause_of(app).is_some_and(|(paused, _)| paused)
    }

    /// Returns the revision to have confirmed.
    pub async fn set_paused(&self, app: &str, paused: bool) -> Result<u64, StoreError> {
        self.store.put(META_BUCKET, &format!("app.{app}"), Some(to_json(&AppSettings { paused })), None).await
    }

    pub fn stored(&self, kind: RuleKind) -> &Collection<Value> {
        &self.stored[kind as usize]
    }

    /// As far as this admin has heard.
    pub fn rules(&self) -> Arc<Rules> {
        self.known().map(|known| known.rules.clone()).unwrap_or_default()
    }

    /// With all that was saved before the call.
    pub async fn current_rules(&self) -> anyhow::Result<Arc<Rules>> {
        let known = timeout(ANSWER_WITHIN, self.reaching(last_revision(&self.store).await?)).await;
        Ok(known.map_err(|_| anyhow::anyhow!("this admin has yet to read the calendars and pools"))?.rules.clone())
    }

    pub(crate) async fn reaching(&self, revision: u64) -> Arc<Known> {
        let mut known = self.subscribe();
        let reached = known.wait_for(|known| known.as_ref().is_some_and(|known| known.revision >= revision)).await;
        reached.ok().and_then(|known| known.clone()).unwrap_or_default()
    }

    /// An error is a rule that this version cannot read. Without it, jobs would run when they must not.
    pub(crate) async fn follow(&self, store: &Store) -> Result<(), StoreError> {
        let filters = keys().map(|key| bucket_subject(META_BUCKET, &key)).collect();
        let mut items = store.read(bucket_stream(META_BUCKET), filters, Start::default());
        let mut known = Known::default();
        while let Some(item) = items.recv().await {
            match item {
                Item::Opened(_) => {}
                Item::Restarted => known = Known::default(),
                Item::Message(message) => known.take(&message, store)?,
                Item::CaughtUp(_) => {
                    if self.known.borrow().as_ref().is_none_or(|shown| shown.revision != known.revision) {
                        self.known.send_replace(Some(Arc::new(known.clone())));
                    }
                }
            }
        }
        Ok(())
    }
}

pub async fn last_revision(store: &Store) -> Result<u64, StoreError> {
    let last = try_join_all(keys().map(|key| async move { store.get(META_BUCKET, &key).await })).await?;
    Ok(last.into_iter().flatten().map(|last| last.sequence).max().unwrap_or(0))
}
