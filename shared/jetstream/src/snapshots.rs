//! Snapshots in the object store.

use std::time::Duration;

use async_nats::jetstream::object_store::{GetErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use jetjob_engine::journal::SnapshotRef;
use jetjob_protocol::Timestamp;
use jetjob_protocol::subjects::SNAPSHOTS_BUCKET;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::{Store, StoreError};

const CHUNK_BYTES: usize = 512 * 1024;
const CHUNK_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn stream() -> String {
    format!("OBJ_{SNAPSHOTS_BUCKET}")
}

impl Store {
    async fn objects(&self) -> Result<ObjectStore, StoreError> {
        self.check().await?;
        let mut context = async_nats::jetstream::new(self.client().clone());
        context.set_timeout(self.patience);
        context.get_object_store(SNAPSHOTS_BUCKET).await.map_err(StoreError::other)
    }

    pub async fn save_snapshot(
        &self,
        partition: u16,
        snapshot: SnapshotRef,
        mut bytes: &[u8],
    ) -> Result<(), StoreError> {
        let connection = self.check().await?;
        let metadata =
            ObjectMetadata { name: snapshot.name(partition), chunk_size: Some(CHUNK_BYTES), ..Default::default() };
        self.objects().await?.put(metadata, &mut bytes).await.map_err(StoreError::other)?;
        if self.connection() == connection { Ok(()) } else { Err(StoreError::Disconnected) }
    }

    /// `None` if it is gone or damaged.
    pub async fn load_snapshot(&self, partition: u16, snapshot: SnapshotRef) -> Result<Option<Vec<u8>>, StoreError> {
        let mut object = match self.objects().await?.get(snapshot.name(partition)).await {
            Err(error) if error.kind() == GetErrorKind::NotFound => return Ok(None),
            found => found.map_err(StoreError::other)?,
        };
        let mut bytes = Vec::with_capacity(object.info.size + 1);
        loop {
            match timeout(CHUNK_PATIENCE, object.read_buf(&mut bytes)).await {
                Ok(Ok(0)) => return Ok(Some(bytes)),
                Ok(Ok(_)) => {}
                Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => return Ok(None),
                Ok(Err(error)) => return Err(StoreError::other(error)),
                // With no chunk left, the client waits for ever.
                Err(_) => {
                    let chunks = format!("$O.{SNAPSHOTS_BUCKET}.C.{}", object.info.nuid);
                    return self.last(&stream(), &chunks).await?.map_or(Ok(None), |_| Err(StoreError::NoAnswer));
                }
            }
        }
    }

    pub async fn delete_snapshot(&self, partition: u16, snapshot: SnapshotRef) -> Result<(), StoreError> {
        self.objects().await?.delete(snapshot.name(partition)).await.map_err(StoreError::other)
    }

    /// Removes what was left before `before`: marks of deletion, the chunks of uploads that broke off,
    /// and snapshots older than their partition's `newest`.
    pub async fn sweep_snapshots(&self, newest: &[Option<SnapshotRef>], before: Timestamp) -> Result<(), StoreError> {
        let stream = stream();
        let info: Value = self.api(&format!("STREAM.INFO.{stream}"), &json!({"subjects_filter": ">"})).await?;
        let subjects = info["state"]["subjects"].as_object().into_iter().flat_map(|subjects| subjects.keys());
        let (chunks, objects): (Vec<_>, Vec<_>) = subjects.partition(|subject| subject.contains(".C."));
        let is_superseded = |name: &str| {
            let parts: Vec<u64> = name.split('.').filter_map(|part| part.parse().ok()).collect();
            let [partition, epoch, sequence] = parts[..] else { return false };
            let newest = newest.get(partition as usize).copied().flatten();
            newest.is_some_and(|newest| (epoch, sequence) < (newest.epoch, newest.sequence))
        };
        let mut kept = Vec::new();
        for subject in objects.into_iter().chain(chunks) {
            if kept.contains(subject) {
                continue;
            }
            let Some(last) = self.last(&stream, subject).await? else { continue };
            match serde_json::from_slice::<ObjectInfo>(&last.payload) {
                Ok(object) if !object.deleted && !is_superseded(&object.name) => {
                    kept.push(format!("$O.{SNAPSHOTS_BUCKET}.C.{}", object.nuid));
                }
                _ if last.stored_at < before => {
                    self.api::<IgnoredAny>(&format!("STREAM.PURGE.{stream}"), &json!({"filter": subject})).await?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}
