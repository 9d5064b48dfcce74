//! Tests of the index, on a file of its own and with no NATS.

mod files;
mod folding;
mod paging;
mod putting_off;
mod retention;
mod searching;
mod seeding;

use std::path::PathBuf;
use std::sync::Arc;

use jetjob_api::{Run, SkippedTicks, Status};
use jetjob_engine::fact::{Created, Ending, Fact, Holder, Skip, Source, Start};
use jetjob_engine::journal::{Entry, Position, Takeover};
use jetjob_engine::reason::StoredRouting;
use jetjob_engine::{Config, State};
use jetjob_format::STORAGE;
use jetjob_job::{Job, Route, StoredJob};
use jetjob_messages::{Choice, Code, Selection, Why};
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{ClusterInfo, JobKey, Timestamp};
use jetjob_schedule::Tz;
use tempfile::TempDir;
use uuid::Uuid;

use crate::database::Database;
use crate::filter::Filter;
use crate::fold::Fit;
use crate::put_off::Pass;

const START: Timestamp = Timestamp(1_800_000_000_000);
const MINUTE: i64 = 60_000;

fn cluster() -> ClusterInfo {
    ClusterInfo { format: jetjob_protocol::WIRE, id: Uuid::from_u128(7), partitions: 1, zone: "UTC".into() }
}

fn key(job: &str) -> JobKey {
    job.parse().unwrap()
}

fn job_named(job: &str) -> Job {
    Job { app: key(job).app().into(), name: key(job).name().into(), ..Job::default() }
}

/// An index, with small segments.
struct Bench {
    database: Database,
    directory: TempDir,
}

impl Bench {
    fn new() -> Self {
        Self::open(tempfile::tempdir().unwrap())
    }

    fn open(directory: TempDir) -> Self {
        let mut database = Database::open(&directory.path().join("index"), &cluster(), &Default::default()).unwrap();
        database.runs.table.segment_writes = 50;
        Self { database, directory }
    }

    fn path(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    /// Closes it with no commit, as a crash would.
    fn close(self) -> TempDir {
        self.directory
    }

    fn restart(mut self) -> Self {
        self.database.commit().unwrap();
        Self::open(self.close())
    }

    fn fit(&self, entry: &Entry) -> Fit {
        self.database.runs.fit(Pass::First, 0, entry)
    }

    fn fold(&mut self, entries: &[Entry]) {
        for entry in entries {
            if self.fit(entry) != Fit::Repeat {
                let sequence = entry.epoch * 1_000_000 + entry.batch + 1;
                self.database.runs.fold(&self.database.sql, (Pass::First, sequence), 0, entry).unwrap();
            }
        }
    }

    fn seed(&mut self, snapshot: (Position, State)) {
        self.database.runs.seed(&self.database.sql, (Pass::First, 0), 0, snapshot).unwrap();
    }

    fn save_job(&mut self, job: &str, exists: bool) {
        let stored = StoredJob::new(job_named(job), None, None, false);
        let value = exists.then(|| serde_json::to_vec(&stored).unwrap());
        self.database.record_job(&key(job), 1, Timestamp(0), &value.unwrap_or_default()).unwrap();
    }

    fn run(&mut self, run: Made) -> Option<Run> {
        self.database.run(run.id).unwrap().map(|record| record.view())
    }

    /// Follows the cursors to the end.
    fn list(&mut self, mut filter: Filter) -> Vec<Run> {
        let mut runs = Vec::new();
        loop {
            let (records, before) = self.database.runs(&filter).unwrap();
            assert!(records.len() == filter.limit || before.is_none() && records.len() < filter.limit);
            runs.extend(records.iter().map(|record| record.view()));
            let Some(before) = before else { return runs };
            filter.before = Some(before);
        }
    }

    fn all(&mut self) -> Vec<Run> {
        self.list(Filter { limit: 100, ..Filter::default() })
    }

    fn count(&self, table: &str) -> i64 {
        self.database.sql.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }
}

#[derive(Clone, Copy, Debug)]
struct Made {
    id: Uuid,
    number: u64,
}

impl Made {
    fn attempt(self) -> AttemptId {
        AttemptId { partition: 0, run: self.number, shard: 0, serial: 0 }
    }
}

/// One partition's journal, and the state that its owner would have.
struct Journal {
    entries: Vec<Entry>,
    state: State,
    now: Timestamp,
    counter: u64,
}

impl Journal {
    fn new(jobs: &[&str]) -> Self {
        let mut journal = Self { entries: Vec::new(), state: State::new(), now: START, counter: 0 };
        let saved = |job: &&str| Fact::JobSaved { job: Arc::new(job_named(job)), id: None, revision: 1, since: START };
        journal.write(jobs.iter().map(saved).collect());
        journal
    }

