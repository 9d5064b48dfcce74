//! The run index: the journal and the jobs bucket, projected into SQLite for queries.
//!
//! It is a cache. One thread owns it, and scheduling never waits for that thread.

mod cards;
mod codec;
mod database;
mod evidence;
mod file;
mod fold;
mod gaps;
pub mod history;
pub mod jobs;
pub mod late_logs;
pub mod outline;
pub mod purged;
mod record;
mod retention;
mod search;
pub mod signals;
mod table;
#[cfg(test)]
mod tests;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jetjob_protocol::subjects::{JOBS_BUCKET, JOURNAL_STREAM};
use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::database::Database;
use self::fold::Place;
pub use self::record::{Record, STATUSES};
pub use self::search::Filter;
use crate::node::Node;
use crate::store::bucket_stream;

const FILE: &str = "index.sqlite";
const CATCH_UP_WITHIN: Duration = Duration::from_secs(2);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const WAITING_QUERIES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("this admin is still building its index from NATS; try again shortly")]
    Building,
    #[error("this admin's index is too busy to answer; try again shortly")]
    Busy,
    #[error("this admin's index has failed: {0}")]
    Failed(String),
}

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Journal,
    Jobs,
}

impl Source {
    const ALL: [Self; 2] = [Self::Journal, Self::Jobs];

    fn stream(self) -> String {
        match self {
            Self::Journal => JOURNAL_STREAM.into(),
            Self::Jobs => bucket_stream(JOBS_BUCKET),
        }
    }
}

/// Whether the index holds all that NATS had acknowledged when it was asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    Current,
    /// It lags, or NATS cannot be reached.
    Behind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Progress {
    place: Place,
    /// It has reached the stream's end at least once, so what it lacks is only the latest.
    is_built: bool,
}

/// Gets the database, or why there is none. An error that it returns is the database's.
type Query = Box<dyn FnOnce(Result<&mut Database, &str>) -> anyhow::Result<()> + Send>;

#[derive(Clone)]
pub struct Index {
    node: Arc<Node>,
    queries: mpsc::Sender<Query>,
    progress: watch::Receiver<[Progress; 2]>,
    journal_end: Arc<AtomicU64>,
}

impl Index {
    pub fn start(node: Arc<Node>, data_dir: &Path, stop: CancellationToken) -> anyhow::Result<Self> {
        let (queries, asked) = mpsc::channel(WAITING_QUERIES);
        let progress = worker::spawn(node.clone(), data_dir.join(FILE), asked, stop)?;
        Ok(Self { node, queries, progress, journal_end: Arc::default() })
    }

    /// Journal entries that are yet to be taken in, of those that are known to exist.
    pub async fn measure_lag(&self) -> u64 {
        self.end_of(Source::Journal).await;
        let read = self.progress.borrow()[Source::Journal as usize].place.sequence;
        self.journal_end.load(Ordering::Relaxed).saturating_sub(read)
    }

    async fn end_of(&self, source: Source) -> Option<Place> {
        let extent = timeout(CATCH_UP_WITHIN, self.node.bulk.extent(&source.stream())).await.ok()?.ok()?;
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

    pub async fn run(&self, id: Uuid, freshness: Freshness) -> Result<Option<Record>, IndexError> {
        self.ask(move |database| database.run(id, freshness)).await
    }

    /// The records, and the `before` of the next page if there is one.
    pub async fn runs(&self, filter: Filter, freshness: Freshness) -> Result<(Vec<Record>, Option<i64>), IndexError> {
        self.ask(move |database| database.runs(&filter, freshness)).await
    }

    /// For the functions of [`jobs`].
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
