//! The index's thread. It takes turns at the two streams, queries and retention.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jetjob_admin_clock::Clock;
use jetjob_engine::journal::{Entry, SnapshotRef};
use jetjob_engine::{Config, State};
use jetjob_format::{DecodeError, Stored as _};
use jetjob_jetstream::{Cluster, Item, Start, Store, StoreError, StoredMessage, subjects};
use jetjob_protocol::JobKey;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::database::Database;
use crate::file;
use crate::fold::Fit;
use crate::metrics::RunMetrics;
use crate::names::Names;
use crate::progress::{Place, Progress, Source};

const TICK_EVERY: Duration = Duration::from_secs(1);
/// What is not committed is read from NATS again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// A commit writes the open runs, which must then be written again. It waits this long for a moment with few.
const COMMIT_WITHIN: Duration = Duration::from_secs(15);
const FEW_OPEN_RUNS: usize = 200;
/// Handlers start sooner when the index gives way to the owners on a busy processor.
#[cfg(target_os = "linux")]
const NICENESS: i32 = 4;
const REOPEN_AFTER: Duration = Duration::from_secs(10);

/// Gets the database, or why there is none. An error that it returns is the database's.
pub type Query = Box<dyn FnOnce(Result<&mut Database, &str>) -> anyhow::Result<()> + Send>;

/// What the index is made from.
pub struct Sources {
    pub store: Store,
    pub cluster: Arc<Cluster>,
    pub clock: Clock,
    pub metrics: Arc<RunMetrics>,
    pub names: Names,
}

enum Event {
    Read(Source, Option<Item>),
    Asked(Query),
    Tick,
    Expire,
    Commit,
}

/// What outlasts a database that fails.
struct Worker {
    sources: Sources,
    path: PathBuf,
    runtime: Handle,
    stop: CancellationToken,
    queries: mpsc::Receiver<Query>,
    /// From a task, so that this thread holds no timer of a runtime that may shut down before it.
    ticks: mpsc::Receiver<()>,
    progress: watch::Sender<[Progress; 2]>,
    /// A reader that is missing is opened at the next tick.
    readers: [Option<mpsc::Receiver<Item>>; 2],
    is_built: [bool; 2],
    has_more_to_expire: bool,
    /// The journal waits while open runs are written, a partition at a time, with queries in between.
    is_committing: bool,
}

pub fn spawn(
    sources: Sources,
    path: PathBuf,
    queries: mpsc::Receiver<Query>,
    halt: oneshot::Sender<StoreError>,
    stop: CancellationToken,
) -> anyhow::Result<watch::Receiver<[Progress; 2]>> {
    let (progress, watched) = watch::channel(Default::default());
    let (tick, ticks) = mpsc::channel(1);
    tokio::spawn(async move {
        while tick.send(()).await.is_ok() {
            tokio::time::sleep(TICK_EVERY).await;
        }
    });
    let worker = Worker {
        sources,
        path,
        runtime: Handle::current(),
        stop,
        queries,
        ticks,
        progress,
        readers: [None, None],
        is_built: [false; 2],
        has_more_to_expire: false,
        is_committing: false,
    };
    std::thread::Builder::new().name("index".into()).spawn(move || worker.run(halt))?;
    Ok(watched)
}

impl Worker {
    fn run(mut self, halt: oneshot::Sender<StoreError>) {
        // Elsewhere this would apply to the whole process.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::nice(NICENESS);
        let mut failed_at: Option<Instant> = None;
        loop {
            let opened =
                Database::open(&self.path, &self.sources.cluster.info, &self.sources.metrics, &self.sources.names);
            let was_opened = opened.is_ok();
            let Err(cause) = opened.and_then(|database| self.serve(database)) else { return };
            if let Some(unreadable @ StoreError::Unreadable(_)) = cause.downcast_ref() {
                return drop(halt.send(unreadable.clone()));
            }
            (self.readers, self.is_built, self.has_more_to_expire) = ([None, None], [false; 2], false);
            self.is_committing = false;
            self.progress.send_replace(Default::default());
            let said = format!("{cause:#}");
            tracing::error!("the run index has failed; scheduling goes on without it: {said}");
            if was_opened
                && file::is_damage(&cause)
                && let Err(cause) = file::set_aside(&self.path, &cause)
            {
                tracing::error!("{cause:#}");
            }
            while failed_at.is_some_and(|at| at.elapsed() < REOPEN_AFTER) {
                match self.next_event() {
                    Some(Event::Asked(query)) => drop(query(Err(&said))),
                    Some(_) => {}
                    None => return,
                }
            }
            failed_at = Some(Instant::now());
        }
    }

