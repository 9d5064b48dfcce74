//! Drains that outlast an executor's restart. An executor forgets one, so admins tell it again.

use std::collections::BTreeSet;

use jetjob_engine::presence::Roster;
use jetjob_jetstream::subjects::{self, META_BUCKET};
use jetjob_jetstream::{Collection, Store, StoreError, to_json};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::{Directive, ExecutorState};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::debug;
use uuid::Uuid;

use crate::heartbeats::Heartbeats;

pub const MOST_DRAINS: usize = 10_000;

#[derive(Clone, Serialize, Deserialize)]
struct Drain {
    app: String,
    name: String,
    /// When an executor of this name was last known.
    seen_at: Timestamp,
}

/// An executor's name is any text, and a key is not.
fn key(app: &str, name: &str) -> String {
    format!("{app}.{}", Uuid::new_v5(&Uuid::nil(), name.as_bytes()).simple())
}

pub struct Drains {
    store: Store,
    stored: Collection<Drain>,
    /// The keys, as last read.
    known: Mutex<BTreeSet<String>>,
}

impl Drains {
    pub(crate) fn new(store: Store) -> Self {
        Self { stored: Collection::new(&store, META_BUCKET, "drain"), store, known: Mutex::default() }
    }

    /// As far as this admin has heard.
    pub fn contains(&self, app: &str, name: &str) -> bool {
        let known = self.known.lock();
        !known.is_empty() && known.contains(&key(app, name))
    }

    /// Reads them anew, and returns how many there are.
    pub async fn refresh(&self) -> Result<usize, StoreError> {
        let all = self.stored.all().await?;
        let mut known = self.known.lock();
        if !known.iter().eq(all.keys()) {
            *known = all.keys().cloned().collect();
        }
        Ok(all.len())
    }

    pub async fn set(&self, app: &str, name: &str, is_drained: bool, now: Timestamp) -> Result<(), StoreError> {
        let drain = is_drained.then(|| Drain { app: app.into(), name: name.into(), seen_at: now });
        self.stored.put(&key(app, name), drain.as_ref(), None).await?;
        self.refresh().await.map(drop)
    }

    /// Forgets the drains of names that no executor has had since `horizon`.
    pub async fn purge(&self, roster: &Roster, now: Timestamp, horizon: Timestamp) -> Result<(), StoreError> {
        for (key, kept) in self.stored.all().await?.iter() {
            let Some(drain) = &kept.value else { continue };
            let is_there = roster.members(&drain.app).iter().any(|member| member.beat.name == drain.name);
            if is_there || drain.seen_at < horizon {
                let renewed = is_there.then(|| Drain { seen_at: now, ..drain.clone() });
                self.stored.put(key, renewed.as_ref(), Some(kept.revision)).await?;
            }
        }
        Ok(())
    }

    /// The roster changes at once when an executor comes online, and else each second.
    pub(crate) async fn enforce(&self, heartbeats: &Heartbeats) {
        let mut rosters = heartbeats.watch_roster();
        loop {
            if let Err(cause) = self.remind(&heartbeats.roster()).await {
                debug!("repeating drains: {cause}");
            }
            if rosters.changed().await.is_err() {
                return;
            }
        }
    }

    async fn remind(&self, roster: &Roster) -> Result<(), StoreError> {
        // Read after the roster, so that an executor which an undrain has put online is left alone.
        self.refresh().await?;
        for app in roster.apps.keys() {
            for member in roster.members(app) {
                if member.state() == ExecutorState::Online && self.contains(app, &member.beat.name) {
                    self.store
                        .publish(&subjects::executor(app, &member.instance), to_json(&Directive::Drain(true)))
                        .await?;
                }
            }
        }
        Ok(())
    }
}
