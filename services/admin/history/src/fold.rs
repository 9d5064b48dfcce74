//! Folds the journal into run history.

use jetjob_admin_sqlite::{read_meta, write_meta};
use jetjob_api::Resolution;
use jetjob_engine::State;
use jetjob_engine::journal::{Entry, Position};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use rusqlite::Connection;

use crate::facts::{Folding, Partition};
use crate::failures::{self, Failures};
use crate::names::Names;
use crate::open_runs::OpenRuns;
use crate::progress::Place;
use crate::put_off::{Pass, PutOff, Scope};
use crate::record::Record;
use crate::signals::Signals;
use crate::table::Table;
use crate::{definitions, gaps, reruns};

const LIST_AFTER_MS: i64 = 2000;

/// How an entry stands to those folded so far.
#[derive(Debug, PartialEq)]
pub enum Fit {
    Next,
    Repeat,
    /// Entries before it were trimmed unread.
    AfterGap,
    /// The journal has lost entries that may be in the index.
    Diverged,
}

pub struct Runs {
    pub place: Place,
    /// Of the latest entry.
    pub time: Timestamp,
    pub open: OpenRuns,
    pub table: Table,
    pub signals: Signals,
    pub failures: Failures,
    pub put_off: PutOff,
    /// For each pass. The second has none while no app is put off.
    partitions: [Vec<Partition>; 2],
}

impl Runs {
    pub fn load(sql: &Connection, count: u16, names: Names) -> anyhow::Result<Self> {
        let (place, time, mut first): (Place, Timestamp, Vec<Partition>) = read_meta(sql, "journal")?;
        first.resize_with(count.into(), Partition::default);
        let (put_off, second) = read_meta(sql, "put off")?;
        let (open, table) = (OpenRuns::load(sql, count)?, Table::load(sql, count)?);
        let (signals, failures) = (Signals::load(sql, names)?, Failures::load(sql)?);
        Ok(Self { place, time, open, table, signals, failures, put_off, partitions: [first, second] })
    }

    pub fn clear(&mut self, sql: &Connection) -> anyhow::Result<()> {
        sql.execute_batch(
            "DELETE FROM runs; DELETE FROM open_runs; DELETE FROM app_histories; DELETE FROM hint_groups;
             DELETE FROM texts; DELETE FROM placements;
             DELETE FROM incidents; DELETE FROM suspects; DELETE FROM tallies; DELETE FROM tenures; DELETE FROM pauses;
             DELETE FROM gaps; DELETE FROM long_runs; DELETE FROM failures; DELETE FROM mended_ticks; DELETE FROM reruns;
             DELETE FROM meta WHERE name IN ('journal', 'put off', 'archive');",
        )?;
        let segment_bytes = self.table.segment_bytes;
        *self = Self::load(sql, self.partitions[0].len() as u16, self.signals.names.clone())?;
        self.table.segment_bytes = segment_bytes;
        Ok(())
    }

    pub fn gaps(&self, job: &JobKey) -> &gaps::Log {
        let partitions = &self.partitions[usize::from(self.put_off.apps.contains_key(job.app()))];
        &partitions[usize::from(job.partition(partitions.len() as u16))].gaps
    }

    pub fn save(&mut self, sql: &Connection) -> anyhow::Result<()> {
        self.open.save(sql)?;
        self.table.save(sql)?;
        self.signals.flush(sql, self.time)?;
        write_meta(sql, "put off", &(&self.put_off, &self.partitions[1]))?;
        write_meta(sql, "journal", &(self.place, self.time, &self.partitions[0]))
    }

    /// Leaves the app's facts after the present place to the second pass.
    pub fn put_off(&mut self, app: SmolStr) {
        if self.put_off.apps.is_empty() {
            (self.put_off.sequence, self.put_off.time) = (self.place.sequence, self.time);
            self.partitions[1] = self.partitions[0].clone();
        }
        self.put_off.apps.entry(app).or_insert(self.place.sequence + 1);
    }

    /// Ends the second pass, if it has caught up with the first.
    pub fn rejoin(&mut self) {
        let [first, second] = &mut self.partitions;
        let is_level = |(first, second): (&Partition, &Partition)| {
            first.position == second.position && second.reached() == second.position
        };
        if first.iter().zip(&*second).all(is_level) {
            first.iter_mut().zip(std::mem::take(second)).for_each(|(first, second)| first.gaps.join(&second.gaps));
            self.put_off = PutOff::default();
        }
    }

    /// It has every app's facts up to here.
    pub fn complete(&self) -> (u64, Timestamp) {
        let PutOff { apps, sequence, time } = &self.put_off;
        if apps.is_empty() { (self.place.sequence, self.time) } else { (*sequence, *time) }
    }

