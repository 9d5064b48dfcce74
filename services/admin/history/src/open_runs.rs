//! The runs that have not ended. They are in memory, so a backlog costs the index no writes, and a quick run only one.

use std::collections::{BTreeSet, VecDeque};

use jetjob_engine::state::{ByNumber, Run};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};
use uuid::Uuid;

use crate::codec;
use crate::put_off::Scope;
use crate::record::{Record, number_column};
use crate::table;

/// A job with this many open runs is crowded.
pub const CROWD: usize = 1000;

/// A partition and a run's number.
type Place = (u16, u64);

pub struct OpenRuns {
    partitions: Vec<ByNumber<Open>>,
    /// Those that are not listed yet, oldest first. Most end before anyone looks for them.
    fresh: VecDeque<(Timestamp, Place)>,
    by_id: FxHashMap<Uuid, Place>,
    by_key: BTreeSet<(i64, Place)>,
    by_job: FxHashMap<JobKey, OfJob>,
    /// By app: when the runs of each job may next be past a limit.
    looks: FxHashMap<SmolStr, BTreeSet<(Timestamp, JobKey)>>,
    crowded: FxHashSet<JobKey>,
}

struct Open {
    record: Record,
    is_listed: bool,
    /// It has a row, and whether that is up to date.
    row: Option<bool>,
}

struct OfJob {
    partition: u16,
    numbers: BTreeSet<u64>,
    look_at: Timestamp,
}

