//! The handle through which the index is asked.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::ensure;
use jetjob_admin_clock::Clock;
use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{Cluster, Collection, Store, StoreError};
use jetjob_protocol::JobKey;
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::database::Database;
use crate::log_use::LogUse;
use crate::names::Names;
use crate::progress::{Freshness, Place, Progress, Source, Standing};
use crate::slice::Slice;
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
    #[error("no admin with --slice {0} answers, so the runs of that slice are out of reach; start one")]
    Absent(Slice),
    #[error("the admin with --slice {0} cannot answer: {1}")]
    Other(Slice, String),
}

pub struct IndexOptions {
    pub data_dir: PathBuf,
    pub limit_bytes: u64,
    pub slice: Slice,
    /// The names of those that admins answer, so that any test finds one that is not among them.
    pub questions: BTreeSet<&'static str>,
}

#[derive(Clone)]
pub struct Index {
    pub(crate) store: Store,
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) clock: Clock,
    /// By app.
    pub log_use: Arc<Collection<LogUse>>,
    pub slice: Slice,
    pub(crate) questions: Arc<BTreeSet<&'static str>>,
    /// The other slices, as of their last answers.
    pub(crate) others: Arc<Mutex<BTreeMap<Slice, Standing>>>,
    names: Names,
    queries: mpsc::Sender<Query>,
    progress: watch::Receiver<[Progress; 2]>,
    journal_end: Arc<AtomicU64>,
}

impl Index {
    /// The receiver hears of stored data that cannot be read.
    pub fn start(
        (store, cluster, clock): (Store, Arc<Cluster>, Clock),
        IndexOptions { data_dir, limit_bytes, slice, questions }: IndexOptions,
        stop: CancellationToken,
    ) -> anyhow::Result<(Self, oneshot::Receiver<StoreError>)> {
        let partitions = cluster.info.partitions;
        ensure!(
            slice.of <= partitions,
            "--slice {slice} needs {} partitions, and the cluster has {partitions}",
            slice.of
        );
        let ((queries, asked), (halt, halted)) = (mpsc::channel(WAITING_QUERIES), oneshot::channel());
        let (names, runtime) = (Names::default(), tokio::runtime::Handle::current());
        let sources = Sources { store, cluster, clock, slice, names, limit_bytes, runtime, stop };
        let progress = worker::spawn(sources.clone(), data_dir.join(FILE), asked, halt)?;
        let (Sources { store, cluster, clock, names, .. }, (journal_end, others)) = (sources, Default::default());
        let (log_use, questions) = (Arc::new(Collection::new(&store, META_BUCKET, "logs")), Arc::new(questions));
        Ok((
            Self { store, cluster, clock, log_use, slice, questions, others, names, queries, progress, journal_end },
            halted,
        ))
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Journal entries that are yet to be taken in, of those that are known to exist: for all apps, and for those that are not put off.
    pub async fn measure_lag(&self) -> (u64, u64) {
        self.end_of(Source::Journal).await;
        let Progress { place, put_off_at, .. } = self.progress.borrow()[Source::Journal as usize];
        let end = self.journal_end.load(Ordering::Relaxed);
        (end.saturating_sub(put_off_at.unwrap_or(place.sequence)), end.saturating_sub(place.sequence))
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

    pub(crate) async fn until_built(&self, is_built: bool) {
        let _ = self.progress.clone().wait_for(|both| both.iter().all(|it| it.is_built) == is_built).await;
    }

    pub(crate) fn has_put_off(&self) -> bool {
        self.progress.borrow()[Source::Journal as usize].put_off_at.is_some()
    }

    /// Catches up with the journal, for a decision that older runs bear on too.
    pub async fn catch_up_whole(&self) -> Result<Freshness, IndexError> {
        let freshness = self.catch_up(Source::Journal).await?;
        if self.is_loading() { Err(IndexError::Loading) } else { Ok(freshness) }
    }

    /// The same for the job with this identity, after which `read` is told whether all its runs are there.
    pub async fn ask_current<T: Send + 'static>(
        &self,
        id: JobKey,
        read: impl FnOnce(&mut Database, &JobKey, bool) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, IndexError> {
        let is_current = self.catch_up_whole().await? == Freshness::Current;
        self.ask(move |database| read(database, &id, is_current && !database.is_put_off(&id))).await
    }

    /// For the functions that need only the tables.
    pub async fn jobs<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, IndexError> {
        self.ask(|database| read(&database.sql)).await
    }

    /// It has the runs of this admin's slice alone. The journal waits meanwhile, so `read` must be brief.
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
