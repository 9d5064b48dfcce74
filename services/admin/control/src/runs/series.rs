//! A run with its reruns, and what may follow them.

use std::sync::Arc;

use jetjob_admin_history::{Database, Index, IndexError, Record};
use jetjob_api::{RerunRequest, Resolution, Run, Status};
use jetjob_engine::command::Evidence;
use jetjob_engine::fact::Origin;
use jetjob_engine::rerun_id;
use jetjob_messages::{Reason, StepWhy, Why};
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::commands::check_texts;
use crate::failure::{Failure, Result};
use crate::operations::Operations;

/// A run and what has followed it, all as of one moment in the index.
#[derive(Serialize, Deserialize)]
pub struct Series {
    record: Record,
    pub view: Run,
    /// Its last rerun, or else itself.
    pub latest: Record,
    /// Its last rerun has been removed, so what is left to do is not known.
    is_cut_short: bool,
    pub evidence: Evidence,
}

/// `None` while the index is behind.
pub async fn series(
    index: Index,
    (id, run, due): (JobKey, Uuid, Option<Timestamp>),
) -> Result<Option<Series>, IndexError> {
    index.ask_current(id, move |it, id, is_current| Ok(Series::read(it, id, run, due)?.filter(|_| is_current))).await
}

impl Operations {
    pub(super) async fn series(&self, id: &JobKey, run: Uuid, due: Option<Timestamp>) -> Result<Series> {
        let found = self.index.ask_about(id, series, (id.clone(), run, due)).await?;
        found.ok_or_else(|| self.refusal(Reason::new(Why::IndexBehind)))
    }
}

impl Series {
    fn read(database: &mut Database, job: &JobKey, run: Uuid, due: Option<Timestamp>) -> anyhow::Result<Option<Self>> {
        let Some(record) = database.run(run)? else { return Ok(None) };
        let view = database.view(&record)?;
        let latest = database.latest_rerun(record.work().first())?.map(|id| database.run(id)).transpose()?;
        let (is_cut_short, latest) = (latest == Some(None), latest.flatten());
        let evidence = database.evidence(job, due.or(view.tick()).map(|due| (due - 1, due)))?;
        Ok(Some(Self { latest: latest.unwrap_or_else(|| record.clone()), is_cut_short, record, view, evidence }))
    }

    /// The run that has done its work.
    fn done_by(&self) -> Option<Uuid> {
        match self.view.resolution {
            Some(Resolution::Mended { run_id, .. }) => Some(run_id),
            _ => [self.record.head(), self.latest.head()]
                .iter()
                .find(|it| it.status == Status::Succeeded)
                .map(|it| it.id),
        }
    }

    /// Only the last run of a series knows what is left to do.
    pub fn check_resume(&self) -> Result<(), Why> {
        let (own, latest) = (self.record.head().id, self.latest.head());
        match self.done_by().filter(|run| *run != own) {
            Some(run) => Err(Why::WorkDone { run }),
            None if self.is_cut_short => Err(Why::OnlyOutcomeKept),
            None if latest.id == own => Ok(()),
            None if latest.status.has_ended() => Err(StepWhy::HasRerun { run: latest.id }.into()),
            None => Err(Why::WorkUnderWay { run: latest.id }),
        }
    }

    /// The new run's ID. Another tick, and work that is forced a second time, begin a series of their own.
    pub fn next_id(&self, job: &JobKey, request: &RerunRequest) -> Result<(Uuid, bool), Why> {
        let latest = self.latest.head();
        match self.done_by() {
            _ if request.scheduled_at.is_some() => Ok((Uuid::new_v4(), true)),
            _ if !latest.status.has_ended() => Err(Why::WorkUnderWay { run: latest.id }),
            Some(_) if request.force => Ok((Uuid::new_v4(), true)),
            Some(run) => Err(Why::WorkDone { run }),
            None if self.is_cut_short => Err(Why::OnlyOutcomeKept),
            None => Ok((rerun_id(job, latest.id), false)),
        }
    }

    /// `first` is the new run's ID, if it begins a series.
    pub fn origin(&self, by: &str, request: &RerunRequest, first: Option<Uuid>) -> Result<Origin> {
        let RerunRequest { params, executor, scheduled_at, parent_result, all_shards, force, note } = request.clone();
        let (view, mut origin) = (&self.view, self.record.work().rerun(by.into()));
        let (Some(by_hand), Some(repeat)) = (&mut origin.by_hand, &mut origin.repeat) else {
            unreachable!("it is a rerun")
        };
        (by_hand.params, by_hand.note) = (params.or(view.params.clone()), note);
        if by_hand.params.is_none() && view.all_attempts().next().is_some() {
            return Err(Failure::field("params", "those that the run had are no longer on record, so give them"));
        }
        by_hand.executor = executor.or(by_hand.executor.take()).filter(|executor| !executor.is_empty());
        if force || scheduled_at.is_some() {
            (by_hand.force, repeat.keyed_by) = (force, None);
        }
        if let Record::Run(latest) = &self.latest {
            latest.pass_on_shards(repeat);
        }
        if all_shards || force || first.is_some() {
            repeat.done.clear();
        }
        repeat.first = first.unwrap_or(repeat.first);
        check_texts(by_hand)?;
        match (&mut origin.parent, parent_result) {
            (Some(_), _) if scheduled_at.is_some() => Err(Failure::field("scheduled_at", "a child has its parent's")),
            (None, Some(_)) => Err(Failure::field("parent_result", "the run has no parent")),
            (_, Some(result)) if result.len() > RESULT_BYTES || result.contains('\0') => {
                Err(Failure::field("parent_result", format!("has at most {RESULT_BYTES} bytes, and no NUL character")))
            }
            (Some(parent), Some(result)) => {
                Arc::make_mut(parent).result = result;
                Ok(origin)
            }
            (_, None) => Ok(origin),
        }
    }
}
