//! Sends one append until its outcome is known.

use bytes::Bytes;
use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::{Append, Verdict};
use jetjob_format::Stored;
use jetjob_jetstream::RETRY_PAUSE;
use jetjob_jetstream::subjects::{self, JOURNAL_STREAM};
use tokio::time::sleep;
use tracing::debug;

use super::{End, Partition};

impl Partition {
    /// Returns the entry's sequence.
    pub(super) async fn append(&self, position: Position, append: Append) -> Result<u64, End> {
        let (store, subject) = (&self.scheduler.data, subjects::journal(self.number));
        let bytes = Bytes::from(append.bytes);
        loop {
            match store.store_after(subject.clone(), append.expected, bytes.clone()).await {
                Ok(sequence) => return Ok(sequence),
                Err(cause) => debug!("partition {}: append {position:?}: {cause}", self.number),
            }
            if let Ok(last) = store.last(JOURNAL_STREAM, &subject).await {
                let entry = last.as_ref().and_then(|last| Entry::decode(&last.payload).ok());
                let sequence = last.map_or(0, |last| last.sequence);
                match Verdict::of(position, append.expected, sequence, entry.as_ref().map(Entry::position)) {
                    Verdict::Accepted(sequence) => return Ok(sequence),
                    Verdict::Deposed => return Err(End::Deposed),
                    Verdict::InDoubt => return Err(End::InDoubt),
                    Verdict::Repeat => {}
                }
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}
