//! The record of who changed or ran what.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use futures_util::future::try_join_all;
use jetjob_protocol::limits::{LIST_BYTES, cut};
use jetjob_protocol::subjects::{AUDIT, AUDIT_STREAM};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::documents::AuditEntry;
use crate::node::{ANSWER_WITHIN, Node};
use crate::store::{RETRY_PAUSE, StoreError, to_json};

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
pub struct Cursor(u64, usize);

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl FromStr for Cursor {
    type Err = std::num::ParseIntError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (sequence, place) = text.split_once('-').unwrap_or_default();
        Ok(Self(sequence.parse()?, place.parse()?))
    }
}

impl Node {
    /// What the entries tell of has happened already, so a failure goes to the log instead.
    pub async fn audit(&self, entries: Vec<AuditEntry>) {
        let (mut list, mut bytes) = (Vec::new(), 0);
        for mut entry in entries {
            for value in entry.differences.iter_mut().flat_map(|it| [&mut it.before, &mut it.after]) {
                if let Value::String(text) = value {
                    cut(text, VALUE_BYTES);
                }
            }
            bytes += to_json(&entry).len();
            list.push(entry);
            if bytes > LIST_BYTES {
                self.store_audit(std::mem::take(&mut list)).await;
                bytes = 0;
            }
        }
        if !list.is_empty() {
            self.store_audit(list).await;
        }
    }

    async fn store_audit(&self, entries: Vec<AuditEntry>) {
        let (message, mut headers) = (Message { format: self.level(), entries }, HeaderMap::new());
        headers.insert(NATS_MESSAGE_ID, Uuid::new_v4().to_string());
        let (store, deadline) = (self.bulk.with_patience(ANSWER_WITHIN / 3), Instant::now() + ANSWER_WITHIN);
        while let Err(cause) = store.store(AUDIT, headers.clone(), to_json(&message)).await {
            if Instant::now() > deadline {
                for AuditEntry { by, action, target, .. } in &message.entries {
                    tracing::error!("not in the audit trail ({cause}): {action} of {target:?} by {by}");
                }
                return;
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Newest first, with where to go on.
    pub async fn read_audit(
        &self,
        from: Option<Cursor>,
        limit: usize,
        is_wanted: impl Fn(&AuditEntry) -> bool,
    ) -> Result<(Vec<AuditEntry>, Option<Cursor>), StoreError> {
        let (extent, began) = (self.bulk.extent(AUDIT_STREAM).await?, Instant::now());
        let mut cursor = from.filter(|from| from.0 <= extent.last).unwrap_or(Cursor(extent.last, usize::MAX));
        let (mut found, mut bytes, first) = (Vec::new(), 0, extent.first.max(1));
        while cursor.0 >= first {
            if began.elapsed() > SEARCH_FOR {
                return Ok((found, Some(cursor)));
            }
            let sequences = (first.max(cursor.0.saturating_sub(READ_AT_ONCE))..=cursor.0).rev();
            for stored in try_join_all(sequences.map(|sequence| self.bulk.at(AUDIT_STREAM, sequence))).await? {
                let message = stored.and_then(|stored| serde_json::from_slice::<Message>(&stored.payload).ok());
                let entries = message.into_iter().flat_map(|message| message.entries).take(cursor.1).enumerate();
                for (place, entry) in Vec::from_iter(entries).into_iter().rev().filter(|(_, it)| is_wanted(it)) {
                    if found.len() == limit || bytes > PAGE_BYTES {
                        return Ok((found, Some(Cursor(cursor.0, place + 1))));
                    }
                    bytes += to_json(&entry).len();
                    found.push(entry);
                }
                cursor = Cursor(cursor.0 - 1, usize::MAX);
            }
        }
        Ok((found, None))
    }
}
