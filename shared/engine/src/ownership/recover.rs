//! Fences the journal and rebuilds a partition's state from it.

use std::pin::pin;

use futures_util::StreamExt;
use jetjob_format::{DecodeError, Stored};

use super::append::append;
use super::driver::{Driver, End, Message, Notice};
use super::progress::Progress;
use super::wait::{RETRY_PAUSE_MS, insist};
use crate::journal::Entry;
use crate::lease::Claim;
use crate::owner::Owner;
use crate::recovery::{Recovery, RecoveryError};

/// Giving up on a snapshot loses history, so it must have looked absent for a while.
const SNAPSHOT_ABSENT_FOR_MS: i64 = 5000;
const REPLAY_BYTES_AT_ONCE: usize = 1 << 20;

/// `previous` is the claim that this admin replaced.
pub(super) async fn recover(
    driver: &impl Driver,
    epoch: u64,
    previous: &Claim,
    progress: &Progress,
) -> Result<Owner, End> {
    let began = driver.now().mono;
    let (sequence, last) = last_entry(driver, progress).await?;
    let last = (sequence, last.as_ref());
    let (recovery, announcement) =
        match Recovery::begin(driver.config(), &driver.signature(), epoch, previous, last, driver.now()) {
            Ok(begun) => begun,
            Err(RecoveryError::EpochTaken(epoch)) => {
                progress.found_epoch(epoch);
                return Err(End::InDoubt);
            }
            Err(newer) => return Err(End::fatal(newer)),
        };
    // No earlier owner can write after this entry, so what is read next is complete.
    let sequence = append(driver, recovery.position(), announcement).await?;
    progress.step(driver.now());
    let (recovery, after) = load_snapshot(driver, recovery, progress).await?;
    let recovery = replay(driver, recovery, after, sequence, progress).await?;
    if recovery.has_lost_history() {
        driver.report(Notice::HistoryLost);
    }
    let now = driver.now();
    let owner = driver.aside(move || recovery.finish(sequence, now)).await.map_err(End::Fatal)?;
    driver.report(Notice::Recovered { epoch, took_ms: driver.now().mono - began });
    Ok(owner)
}

/// The journal's last sequence, and the last of its messages that is an entry.
async fn last_entry(driver: &impl Driver, progress: &Progress) -> Result<(u64, Option<Entry>), End> {
    let Some(last) = insist(driver, || driver.last_message()).await else { return Ok((0, None)) };
    let mut entry = decode(&last)?;
    // The journal can only be read forwards, so the search starts ever further back.
    let (mut after, mut reach) = (last.sequence, 64);
    while entry.is_none() && after > 0 {
        (after, reach) = (last.sequence.saturating_sub(reach), reach * 16);
        let mut messages = pin!(driver.read_journal(after));
        loop {
            let message = messages.next().await.ok_or(End::InDoubt)?;
            if message.sequence >= last.sequence {
                break;
            }
            entry = decode(&message)?.or(entry);
            progress.step(driver.now());
        }
    }
    Ok((last.sequence, entry))
}

/// `None` for a foreign message.
fn decode(message: &Message) -> Result<Option<Entry>, End> {
    match Entry::decode(&message.bytes) {
        Err(DecodeError::Foreign(_)) => Ok(None),
        decoded => decoded.map(Some).map_err(|cause| End::fatal(RecoveryError::Format(cause))),
    }
}

/// Also returns the sequence after which to replay.
async fn load_snapshot(
    driver: &impl Driver,
    mut recovery: Recovery,
    progress: &Progress,
) -> Result<(Recovery, u64), End> {
    let Some(snapshot) = recovery.snapshot() else { return Ok((recovery, 0)) };
    let mut absent_since = None;
    let cause = loop {
        if let Some(bytes) = insist(driver, || driver.read_snapshot(snapshot)).await {
            progress.step(driver.now());
            let outcome;
            (outcome, recovery) =
                driver.aside(move || (recovery.load_snapshot(&bytes), recovery)).await.map_err(End::Fatal)?;
            match outcome {
                Ok(()) => return Ok((recovery, snapshot.sequence)),
                Err(damaged @ DecodeError::Foreign(_)) => break damaged.to_string(),
                Err(unreadable) => return Err(End::fatal(RecoveryError::Format(unreadable))),
            }
        }
        let now = driver.now().mono;
        if now - *absent_since.get_or_insert(now) > SNAPSHOT_ABSENT_FOR_MS {
            break "gone or damaged".into();
        }
        driver.sleep(5 * RETRY_PAUSE_MS).await;
    };
    driver.report(Notice::SnapshotUnusable(snapshot, &cause));
    Ok((recovery, 0))
}

async fn replay(
    driver: &impl Driver,
    mut recovery: Recovery,
    after: u64,
    through: u64,
    progress: &Progress,
) -> Result<Recovery, End> {
    let mut messages = pin!(driver.read_journal(after));
    let mut is_done = false;
    while !is_done {
        let (mut chunk, mut size) = (Vec::new(), 0);
        while !is_done && size < REPLAY_BYTES_AT_ONCE {
            let message = messages.next().await.filter(|message| message.sequence <= through).ok_or(End::InDoubt)?;
            (is_done, size) = (message.sequence == through, size + message.bytes.len() + 1);
            chunk.push(message.bytes);
            progress.step(driver.now());
        }
        let replay_chunk = move || (chunk.iter().map(|bytes| recovery.replay(bytes)).collect(), recovery);
        let replayed: Result<Vec<bool>, _>;
        (replayed, recovery) = driver.aside(replay_chunk).await.map_err(End::Fatal)?;
        for _ in replayed.map_err(End::fatal)?.into_iter().filter(|was_entry| !was_entry) {
            driver.report(Notice::ForeignMessage);
        }
    }
    Ok(recovery)
}
