//! Folds the journal into run history.

use std::collections::BTreeSet;
use std::sync::Arc;

use jetjob_engine::State;
use jetjob_engine::fact::Fact;
use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::state::Run;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::Connection;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::failures::{self, Failures};
use crate::file::{read_meta, write_meta};
use crate::metrics::RunMetrics;
use crate::names::Names;
use crate::progress::Place;
use crate::record::{Record, status_in};
use crate::signals::Signals;
use crate::table::{self, Table, Writer};
use crate::{definitions, gaps, reruns};

#[derive(Default, Serialize, Deserialize)]
struct Partition {
    /// The last entry that was folded.
    position: Option<Position>,
    generation: u32,
    gaps: gaps::Log,
    /// A snapshot that is ahead of `position`, and the runs taken from it, which earlier facts leave alone.
    seed: Option<(Position, BTreeSet<u64>)>,
    /// Runs that have not ended. A quick one is written only once, when it ends.
    #[serde(skip)]
    open: FxHashMap<u64, Open>,
    /// How many of them have changed since they were written.
    #[serde(skip)]
    unwritten: usize,
}

struct Open {
    record: Record,
    /// Of its row, once it has one.
    key: Option<i64>,
    is_written: bool,
}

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
    pub table: Table,
    pub signals: Signals,
    pub failures: Failures,
    partitions: Vec<Partition>,
}

impl Runs {
    pub fn load(sql: &Connection, count: u16, metrics: Arc<RunMetrics>, names: Names) -> anyhow::Result<Self> {
        let (place, mut partitions): (Place, Vec<Partition>) = read_meta(sql, "journal")?;
        partitions.resize_with(count.into(), Partition::default);
        let mut select =
            sql.prepare("SELECT key, lane, body FROM runs INDEXED BY runs_by_number WHERE number NOT NULL")?;
        for row in select.query_map([], |row| row.try_into())? {
            let (key, lane, body): (i64, i64, Vec<u8>) = row?;
            if !status_in(lane).has_ended() {
                let record = table::decode(sql, &body)?;
                let (partition, number) = (record.head().job.partition(count), record.head().number);
                partitions[usize::from(partition)]
                    .open
                    .insert(number, Open { record, key: Some(key), is_written: true });
            }
        }
        let (table, signals) = (Table::load(sql, count)?, Signals::load(sql, metrics, names)?);
        Ok(Self { place, table, signals, failures: Failures::load(sql)?, partitions })
    }

    pub fn clear(&mut self, sql: &Connection) -> anyhow::Result<()> {
        sql.execute_batch(
            "DELETE FROM runs; DELETE FROM segments; DELETE FROM hint_groups; DELETE FROM placements;
             DELETE FROM incidents; DELETE FROM suspects; DELETE FROM tallies; DELETE FROM tenures; DELETE FROM pauses;
             DELETE FROM gaps; DELETE FROM long_runs; DELETE FROM failures; DELETE FROM mended_ticks; DELETE FROM reruns;
             DELETE FROM meta WHERE name IN ('journal', 'marks');",
        )?;
        *self = Self::load(sql, self.partitions.len() as u16, self.signals.metrics(), self.signals.names.clone())?;
        Ok(())
    }

    pub fn open(&self) -> impl Iterator<Item = &Run> {
        self.partitions.iter().flat_map(|partition| partition.open.values()).filter_map(|open| match &open.record {
            Record::Run(run) => Some(run),
            _ => None,
        })
    }

    pub fn gaps(&self, job: &JobKey) -> &gaps::Log {
        &self.partitions[usize::from(job.partition(self.partitions.len() as u16))].gaps
    }

    /// Open runs that [`flush`](Self::flush) would write.
    pub fn unwritten(&self) -> usize {
        self.partitions.iter().map(|partition| partition.unwritten).sum()
    }

    /// Brings the rows of open runs, and the hints, up to date.
    pub fn flush(&mut self, sql: &Connection) -> anyhow::Result<()> {
        while self.flush_a_partition(sql)? {}
        self.table.store_hints(sql)
    }

