//! Sends one append until its outcome is known.

use bytes::Bytes;
use jetjob_format::Stored;

use super::driver::{Driver, End, Notice};
use super::wait::RETRY_PAUSE_MS;
use crate::journal::{Entry, Position};
use crate::owner::{Append, Verdict};

/// Returns the entry's sequence. Every try expects the same last sequence: that is the fence.
pub async fn append(driver: &impl Driver, position: Position, append: Append) -> Result<u64, End> {
    let (expected, bytes) = (append.expected, Bytes::from(append.bytes));
    loop {
        match driver.write_journal(expected, bytes.clone()).await {
            Ok(sequence) => return Ok(sequence),
            Err(cause) => driver.report(Notice::Failed(format_args!("append {position:?}: {cause}"))),
        }
        if let Ok(last) = driver.last_message().await {
            let entry = last.as_ref().and_then(|last| Entry::decode(&last.bytes).ok());
            let sequence = last.map_or(0, |last| last.sequence);
            let verdict = Verdict::of(position, expected, sequence, entry.as_ref().map(Entry::position));
            driver.report(Notice::Judged(verdict));
            match verdict {
                Verdict::Accepted(sequence) => return Ok(sequence),
                Verdict::Deposed => return Err(End::Deposed),
                Verdict::InDoubt => return Err(End::InDoubt),
                Verdict::Repeat => {}
            }
        }
        driver.sleep(RETRY_PAUSE_MS).await;
    }
}