impl OpenRuns {
    pub fn load(sql: &Connection, count: u16) -> anyhow::Result<Self> {
        let (fresh, by_id, by_key, by_job, looks, crowded) = Default::default();
        let partitions = (0..count).map(|_| ByNumber::default()).collect();
        let mut open = Self { partitions, fresh, by_id, by_key, by_job, looks, crowded };
        for body in sql.prepare("SELECT body FROM open_runs")?.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
            let record = table::decode(sql, &body?)?;
            open.put(record.head().job.partition(count), record, Some(true));
        }
        Ok(open)
    }

    pub fn save(&mut self, sql: &Connection) -> anyhow::Result<()> {
        let (mut replace, mut bytes) = (sql.prepare_cached("REPLACE INTO open_runs VALUES (?, ?)")?, Vec::new());
        for (runs, partition) in self.partitions.iter_mut().zip(0..) {
            runs.shrink_to(runs.len().max(1024) * 2);
            let mut changed = Vec::from_iter(runs.iter_mut().filter(|(_, open)| open.row != Some(true)));
            changed.sort_unstable_by_key(|(number, _)| **number);
            for (number, open) in changed {
                codec::encode(&open.record, &mut bytes, |_| Ok(None))?;
                replace.execute((number_column(partition, *number), &bytes))?;
                open.row = Some(true);
            }
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.partitions.iter().map(ByNumber::len).sum()
    }

    pub fn add(&mut self, partition: u16, run: Run) {
        self.put(partition, Record::Run(run), None);
    }

    fn put(&mut self, partition: u16, record: Record, row: Option<bool>) {
        let head = record.head();
        self.fresh.push_back((head.created_at, (partition, head.number)));
        self.partitions[usize::from(partition)].insert(head.number, Open { record, is_listed: false, row });
    }

    pub fn change(&mut self, (partition, number): Place) -> Option<&mut Run> {
        let open = self.partitions[usize::from(partition)].get_mut(&number)?;
        open.row = open.row.and(Some(false));
        if let Record::Run(run) = &mut open.record { Some(run) } else { None }
    }

    pub fn remove(&mut self, sql: &Connection, place @ (partition, number): Place) -> anyhow::Result<Option<Record>> {
        let Some(Open { record, is_listed, row }) = self.partitions[usize::from(partition)].remove(&number) else {
            return Ok(None);
        };
        if row.is_some() {
            sql.prepare_cached("DELETE FROM open_runs WHERE number = ?")?
                .execute([number_column(partition, number)])?;
        }
        let head = record.head();
        if is_listed && let Some(job) = self.by_job.get_mut(head.job) {
            self.by_id.remove(&head.id);
            self.by_key.remove(&(head.key(partition, self.partitions.len() as u16), place));
            job.numbers.remove(&number);
            if job.numbers.len() == CROWD - 1 {
                self.crowded.remove(head.job);
            } else if job.numbers.is_empty() {
                self.looks.entry(head.job.app().into()).or_default().remove(&(job.look_at, head.job.clone()));
                self.by_job.remove(head.job);
            }
        }
        Ok(Some(record))
    }

    pub fn clear(&mut self, sql: &Connection, partition: u16, scope: Scope) -> anyhow::Result<()> {
        let runs = self.partitions[usize::from(partition)].values().map(|open| open.record.head());
        let numbers = Vec::from_iter(runs.filter(|head| scope.has(head.job.app())).map(|head| head.number));
        numbers.into_iter().try_for_each(|number| self.remove(sql, (partition, number)).map(drop))
    }

    /// Lets the methods below find the runs that were made before this time.
    pub fn list(&mut self, before: Timestamp) {
        let count = self.partitions.len() as u16;
        while let Some((made_at, place @ (partition, number))) = self.fresh.pop_front_if(|(at, _)| *at < before) {
            let Some(open) = self.partitions[usize::from(partition)].get_mut(&number) else { continue };
            let head = open.record.head();
            self.by_id.insert(head.id, place);
            self.by_key.insert((head.key(partition, count), place));
            let job = self.by_job.entry(head.job.clone()).or_insert_with(|| {
                self.looks.entry(head.job.app().into()).or_default().insert((made_at, head.job.clone()));
                OfJob { partition, numbers: BTreeSet::new(), look_at: made_at }
            });
            job.numbers.insert(number);
            self.crowded.extend((job.numbers.len() == CROWD).then(|| head.job.clone()));
            open.is_listed = true;
        }
    }

    /// With its key.
    fn get(&self, (partition, number): Place) -> (i64, &Record) {
        let record = &self.partitions[usize::from(partition)][&number].record;
        (record.head().key(partition, self.partitions.len() as u16), record)
    }

    pub fn by_id(&self, id: Uuid) -> Option<(i64, &Record)> {
        self.by_id.get(&id).map(|place| self.get(*place))
    }

    pub fn ids(&self) -> impl Iterator<Item = Uuid> {
        self.by_id.keys().copied()
    }

    /// Highest key first.
    pub fn before(&self, key: i64) -> impl Iterator<Item = (i64, &Record)> {
        self.by_key.range(..(key, (0, 0))).rev().map(|(_, place)| self.get(*place))
    }

    /// Latest first.
    pub fn of_job(&self, id: &JobKey) -> impl Iterator<Item = (i64, &Record)> + use<'_> {
        let places = |job: &'_ OfJob| Vec::from_iter(job.numbers.iter().rev().map(|number| (job.partition, *number)));
        self.by_job.get(id).map(places).into_iter().flatten().map(|place| self.get(place))
    }

    pub fn runs_of(&self, id: &JobKey) -> impl Iterator<Item = &Run> + use<'_> {
        self.of_job(id).filter_map(|(_, record)| record.run())
    }

    /// Listed or not.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.partitions.iter().flat_map(ByNumber::values).filter_map(|open| open.record.run())
    }

    pub fn crowded(&self) -> impl Iterator<Item = &JobKey> {
        self.crowded.iter()
    }

    /// At most so many of each app.
    pub fn to_look_at(&self, now: Timestamp, most: usize) -> impl Iterator<Item = &JobKey> {
        let looks = self.looks.values().flat_map(move |it| it.iter().take_while(move |(at, _)| *at <= now).take(most));
        looks.map(|(_, job)| job)
    }

    pub fn look_again(&mut self, id: &JobKey, at: Timestamp) {
        if let Some(job) = self.by_job.get_mut(id) {
            let looks = self.looks.entry(id.app().into()).or_default();
            looks.remove(&(std::mem::replace(&mut job.look_at, at), id.clone()));
            looks.insert((at, id.clone()));
        }
    }
}
