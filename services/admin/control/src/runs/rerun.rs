//! Repeats one run, as it was.

use std::sync::Arc;

use jetjob_admin_history::{Database, Freshness, Record, Source};
use jetjob_api::{RerunRequest, Resolution, Role, Run, Status};
use jetjob_engine::command::{Answer, Command, Evidence};
use jetjob_engine::fact::Origin;
use jetjob_engine::rerun_id;
use jetjob_messages::{Reason, Why};
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_protocol::{JobKey, Timestamp};
use serde_json::json;
use uuid::Uuid;

use super::commands::{Carried, check_texts, with_fresh_evidence};
use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;

/// A run and what has followed it, all as of one moment in the index.
struct Series {
    record: Record,
    view: Run,
    /// Its last rerun, or else itself.
    latest: Record,
    /// Its last rerun has been removed, so what is left to do is not known.
    is_cut_short: bool,
    evidence: Evidence,
}

impl Series {
    fn read(database: &mut Database, job: &JobKey, run: Uuid, due: Option<Timestamp>) -> anyhow::Result<Option<Self>> {
        let Some(record) = database.run(run)? else { return Ok(None) };
        let view = database.view(&record)?;
        let latest = database.latest_rerun(&record)?.map(|id| database.run(id)).transpose()?;
        let (is_cut_short, latest) = (latest == Some(None), latest.flatten());
        let evidence = database.evidence(job, due.or(view.scheduled_at).map(|due| (due - 1, due)))?;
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

    /// The new run's ID. Another tick, and work that is forced a second time, begin a series of their own.
    fn next_id(&self, job: &JobKey, request: &RerunRequest) -> Result<(Uuid, bool), Why> {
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
    fn origin(&self, by: &str, request: &RerunRequest, first: Option<Uuid>) -> Result<Origin> {
        let RerunRequest { params, executor, scheduled_at, parent_result, all_shards, force, note } = request.clone();
        let (view, mut origin) = (&self.view, self.record.work().rerun(by.into()));
        let (Some(by_hand), Some(repeat)) = (&mut origin.by_hand, &mut origin.repeat) else {
            unreachable!("it is a rerun")
        };
        (by_hand.params, by_hand.note) = (params.or(view.params.clone()), note);
        if by_hand.params.is_none() && !view.attempts.is_empty() {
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

impl Operations {
    pub async fn rerun(&self, id: Uuid, request: Given<RerunRequest>) -> Result<Carried<Run>> {
        let record = self.record(id).await?;
        self.caller.need(record.head().job.app(), Role::Operator)?;
        let (rerun, answer) = self.rerun_on_record(&record, &request?).await?;
        Ok(self.shown_after(answer, rerun).await)
    }

    pub(super) async fn rerun_on_record(
        &self,
        record: &Record,
        request: &RerunRequest,
    ) -> Result<(Uuid, Option<Answer>)> {
        let head = record.head();
        let entry = self.request_entry("run.rerun", head.job, Some(head.id), json!(request));
        self.on_record(entry, self.repeat(record, request)).await
    }

    /// Returns the new run's ID.
    pub(super) async fn repeat(&self, record: &Record, request: &RerunRequest) -> Result<(Uuid, Option<Answer>)> {
        let (name, run) = (record.head().job, record.head().id);
        let asked_due = request.scheduled_at.filter(|due| Some(*due) != record.work().due);
        let request = &RerunRequest { scheduled_at: asked_due, ..request.clone() };
        self.need_level(2, "a rerun")?;
        if let Some(ticks) = record.skipped().filter(|ticks| ticks.count > 1) {
            return Err(self.refusal(Reason::new(Why::SeveralTicks { count: ticks.count })));
        } else if let Record::Digest(..) = record {
            return Err(self.refusal(Reason::new(Why::OnlyOutcomeKept)));
        }
        let job = &self.existing(name).await?.id;
        self.index.catch_up(Source::Jobs).await?;
        with_fresh_evidence(|| async move {
            let (is_current, id) = (self.index.catch_up_whole().await? == Freshness::Current, job.clone());
            let series = self.index.ask(move |database| Series::read(database, &id, run, asked_due)).await?;
            let series = series.filter(|_| is_current).ok_or_else(|| self.refusal(Reason::new(Why::IndexBehind)))?;
            let (id, is_first) = series.next_id(job, request).map_err(|why| self.refusal(Reason::new(why)))?;
            let origin = Box::new(series.origin(&self.caller.name, request, is_first.then_some(id))?);
            origin.by_hand.iter().try_for_each(|by_hand| self.check_executor(name, by_hand))?;
            let due = asked_due.or(series.view.scheduled_at);
            let command = Command::Rerun { id, job: job.clone(), due, origin, evidence: Box::new(series.evidence) };
            Ok((id, self.send(job, command).await?))
        })
        .await
    }
}
