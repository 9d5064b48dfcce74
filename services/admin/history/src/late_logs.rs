//! Where the log lines are that came long after their run had ended, or under a wrong subject.
//!
//! A job's runs share one subject, and nothing marks the end of a run's lines. Without these notes, a reader
//! would have to go through all that the job has written since.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use async_nats::Subject;
use jetjob_admin_sqlite::{read_meta, write_meta};
use jetjob_jetstream::subjects::{self, LOGS_STREAM};
use jetjob_jetstream::{Item, Start, StoredMessage};
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Connection, OptionalExtension};
use serde::Deserialize;
use tokio::time::{sleep, timeout_at};
use tracing::debug;
use uuid::Uuid;

use crate::database::Database;
use crate::filter::Filter;
use crate::index::{Index, IndexError};
use crate::names::Names;
use crate::progress::{Freshness, Place};
use crate::record::{Record, first_key_at};
use crate::search;

/// Covers a log that trails its result, and an admin's clock that differs from the server's.
const LATE_AFTER_MS: i64 = 16_000;
const GATHER_FOR: Duration = Duration::from_secs(1);
const MOST_GATHERED: usize = 5000;
/// The index works on these for this long, and is then left alone for as long.
const TURN: Duration = Duration::from_millis(20);
const SUBJECT_BYTES: usize = 255;
const META: &str = "logs";

/// Some of a run's lines, in one message.
struct Chunk {
    run: Uuid,
    subject: Subject,
    sequence: u64,
    stored_at: Timestamp,
}

impl Record {
    /// When its last result came, a late one included. `None` while it is open.
    pub fn settled_at(&self) -> Option<Timestamp> {
        let last_result = match self {
            Self::Run(run) => run.attempts().filter_map(|attempt| Some(attempt.ended.as_ref()?.1)).max(),
            _ => None,
        };
        self.head().ended_at.and(self.head().ended_at.max(last_result))
    }

    /// An attempt writes under the name that its job had at its start, in the app of its executor.
    pub(crate) fn log_names(&self, names: &Names) -> Vec<JobKey> {
        let mut all = names.all_of(&names.id_of(self.head().job));
        let apps = self.run().into_iter().flat_map(|run| run.steps()).filter_map(|step| step.plan.app.as_ref());
        let elsewhere = apps.flat_map(|app| all.iter().filter_map(move |name| JobKey::new(app, name.name()).ok()));
        let mut elsewhere = BTreeSet::from_iter(elsewhere);
        elsewhere.retain(|name| !all.contains(name));
        all.extend(elsewhere);
        all
    }

    pub fn is_log_late(&self, stored_at: Timestamp) -> bool {
        self.settled_at().is_some_and(|settled_at| stored_at - settled_at > LATE_AFTER_MS)
    }
}

/// The first sequence from `from` on that has late lines of the run, or has not been looked at yet.
pub async fn next_late_log(index: Index, (run, from): (Uuid, u64)) -> Result<u64, IndexError> {
    index.jobs(move |sql| next(sql, run, from)).await
}

fn next(sql: &Connection, run: Uuid, from: u64) -> anyhow::Result<u64> {
    let mut select = sql.prepare_cached("SELECT min(sequence) FROM late_logs WHERE run = ? AND sequence >= ?")?;
    let noted: Option<i64> = select.query_row((run.as_bytes(), from as i64), |row| row.get(0))?;
    Ok(noted.map_or(from.max(read_meta::<Place>(sql, META)?.sequence + 1), |sequence| sequence as u64))
}

/// A subject of the run's app that had lines of it, and is not its job's.
pub fn misplaced(sql: &Connection, run: Uuid) -> anyhow::Result<Option<String>> {
    let mut select = sql.prepare_cached("SELECT subject FROM misplaced_logs WHERE run = ?")?;
    Ok(select.query_row([run.as_bytes()], |row| row.get(0)).optional()?)
}

pub async fn note_late_logs(index: Index) {
    loop {
        let Err(cause) = keep_up(&index).await;
        debug!("looking for late logs: {cause}");
        sleep(GATHER_FOR).await;
    }
}

