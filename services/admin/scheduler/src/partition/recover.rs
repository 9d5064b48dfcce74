//! Fences the journal and rebuilds a partition's state from it.

use std::time::Duration;

use jetjob_engine::journal::Entry;
use jetjob_engine::{Claim, Owner, Recovery, RecoveryError};
use jetjob_format::{DecodeError, Stored as _};
use jetjob_jetstream::subjects::{self, JOURNAL_STREAM};
use jetjob_jetstream::{Item, RETRY_PAUSE, Start, StoreError, StoredMessage};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use tracing::{debug, error};

use super::claim::Progress;
use super::{End, Partition};

/// Giving up on a snapshot loses history, so it must have looked absent for a while.
const SNAPSHOT_ABSENT_FOR: Duration = Duration::from_secs(5);
const REPLAY_BYTES_AT_ONCE: usize = 1 << 20;

pub(super) fn fatal(cause: impl std::error::Error + Send + Sync + 'static) -> End {
    End::Fatal(cause.into())
}

/// The claim's renewal ends the wait if it lasts.
pub(super) async fn insist<T, F: Future<Output = Result<T, StoreError>>>(attempt: impl Fn() -> F) -> T {
    loop {
        match attempt().await {
            Ok(outcome) => return outcome,
            Err(cause) => debug!("recovering: {cause}"),
        }
        sleep(RETRY_PAUSE).await;
    }
}

/// Long work leaves the runtime's threads free for other partitions, and for this one's claim.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, End> {
    spawn_blocking(work).await.map_err(fatal)
}

impl Partition {
    pub(super) async fn recover(&self, epoch: u64, previous: &Claim, progress: &Progress<'_>) -> Result<Owner, End> {
        let (scheduler, began) = (&self.scheduler, Instant::now());
        let (sequence, last) = self.last_entry(progress).await?;
        let config = scheduler.engine_config(self.number);
        let (recovery, announcement) = match Recovery::begin(
            config,
            &scheduler.admin.signature(),
            epoch,
            previous,
            (sequence, last.as_ref()),
            scheduler.clock.now(),
        ) {
            Ok(begun) => begun,
            Err(RecoveryError::EpochTaken(epoch)) => {
                progress.found_epoch(epoch);
                return Err(End::InDoubt);
            }
            Err(newer) => return Err(fatal(newer)),
        };
        let sequence = self.append(recovery.position(), announcement).await?;
        progress.step();
        let (recovery, after) = self.load_snapshot(recovery, progress).await?;
        let recovery = self.replay(recovery, after, sequence, progress).await?;
        if recovery.has_lost_history() {
            error!(
                "partition {}: the journal has moved backwards or has a hole, so NATS has lost writes or was restored. \
                 A new generation begins: ticks up to now are skipped, since they may have run",
                self.number
            );
        }
        let now = scheduler.clock.now();
        let owner = aside(move || recovery.finish(sequence, now)).await?;
        debug!("partition {}: recovered in {:?}, as epoch {epoch}", self.number, began.elapsed());
        Ok(owner)
    }

    /// The subject's last sequence, and the last of its messages that is an entry.
    async fn last_entry(&self, progress: &Progress<'_>) -> Result<(u64, Option<Entry>), End> {
        let subject = subjects::journal(self.number);
        let Some(last) = insist(|| self.scheduler.data.last(JOURNAL_STREAM, &subject)).await else {
            return Ok((0, None));
        };
        let decode = |message: &StoredMessage| match Entry::decode(&message.payload) {
            Err(DecodeError::Foreign(_)) => Ok(None),
            decoded => decoded.map(Some).map_err(|cause| fatal(RecoveryError::Format(cause))),
        };
        let mut entry = decode(&last)?;
        // A subject can only be read forwards, so the search starts ever further back.
        let (mut after, mut reach) = (last.sequence, 64);
        while entry.is_none() && after > 0 {
            (after, reach) = (last.sequence.saturating_sub(reach), reach * 16);
            let mut items =
                self.scheduler.bulk.read(JOURNAL_STREAM, vec![subject.clone()], Start { after, incarnation: None });
            loop {
                match items.recv().await {
                    Some(Item::Message(message)) if message.sequence >= last.sequence => break,
                    Some(Item::Message(message)) => entry = decode(&message)?.or(entry),
                    Some(Item::Restarted) | None => return Err(End::InDoubt),
                    Some(_) => continue,
                }
                progress.step();
            }
        }
        Ok((last.sequence, entry))
    }

    /// Also returns the sequence after which to replay.
    async fn load_snapshot(&self, mut recovery: Recovery, progress: &Progress<'_>) -> Result<(Recovery, u64), End> {
        let Some(snapshot) = recovery.snapshot() else { return Ok((recovery, 0)) };
        let mut absent_since = None;
        let cause = loop {
            if let Some(bytes) = insist(|| self.scheduler.bulk.load_snapshot(snapshot.name(self.number))).await {
                progress.step();
                let outcome;
                (outcome, recovery) = aside(move || (recovery.load_snapshot(&bytes), recovery)).await?;
                match outcome {
                    Ok(()) => return Ok((recovery, snapshot.sequence)),
                    Err(damaged @ DecodeError::Foreign(_)) => break damaged.to_string(),
                    Err(unreadable) => return Err(fatal(RecoveryError::Format(unreadable))),
                }
            }
            if absent_since.get_or_insert_with(Instant::now).elapsed() > SNAPSHOT_ABSENT_FOR {
                break "gone or damaged".into();
            }
            sleep(5 * RETRY_PAUSE).await;
        };
        error!("the snapshot {} is {cause}; replaying what the journal still has", snapshot.name(self.number));
        Ok((recovery, 0))
    }

    async fn replay(
        &self,
        mut recovery: Recovery,
        after: u64,
        through: u64,
        progress: &Progress<'_>,
    ) -> Result<Recovery, End> {
        let subject = subjects::journal(self.number);
        let mut items =
            self.scheduler.bulk.read(JOURNAL_STREAM, vec![subject.clone()], Start { after, incarnation: None });
        let mut is_done = false;
        while !is_done {
            let (mut messages, mut bytes) = (Vec::new(), 0);
            while !is_done && bytes < REPLAY_BYTES_AT_ONCE {
                match items.recv().await {
                    Some(Item::Message(message)) if message.sequence <= through => {
                        (is_done, bytes) = (message.sequence == through, bytes + message.payload.len() + 1);
                        messages.push(message.payload);
                        progress.step();
                    }
                    Some(Item::Opened(_) | Item::CaughtUp(_)) => {}
                    _ => return Err(End::InDoubt),
                }
            }
            let replayed: Result<Vec<bool>, _>;
            (replayed, recovery) =
                aside(move || (messages.iter().map(|bytes| recovery.replay(bytes)).collect(), recovery)).await?;
            for _ in replayed.map_err(fatal)?.into_iter().filter(|was_entry| !was_entry) {
                self.scheduler.data.count_malformed(&subject, "not a journal entry");
            }
        }
        Ok(recovery)
    }
}
