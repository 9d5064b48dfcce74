//! Reads messages, and counts those that cannot be read.

use std::fmt::Display;
use std::sync::atomic::Ordering;

use jetjob_format::{DecodeError, Stored};
use tracing::warn;

use crate::connection::Store;
use crate::error::StoreError;
use crate::message::StoredMessage;

impl Store {
    /// Logs ever more rarely, so that a flood does not fill the disk.
    pub fn count_malformed(&self, subject: &str, cause: impl Display) {
        let count = self.shared().malformed.fetch_add(1, Ordering::Relaxed) + 1;
        if count <= 10 || count.is_power_of_two() {
            let cause: String = cause.to_string().chars().take(200).collect();
            warn!("skipped a malformed message on {subject:?} ({count} so far): {}", cause.escape_debug());
        }
    }

    pub fn malformed(&self) -> u64 {
        self.shared().malformed.load(Ordering::Relaxed)
    }

    /// Reads what is stored. A foreign message is counted and gives `None`. After an error, stop.
    pub fn decode<T: Stored>(&self, message: &StoredMessage) -> Result<Option<T>, StoreError> {
        let decoded = T::decode(&message.payload).inspect(|stored| self.note_level(stored.format()));
        match decoded {
            Err(DecodeError::Foreign(cause)) => self.count_malformed(&message.subject, cause),
            decoded => return decoded.map(Some).map_err(|cause| message.unreadable(cause)),
        }
        Ok(None)
    }

    /// Reads a message, or counts it as malformed.
    pub fn parse<T: serde::de::DeserializeOwned>(&self, subject: &str, payload: &[u8]) -> Option<T> {
        jetjob_protocol::from_json(payload).map_err(|cause| self.count_malformed(subject, cause)).ok()
    }
}