    pub fn fit(&self, pass: Pass, partition: u16, entry: &Entry) -> Fit {
        let known = &self.partitions[pass as usize][usize::from(partition)];
        let forks = entry.takeover.as_ref().is_some_and(|takeover| takeover.follows < known.position);
        if entry.follows(known.position) {
            Fit::Next
        } else if Some(entry.position()) <= known.position {
            Fit::Repeat
        } else if known.position.is_some() && (forks || entry.generation > known.generation) {
            Fit::Diverged
        } else {
            Fit::AfterGap
        }
    }

    /// Whether it has what a snapshot at this position would tell.
    pub fn has_reached(&self, pass: Pass, partition: u16, position: Position) -> bool {
        self.partitions[pass as usize][usize::from(partition)].reached() >= Some(position)
    }

    pub fn fold(
        &mut self,
        sql: &Connection,
        (pass, sequence): (Pass, u64),
        index: u16,
        entry: &Entry,
    ) -> anyhow::Result<()> {
        self.signals.entry(sql, index, sequence, entry)?;
        let (partition, scope) =
            (&mut self.partitions[pass as usize][usize::from(index)], Scope { put_off: &self.put_off, pass, sequence });
        let mut writer = self.table.writer(sql)?;
        partition.seed.take_if(|(position, _)| entry.position() > *position);
        if !entry.follows(partition.position) {
            partition.gaps.begin_anew(sql, index, scope, entry.at)?;
        }
        for (fact, at) in entry.timed_facts() {
            partition.gaps.fold(sql, index, scope, fact, at)?;
            let (writer, signals, failures) = (&mut writer, &mut self.signals, &mut self.failures);
            partition.apply(fact, (index, at, scope), &mut self.open, &mut Folding { writer, signals, failures })?;
            self.signals.next_fact();
        }
        drop(writer);
        (partition.position, partition.generation) = (Some(entry.position()), entry.generation);
        // The others have most likely ended by the time that anyone asks.
        self.open.list(entry.at - LIST_AFTER_MS);
        self.reach(pass, entry.at);
        Ok(())
    }

    pub fn reach(&mut self, pass: Pass, time: Timestamp) {
        *if pass == Pass::First { &mut self.time } else { &mut self.put_off.time } = time;
    }

    /// Takes what a snapshot knows of the entries that were trimmed unread.
    pub fn seed(
        &mut self,
        sql: &Connection,
        (pass, sequence): (Pass, u64),
        index: u16,
        (position, mut state): (Position, State),
    ) -> anyhow::Result<()> {
        let (partition, scope) =
            (&mut self.partitions[pass as usize][usize::from(index)], Scope { put_off: &self.put_off, pass, sequence });
        let writer = &mut self.table.writer(sql)?;
        // Those that the snapshot lacks have ended, and how is no longer on record.
        self.open.clear(sql, index, scope)?;
        state.runs.retain(|_, run| scope.has(run.job.app()));
        partition.gaps.last_command = state.commanded.back().copied();
        partition.pieces = state.pieces;
        partition.seed = Some((position, state.runs.keys().copied().collect()));
        let mut records = Vec::new();
        for (job, known) in state.jobs.iter().filter(|(job, _)| scope.has(job.app())) {
            known.definition(job).map_or(Ok(()), |it| definitions::add(sql, job, known.revision, state.time, &it))?;
            let digests = known.recent.iter().filter(|digest| !state.runs.contains_key(&digest.number));
            records.extend(digests.map(|digest| Record::Digest(job.clone(), digest.clone())));
        }
        records.extend(state.runs.into_values().map(Record::Run));
        records.sort_unstable_by_key(|record| record.head().number);
        let (signals, failures) = (&mut self.signals, &mut self.failures);
        let mut folding = Folding { writer, signals, failures };
        for record in records {
            if let Record::Run(run) = &record {
                reruns::add(sql, run)?;
            }
            match record {
                Record::Run(run) if run.end.is_none() => self.open.add(index, run),
                ended => folding.put(&ended)?,
            }
        }
        Ok(())
    }

    /// Takes a run from the archive, with what had closed it if it failed.
    pub fn restore(
        &mut self,
        sql: &Connection,
        record: &Record,
        resolution: Option<&Resolution>,
    ) -> anyhow::Result<()> {
        let (signals, failures) = (&mut self.signals, &mut self.failures);
        Folding { writer: &mut self.table.writer(sql)?, signals, failures }.put(record)?;
        if let Record::Run(run) = record {
            reruns::add(sql, run)?;
        }
        if resolution.is_some()
            && let Some((key, _)) = failures::find(sql, record.work().first())?
        {
            failures::set(sql, key, resolution)?;
        }
        Ok(())
    }
}
