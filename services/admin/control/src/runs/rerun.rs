//! Repeats one run, as it was.

use jetjob_admin_history::{Record, Source};
use jetjob_api::{ActionKind, RerunRequest, Role, Run};
use jetjob_engine::command::{Answer, Command};
use jetjob_messages::{Reason, Why};
use serde_json::json;
use uuid::Uuid;

use super::commands::{Carried, with_fresh_evidence};
use super::steps::Request;
use crate::failure::{Given, Result};
use crate::operations::Operations;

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

    /// Returns the new run's ID, or that of the workflow's run which it has resumed.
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
            let series = self.series(job, run, asked_due).await?;
            let (id, is_first) = series.next_id(job, request).map_err(|why| self.refusal(Reason::new(why)))?;
            // What has succeeded is kept, unless something is to be different.
            let RerunRequest { params, executor, parent_result, all_shards, force, note, .. } = request;
            let is_as_it_was = !(is_first || *all_shards || *force) && [params, executor, parent_result] == [&None; 3];
            if is_as_it_was && series.latest.run().is_some_and(|run| run.workflow.is_some()) {
                let request = Request { note: note.clone(), ..Request::default() };
                return Ok((series.latest.head().id, self.act(&series.latest, ActionKind::Resume, &request).await?));
            }
            let origin = Box::new(series.origin(&self.caller.name, request, is_first.then_some(id))?);
            origin.by_hand.iter().try_for_each(|by_hand| self.check_executor(name, by_hand))?;
            let due = asked_due.or(series.view.tick());
            let command = Command::Rerun { id, job: job.clone(), due, origin, evidence: Box::new(series.evidence) };
            Ok((id, self.send(job, command).await?))
        })
        .await
    }
}
