//! The index's thread. It takes turns at the two streams, queries and retention.
//!
//! Facts must be folded in order, and a long journal takes minutes. So an index that is far behind at the start is left to
//! a second thread, and a small one that begins near the journal's end answers meanwhile.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use jetjob_admin_sqlite as file;
use jetjob_engine::journal::Entry;
use jetjob_jetstream::{Item, Start, StoreError, StoredMessage, subjects};
use jetjob_protocol::JobKey;
use tokio::sync::{mpsc, oneshot, watch};
use tracing::{error, info, warn};

use crate::database::{Database, SCHEMA};
use crate::fold::Fit;
use crate::metrics::RunMetrics;
use crate::progress::{Place, Progress, Source};
use crate::sources::Sources;

const TICK_EVERY: Duration = Duration::from_secs(1);
/// What is not committed is read from NATS again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// A commit writes the open runs. It waits this long for a moment with few.
const COMMIT_WITHIN: Duration = Duration::from_secs(10);
/// Failures and skips of many jobs are written all over the file. An index that stays behind spends memory on those pages.
const HURRY_AFTER: Duration = Duration::from_secs(2);
const FEW_OPEN_RUNS: usize = 200;
/// Loading older runs gives way to everything else.
#[cfg(target_os = "linux")]
const LOADER_NICENESS: i32 = 8;
const REOPEN_AFTER: Duration = Duration::from_secs(10);
const RECENT_FILE: &str = "recent.sqlite";

/// Gets the database, or why there is none. An error that it returns is the database's.
pub type Query = Box<dyn FnOnce(Result<&mut Database, &str>) -> anyhow::Result<()> + Send>;

enum Event {
    Read(Source, Option<Item>),
    Asked(Query),
    Tick,
    Expire,
}

/// What outlasts a database that fails.
struct Worker {
    sources: Sources,
    queries: mpsc::Receiver<Query>,
    /// From a task, so that this thread holds no timer of a runtime that may shut down before it.
    ticks: mpsc::Receiver<()>,
    progress: watch::Sender<[Progress; 2]>,
    /// A reader that is missing is opened at the next tick.
    readers: [Option<mpsc::Receiver<Item>>; 2],
    is_built: [bool; 2],
    has_more_to_expire: bool,
    /// The thread that has the whole index, while this one has only the recent runs.
    loader: Option<JoinHandle<anyhow::Result<()>>>,
}

pub fn spawn(
    sources: Sources,
    path: PathBuf,
    queries: mpsc::Receiver<Query>,
    halt: oneshot::Sender<StoreError>,
) -> anyhow::Result<watch::Receiver<[Progress; 2]>> {
    let worker = Worker::new(sources, queries);
    let progress = worker.progress.subscribe();
    std::thread::Builder::new().name("index".into()).spawn(move || worker.run(&path, halt))?;
    Ok(progress)
}

/// Brings the index up to date, and closes it.
fn load(sources: Sources, path: PathBuf) -> anyhow::Result<()> {
    // Elsewhere this would apply to the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(LOADER_NICENESS);
    let sources = Sources { metrics: Arc::new(RunMetrics::new("".into())), names: Default::default(), ..sources };
    let (_never_asks, queries) = mpsc::channel(1);
    let mut worker = Worker::new(sources, queries);
    worker.serve(worker.open(&path)?, |worker| worker.is_built == [true; 2])
}

impl Worker {
    fn new(sources: Sources, queries: mpsc::Receiver<Query>) -> Self {
        let (tick, ticks) = mpsc::channel(1);
        sources.runtime.spawn(async move {
            while tick.send(()).await.is_ok() {
                tokio::time::sleep(TICK_EVERY).await;
            }
        });
        let (progress, readers, is_built, has_more_to_expire, loader) = Default::default();
        Self { sources, queries, ticks, progress, readers, is_built, has_more_to_expire, loader }
    }

    fn open(&self, path: &Path) -> anyhow::Result<Database> {
        let Sources { cluster, metrics, names, limit_bytes, .. } = &self.sources;
        let mut database = Database::open(path, &cluster.info, metrics, names)?;
        database.limit_to(*limit_bytes);
        Ok(database)
    }

