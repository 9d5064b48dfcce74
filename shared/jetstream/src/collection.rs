//! Documents of one kind, under one prefix of a bucket.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jetjob_format::{DecodeError, whole};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::connection::Store;
use crate::error::StoreError;
use crate::message::{StoredMessage, to_json};
use crate::subjects::{bucket_stream, bucket_subject};

/// How often a change is tried while others keep writing the key.
const TRIES: usize = 20;
/// Delete markers are purged in time, so a copy that was left alone for long may have missed one.
const TRUST_COPY_FOR: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    value: T,
}

impl jetjob_format::Stored for Versioned<Map<String, Value>> {
    const MARK: &str = "format";

    fn format(&self) -> u32 {
        self.format
    }
}

#[derive(Clone, Debug)]
pub struct Document<T> {
    /// 0 if the key was never written.
    pub revision: u64,
    /// `None` if it is absent, deleted or foreign.
    pub value: Option<T>,
}

impl<T> Document<T> {
    /// `None` unless it exists.
    pub fn live_revision(&self) -> Option<u64> {
        self.value.as_ref().map(|_| self.revision)
    }
}

pub type Contents<T> = Arc<BTreeMap<String, Document<T>>>;

pub struct Collection<T> {
    store: Store,
    bucket: &'static str,
    prefix: &'static str,
    /// What [`all`](Self::all) last found, up to which revision, and when.
    known: Mutex<(u64, Contents<T>, Option<Instant>)>,
}

impl<T: Clone + Serialize + DeserializeOwned> Collection<T> {
    pub fn new(store: &Store, bucket: &'static str, prefix: &'static str) -> Self {
        Self { store: store.clone(), bucket, prefix, known: Mutex::default() }
    }

    fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    pub fn read(stored: &StoredMessage) -> Result<Document<T>, StoreError> {
        let fields = stored.decode::<Versioned<Map<String, Value>>>()?;
        let value =
            fields.map(|fields| whole(Value::Object(fields.value)).map_err(|cause| cause.to_string())).transpose();
        let value = value.map_err(|cause| stored.unreadable(DecodeError::NotUnderstood(cause)))?;
        Ok(Document { revision: stored.sequence, value })
    }

    pub async fn get(&self, name: &str) -> Result<Document<T>, StoreError> {
        let stored = self.store.get(self.bucket, &self.key(name)).await?;
        stored.as_ref().map_or(Ok(Document { revision: 0, value: None }), Self::read)
    }

    /// Writes or deletes a document that still has the revision `expected`, and returns the new one.
    pub async fn put(&self, name: &str, value: Option<&T>, expected: Option<u64>) -> Result<u64, StoreError> {
        let payload = value.map(|value| to_json(&Versioned { format: self.store.level(), value }));
        let outcome = self.store.put(self.bucket, &self.key(name), payload, expected).await;
        if outcome == Err(StoreError::Conflict) {
            // The key may have expired, which leaves no trace for `all` to read.
            *self.known.lock().await = Default::default();
        }
        outcome
    }

    /// Replaces a document with what `edit` makes of it, and returns both.
    pub async fn change<E: From<StoreError>>(
        &self,
        name: &str,
        edit: impl Fn(Option<&T>) -> Result<Option<T>, E>,
    ) -> Result<(Option<T>, Option<T>), E> {
        for _ in 0..TRIES {
            let old = self.get(name).await?;
            let new = edit(old.value.as_ref())?;
            match self.put(name, new.as_ref(), Some(old.revision)).await {
                Err(StoreError::Conflict) => {}
                outcome => return Ok(outcome.map(|_| (old.value, new))?),
            }
        }
        Err(StoreError::Conflict.into())
    }

    /// The first write after this revision, with its document's name.
    pub async fn next(&self, after: u64) -> Result<Option<(String, Document<T>)>, StoreError> {
        let prefix = bucket_subject(self.bucket, &self.key(""));
        let stored = self.store.next(&bucket_stream(self.bucket), &format!("{prefix}>"), after + 1).await?;
        stored.map(|stored| Ok((stored.subject[prefix.len()..].into(), Self::read(&stored)?))).transpose()
    }

    /// Every document as it is now. It costs one request, and one more for each write since the last call.
    pub async fn all(&self) -> Result<Contents<T>, StoreError> {
        let last = self.get(">").await?.revision;
        let mut known = self.known.lock().await;
        if last < known.0 || known.2.is_some_and(|at| at.elapsed() > TRUST_COPY_FOR) {
            *known = Default::default();
        }
        known.2 = Some(Instant::now());
        while known.0 < last
            && let Some((name, kept)) = self.next(known.0).await?
        {
            known.0 = kept.revision;
            let contents = Arc::make_mut(&mut known.1);
            if kept.value.is_some() {
                contents.insert(name, kept)
            } else {
                contents.remove(&name)
            };
        }
        Ok(known.1.clone())
    }

    /// The documents alone, by name.
    pub async fn values(&self) -> Result<BTreeMap<String, T>, StoreError> {
        Ok(self.all().await?.iter().filter_map(|(name, kept)| Some((name.clone(), kept.value.clone()?))).collect())
    }
}
