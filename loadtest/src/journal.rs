//! Reads results and skips from the journal.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use async_nats::jetstream::Context;
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use futures_util::StreamExt;
use jetjob_api::Status;
use jetjob_engine::fact::Fact;
use jetjob_engine::journal::Entry;
use jetjob_format::Stored;
use jetjob_jetstream::subjects::JOURNAL_STREAM;
use jetjob_protocol::{JobKey, Timestamp};
use rustc_hash::FxHashMap;

use crate::plan::job_number;
use crate::tally::Tally;

/// Entries may be 1 MB each, and the server drops a client that is 64 MB behind.
const ENTRIES_PER_FETCH: usize = 50;

/// The header with its fence, and what the server stores around a message.
const ENTRY_BYTES: usize = 96;

pub struct Journal {
    jetstream: Context,
    app: String,
    /// The handlers keep no notes, so a result is taken for the start too, which overstates lateness.
    results_are_starts: bool,
    read_through: u64,
    /// The tick and due time of each run that has not ended, by partition and number.
    open_runs: FxHashMap<(u16, u64), (usize, Timestamp)>,
    pub last_result: Timestamp,
    pub takeovers: u32,
    /// Entries that were trimmed before they could be read.
    pub unread: u64,
    /// Of those that were read, as NATS counts them.
    pub bytes: usize,
}

impl Journal {
    /// Reads what is written from now on.
    pub async fn from_now(jetstream: &Context, app: &str, results_are_starts: bool) -> Result<Self> {
        let stream = jetstream.get_stream(JOURNAL_STREAM).await.context("cannot find the journal")?;
        Ok(Self {
            jetstream: jetstream.clone(),
            app: app.into(),
            results_are_starts,
            read_through: stream.cached_info().state.last_sequence,
            open_runs: FxHashMap::default(),
            last_result: Timestamp(0),
            takeovers: 0,
            unread: 0,
            bytes: 0,
        })
    }

    pub async fn read_into(&mut self, tally: &mut Tally) -> Result<()> {
        let stream = self.jetstream.get_stream(JOURNAL_STREAM).await?;
        let last = stream.cached_info().state.last_sequence;
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.read_through + 1 },
            ack_policy: AckPolicy::None,
            inactive_threshold: Duration::from_secs(60),
            memory_storage: true,
            num_replicas: 1,
            ..Default::default()
        };
        let consumer = stream.create_consumer(config).await?;
        while self.read_through < last {
            let before = self.read_through;
            let mut messages = consumer.fetch().max_messages(ENTRIES_PER_FETCH).messages().await?;
            while let Some(message) = messages.next().await {
                let message = message.map_err(|cause| anyhow!(cause))?;
                let sequence = message.info().map_err(|cause| anyhow!(cause))?.stream_sequence;
                self.unread += sequence.saturating_sub(self.read_through + 1);
                self.read_through = sequence;
                self.bytes += message.payload.len() + message.subject.len() + ENTRY_BYTES;
                let partition = message.subject.rsplit('.').next().unwrap_or_default().parse()?;
                let entry = Entry::decode(&message.payload).with_context(|| format!("journal entry {sequence}"))?;
                self.take_in(partition, &entry, tally);
            }
            if self.read_through == before {
                break;
            }
        }
        stream.delete_consumer(&consumer.cached_info().name).await?;
        Ok(())
    }

    fn take_in(&mut self, partition: u16, entry: &Entry, tally: &mut Tally) {
        let number = |job: &JobKey| job_number(job.name()).filter(|_| job.app() == self.app);
        self.takeovers += u32::from(entry.takeover.is_some());
        for (fact, at) in entry.timed_facts() {
            match fact {
                Fact::Created(created) => {
                    let due = number(&created.job).zip(created.due);
                    if let Some(tick) = due.and_then(|(job, due)| Some((tally.plan.tick(job, due.0 / 1000)?, due))) {
                        self.open_runs.insert((partition, created.run), tick);
                    }
                }
                Fact::Ended { run, status: Status::Succeeded, .. } => {
                    if let Some((tick, due)) = self.open_runs.remove(&(partition, *run)) {
                        if self.results_are_starts {
                            tally.start_tick(tick, (at.0 - due.0) * 1000);
                        }
                        tally.result(tick);
                        self.last_result = self.last_result.max(at);
                    }
                }
                Fact::Skipped(skip) => {
                    if let Some((job, ticks)) = number(&skip.job).zip(skip.ticks) {
                        tally.skip(job, ticks.from.0 / 1000, ticks.through.0 / 1000);
                    }
                }
                _ => {}
            }
        }
    }
}
