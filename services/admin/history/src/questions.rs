//! The common questions about runs, each with the way in which the slices' answers add up.

use std::cmp::Reverse;

use jetjob_api::{Run, Tally};
use jetjob_engine::command::Evidence;
use jetjob_engine::state;
use jetjob_protocol::{JobKey, Period, Timestamp};
use uuid::Uuid;

use crate::across::Questions;
use crate::filter::{Apps, Filter, ShortId, is_among};
use crate::index::{Index, IndexError};
use crate::progress::{Freshness, Source};
use crate::record::Record;
use crate::search::Page;
use crate::views::{Mention, Notes};
use crate::{archive, jobs, late_logs};

type Result<T> = std::result::Result<T, IndexError>;

/// Of one query, so that the journal has its turn in between.
const JOBS_PER_QUERY: usize = 50;

/// Those of this crate.
pub fn questions() -> Questions {
    let own = Questions::default().with(run).with(runs_like).with(page).with(latest_runs).with(notes).with(tallies);
    let own = own.with(failing).with(evidence).with(unsettled_runs).with(late_logs::next_late_log);
    own.with(archive::complete_time).with(archive::archive_from).with(archive::runs_to_keep)
}

/// If there is none, it tells whether all that the journal has was searched.
async fn run(index: Index, id: Uuid) -> Result<std::result::Result<Record, Freshness>> {
    // It is shown under its job's present name, so the jobs count too.
    let freshness = tokio::join!(index.catch_up(Source::Journal), index.catch_up(Source::Jobs)).0?;
    let (freshness, is_loading) = (if index.has_put_off() { Freshness::Behind } else { freshness }, index.is_loading());
    match index.ask(move |database| database.run(id)).await? {
        None if is_loading => Err(IndexError::Loading),
        found => Ok(found.ok_or(freshness)),
    }
}

async fn runs_like(index: Index, short: ShortId) -> Result<Vec<Record>> {
    index.ask(move |database| database.runs_like(&short)).await
}

async fn page(index: Index, filter: Filter) -> Result<Page> {
    index.ask(move |database| database.page(&filter, true)).await
}

/// For each job: how many, and whether open ones count.
async fn latest_runs(index: Index, jobs: Vec<(JobKey, usize, bool)>) -> Result<Vec<Vec<Record>>> {
    let latest = |database: &mut crate::Database, (job, limit, with_open)| {
        Ok(database.page(&Filter::of(&job, limit), with_open)?.0.into_iter().map(|(_, record)| record).collect())
    };
    index.ask(move |database| jobs.into_iter().map(|job| latest(database, job)).collect()).await
}

async fn notes(index: Index, runs: Vec<Mention>) -> Result<Vec<Notes>> {
    index.ask(move |database| runs.iter().map(|run| database.notes_on(run)).collect()).await
}

async fn tallies(
    index: Index,
    (apps, from, step, steps): (Apps, Timestamp, Period, usize),
) -> Result<Vec<(Tally, u64)>> {
    index.ask(move |database| database.tallies(|app| is_among(&apps, app), from, step, steps)).await
}

/// A job's count of open failures, and the newest.
type Failing = (u64, Record);

fn keep_newest(found: &mut Vec<Failing>, limit: usize) {
    found.sort_by_key(|(_, record)| (Reverse(record.head().ended_at), record.head().id));
    found.truncate(limit);
}

async fn failing(index: Index, (apps, limit): (Apps, usize)) -> Result<Vec<Failing>> {
    let mut jobs = index.ask(|database| Ok(database.failing_jobs())).await?;
    jobs.retain(|job| is_among(&apps, job.app()));
    let mut found = Vec::new();
    for jobs in jobs.chunks(limit.max(2000)).map(<[_]>::to_vec) {
        found = (index.ask(move |database| {
            for job in jobs {
                if jobs::exists(&database.sql, &job)?
                    && let (count, Some(newest)) = database.open_failures(&job)?
                {
                    found.push((count, newest));
                }
            }
            Ok(found)
        }))
        .await?;
        keep_newest(&mut found, limit);
    }
    Ok(found)
}

async fn evidence(index: Index, (id, range): (JobKey, (Timestamp, Timestamp))) -> Result<Option<Evidence>> {
    index.ask_current(id, move |it, id, is_current| is_current.then(|| it.evidence(id, Some(range))).transpose()).await
}

async fn unsettled_runs(index: Index, (partition, numbers): (u16, Vec<u64>)) -> Result<Option<Vec<state::Run>>> {
    let is_current = index.catch_up_whole().await? == Freshness::Current;
    let read = index.ask(move |database| {
        let runs = database.unsettled_runs(partition, &numbers)?;
        // One that is not found may be of an app that is put off.
        let is_all = database.runs.put_off.apps.is_empty()
            || runs.len() == numbers.len() && runs.iter().all(|run| !database.is_put_off(&run.job));
        Ok((is_current && is_all).then_some(runs))
    });
    read.await
}

