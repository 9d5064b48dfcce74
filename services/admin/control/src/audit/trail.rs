//! The record of who changed or ran what.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use futures_util::future::try_join_all;
use jetjob_admin_scheduler::ANSWER_WITHIN;
use jetjob_api::AuditEntry;
use jetjob_jetstream::subjects::{AUDIT, AUDIT_STREAM};
use jetjob_jetstream::{Store, StoreError, to_json};
use jetjob_protocol::limits::{LIST_BYTES, cut};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

/// Of one value. With it, any entry fits a message; a job's versions have the whole text.
const VALUE_BYTES: usize = 16 << 10;
const READ_AT_ONCE: u64 = 32;
const PAGE_BYTES: usize = 4 << 20;
/// A page ends after this long, even if nothing has matched.
const SEARCH_FOR: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize)]
struct Message {
    format: u32,
    entries: Vec<AuditEntry>,
}

/// Reading goes on before this entry of this message.
#[derive(Clone, Copy)]
pub struct AuditCursor(u64, usize);

impl fmt::Display for AuditCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl FromStr for AuditCursor {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (sequence, place) = text.split_once('-').unwrap_or_default();
        Ok(Self(sequence.parse()?, place.parse()?))
    }
}

/// Entries that are on record ahead of their changes, as unconfirmed.
#[must_use]
pub struct Announced(Vec<u64>);

#[derive(Clone)]
pub struct AuditTrail {
    store: Store,
}

impl AuditTrail {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone() }
    }

    /// Make no change unless this succeeds. A crash then leaves no change without its record.
    pub async fn announce(&self, entries: &[AuditEntry]) -> Result<Announced, StoreError> {
        let unconfirmed = entries.iter().map(|entry| AuditEntry { unconfirmed: true, ..entry.clone() });
        self.write(unconfirmed.collect()).await.map(Announced)
    }

    /// Replaces what was announced with what has happened. If that fails, the announcement stays.
    pub async fn conclude(&self, Announced(sequences): Announced, entries: Vec<AuditEntry>) {
        let replaced = async {
            self.write(entries).await?;
            for sequence in sequences {
                self.store.delete_message(AUDIT_STREAM, sequence).await?;
            }
            Ok::<_, StoreError>(())
        };
        if let Err(cause) = replaced.await {
            tracing::warn!("some entries of the audit trail stay unconfirmed: {cause}");
        }
    }

    /// Returns the sequences of the messages that hold them.
    pub async fn write(&self, entries: Vec<AuditEntry>) -> Result<Vec<u64>, StoreError> {
        let (mut list, mut bytes, mut sequences) = (Vec::new(), 0, Vec::new());
        let mut entries = entries.into_iter().peekable();
        while let Some(mut entry) = entries.next() {
            for value in entry.differences.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]) {
                if let Value::String(text) = value {
                    cut(text, VALUE_BYTES);
                }
            }
            bytes += to_json(&entry).len();
            list.push(entry);
            if bytes > LIST_BYTES || entries.peek().is_none() {
                let message = Message { format: self.store.level(), entries: std::mem::take(&mut list) };
                sequences.push(self.store.store_once(AUDIT, to_json(&message), ANSWER_WITHIN).await?);
                bytes = 0;
            }
        }
        Ok(sequences)
    }

    /// Newest first, with where to go on.
    pub async fn read(
        &self,
        from: Option<AuditCursor>,
        limit: usize,
        is_wanted: impl Fn(&AuditEntry) -> bool,
    ) -> Result<(Vec<AuditEntry>, Option<AuditCursor>), StoreError> {
        let (extent, began) = (self.store.extent(AUDIT_STREAM).await?, Instant::now());
        let mut cursor = from.filter(|from| from.0 <= extent.last).unwrap_or(AuditCursor(extent.last, usize::MAX));
        let (mut found, mut bytes, first) = (Vec::new(), 0, extent.first.max(1));
        while cursor.0 >= first {
            if began.elapsed() > SEARCH_FOR {
                return Ok((found, Some(cursor)));
            }
            let sequences = (first.max(cursor.0.saturating_sub(READ_AT_ONCE))..=cursor.0).rev();
            for stored in try_join_all(sequences.map(|sequence| self.store.at(AUDIT_STREAM, sequence))).await? {
                let message = stored.and_then(|stored| serde_json::from_slice::<Message>(&stored.payload).ok());
                let entries = message.into_iter().flat_map(|message| message.entries).take(cursor.1).enumerate();
                for (place, entry) in Vec::from_iter(entries).into_iter().rev().filter(|(_, it)| is_wanted(it)) {
                    if found.len() == limit || bytes > PAGE_BYTES {
                        return Ok((found, Some(AuditCursor(cursor.0, place + 1))));
                    }
                    bytes += to_json(&entry).len();
                    found.push(entry);
                }
                cursor = AuditCursor(cursor.0 - 1, usize::MAX);
            }
        }
        Ok((found, None))
    }
}
