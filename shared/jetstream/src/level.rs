//! Where the cluster's level is kept. It is apart from the cluster's identity, whose `format` is that of the wire:
//! executors stop when that rises.

use jetjob_format::Stored;
use serde::{Deserialize, Serialize};

use crate::connection::Store;
use crate::error::StoreError;
use crate::message::to_json;
use crate::subjects::META_BUCKET;

const KEY: &str = "level";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Level {
    pub format: u32,
    /// The format whose migrations are done.
    pub migrated: u32,
}

impl Stored for Level {
    const MARK: &str = "format";

    fn format(&self) -> u32 {
        self.format
    }
}

impl Store {
    /// As far as this process has learned it.
    pub fn level(&self) -> u32 {
        *self.shared().level.borrow()
    }

    pub fn watch_level(&self) -> tokio::sync::watch::Receiver<u32> {
        self.shared().level.subscribe()
    }

    /// With its revision.
    pub async fn read_level(&self) -> Result<(u64, Level), StoreError> {
        let stored = self.get(META_BUCKET, KEY).await?;
        let level = stored.as_ref().map(|stored| stored.decode()).transpose()?.flatten();
        let level = level.unwrap_or(Level { format: 1, migrated: 1 });
        self.note_level(level.format);
        Ok((stored.map_or(0, |stored| stored.sequence), level))
    }

    pub async fn write_level(&self, level: Level, revision: u64) -> Result<(), StoreError> {
        self.put(META_BUCKET, KEY, Some(to_json(&level)), Some(revision)).await?;
        self.note_level(level.format);
        Ok(())
    }

    /// Anything that is stored in a format shows that the level has reached it.
    pub fn note_level(&self, format: u32) {
        self.shared().level.send_if_modified(|level| std::mem::replace(level, format.max(*level)) < format);
    }
}
