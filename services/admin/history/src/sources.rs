//! What the index is made from, and how it fills in what the journal no longer has.

use std::sync::Arc;

use jetjob_admin_clock::Clock;
use jetjob_admin_sqlite::{read_meta, write_meta};
use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_engine::{Config, State};
use jetjob_format::{DecodeError, Stored};
use jetjob_jetstream::subjects::{self, HISTORY_STREAM, JOURNAL_STREAM};
use jetjob_jetstream::{Cluster, Item, Start, Store, StoreError};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::database::Database;
use crate::names::Names;
use crate::progress::Place;
use crate::put_off::Pass;
use crate::slice::Slice;

/// Reading this much of the journal takes about a second.
const LONG_READ_BYTES: u64 = 24 << 20;
const RECENT_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub struct Sources {
    pub store: Store,
    pub cluster: Arc<Cluster>,
    pub clock: Clock,
    pub slice: Slice,
    pub names: Names,
    pub limit_bytes: u64,
    pub runtime: Handle,
    pub stop: CancellationToken,
}

impl Sources {
    /// Runs a request on the runtime, so that this thread holds no timer of one that may shut down before it.
    /// `None` if it fails, or the admin stops.
    fn wait_for<T, F>(&self, request: impl FnOnce(Store) -> F) -> Option<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, StoreError>> + Send + 'static,
    {
        let request = self.runtime.spawn(request(self.store.clone()));
        self.runtime.block_on(self.stop.run_until_cancelled(request))?.ok()?.ok()
    }

    /// If reading on from `place` would take long: the place after which the journal has the recent runs.
    pub fn shortcut_from(&self, place: Place) -> Option<Place> {
        let (journal, archive) = self.wait_for(|store| async move {
            Ok((store.extent(JOURNAL_STREAM).await?, store.extent(HISTORY_STREAM).await?))
        })?;
        let read = if place.incarnation == journal.incarnation { place.sequence } else { 0 };
        let entry_bytes = journal.bytes.div_ceil(journal.messages.max(1)).max(1);
        let unread = journal.last.saturating_sub(read).min(journal.messages) * entry_bytes;
        let sequence = journal.last.saturating_sub(RECENT_BYTES / entry_bytes);
        let is_long = unread + if read + 1 < journal.first { archive.bytes } else { 0 } > LONG_READ_BYTES;
        is_long.then_some(Place { incarnation: journal.incarnation, sequence })
    }

    /// Gives an empty index what it needs to go on from `place`. Returns whether NATS has answered.
    pub fn skip_to(&self, database: &mut Database, place: Place) -> anyhow::Result<bool> {
        for partition in (0..self.cluster.info.partitions).filter(|partition| self.slice.with(*partition) == self.slice)
        {
            let Some(from) = self.seed(database, (Pass::First, 0), partition, None)? else { return Ok(false) };
            if from > place.sequence {
                continue;
            }
            let start = Start { after: from.saturating_sub(1), incarnation: None };
            let _runtime = self.runtime.enter();
            let mut items = self.store.read(JOURNAL_STREAM, vec![subjects::journal(partition)], start);
            loop {
                match self.runtime.block_on(self.stop.run_until_cancelled(items.recv())).flatten() {
                    None => return Ok(false),
                    Some(Item::Opened(_) | Item::Restarted) => {}
                    Some(Item::Message(message)) if message.sequence <= place.sequence => {
                        if let Some(entry) = self.store.decode::<Entry>(&message)? {
                            database.runs.fold(&database.sql, (Pass::First, message.sequence), partition, &entry)?;
                        }
                    }
                    Some(Item::Message(_) | Item::CaughtUp(_)) => break,
                }
            }
        }
        database.runs.place = place;
        Ok(true)
    }

    /// Reads what the archive has gained since the last call. Returns whether NATS has answered.
    pub fn read_archive(&self, database: &mut Database) -> anyhow::Result<bool> {
        loop {
            let from = read_meta::<u64>(&database.sql, "archive")? + 1;
            let next = self.wait_for(|store| async move { store.next(HISTORY_STREAM, ">", from).await });
            let Some(Some(message)) = &next else { return Ok(next.is_some()) };
            database.restore(message, |job| self.slice.with(self.cluster.partition_of(job)) == self.slice)?;
            write_meta(&database.sql, "archive", &message.sequence)?;
            if message.sequence % 256 == 0 {
                let now = self.clock.now().wall;
                // Age has to wait until it is known which jobs exist.
                while database.expire(Default::default(), now)? {}
                database.commit()?;
            }
        }
    }

    /// Takes the partition's newest snapshot, and returns its sequence, or 0 for none. `None` if NATS has not answered.
    pub fn seed(
        &self,
        database: &mut Database,
        (pass, sequence): (Pass, u64),
        partition: u16,
        known: Option<SnapshotRef>,
    ) -> anyhow::Result<Option<u64>> {
        let Some(found) = self.wait_for(|store| newest_snapshot(store, partition, known)) else { return Ok(None) };
        let Some((snapshot, bytes)) = found else { return Ok(Some(0)) };
        if database.runs.has_reached(pass, partition, snapshot.position()) {
            return Ok(Some(snapshot.sequence));
        }
        let (partitions, level, zone) = (self.cluster.info.partitions, self.store.level(), self.cluster.zone);
        // This state decides nothing, so the last two do not matter.
        match State::load(
            &bytes,
            &Config { partition, partitions, level, zone, seed: 0, least_tail_bytes: 0, tracer: None },
        ) {
            Ok(state) => {
                database.runs.seed(&database.sql, (pass, sequence), partition, (snapshot.position(), state))?
            }
            Err(cause @ DecodeError::Foreign(_)) => warn!("the snapshot of partition {partition} was {cause}"),
            Err(cause) => {
                return Err(StoreError::Unreadable(format!("the snapshot of partition {partition} was {cause}")).into());
            }
        }
        Ok(Some(snapshot.sequence))
    }
}

/// `known` serves if the partition's last message is no entry.
async fn newest_snapshot(
    store: Store,
    partition: u16,
    known: Option<SnapshotRef>,
) -> Result<Option<(SnapshotRef, Vec<u8>)>, StoreError> {
    let mut missing = None;
    loop {
        let last = store.last(JOURNAL_STREAM, &subjects::journal(partition)).await?;
        let named = last.and_then(|last| Entry::decode(&last.payload).ok()?.snapshot).or(known);
        let Some(snapshot) = named.filter(|_| named != missing) else { return Ok(None) };
        match store.load_snapshot(snapshot.name(partition)).await? {
            Some(bytes) => return Ok(Some((snapshot, bytes))),
            // A newer one may have replaced it just now.
            None => missing = named,
        }
    }
}