    /// Returns when the admin stops, or the database fails.
    fn serve(&mut self, mut database: Database) -> anyhow::Result<()> {
        let mut committed_at = Instant::now();
        self.open_readers(&mut database);
        while let Some(event) = self.next_event() {
            match event {
                Event::Read(source, Some(item)) => self.take(&mut database, source, item)?,
                Event::Read(source, None) => self.readers[source as usize] = None,
                Event::Asked(query) => query(Ok(&mut database))?,
                Event::Expire => self.expire(&mut database)?,
                Event::Commit if database.runs.flush_a_partition(&database.sql)? => {}
                Event::Commit => {
                    database.commit()?;
                    (committed_at, self.is_committing) = (Instant::now(), false);
                }
                Event::Tick => {
                    self.open_readers(&mut database);
                    self.expire(&mut database)?;
                }
            }
            let is_cheap = database.runs.unwritten() <= FEW_OPEN_RUNS;
            self.is_committing |= committed_at.elapsed() >= if is_cheap { COMMIT_EVERY } else { COMMIT_WITHIN };
            let progress = Source::ALL.map(|source| Progress {
                place: *place_in(&mut database, source),
                is_built: self.is_built[source as usize],
            });
            self.progress.send_if_modified(|known| std::mem::replace(known, progress) != progress);
        }
        database.commit()
    }

    /// `None` once the admin stops.
    fn next_event(&mut self) -> Option<Event> {
        let [journal, jobs] = &mut self.readers;
        let next = async |reader: &mut Option<mpsc::Receiver<Item>>| match reader {
            Some(reader) => reader.recv().await,
            None => std::future::pending().await,
        };
        self.runtime.block_on(async {
            tokio::select! {
                () = self.stop.cancelled() => None,
                tick = self.ticks.recv() => tick.map(|()| Event::Tick),
                query = self.queries.recv() => query.map(Event::Asked),
                item = next(journal), if !self.is_committing => Some(Event::Read(Source::Journal, item)),
                item = next(jobs) => Some(Event::Read(Source::Jobs, item)),
                () = std::future::ready(()), if self.is_committing => Some(Event::Commit),
                () = std::future::ready(()), if self.has_more_to_expire => Some(Event::Expire),
            }
        })
    }

    fn open_readers(&mut self, database: &mut Database) {
        let _runtime = self.runtime.enter();
        for source in Source::ALL {
            let start = Start { after: place_in(database, source).sequence, incarnation: None };
            self.readers[source as usize]
                .get_or_insert_with(|| self.sources.store.read(source.stream(), vec![], start));
        }
    }

    fn expire(&mut self, database: &mut Database) -> anyhow::Result<()> {
        // Retention goes by which jobs exist.
        let horizon = self.sources.clock.now().wall - self.sources.cluster.retention.0;
        self.has_more_to_expire = self.is_built[Source::Jobs as usize] && database.expire(horizon)?;
        Ok(())
    }

    fn take(&mut self, database: &mut Database, source: Source, item: Item) -> anyhow::Result<()> {
        let place = *place_in(database, source);
        match item {
            Item::Opened(extent) if place.sequence == 0 => place_in(database, source).incarnation = extent.incarnation,
            Item::Opened(extent) if extent.incarnation == place.incarnation && extent.last >= place.sequence => {}
            Item::Opened(_) | Item::Restarted => self.start_over(database, source)?,
            Item::CaughtUp(sequence) => {
                place_in(database, source).sequence = sequence.max(place.sequence);
                self.is_built[source as usize] = true;
            }
            Item::Message(message) => {
                match source {
                    Source::Journal => self.take_entry(database, &message)?,
                    Source::Jobs => self.take_job(database, &message)?,
                }
                if self.readers[source as usize].is_some() {
                    place_in(database, source).sequence = message.sequence;
                }
            }
        }
        Ok(())
    }

