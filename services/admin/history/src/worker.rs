//! The index's thread. It takes turns at the two streams, queries and retention.
//!
//! Facts must be folded in order, and a long journal takes minutes. So an index that is far behind at the start is left to
//! a second thread, and a small one that begins near the journal's end answers meanwhile.

use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use jetjob_admin_sqlite as file;
use jetjob_jetstream::{Item, Start, StoreError, StoredMessage};
use tokio::sync::{mpsc, oneshot, watch};
use tracing::{error, info, warn};

use crate::database::{Database, SCHEMA};
use crate::messages::Taken;
use crate::progress::{Place, Progress, Source};
use crate::put_off::{Pass, Strain};
use crate::sources::Sources;

const TICK_EVERY: Duration = Duration::from_secs(1);
/// What is not committed is read from NATS again after a crash.
const COMMIT_EVERY: Duration = Duration::from_secs(5);
/// A commit writes the open runs. It waits this long for a moment with few.
const COMMIT_WITHIN: Duration = Duration::from_secs(10);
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
    /// By the second pass.
    ReadAgain(Option<Item>),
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
    second_reader: Option<mpsc::Receiver<Item>>,
    strain: Strain,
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
    let sources = Sources { names: Default::default(), ..sources };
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
        let (progress, readers, second_reader, strain, is_built, has_more_to_expire, loader) = Default::default();
        Self { sources, queries, ticks, progress, readers, second_reader, strain, is_built, has_more_to_expire, loader }
    }

    fn open(&self, path: &Path) -> anyhow::Result<Database> {
        let Sources { cluster, slice, names, limit_bytes, .. } = &self.sources;
        let mut database = Database::open(path, &cluster.info, names)?;
        database.keep(*slice)?;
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
            (self.readers, self.second_reader, self.is_built, self.has_more_to_expire) = Default::default();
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
        (self.readers, self.second_reader) = Default::default();
        file::remove(&recent_path);
        loaded.map_or(Ok(()), |loaded| loaded.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).and(served)?;
        if !self.sources.stop.is_cancelled() {
            info!("the index has loaded the older runs");
        }
        self.open(path)
    }

    /// Returns when it is done, the admin stops, or the database fails.
    fn serve(&mut self, mut database: Database, is_done: impl Fn(&Self) -> bool) -> anyhow::Result<()> {
        let (mut committed_at, mut is_hurrying) = (Instant::now(), false);
        self.open_readers(&mut database);
        while let Some(event) = self.next_event() {
            match event {
                Event::Read(source, Some(item)) => self.take(&mut database, source, item)?,
                Event::Read(source, None) => self.readers[source as usize] = None,
                Event::ReadAgain(item) => self.take_again(&mut database, item)?,
                Event::Asked(query) => query(Ok(&mut database))?,
                Event::Expire => self.expire(&mut database)?,
                Event::Tick => {
                    self.open_readers(&mut database);
                    self.expire(&mut database)?;
                }
            }
            let put_off = &database.runs.put_off;
            let put_off_at = (!put_off.apps.is_empty()).then_some(put_off.sequence);
            // Failures and skips of many jobs are written all over the file, so the second pass spends memory on pages.
            if std::mem::replace(&mut is_hurrying, put_off_at.is_some()) != is_hurrying {
                file::set_cache(&database.sql, is_hurrying)?;
            }
            let progress = Source::ALL.map(|source| Progress {
                place: *place_in(&mut database, source),
                is_built: self.is_built[source as usize],
                is_loading: self.loader.is_some(),
                put_off_at,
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
        let urgent = async {
            tokio::select! {
                () = self.sources.stop.cancelled() => None,
                tick = self.ticks.recv() => tick.map(|()| Event::Tick),
                query = self.queries.recv() => query.map(Event::Asked),
                item = next(journal) => Some(Event::Read(Source::Journal, item)),
                item = next(jobs) => Some(Event::Read(Source::Jobs, item)),
                () = std::future::ready(()), if self.has_more_to_expire => Some(Event::Expire),
            }
        };
        self.sources.runtime.block_on(async {
            tokio::select! {
                biased;
                event = urgent => event,
                item = next(&mut self.second_reader) => Some(Event::ReadAgain(item)),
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
        let (put_off, incarnation) = (&database.runs.put_off, Some(database.runs.place.incarnation));
        if !put_off.apps.is_empty() && self.second_reader.is_none() {
            let start = Start { after: put_off.sequence, incarnation };
            self.second_reader = Some(self.sources.store.read(Source::Journal.stream(), vec![], start));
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
            Item::Message(message) if matches!(source, Source::Jobs) => {
                self.sources.take_job(database, &message)?;
                database.jobs_place.sequence = message.sequence;
            }
            Item::Message(message) if self.take_entry(database, Pass::First, &message)? => {
                database.runs.place.sequence = message.sequence;
                self.ease(database, &message);
            }
            Item::Message(_) => self.readers[source as usize] = None,
        }
        Ok(())
    }

    /// Puts off the apps that keep the first pass late.
    fn ease(&mut self, database: &mut Database, folded: &StoredMessage) {
        let (clock, runs) = (&self.sources.clock, &mut database.runs);
        let late_ms = clock.now().wall - clock.time_of(folded.stored_at);
        let late_ms = if self.is_built[Source::Journal as usize] { late_ms } else { 0 };
        for app in self.strain.note(late_ms, &mut runs.table, &runs.put_off) {
            info!("the app {app} makes more than the index can take in, so its runs will be filled in later");
            database.runs.put_off(app);
            self.open_readers(database);
        }
    }

    fn take_again(&mut self, database: &mut Database, item: Option<Item>) -> anyhow::Result<()> {
        match item {
            Some(Item::Opened(_) | Item::CaughtUp(_)) => {}
            // It never overtakes the first pass.
            Some(Item::Message(message))
                if message.sequence <= database.runs.place.sequence
                    && self.take_entry(database, Pass::Second, &message)? =>
            {
                database.runs.put_off.sequence = message.sequence;
            }
            _ => self.second_reader = None,
        }
        database.runs.rejoin();
        if database.runs.put_off.apps.is_empty() {
            info!("the index has caught up with every app");
            self.second_reader = None;
        }
        Ok(())
    }

    fn start_over(&mut self, database: &mut Database, source: Source) -> anyhow::Result<()> {
        warn!("{} was replaced or has moved back, so the index reads it anew", source.stream());
        match source {
            Source::Journal => {
                database.runs.clear(&database.sql)?;
                self.second_reader = None;
            }
            Source::Jobs => database.clear_jobs()?,
        }
        *place_in(database, source) = Place::default();
        (self.readers[source as usize], self.is_built[source as usize]) = (None, false);
        Ok(())
    }

    /// Returns false if the message has to be read again.
    fn take_entry(&mut self, database: &mut Database, pass: Pass, message: &StoredMessage) -> anyhow::Result<bool> {
        let taken = self.sources.take_entry(database, pass, message, self.loader.is_some())?;
        if taken == Taken::Diverged {
            self.start_over(database, Source::Journal)?;
        }
        Ok(taken == Taken::Done)
    }
}

fn place_in(database: &mut Database, source: Source) -> &mut Place {
    match source {
        Source::Journal => &mut database.runs.place,
        Source::Jobs => &mut database.jobs_place,
    }
}
