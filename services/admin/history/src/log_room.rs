//! Makes room for logs. The app that has the most gives way first, and each of its jobs keeps the logs of its latest runs
//! and its latest failures.
//!
//! NATS removes an app's messages up to a sequence in one pass, and would need a pass for each job. So the logs that stay
//! are first copied to the stream's end, each run's under a subject of its own.

use std::collections::BTreeMap;
use std::time::Duration;

use async_nats::HeaderMap;
use bytes::Bytes;
use jetjob_api::Quotas;
use jetjob_jetstream::subjects::{self, LOGS_STREAM};
use jetjob_jetstream::{Cut, Ledger, StoreError, to_json};
use jetjob_protocol::JobKey;
use jetjob_protocol::wire::LogChunk;
use tokio::time::Instant;

use crate::archive::runs_to_keep;
use crate::index::{Index, IndexError};
use crate::log_use::{LogCut, LogUse};
use crate::logs::{CLOCKS_DIFFER_MS, started_at};
use crate::record::Record;
use crate::slice::Slice;

const LOOK_EVERY: Duration = Duration::from_millis(200);
const TELL_USE_EVERY: Duration = Duration::from_secs(2);
/// At least this much is kept free, for the largest message.
const FREE_BYTES: u64 = 2 << 20;
const MOST_KEPT_AT_ONCE: u64 = 64 << 20;
const JOBS_PER_QUERY: usize = 100;

/// Only one admin needs one, and two do no harm.
pub struct LogRoom {
    index: Index,
    ledger: Ledger,
    told_at: Instant,
    /// The stream's, which another admin may change.
    limit: u64,
    /// Copies that NATS has not taken yet.
    unsent: Vec<Copy>,
}

/// The messages that hold one run's lines, and nothing else.
struct Copy {
    subject: String,
    messages: Vec<Bytes>,
    /// Of the first of them, once it is stored.
    sequence: Option<u64>,
}

impl LogRoom {
    pub async fn open(index: &Index) -> Result<Self, StoreError> {
        // At level 1 it drops the oldest, of any app.
        for config in index.cluster.streams.iter().filter(|config| config.name == LOGS_STREAM) {
            if let Some(found) = index.store.config(LOGS_STREAM).await?.filter(|found| found.discard != config.discard)
            {
                index
                    .store
                    .create_or_update(&async_nats::jetstream::stream::Config { discard: config.discard, ..found })
                    .await?;
            }
        }
        let (ledger, limit) = (Ledger::of(&index.store, LOGS_STREAM), index.cluster.log_bytes);
        Ok(Self { index: index.clone(), ledger, told_at: Instant::now(), limit, unsent: Vec::new() })
    }

    /// Waits a moment, and then does what is due.
    pub async fn take_turn(&mut self, quotas: &BTreeMap<String, Quotas>) -> anyhow::Result<()> {
        self.ledger.follow_for(LOOK_EVERY).await;
        if !self.ledger.is_complete {
            return Ok(());
        }
        if self.told_at.elapsed() >= TELL_USE_EVERY {
            self.told_at = Instant::now();
            let config = self.index.store.config(LOGS_STREAM).await?;
            self.limit = config.and_then(|config| config.max_bytes.try_into().ok()).unwrap_or(self.limit);
            self.tell_use().await?;
        }
        let _ = self.store_copies().await;
        let (limit, shares) = (self.limit, &self.ledger.shares);
        let full = limit - (limit / 10).max(FREE_BYTES).min(limit / 2);
        let used = shares.sizes().map(|(_, bytes)| bytes).sum::<u64>();
        let is_urgent = used + FREE_BYTES >= limit;
        let share = if used > full { shares.fair_share(full - limit / 20) } else { u64::MAX };
        let mut cuts = Vec::new();
        for (app, bytes) in shares.sizes() {
            let quota =
                quotas.get(app.as_str()).and_then(|it| it.log_bytes).filter(|quota| bytes > *quota && *quota < share);
            let most = quota.map_or(share, |quota| quota / 10 * 9);
            cuts.extend(shares.cut_to(app, most).map(|cut| (cut, most, quota)));
        }
        for (cut, most, quota) in cuts {
            self.cut(&cut, most, quota, is_urgent).await?;
            self.ledger.shares.forget(Some(&cut.app), cut.sequence);
        }
        Ok(())
    }

    async fn tell_use(&mut self) -> Result<(), StoreError> {
        let Index { store, log_use, clock, cluster, .. } = &self.index;
        let extent = store.extent(LOGS_STREAM).await?;
        self.ledger.shares.forget(None, if extent.messages == 0 { extent.last } else { extent.first - 1 });
        let (stored, horizon) = (log_use.all().await?, clock.now().wall - cluster.retention.0);
        let mut sizes = BTreeMap::from_iter(stored.keys().map(|app| (app.as_str(), 0)));
        let named = self.ledger.shares.sizes().filter(|(app, _)| jetjob_protocol::check_name(app).is_ok());
        sizes.extend(named.map(|(app, bytes)| (app.as_str(), bytes)));
        for (app, bytes) in sizes {
            let (revision, old) = stored
                .get(app)
                .map_or((None, LogUse::default()), |it| (Some(it.revision), it.value.unwrap_or_default()));
            let new = LogUse { bytes, cut: old.cut.filter(|cut| cut.through > horizon) };
            if new.cut != old.cut || bytes.abs_diff(old.bytes) > old.bytes / 50 {
                log_use.put(app, Some(&new).filter(|new| **new != LogUse::default()), revision).await?;
            }
        }
        Ok(())
    }