    /// Returns whether any had open runs to write.
    pub fn flush_a_partition(&mut self, sql: &Connection) -> anyhow::Result<bool> {
        for (partition, index) in self.partitions.iter_mut().zip(0..) {
            partition.open.shrink_to(partition.open.len().max(1024) * 2);
            if std::mem::take(&mut partition.unwritten) > 0 {
                let mut writer = self.table.writer(sql)?;
                let mut changed = Vec::from_iter(partition.open.iter_mut().filter(|(_, open)| !open.is_written));
                changed.sort_unstable_by_key(|(number, _)| **number);
                changed.into_iter().try_for_each(|(_, open)| open.write(index, &mut writer))?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn save(&mut self, sql: &Connection) -> anyhow::Result<()> {
        self.flush(sql)?;
        self.table.save(sql)?;
        self.signals.flush(sql)?;
        write_meta(sql, "journal", &(self.place, &self.partitions))
    }

    pub fn fit(&self, partition: u16, entry: &Entry) -> Fit {
        let known = &self.partitions[usize::from(partition)];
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

    pub fn fold(&mut self, sql: &Connection, index: u16, sequence: u64, entry: &Entry) -> anyhow::Result<()> {
        self.signals.entry(sql, index, sequence, entry)?;
        let (partition, writer) = (&mut self.partitions[usize::from(index)], &mut self.table.writer(sql)?);
        partition.seed.take_if(|(position, _)| entry.position() > *position);
        if !entry.follows(partition.position) {
            partition.gaps.begin_anew(sql, index, entry.at)?;
        }
        for (fact, at) in entry.timed_facts() {
            partition.gaps.fold(sql, index, fact, at)?;
            let (signals, failures) = (&mut self.signals, &mut self.failures);
            partition.apply(fact, &mut Folding { index, at, writer, signals, failures })?;
            self.signals.next_fact();
        }
        (partition.position, partition.generation) = (Some(entry.position()), entry.generation);
        Ok(())
    }

    /// Takes what a snapshot knows of the entries that were trimmed unread.
    pub fn seed(&mut self, sql: &Connection, index: u16, position: Position, state: State) -> anyhow::Result<()> {
        let (partition, writer) = (&mut self.partitions[usize::from(index)], &mut self.table.writer(sql)?);
        if Some(position) <= partition.position {
            return Ok(());
        }
        // Those that the snapshot lacks have ended, and how is no longer on record.
        for key in partition.open.drain().filter_map(|(_, open)| open.key) {
            table::delete(sql, key)?;
        }
        partition.unwritten = 0;
        partition.gaps.last_command = state.commanded.back().copied();
        partition.seed = Some((position, state.runs.keys().copied().collect()));
        let mut records = Vec::new();
        for (job, known) in state.jobs {
            known.spec.iter().try_for_each(|spec| definitions::add(sql, &job, known.revision, state.time, spec))?;
            let digests = known.recent.into_iter().filter(|digest| !state.runs.contains_key(&digest.number));
            records.extend(digests.map(|digest| Record::Digest(job.clone(), digest)));
        }
        records.extend(state.runs.into_values().map(Record::Run));
        records.sort_unstable_by_key(|record| record.head().number);
        let (signals, failures) = (&mut self.signals, &mut self.failures);
        let mut folding = Folding { index, at: state.time, writer, signals, failures };
        for record in records {
            let key = folding.put(&record)?;
            if let Record::Run(run) = &record {
                reruns::add(sql, run)?;
            }
            if record.head().ended_at.is_none() {
                partition.open.insert(record.head().number, Open { record, key, is_written: true });
            }
        }
        Ok(())
    }
}

/// Where a fact is from, and where its outcome goes.
struct Folding<'a, 'b> {
    index: u16,
    at: Timestamp,
    writer: &'a mut Writer<'b>,
    signals: &'a mut Signals,
    failures: &'a mut Failures,
}

impl Folding<'_, '_> {
    fn put(&mut self, record: &Record) -> anyhow::Result<Option<i64>> {
        let Some((key, replaced)) = self.writer.put(self.index, record)? else { return Ok(None) };
        self.written(key, replaced.as_ref(), record).map(|()| Some(key))
    }

    fn rewrite(&mut self, key: i64, replaced: Option<&Record>, record: &Record) -> anyhow::Result<()> {
        self.writer.rewrite(key, self.index, record)?;
        self.written(key, replaced, record)
    }

    /// Figures and failures follow the rows, so that they agree with every list.
    fn written(&mut self, key: i64, replaced: Option<&Record>, record: &Record) -> anyhow::Result<()> {
        replaced.map_or(Ok(()), |replaced| self.signals.count(self.writer.sql, replaced, -1))?;
        self.signals.count(self.writer.sql, record, 1)?;
        self.failures.note(self.writer.sql, key, record)
    }
}

impl Partition {
    fn apply(&mut self, fact: &Fact, folding: &mut Folding) -> anyhow::Result<()> {
        let (index, at, sql) = (folding.index, folding.at, folding.writer.sql);
        match fact {
            Fact::Created(created) if !self.is_seeded(created.run) => {
                let run = Run::new(created, at);
                reruns::add(sql, &run)?;
                self.open.insert(created.run, Open { record: Record::Run(run), key: None, is_written: false });
                self.unwritten += 1;
            }
            Fact::Skipped(skip) => {
                folding.put(&Record::Skip(skip.clone()))?;
                folding.signals.skipped(sql, skip, at)?;
            }
            Fact::JobSaved { job, id, revision, since } => {
                definitions::add(sql, &id.clone().map_or_else(|| job.key(), Ok)?, *revision, *since, job)?;
            }
            Fact::Dismissed { runs, by, note, .. } => failures::dismiss(sql, runs, by, note, at)?,
            Fact::AppPaused { app, paused, since } => Signals::app_paused(sql, index, app, *paused, *since)?,
            _ => {}
        }
        let mut outcome = Ok(());
        fact.change_runs(at, |number, change| {
            if outcome.is_ok() && !self.is_seeded(number) {
                outcome = self.change(number, change, folding);
            }
        });
        outcome
    }

    fn is_seeded(&self, number: u64) -> bool {
        self.seed.as_ref().is_some_and(|(_, numbers)| numbers.contains(&number))
    }

    fn change(&mut self, number: u64, change: &dyn Fn(&mut Run), folding: &mut Folding) -> anyhow::Result<()> {
        let (index, sql) = (folding.index, folding.writer.sql);
        let Some(Open { record: Record::Run(run), is_written, .. }) = self.open.get_mut(&number) else {
            if let Some(key) = table::find_unsettled(sql, index, number)?
                && let Record::Run(before) = table::read_row(sql, key)?
            {
                let mut run = before.clone();
                change(&mut run);
                gaps::note_end(sql, index, &run, false)?;
                folding.rewrite(key, Some(&Record::Run(before)), &Record::Run(run))?;
            }
            return Ok(());
        };
        let had_started = run.attempts().next().is_some();
        change(run);
        if !had_started && run.attempts().next().is_some() {
            folding.signals.started(sql, run, folding.at)?;
        }
        folding.signals.ended(sql, run)?;
        if run.end.is_none() {
            self.unwritten += usize::from(std::mem::take(is_written));
            return Ok(());
        }
        gaps::note_end(sql, index, run, true)?;
        let Some(Open { record, key, is_written }) = self.open.remove(&number) else { return Ok(()) };
        self.unwritten -= usize::from(!is_written);
        match key {
            Some(key) => folding.rewrite(key, None, &record),
            None => folding.put(&record).map(drop),
        }
    }
}

impl Open {
    fn write(&mut self, partition: u16, writer: &mut Writer) -> anyhow::Result<()> {
        self.is_written = true;
        self.key = match self.key {
            Some(key) => return writer.rewrite(key, partition, &self.record),
            // A snapshot may have told how it ends. That record stays, and is counted already.
            None => writer.put(partition, &self.record)?.map(|(key, _)| key),
        };
        Ok(())
    }
}