fn merge(pages: Vec<Page>, limit: usize) -> (Vec<Record>, Option<i64>) {
    // Below this, some slice has yet to be read.
    let mut before = pages.iter().filter_map(|(_, before)| *before).max();
    let mut records = Vec::from_iter(pages.into_iter().flat_map(|(records, _)| records));
    records.retain(|(key, _)| Some(*key) >= before);
    records.sort_by_key(|(key, _)| Reverse(*key));
    if records.len() > limit {
        records.truncate(limit);
        before = records.last().map(|(key, _)| *key);
    }
    (records.into_iter().map(|(_, record)| record).collect(), before)
}

impl Index {
    /// Catches up first. If there is no such run, it tells whether all that the journal has was searched.
    pub async fn run(&self, id: Uuid) -> Result<std::result::Result<Record, Freshness>> {
        let mut worst = Ok(Err(Freshness::Current));
        for answer in self.try_each(run, id).await {
            match answer {
                Ok(Ok(_)) => return answer,
                Ok(Err(Freshness::Current)) => {}
                _ => worst = worst.and(answer),
            }
        }
        worst
    }

    pub async fn runs_like(&self, short: ShortId) -> Result<Vec<Record>> {
        Ok(self.ask_each(runs_like, short).await?.concat())
    }

    /// The records, and the `before` of the next page if there is one.
    pub async fn runs(&self, filter: Filter) -> Result<(Vec<Record>, Option<i64>)> {
        let job = match (filter.apps.as_deref(), &filter.job) {
            (Some([app]), Some(name)) => JobKey::new(app, name).ok(),
            _ => None,
        };
        let limit = filter.limit;
        let pages = match job {
            Some(job) => vec![self.ask_about(&job, page, filter).await?],
            None => self.ask_each(page, filter).await?,
        };
        Ok(merge(pages, limit))
    }

    /// For each job, at most `limit` runs, newest first.
    pub async fn latest_runs(&self, jobs: &[JobKey], limit: usize, with_open: bool) -> Result<Vec<Vec<Record>>> {
        let mut found = Vec::new();
        for jobs in jobs.chunks(JOBS_PER_QUERY) {
            let jobs = Vec::from_iter(jobs.iter().map(|job| (job.clone(), limit, with_open)));
            found.extend(self.ask_about_each(latest_runs, jobs, |(job, ..)| job).await?);
        }
        Ok(found)
    }

    pub async fn views(&self, records: &[Record]) -> Result<Vec<Run>> {
        let notes = self.ask_about_each(notes, records.iter().map(Mention::of).collect(), |run| &run.job).await?;
        Ok(records.iter().zip(notes).map(|(record, notes)| notes.add_to(record)).collect())
    }

    /// `from` and `step` are whole minutes.
    pub async fn tallies(&self, apps: Apps, from: Timestamp, step: Period, steps: usize) -> Result<Vec<Tally>> {
        let slices = self.ask_each(tallies, (apps, from, step, steps)).await?;
        let add_up = |place: usize| {
            let (mut sum, mut lateness) = (Tally::default(), 0);
            for (tally, its_lateness) in slices.iter().map(|slice| &slice[place]) {
                tally.outcomes.iter().for_each(|(of, count)| *sum.outcomes.entry(of.clone()).or_default() += count);
                (sum.from, sum.started, lateness) = (tally.from, sum.started + tally.started, lateness + its_lateness);
                sum.most_lateness_ms = sum.most_lateness_ms.max(tally.most_lateness_ms);
            }
            Tally { mean_lateness_ms: lateness / sum.started.max(1), ..sum }
        };
        Ok((0..steps).map(add_up).collect())
    }

    /// For each job that has open failures, how many and the newest. The job with the newest comes first.
    pub async fn failing(&self, apps: Apps, limit: usize) -> Result<Vec<(u64, Record)>> {
        let mut found = self.ask_each(failing, (apps, limit)).await?.concat();
        keep_newest(&mut found, limit);
        Ok(found)
    }

    /// What an owner may have forgotten of a job's time `(after, through]`. `None` while the index is behind.
    pub async fn evidence(&self, id: &JobKey, range: (Timestamp, Timestamp)) -> Option<Evidence> {
        self.ask_about(id, evidence, (id.clone(), (range.0.max(Timestamp(0)), range.1))).await.ok()?
    }

    /// `None` while the index is behind.
    pub async fn unsettled_runs(&self, partition: u16, numbers: Vec<u64>) -> Option<Vec<state::Run>> {
        self.ask_slice(self.slice.with(partition), unsettled_runs, (partition, numbers)).await.ok()?
    }
}
