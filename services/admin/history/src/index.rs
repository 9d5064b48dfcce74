//! The handle through which the index is asked.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jetjob_admin_clock::Clock;
use jetjob_engine::command::Evidence;
use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{Cluster, Collection, Store, StoreError};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::database::Database;
use crate::filter::Filter;
use crate::log_use::LogUse;
use crate::metrics::RunMetrics;
use crate::names::Names;
use crate::progress::{Freshness, Place, Progress, Source};
use crate::record::Record;
use crate::sources::Sources;
use crate::worker::{self, Query};

const FILE: &str = "index.sqlite";
const CATCH_UP_WITHIN: Duration = Duration::from_secs(2);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const WAITING_QUERIES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("this admin is still building its index from NATS; try again shortly")]
    Building,
    #[error("this admin is still loading older runs; try again shortly, or ask another admin")]
    Loading,
    #[error("this admin's index is too busy to answer; try again shortly")]
    Busy,
    #[error("this admin's index has failed: {0}")]
    Failed(String),
}

#[derive(Clone)]
pub struct Index {
    pub(crate) store: Store,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) clock: Clock,
    /// By app.
    pub log_use: Arc<Collection<LogUse>>,
    metrics: Arc<RunMetrics>,
    names: Names,
    queries: mpsc::Sender<Query>,
    progress: watch::Receiver<[Progress; 2]>,
    journal_end: Arc<AtomicU64>,
}

impl Index {
    /// `admin` is how the journal names this admin. The receiver hears of stored data that cannot be read.
    pub fn start(
        (store, cluster, clock): (Store, Arc<Cluster>, Clock),
        admin: SmolStr,
        (data_dir, limit_bytes): (&Path, u64),
        stop: CancellationToken,
    ) -> anyhow::Result<(Self, oneshot::Receiver<StoreError>)> {
        let ((queries, asked), (halt, halted)) = (mpsc::channel(WAITING_QUERIES), oneshot::channel());
        let (metrics, names) = (Arc::new(RunMetrics::new(admin)), Names::default());
        let runtime = tokio::runtime::Handle::current();
        let sources = Sources { store, cluster, clock, metrics, names, limit_bytes, runtime, stop };
        let progress = worker::spawn(sources.clone(), data_dir.join(FILE), asked, halt)?;
        let (Sources { store, cluster, clock, metrics, names, .. }, journal_end) = (sources, Arc::default());
        let log_use = Arc::new(Collection::new(&store, META_BUCKET, "logs"));
        Ok((Self { store, cluster, clock, log_use, metrics, names, queries, progress, journal_end }, halted))
    }

    pub fn metrics(&self) -> &RunMetrics {
        &self.metrics
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    /// `None` while the index is behind.
    pub async fn unsettled_runs(&self, partition: u16, numbers: Vec<u64>) -> Option<Vec<jetjob_engine::state::Run>> {
        self.catch_up_whole().await.ok().filter(|freshness| *freshness == Freshness::Current)?;
        self.ask(move |database| database.unsettled_runs(partition, &numbers)).await.ok()
    }

    /// What an owner may have forgotten of one tick. `None` while the index is behind.
    pub async fn tick_evidence(&self, id: JobKey, due: Timestamp) -> Option<Evidence> {
        self.catch_up_whole().await.ok().filter(|freshness| *freshness == Freshness::Current)?;
        self.ask(move |database| database.evidence(&id, Some((due - 1, due)))).await.ok()
    }

    /// Journal entries that are yet to be taken in, of those that are known to exist.
    pub async fn measure_lag(&self) -> u64 {
        self.end_of(Source::Journal).await;
        let read = self.progress.borrow()[Source::Journal as usize].place.sequence;
        self.journal_end.load(Ordering::Relaxed).saturating_sub(read)
    }

    async fn end_of(&self, source: Source) -> Option<Place> {
        let extent = timeout(CATCH_UP_WITHIN, self.store.extent(&source.stream())).await.ok()?.ok()?;
        if matches!(source, Source::Journal) {
            self.journal_end.store(extent.last, Ordering::Relaxed);
        }
        Some(Place { incarnation: extent.incarnation, sequence: extent.last })
    }

    /// Waits a little for the index to take in all that the stream holds now.
    pub async fn catch_up(&self, source: Source) -> Result<Freshness, IndexError> {
        let mut progress = self.progress.clone();
        if let Some(end) = self.end_of(source).await {
            let has_reached = |progress: &[Progress; 2]| {
                let read = progress[source as usize].place;
                read.incarnation == end.incarnation && read.sequence >= end.sequence
            };
            if matches!(timeout(CATCH_UP_WITHIN, progress.wait_for(has_reached)).await, Ok(Ok(_))) {
                return Ok(Freshness::Current);
            }
        }
        if self.progress.borrow()[source as usize].is_built {
            return Ok(Freshness::Behind);
        }
        self.ask(|_| Ok(())).await.and(Err(IndexError::Building))
    }

    /// It has only the recent runs so far.
    pub fn is_loading(&self) -> bool {
        self.progress.borrow()[Source::Journal as usize].is_loading
    }

    /// Catches up with the journal, for a decision that older runs bear on too.
    pub async fn catch_up_whole(&self) -> Result<Freshness, IndexError> {
        let freshness = self.catch_up(Source::Journal).await?;
        if self.is_loading() { Err(IndexError::Loading) } else { Ok(freshness) }
    }

    pub async fn run(&self, id: Uuid) -> Result<Option<Record>, IndexError> {
        self.ask(move |database| database.run(id)).await
    }

    /// The records, and the `before` of the next page if there is one.
    pub async fn runs(&self, filter: Filter) -> Result<(Vec<Record>, Option<i64>), IndexError> {
        self.ask(move |database| database.runs(&filter)).await
    }

    /// For the functions that need only the tables.
    pub async fn jobs<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, IndexError> {
        self.ask(|database| read(&database.sql)).await
    }

    /// The journal waits meanwhile, so `read` must be brief.
    pub async fn ask<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut Database) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, IndexError> {
        let (reply, answer) = oneshot::channel();
        let query: Query = Box::new(move |database| {
            let (answer, outcome) = match database {
                _ if reply.is_closed() => return Ok(()),
                Err(cause) => (Err(IndexError::Failed(cause.into())), Ok(())),
                Ok(database) => match read(database) {
                    Ok(value) => (Ok(value), Ok(())),
                    Err(cause) => (Err(IndexError::Failed(format!("{cause:#}"))), Err(cause)),
                },
            };
            let _ = reply.send(answer);
            outcome
        });
        let answered = async {
            self.queries.send(query).await.ok()?;
            answer.await.ok()
        };
        timeout(ANSWER_WITHIN, answered).await.ok().flatten().unwrap_or(Err(IndexError::Busy))
    }
}
