//! Keeps in NATS the runs that the journal loses to its size limit, each app's on a subject of its own.
//!
//! The journal has all apps' facts in one order, so a busy app would push out a quiet one's. Before it is trimmed, what an
//! index holds of that part goes to the archive, where the largest app gives way. An index that finds a gap in the journal
//! reads the archive first.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::ensure;
use async_nats::HeaderMap;
use futures_util::future::try_join_all;
use jetjob_api::Resolution;
use jetjob_format::{DecodeError, STORAGE, Stored};
use jetjob_jetstream::subjects::{self, HISTORY_STREAM, META_BUCKET};
use jetjob_jetstream::{Collection, Ledger, StoredMessage};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::database::Database;
use crate::index::{Index, IndexError};
use crate::record::{Record, SHORT_RUN_MS, first_key_at};
use crate::{failures, job_keys, table};

const ROWS_PER_QUERY: usize = 1000;
const JOBS_PER_QUERY: usize = 100;
const MESSAGE_BYTES: usize = 900 << 10;
const UNPACKED_BYTES: usize = 64 << 20;
const MARK: &str = "archive";
/// In answer to one question.
const STORE_FOR: Duration = Duration::from_secs(2);

/// A message, as JSON and then compressed.
#[derive(Serialize, Deserialize)]
struct Part<Runs = Vec<Archived>> {
    history: u32,
    runs: Runs,
}

type Archived = (Record, Option<Resolution>);
type ByApp = BTreeMap<SmolStr, Vec<Archived>>;

impl Stored for Part {
    const MARK: &str = "history";
    const FORMAT_FIELD: &str = "history";

    fn format(&self) -> u32 {
        self.history
    }
}

/// The archive has the runs that were made before one time, as they were at another.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    made_before: Timestamp,
    as_of: Timestamp,
}

/// The index has every app's facts up to this time.
pub async fn complete_time(index: Index, (): ()) -> Result<Timestamp, IndexError> {
    index.catch_up_whole().await?;
    index.ask(|database| Ok(database.runs.complete().1)).await
}

pub async fn archive_from(
    index: Index,
    (keys, done, as_of): (Range<i64>, Mark, Timestamp),
) -> Result<Result<Option<i64>, String>, IndexError> {
    Ok(index.store_some(keys, done, as_of).await.map_err(|cause| format!("{cause:#}")))
}

/// For each job, the runs that never give way. An index that is loading lacks some, so it answers only if that is urgent.
pub async fn runs_to_keep(index: Index, jobs: Vec<(JobKey, bool)>) -> Result<Vec<Vec<Archived>>, IndexError> {
    if index.is_loading() && jobs.iter().any(|(_, is_urgent)| !is_urgent) {
        return Err(IndexError::Loading);
    }
    let of = |database: &mut Database, job: &JobKey| {
        database.latest_of(job)?.into_iter().map(|record| database.with_resolution(record)).collect()
    };
    index.ask(move |database| jobs.iter().map(|(job, _)| of(database, job)).collect()).await
}

fn by_app(runs: impl IntoIterator<Item = Archived>) -> ByApp {
    let mut apps = ByApp::new();
    runs.into_iter().for_each(|run| apps.entry(run.0.head().job.app().into()).or_default().push(run));
    apps
}

impl Index {
    /// Archives the runs that were made up to `through`, and earlier ones that have changed. It stays within `room`.
    pub async fn archive(&self, through: Option<Timestamp>, room: u64) -> anyhow::Result<()> {
        if self.store.level() < 2 {
            return Ok(());
        }
        let marks = Collection::<Mark>::new(&self.store, META_BUCKET, "history");
        let done = marks.get(MARK).await?.value;
        let Some(through) = through.or(done.map(|done| done.made_before - 1)) else { return Ok(()) };
        let done = done.unwrap_or_default();
        let time = self.ask_each(complete_time, ()).await?.into_iter().min().unwrap_or_default();
        // An entry's time is that of its first fact, a moment before it was stored.
        ensure!(time + 1000 >= through, "the index is behind");
        // A run that ends soon after its creation leaves no other trace of when it did.
        let (as_of, end) = (time - 1000, first_key_at(through + 1));
        if as_of == done.as_of && end <= first_key_at(done.made_before) {
            return Ok(());
        }
        let archive = async |slice| {
            let mut next = Some(0);
            while let Some(from) = next {
                next =
                    self.ask_slice(slice, archive_from, (from..end, done, as_of)).await?.map_err(anyhow::Error::msg)?;
            }
            anyhow::Ok(())
        };
        try_join_all(self.slice.all().map(archive)).await?;
        marks.put(MARK, Some(&Mark { made_before: (through + 1).min(as_of - SHORT_RUN_MS), as_of }), None).await?;
        self.make_room(room).await
    }

    /// Stores the rows with these keys that the archive lacks, for a while. Returns the key at which to go on.
    async fn store_some(&self, keys: Range<i64>, done: Mark, as_of: Timestamp) -> anyhow::Result<Option<i64>> {
        let (began, first) = (Instant::now(), first_key_at(done.made_before));
        let (time, mut changed) =
            self.ask(move |database| Ok((database.runs.complete().1, database.changed(first, done.as_of)?))).await?;
        ensure!(time >= as_of && !self.is_loading(), "the index is behind");
        changed.retain(|key| *key >= keys.start);
        let (mut changed, mut from) = (changed.chunks(ROWS_PER_QUERY), keys.start);
        while began.elapsed() < STORE_FOR {
            let next = match changed.next() {
                Some(next) => next.to_vec(),
                None => self.ask(move |database| database.keys(from.max(first), keys.end)).await?,
            };
            let Some(last) = next.last() else { return Ok(None) };
            from = last + 1;
            self.store_rows(next).await?;
        }
        Ok(Some(from))
    }