    fn run(mut self, path: &Path, halt: oneshot::Sender<StoreError>) {
        let mut failed_at: Option<Instant> = None;
        loop {
            let opened = self.open(path);
            let was_opened = opened.is_ok();
            let served = opened.and_then(|it| self.bridge(it, path)).and_then(|it| self.serve(it, |_| false));
            let Err(cause) = served else { return };
            if let Some(unreadable @ StoreError::Unreadable(_)) = cause.downcast_ref() {
                return drop(halt.send(unreadable.clone()));
            }
            (self.readers, self.is_built, self.has_more_to_expire) = Default::default();
            self.progress.send_replace(Default::default());
            let said = format!("{cause:#}");
            error!("the run index has failed; scheduling goes on without it: {said}");
            if was_opened
                && file::is_damage(&cause)
                && let Err(cause) = file::set_aside(path, &SCHEMA, &cause)
            {
                error!("{cause:#}");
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

    /// If the database is far behind, answers for the recent runs until it has caught up.
    fn bridge(&mut self, whole: Database, path: &Path) -> anyhow::Result<Database> {
        let recent_path = path.with_file_name(RECENT_FILE);
        file::remove(&recent_path);
        let Some(place) = self.sources.shortcut_from(whole.runs.place) else { return Ok(whole) };
        let mut recent = self.open(&recent_path)?;
        if !self.sources.skip_to(&mut recent, place)? {
            return self.sources.names.load(&whole.sql).map(|()| whole);
        }
        drop(whole);
        info!("the index has the recent runs, and is loading older ones");
        let (sources, whole_path) = (self.sources.clone(), path.to_owned());
        self.loader = Some(std::thread::Builder::new().name("loader".into()).spawn(move || load(sources, whole_path))?);
        let served = self.serve(recent, |worker| worker.loader.as_ref().is_none_or(JoinHandle::is_finished));
        let loaded = self.loader.take().map(JoinHandle::join);
        self.readers = Default::default();
        file::remove(&recent_path);
        loaded.map_or(Ok(()), |loaded| loaded.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).and(served)?;
        if !self.sources.stop.is_cancelled() {
            info!("the index has loaded the older runs");
        }
        self.open(path)
    }

    /// Returns when it is done, the admin stops, or the database fails.
    fn serve(&mut self, mut database: Database, is_done: impl Fn(&Self) -> bool) -> anyhow::Result<()> {
        let (mut committed_at, mut behind_since, mut is_hurrying) = (Instant::now(), None, false);
        self.open_readers(&mut database);
        while let Some(event) = self.next_event() {
            if let Event::Read(Source::Journal, Some(item)) = &event {
                behind_since = matches!(item, Item::Message(_)).then(|| behind_since.unwrap_or_else(Instant::now));
                if is_hurrying != behind_since.is_some_and(|since| since.elapsed() > HURRY_AFTER) {
                    is_hurrying = !is_hurrying;
                    file::set_cache(&database.sql, is_hurrying)?;
                }
            }
            match event {
                Event::Read(source, Some(item)) => self.take(&mut database, source, item)?,
                Event::Read(source, None) => self.readers[source as usize] = None,
                Event::Asked(query) => query(Ok(&mut database))?,
                Event::Expire => self.expire(&mut database)?,
                Event::Tick => {
                    self.open_readers(&mut database);
                    self.expire(&mut database)?;
                }
            }
            let progress = Source::ALL.map(|source| Progress {
                place: *place_in(&mut database, source),
                is_built: self.is_built[source as usize],
                is_loading: self.loader.is_some(),
            });
            self.progress.send_if_modified(|known| std::mem::replace(known, progress) != progress);
            let is_cheap = database.runs.open.count() <= FEW_OPEN_RUNS;
            if is_done(self) {
                break;
            } else if committed_at.elapsed() >= if is_cheap { COMMIT_EVERY } else { COMMIT_WITHIN } {
                database.commit()?;
                committed_at = Instant::now();
            }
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
        self.sources.runtime.block_on(async {
            tokio::select! {
                () = self.sources.stop.cancelled() => None,
                tick = self.ticks.recv() => tick.map(|()| Event::Tick),
                query = self.queries.recv() => query.map(Event::Asked),
                item = next(journal) => Some(Event::Read(Source::Journal, item)),
                item = next(jobs) => Some(Event::Read(Source::Jobs, item)),
                () = std::future::ready(()), if self.has_more_to_expire => Some(Event::Expire),
            }
        })
    }

    fn open_readers(&mut self, database: &mut Database) {
        let _runtime = self.sources.runtime.enter();
        for source in Source::ALL {
            let start = Start { after: place_in(database, source).sequence, incarnation: None };
            self.readers[source as usize]
                .get_or_insert_with(|| self.sources.store.read(source.stream(), vec![], start));
        }
    }

    fn expire(&mut self, database: &mut Database) -> anyhow::Result<()> {
        // Retention goes by which jobs exist.
        let now = self.sources.clock.now().wall;
        self.has_more_to_expire =
            self.is_built[Source::Jobs as usize] && database.expire(now - self.sources.cluster.retention.0, now)?;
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
        warn!("{} was replaced or has moved back, so the index reads it anew", source.stream());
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
                let has_archive = self.loader.is_some() || self.sources.read_archive(database)?;
                let seeded = has_archive.then(|| self.sources.seed(database, partition, entry.snapshot)).transpose()?;
                match seeded.flatten() {
                    None => {
                        self.readers[Source::Journal as usize] = None;
                        return Ok(());
                    }
                    Some(0) => warn!("partition {partition} has no snapshot, so its history has a gap"),
                    Some(_) => {}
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