    async fn cut(&mut self, cut: &Cut, most: u64, quota: Option<u64>, is_urgent: bool) -> anyhow::Result<()> {
        let Index { store, log_use, clock, .. } = &self.index.clone();
        let unsent = self.unsent.iter().flat_map(|copy| &copy.messages).map(|it| it.len() as u64).sum();
        let copies = self.copies(cut, (most / 2).min(MOST_KEPT_AT_ONCE.saturating_sub(unsent)), is_urgent).await?;
        self.unsent.extend(copies);
        let cut_now = Some(LogCut { at: clock.now().wall, through: clock.time_of(cut.stored_at), quota });
        let note = |old: Option<&LogUse>| {
            Ok::<_, StoreError>(Some(LogUse { cut: cut_now, bytes: old.map_or(most, |old| old.bytes) }))
        };
        if jetjob_protocol::check_name(&cut.app).is_ok() {
            log_use.change(&cut.app, note).await?;
        }
        // If the stream is full, the copies have to wait for the room.
        let _ = self.store_copies().await;
        for subjects in [format!("jetjob.log.{}.*", cut.app), format!("jetjob.kept.{}.*.*", cut.app)] {
            store.purge(LOGS_STREAM, &subjects, cut.sequence + 1).await?;
        }
        let _ = self.store_copies().await;
        Ok(())
    }

    async fn store_copies(&mut self) -> Result<(), StoreError> {
        let (store, copies) = (&self.index.store, &mut self.unsent);
        while let Some(Copy { subject, messages, sequence }) = copies.last_mut() {
            while let Some(message) = messages.first() {
                sequence.get_or_insert(store.store(&*subject, HeaderMap::new(), message.clone()).await?);
                messages.remove(0);
            }
            // A reader would find the end of an earlier copy first.
            if store.next(LOGS_STREAM, subject, 1).await?.is_some_and(|first| Some(first.sequence) < *sequence) {
                store.purge(LOGS_STREAM, subject, sequence.unwrap_or(0)).await?;
            }
            copies.pop();
        }
        Ok(())
    }

    /// Of the logs that are to stay and that the cut would harm, as far as they fit in `room`.
    async fn copies(&self, cut: &Cut, mut room: u64, is_urgent: bool) -> anyhow::Result<Vec<Copy>> {
        let (index, mut copies) = (&self.index, Vec::new());
        let times =
            index.clock.now().wall - index.cluster.retention.0..index.clock.time_of(cut.stored_at) + CLOCKS_DIFFER_MS;
        let mut slices = BTreeMap::<Slice, Vec<_>>::new();
        for job in cut.jobs.iter().filter_map(|name| JobKey::new(&cut.app, name).ok()) {
            slices.entry(index.slice_of(&job)).or_default().push((job, is_urgent));
        }
        let mut runs = Vec::new();
        for jobs in Vec::from_iter(slices.values().flat_map(|jobs| jobs.chunks(JOBS_PER_QUERY).map(<[_]>::to_vec))) {
            let latest = match index.ask_about_each(runs_to_keep, jobs.clone(), |(job, _)| job).await {
                // Logs must not stop because an index has.
                Err(cause) if is_urgent && !matches!(cause, IndexError::Busy) => continue,
                latest => latest?,
            };
            for ((job, _), latest) in jobs.into_iter().zip(latest) {
                let harmed = latest.into_iter().filter(|(it, _)| started_at(it).is_some_and(|at| times.contains(&at)));
                runs.extend(harmed.map(|(record, _)| (job.clone(), record)));
            }
        }
        // A job that runs rarely has the oldest, and the most to lose.
        runs.sort_by_key(|(_, record)| record.head().created_at);
        for (job, record) in runs {
            copies.extend(self.copy(&job, &record, cut.sequence, &mut room).await?);
        }
        Ok(copies)
    }

    async fn copy(
        &self,
        job: &JobKey,
        record: &Record,
        through: u64,
        room: &mut u64,
    ) -> Result<Option<Copy>, StoreError> {
        let (store, id, mut messages) = (&self.index.store, record.head().id, Vec::new());
        let subject = subjects::kept_log(job, id);
        let earlier = store.next(LOGS_STREAM, &subject, 1).await?;
        let source = if earlier.is_some() { subject.clone() } else { subjects::log(job) };
        let (began, mut left) = (started_at(record).unwrap_or_default() - CLOCKS_DIFFER_MS, *room);
        let mut next = store.next(LOGS_STREAM, &source, 1).await?;
        if earlier.is_none() && next.as_ref().is_some_and(|first| first.stored_at < began) {
            next = store.next(LOGS_STREAM, &source, store.sequence_at(LOGS_STREAM, began).await?).await?;
        }
        while let Some(message) = next.filter(|it| earlier.is_some() || !record.is_log_late(it.stored_at)) {
            if messages.is_empty() && message.sequence > through {
                return Ok(None);
            }
            let mut chunks: Vec<LogChunk> = serde_json::from_slice(&message.payload).unwrap_or_default();
            chunks.retain(|chunk| chunk.run_id == id);
            if !chunks.is_empty() {
                let payload = to_json(&chunks);
                let Some(rest) = left.checked_sub(payload.len() as u64) else { return Ok(None) };
                left = rest;
                messages.push(payload);
            }
            next = store.next(LOGS_STREAM, &source, message.sequence + 1).await?;
        }
        *room = left;
        Ok((!messages.is_empty()).then_some(Copy { subject, messages, sequence: None }))
    }
}
