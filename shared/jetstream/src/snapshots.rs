//! Snapshots in the object store.

use std::time::Duration;

use async_nats::jetstream::object_store::{GetErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use jetjob_protocol::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::connection::Store;
use crate::error::StoreError;
use crate::subjects::{SNAPSHOTS_BUCKET, snapshots_stream};

const CHUNK_BYTES: usize = 512 * 1024;
const CHUNK_PATIENCE: Duration = Duration::from_secs(5);

impl Store {
    async fn objects(&self) -> Result<ObjectStore, StoreError> {
        self.check().await?;
        let mut context = async_nats::jetstream::new(self.client().clone());
        context.set_timeout(self.patience);
        context.get_object_store(SNAPSHOTS_BUCKET).await.map_err(StoreError::other)
    }

    pub async fn save_snapshot(&self, name: String, mut bytes: &[u8]) -> Result<(), StoreError> {
        let connection = self.check().await?;
        let metadata = ObjectMetadata { name, chunk_size: Some(CHUNK_BYTES), ..Default::default() };
        self.objects().await?.put(metadata, &mut bytes).await.map_err(StoreError::other)?;
        if self.connection() == connection { Ok(()) } else { Err(StoreError::Disconnected) }
    }

    /// `None` if it is gone or damaged.
    pub async fn load_snapshot(&self, name: String) -> Result<Option<Vec<u8>>, StoreError> {
        let mut object = match self.objects().await?.get(name).await {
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
                    return self
                        .last(&snapshots_stream(), &chunks)
                        .await?
                        .map_or(Ok(None), |_| Err(StoreError::NoAnswer));
                }
            }
        }
    }

    pub async fn delete_snapshot(&self, name: String) -> Result<(), StoreError> {
        self.objects().await?.delete(name).await.map_err(StoreError::other)
    }

    /// Removes what was left before `before`: marks of deletion, the chunks of uploads that broke off,
    /// and the snapshots that are superseded.
    pub async fn sweep_snapshots(
        &self,
        is_superseded: impl Fn(&str) -> bool,
        before: Timestamp,
    ) -> Result<(), StoreError> {
        let stream = snapshots_stream();
        let info: Value = self.api(&format!("STREAM.INFO.{stream}"), &json!({"subjects_filter": ">"})).await?;
        let subjects = info["state"]["subjects"].as_object().into_iter().flat_map(|subjects| subjects.keys());
        let (chunks, objects): (Vec<_>, Vec<_>) = subjects.partition(|subject| subject.contains(".C."));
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