    fn start_over(&mut self, database: &mut Database, source: Source) -> anyhow::Result<()> {
        tracing::warn!("{} was replaced or has moved back, so the index reads it anew", source.stream());
        match source {
            Source::Journal => database.runs.clear(&database.sql)?,
            Source::Jobs => database.clear_jobs()?,
        }
        *place_in(database, source) = Place::default();
        (self.readers[source as usize], self.is_built[source as usize]) = (None, false);
        Ok(())
    }

    /// Closes the reader if the message has to be read again.
    fn take_entry(&mut self, database: &mut Database, message: &StoredMessage) -> anyhow::Result<()> {
        let partition = message.subject.rsplit('.').next().and_then(|number| number.parse::<u16>().ok());
        let partition = partition.filter(|partition| *partition < self.sources.cluster.info.partitions);
        let Some(partition) = partition.filter(|partition| *message.subject == subjects::journal(*partition)) else {
            self.sources.store.count_malformed(&message.subject, "there is no such partition");
            return Ok(());
        };
        let Some(entry) = self.sources.store.decode::<Entry>(message)? else { return Ok(()) };
        match database.runs.fit(partition, &entry) {
            Fit::Next => {}
            Fit::Repeat => return Ok(()),
            Fit::Diverged => return self.start_over(database, Source::Journal),
            Fit::AfterGap => {
                let loading =
                    self.runtime.spawn(newest_snapshot(self.sources.store.clone(), partition, entry.snapshot));
                let Ok(Ok(snapshot)) = self.runtime.block_on(loading) else {
                    self.readers[Source::Journal as usize] = None;
                    return Ok(());
                };
                let Sources { store, cluster, .. } = &self.sources;
                let (partitions, level, zone) = (cluster.info.partitions, store.level(), cluster.zone);
                // This state decides nothing, so the last two do not matter.
                let config = Config { partition, partitions, level, zone, seed: 0, least_tail_bytes: 0 };
                match snapshot.map(|(snapshot, bytes)| (snapshot, State::load(&bytes, &config))) {
                    Some((snapshot, Ok(state))) => {
                        database.runs.seed(&database.sql, partition, snapshot.position(), state)?;
                    }
                    Some((_, Err(cause @ DecodeError::Foreign(_)))) => {
                        tracing::warn!("the snapshot of partition {partition} was {cause}");
                    }
                    Some((_, Err(cause))) => {
                        let cause = format!("the snapshot of partition {partition} was {cause}");
                        return Err(StoreError::Unreadable(cause).into());
                    }
                    None => tracing::warn!("partition {partition} has no snapshot, so its history has a gap"),
                }
            }
        }
        database.runs.fold(&database.sql, partition, message.sequence, &entry)
    }

    fn take_job(&self, database: &mut Database, message: &StoredMessage) -> anyhow::Result<()> {
        let key = message.subject.splitn(3, '.').nth(2).and_then(|key| JobKey::from_dotted(key).ok());
        let at = self.sources.clock.time_of(message.stored_at);
        key.map_or(Ok(()), |key| database.record_job(&key, message.sequence, at, &message.payload))
    }
}

fn place_in(database: &mut Database, source: Source) -> &mut Place {
    match source {
        Source::Journal => &mut database.runs.place,
        Source::Jobs => &mut database.jobs_place,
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
        let last = store.last(subjects::JOURNAL_STREAM, &subjects::journal(partition)).await?;
        let named = last.and_then(|last| Entry::decode(&last.payload).ok()?.snapshot).or(known);
        let Some(snapshot) = named.filter(|_| named != missing) else { return Ok(None) };
        match store.load_snapshot(snapshot.name(partition)).await? {
            Some(bytes) => return Ok(Some((snapshot, bytes))),
            // A newer one may have replaced it just now.
            None => missing = named,
        }
    }
}
