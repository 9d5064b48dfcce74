//! What each fact of a partition changes in the index.

use std::collections::BTreeSet;

use jetjob_engine::fact::Fact;
use jetjob_engine::journal::Position;
use jetjob_engine::state::{Pieces, Run};
use jetjob_protocol::{SmolStr, Timestamp};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::failures::{self, Failures};
use crate::open_runs::OpenRuns;
use crate::put_off::Scope;
use crate::record::Record;
use crate::signals::Signals;
use crate::table::{self, Writer};
use crate::{definitions, gaps, reruns};

/// What one pass knows of a partition.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Partition {
    /// The last entry that was folded.
    pub position: Option<Position>,
    pub generation: u32,
    pub gaps: gaps::Log,
    pub pieces: Pieces,
    /// A snapshot that is ahead of `position`, and the runs taken from it, which earlier facts leave alone.
    pub seed: Option<(Position, BTreeSet<u64>)>,
    /// The apps of open runs that were left to the other pass. It spares their facts a query.
    #[serde(skip)]
    left: FxHashMap<u64, SmolStr>,
}

/// Where a run goes once it has ended.
pub struct Folding<'a, 'b> {
    pub writer: &'a mut Writer<'b>,
    pub signals: &'a mut Signals,
    pub failures: &'a mut Failures,
}

impl Folding<'_, '_> {
    pub fn put(&mut self, record: &Record) -> anyhow::Result<()> {
        match self.writer.put(record)? {
            Some((key, replaced)) if replaced.as_ref() != Some(record) => self.written(key, replaced.as_ref(), record),
            _ => Ok(()),
        }
    }

    /// Figures and failures follow the rows, so that they agree with every list.
    fn written(&mut self, key: i64, replaced: Option<&Record>, record: &Record) -> anyhow::Result<()> {
        replaced.map_or(Ok(()), |replaced| self.signals.count(self.writer.sql, replaced, -1))?;
        self.signals.count(self.writer.sql, record, 1)?;
        self.failures.note(self.writer.sql, key, record)
    }
}

/// The partition and the time of a fact, and the apps for which it is folded.
type Origin<'a> = (u16, Timestamp, Scope<'a>);

impl Partition {
    pub fn apply(
        &mut self,
        fact: &Fact,
        origin: Origin,
        open: &mut OpenRuns,
        folding: &mut Folding,
    ) -> anyhow::Result<()> {
        let ((index, at, scope), sql) = (origin, folding.writer.sql);
        match fact {
            Fact::Created(created) if !scope.has(created.job.app()) => {
                self.left.insert(created.run, created.job.app().into());
            }
            Fact::Created(created) if !self.is_seeded(created.run) => {
                let run = Run::new(created, at);
                reruns::add(sql, &run)?;
                open.add(index, run);
            }
            Fact::Piece { offset, text } => self.pieces.add(*offset, text),
            Fact::Acted { reopened: Some(_), .. } => {
                // Its row stays until it ends again, and with it its failure.
                if let Some(run) = self.pieces.take().filter(|run| scope.has(run.job.app())) {
                    gaps::note_reopening(sql, index, &run)?;
                    if !self.is_seeded(run.number) {
                        open.add(index, Run { covers_after: None, ..run });
                    }
                }
            }
            Fact::StepBegan { run, step, .. } => {
                let run = open.change((index, *run));
                let is_approval =
                    |run: &&mut Run| run.steps().get(usize::from(*step)).is_some_and(|it| it.plan.approval);
                if let Some(job) = run.filter(is_approval).map(|run| run.job.clone()) {
                    open.look_again(&job, at);
                }
            }
            Fact::Skipped(skip) if scope.has(skip.job.app()) => {
                folding.put(&Record::Skip(skip.clone()))?;
                folding.signals.skipped(sql, skip, at)?;
            }
            Fact::Dismissed { job, runs, by, note } if scope.has(job.app()) => {
                failures::dismiss(sql, runs, by, note, at)?;
            }
            Fact::JobSaved { job, id, revision, since } => {
                definitions::add(sql, &id.clone().map_or_else(|| job.key(), Ok)?, *revision, *since, job)?;
            }
            Fact::AppPaused { app, paused, since } => Signals::app_paused(sql, index, app, *paused, *since)?,
            _ => {}
        }
        let mut outcome = Ok(());
        fact.change_runs(at, |number, change| {
            if outcome.is_ok() && !self.is_seeded(number) && self.left.get(&number).is_none_or(|app| scope.has(app)) {
                outcome = change_run(number, change, origin, open, folding);
            }
        });
        if let Fact::Ended { run, .. } = fact {
            self.left.remove(run);
        }
        outcome
    }

    /// With its snapshot.
    pub fn reached(&self) -> Option<Position> {
        self.position.max(self.seed.as_ref().map(|(position, _)| *position))
    }

    fn is_seeded(&self, number: u64) -> bool {
        self.seed.as_ref().is_some_and(|(_, numbers)| numbers.contains(&number))
    }
}

fn change_run(
    number: u64,
    change: &dyn Fn(&mut Run),
    (index, at, scope): Origin,
    open: &mut OpenRuns,
    folding: &mut Folding,
) -> anyhow::Result<()> {
    let sql = folding.writer.sql;
    let Some(run) = open.change((index, number)) else {
        if let Some(key) = table::find_unsettled(sql, index, number)?
            && let Record::Run(before) = table::read_row(sql, key)?
            && scope.has(before.job.app())
        {
            let mut run = before.clone();
            change(&mut run);
            gaps::note_end(sql, index, &run, false)?;
            let record = Record::Run(run);
            folding.writer.rewrite(key, &record)?;
            folding.written(key, Some(&Record::Run(before)), &record)?;
        }
        return Ok(());
    };
    if !scope.has(run.job.app()) {
        return Ok(());
    }
    let had_started = run.attempts().next().is_some();
    change(run);
    if !had_started && run.attempts().next().is_some() {
        folding.signals.started(sql, run, at)?;
    }
    if run.end.is_none() {
        return Ok(());
    }
    folding.signals.ended(sql, run)?;
    gaps::note_end(sql, index, run, true)?;
    open.remove(sql, (index, number))?.map_or(Ok(()), |record| folding.put(&record))
}