    fn write(&mut self, facts: Vec<Fact>) {
        let config = Config {
            partition: 0,
            partitions: 1,
            level: STORAGE,
            zone: Tz::UTC,
            seed: 0,
            least_tail_bytes: 0,
            tracer: None,
        };
        facts.iter().for_each(|fact| self.state.apply(fact, self.now, &config));
        self.entries.push(Entry {
            journal: STORAGE,
            epoch: 1,
            batch: self.entries.len() as u64,
            generation: 0,
            at: self.now,
            takeover: self.entries.is_empty().then(|| Takeover { admin: "admin".into(), follows: None }),
            snapshot: None,
            facts,
        });
    }

    fn snapshot(&self) -> (Position, State) {
        (self.entries.last().unwrap().position(), self.state.clone())
    }

    fn next(&mut self) -> Made {
        self.counter = (self.counter + 1).max(self.now.0 as u64 * 1000);
        Made { id: Uuid::new_v5(&Uuid::nil(), &self.counter.to_be_bytes()), number: self.counter }
    }

    fn create(&mut self, job: &str) -> Made {
        let run = self.next();
        let (id, job, due, source) = (run.id, key(job), Some(self.now - 3), Source::Schedule);
        self.write(vec![Fact::Created(Created { run: run.number, id, job, due, shards: 1, source, origin: None })]);
        run
    }

    fn start(&mut self, run: Made) {
        let holder = Arc::new(Holder { instance: "41f2936483935557a67b".into(), name: "worker-1".into(), nonce: 9 });
        let selection =
            Selection { considered: vec!["worker-1".into(), "worker-2".into()], ..Selection::new(Choice::AskedFirst) };
        let routing = Some(Arc::new(StoredRouting { route: Route::Queue, selection }));
        let attempts = vec![Start { attempt: run.attempt(), token: self.next().number, revision: 1 }];
        self.write(vec![Fact::Started { holder, routing, attempts }]);
    }

    fn end(&mut self, run: Made, status: Status) {
        let finished = Fact::Finished { attempt: run.attempt(), ending: ending(status), retry_at: None };
        self.write(vec![finished, ended(run, status)]);
    }

    fn correct(&mut self, run: Made, status: Status) {
        let (attempt, executor) = (run.attempt(), "41f2936483935557a67b".into());
        self.write(vec![Fact::Corrected { attempt, executor, nonce: 9, ending: ending(status) }, ended(run, status)]);
    }

    fn run(&mut self, job: &str, status: Status) -> Made {
        let run = self.create(job);
        if status != Status::Waiting {
            self.start(run);
        }
        if status.has_ended() {
            self.end(run, status);
        }
        run
    }

    fn skip(&mut self, job: &str, record: Made, created_at: Timestamp, count: u64) {
        self.write(vec![Fact::Skipped(Box::new(Skip {
            number: record.number,
            id: record.id,
            job: key(job),
            created_at,
            reason: Why::CatchingUp.into(),
            ticks: Some(SkippedTicks { from: created_at, through: self.now, count }),
            source: Source::Schedule,
            origin: None,
        }))]);
    }

    fn wait(&mut self, millis: i64) {
        self.now = self.now + millis;
    }
}

fn ending(status: Status) -> Ending {
    let reason = (status != Status::Succeeded).then(|| Why::HandlerFailed { said: "账单 is wrong".into() }.into());
    Ending { message: "done".into(), ..Ending::new(status, reason) }
}

fn ended(run: Made, status: Status) -> Fact {
    Fact::Ended { run: run.number, status, reason: ending(status).reason, children: None }
}

fn ids(runs: &[Run]) -> Vec<Uuid> {
    runs.iter().map(|run| run.id).collect()
}
