//! Which apps are paused, kept in the meta bucket.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_protocol::subjects::META_BUCKET;
use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::store::{Item, Start, StoreError, bucket_stream, bucket_subject, to_json};

/// The value of `app.<app>`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct AppSettings {
    paused: bool,
}

#[derive(Clone, Debug, Default)]
pub struct PausedApps {
    /// The revision of the bucket that this reflects.
    pub revision: u64,
    /// Whether each is paused, and since when by the server's clock.
    pub apps: BTreeMap<SmolStr, (bool, Timestamp)>,
}

impl Node {
    pub fn is_app_paused(&self, app: &str) -> bool {
        self.paused_apps.borrow().as_ref().and_then(|known| known.apps.get(app)).is_some_and(|(paused, _)| *paused)
    }

    /// Returns the revision to have confirmed.
    pub async fn set_app_paused(&self, app: &str, paused: bool) -> Result<u64, StoreError> {
        self.bulk.put(META_BUCKET, &format!("app.{app}"), Some(to_json(&AppSettings { paused })), None).await
    }

    pub async fn last_app_revision(&self) -> Result<u64, StoreError> {
        Ok(self.data.get(META_BUCKET, "app.*").await?.map_or(0, |last| last.sequence))
    }
}

pub async fn follow(node: Arc<Node>) {
    let filter = bucket_subject(META_BUCKET, "app.*");
    let mut items = node.control.read(bucket_stream(META_BUCKET), vec![filter], Start::default());
    let mut known = PausedApps::default();
    while let Some(item) = items.recv().await {
        match item {
            Item::Opened(_) => {}
            Item::Restarted => known = PausedApps::default(),
            Item::Message(message) => {
                let app = message.subject.rsplit('.').next().unwrap_or_default();
                let is_deleted = message.payload.is_empty();
                let settings = if is_deleted {
                    Some(AppSettings::default())
                } else {
                    node.parse(&message.subject, &message.payload)
                };
                known.apps.extend(settings.map(|settings| (app.into(), (settings.paused, message.stored_at))));
                known.revision = message.sequence;
            }
            Item::CaughtUp(_) => {
                if node.paused_apps.borrow().as_ref().is_none_or(|shown| shown.revision != known.revision) {
                    node.paused_apps.send_replace(Some(Arc::new(known.clone())));
                }
            }
        }
    }
}
