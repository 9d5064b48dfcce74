//! Snapshots in the object store.

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use jetjob_protocol::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::connection::Store;
use crate::error::StoreError;
use crate::subjects::{SNAPSHOTS_BUCKET, snapshots_stream};

const CHUNK_BYTES: usize = 512 * 1024;

impl Store {
    async fn objects(&self) -> Result<ObjectStore, StoreError> {
        self.check().await?;
        let mut context = match self.link().domain() {
            Some(domain) => async_nats::jetstream::with_domain(self.client().clone(), domain),
            None => async_nats::jetstream::new(self.client().clone()),
        };
        context.set_timeout(self.patience);
        context.get_object_store(SNAPSHOTS_BUCKET).await.map_err(StoreError::other)
    }

    pub async fn save_snapshot(&self, name: String, mut bytes: &[u8]) -> Result<(), StoreError> {
        let (connection, chunk_size) = (self.check().await?, Some(CHUNK_BYTES.min(self.piece_bytes())));
        let metadata = ObjectMetadata { name, chunk_size, ..Default::default() };
        self.objects().await?.put(metadata, &mut bytes).await.map_err(StoreError::other)?;
        if self.connection() == connection { Ok(()) } else { Err(StoreError::Disconnected) }
    }

    /// `None` if it is gone or damaged.
    pub async fn load_snapshot(&self, name: String) -> Result<Option<Vec<u8>>, StoreError> {
        let object = match self.objects().await?.info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => return Ok(None),
            found => found.map_err(StoreError::other)?,
        };
        // The client's own reading takes a consumer for each object, which an account may not have to spare.
        let (stream, chunks) = (snapshots_stream(), format!("$O.{SNAPSHOTS_BUCKET}.C.{}", object.nuid));
        let (mut bytes, mut after) = (Vec::new(), 0);
        for _ in 0..object.chunks {
            let Some(chunk) = self.next(&stream, &chunks, after + 1).await? else { return Ok(None) };
            bytes.extend_from_slice(&chunk.payload);
            after = chunk.sequence;
        }
        let digest = format!("SHA-256={}", URL_SAFE.encode(Sha256::digest(&bytes)));
        Ok((!object.deleted && object.digest == Some(digest)).then_some(bytes))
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