    async fn store_rows(&self, keys: Vec<i64>) -> anyhow::Result<()> {
        self.store_runs(self.ask(move |database| database.rows_to_archive(&keys)).await?).await
    }

    async fn store_runs(&self, apps: ByApp) -> anyhow::Result<()> {
        for (app, runs) in apps {
            let mut parts = vec![&runs[..]];
            while let Some(runs) = parts.pop() {
                let json = serde_json::to_vec(&Part { history: STORAGE, runs })?;
                let packed = minlz::encode(&json);
                if packed.len() <= MESSAGE_BYTES.min(self.store.piece_bytes()) && json.len() <= UNPACKED_BYTES {
                    self.store.store(subjects::history(&app), HeaderMap::new(), packed).await?;
                } else if let [(only, _)] = runs {
                    warn!("run {} is too large for the archive, so a new admin will lack it", only.head().id);
                } else {
                    let (earlier, later) = runs.split_at(runs.len() / 2);
                    parts.extend([later, earlier]);
                }
            }
        }
        Ok(())
    }

    async fn make_room(&self, room: u64) -> anyhow::Result<()> {
        if self.store.extent(HISTORY_STREAM).await?.bytes <= room {
            return Ok(());
        }
        let (mut ledger, mut turns) = (Ledger::of(&self.store, HISTORY_STREAM), 0..600);
        while !ledger.is_complete {
            ensure!(turns.next().is_some(), "{HISTORY_STREAM} cannot be read");
            ledger.follow_for(Duration::from_millis(100)).await;
        }
        let share = ledger.shares.fair_share(room / 10 * 9);
        for cut in Vec::from_iter(ledger.shares.sizes().filter_map(|(app, _)| ledger.shares.cut_to(app, share))) {
            self.store_latest(&cut.app, self.clock.time_of(cut.stored_at)).await?;
            self.store.purge(HISTORY_STREAM, &subjects::history(&cut.app), cut.sequence + 1).await?;
        }
        Ok(())
    }

    /// Archives anew what each of the app's jobs is to keep, of the runs that were made up to `through`.
    async fn store_latest(&self, app: &str, through: Timestamp) -> anyhow::Result<()> {
        let mut after = None;
        loop {
            let app = app.to_owned();
            let jobs = self.jobs(move |sql| job_keys::page(sql, &app, after.as_ref(), JOBS_PER_QUERY)).await?;
            after = jobs.last().cloned();
            let jobs = jobs.into_iter().map(|job| (job, false)).collect();
            let mut runs = self.ask_about_each(runs_to_keep, jobs, |(job, _)| job).await?.concat();
            runs.retain(|(record, _)| record.head().created_at <= through);
            runs.sort_by_key(|(record, _)| record.head().created_at);
            // The archive goes by identity.
            runs.iter_mut().for_each(|(record, _)| *record.job_mut() = self.names().id_of(record.head().job));
            self.store_runs(by_app(runs)).await?;
            if after.is_none() {
                return Ok(());
            }
        }
    }
}

impl Database {
    fn keys(&self, from: i64, end: i64) -> anyhow::Result<Vec<i64>> {
        let mut select = self.sql.prepare_cached("SELECT key FROM runs WHERE key >= ? AND key < ? ORDER BY key")?;
        Ok(select.query_map((from, end), |row| row.get(0))?.take(ROWS_PER_QUERY).collect::<Result<_, _>>()?)
    }

    /// The keys below `before` of the runs that have ended, been corrected or been resolved since a time.
    fn changed(&self, before: i64, since: Timestamp) -> anyhow::Result<Vec<i64>> {
        let mut select = self.sql.prepare_cached(
            "SELECT key FROM long_runs INDEXED BY long_runs_by_end WHERE ended_at >= ?2 AND key < ?1 UNION
             SELECT key FROM failures INDEXED BY failures_by_resolution WHERE resolved_at >= ?2 AND key < ?1 ORDER BY key",
        )?;
        Ok(select.query_map((before, since.0), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn rows_to_archive(&self, keys: &[i64]) -> anyhow::Result<ByApp> {
        let rows = keys.iter().filter_map(|key| table::find_row(&self.sql, *key).transpose());
        Ok(by_app(rows.map(|row| self.with_resolution(row?)).collect::<Result<Vec<_>, _>>()?))
    }

    fn with_resolution(&self, record: Record) -> anyhow::Result<Archived> {
        let resolution = failures::find(&self.sql, record.work().first())?.and_then(|(_, resolution)| resolution);
        Ok((record, resolution))
    }

    /// A foreign message is passed over.
    pub(crate) fn restore(
        &mut self,
        message: &StoredMessage,
        is_wanted: impl Fn(&JobKey) -> bool,
    ) -> anyhow::Result<()> {
        let fits = minlz::decode_len(&message.payload).is_ok_and(|(length, _)| length <= UNPACKED_BYTES);
        let json = fits.then(|| minlz::decode(&message.payload).ok()).flatten().unwrap_or_default();
        let mut runs = match Part::decode(&json) {
            Ok(part) => part.runs,
            Err(DecodeError::Foreign(_)) => Vec::new(),
            Err(cause) => return Err(message.unreadable(cause).into()),
        };
        runs.retain(|(record, _)| is_wanted(record.head().job) && !self.runs.table.has_given_up(record));
        runs.iter().try_for_each(|(record, resolution)| self.runs.restore(&self.sql, record, resolution.as_ref()))
    }
}