async fn keep_up(index: &Index) -> anyhow::Result<std::convert::Infallible> {
    let mut noted: Place = index.jobs(|sql| read_meta(sql, META)).await?;
    let start = Start { after: noted.sequence, incarnation: Some(noted.incarnation) };
    let (mut items, mut read) = (index.store.read(LOGS_STREAM, vec!["jetjob.log.*.*".into()], start), noted);
    loop {
        let (mut chunks, deadline) = (VecDeque::new(), tokio::time::Instant::now() + GATHER_FOR);
        while chunks.len() < MOST_GATHERED
            && let Ok(item) = timeout_at(deadline, items.recv()).await
        {
            match item {
                Some(Item::Opened(extent)) => read.incarnation = extent.incarnation,
                Some(Item::Message(message)) => {
                    read.sequence = message.sequence;
                    chunks.extend(chunks_of(message));
                }
                Some(Item::CaughtUp(_)) => {}
                Some(Item::Restarted) | None => {
                    let clear = "DELETE FROM late_logs; DELETE FROM meta WHERE name = 'logs';";
                    index.jobs(|sql| Ok(sql.execute_batch(clear)?)).await?;
                    bail!("{LOGS_STREAM} was replaced or has moved back");
                }
            }
        }
        // A run whose end the index has yet to see would pass for open.
        while !chunks.is_empty()
            && (!matches!(index.catch_up_whole().await, Ok(Freshness::Current)) || index.has_put_off())
        {
            sleep(GATHER_FOR).await;
        }
        while noted != read {
            let turn = move |database: &mut Database| Ok((database.note_late(&mut chunks, noted, read), chunks));
            let outcome;
            (outcome, chunks) = index.ask(turn).await?;
            noted = outcome?;
            sleep(TURN).await;
        }
    }
}

fn chunks_of(StoredMessage { subject, payload, sequence, stored_at }: StoredMessage) -> impl Iterator<Item = Chunk> {
    #[derive(Deserialize)]
    struct Head {
        run_id: Uuid,
    }
    let heads: Vec<Head> = serde_json::from_slice(&payload).unwrap_or_default();
    heads.into_iter().map(move |head| Chunk { run: head.run_id, subject: subject.clone(), sequence, stored_at })
}

impl Database {
    /// Takes one turn at the chunks between two places, and returns how far it got.
    fn note_late(&mut self, chunks: &mut VecDeque<Chunk>, from: Place, to: Place) -> anyhow::Result<Place> {
        ensure!(read_meta::<Place>(&self.sql, META)? == from, "the index was built anew");
        self.prepare(&Filter::default())?;
        let began = Instant::now();
        while began.elapsed() < TURN
            && let Some(Chunk { run, subject, sequence, stored_at }) = chunks.pop_front()
        {
            let before = Some(first_key_at(stored_at + LATE_AFTER_MS));
            let open = self.runs.open.by_id(run).map(|(_, record)| record);
            let ended = open.is_none().then(|| search::by_id(&self.sql, &self.runs.table, run, before));
            let ended = ended.transpose()?.flatten();
            let Some(record) = open.or(ended.as_ref()) else { continue };
            let job = record.head().job;
            let is_late = ended.as_ref().is_some_and(|record| record.is_log_late(stored_at));
            let is_in_place = *subject == subjects::log(&self.names.name_of(job))
                || record.log_names(&self.names).iter().any(|name| *subject == subjects::log(name));
            if is_in_place && is_late {
                let mut insert = self.sql.prepare_cached("REPLACE INTO late_logs VALUES (?, ?, ?)")?;
                insert.execute((run.as_bytes(), sequence as i64, stored_at.0))?;
            } else if !is_in_place && subject.split('.').nth(2) == Some(self.names.name_of(job).app()) {
                let mut insert = self.sql.prepare_cached("REPLACE INTO misplaced_logs VALUES (?, ?, ?)")?;
                insert.execute((
                    run.as_bytes(),
                    &subject[..subject.floor_char_boundary(SUBJECT_BYTES)],
                    stored_at.0,
                ))?;
            }
        }
        let reached = Place { sequence: chunks.front().map_or(to.sequence, |next| next.sequence - 1), ..to };
        write_meta(&self.sql, META, &reached).map(|()| reached)
    }
}
