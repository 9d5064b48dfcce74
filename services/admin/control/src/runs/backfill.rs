//! Runs a range of past ticks, says first what that would do, and stops it.

use jetjob_admin_history::{Index, IndexError, Record};
use jetjob_api::{BackfillRequest, BackfillStopped, Backfilled, RerunRequest, Role};
use jetjob_engine::command::{Answer, Command};
use jetjob_messages::{Reason, Why};
use jetjob_protocol::limits::RERUNS;
use jetjob_protocol::{JobKey, Timestamp};
use serde_json::json;

use super::commands::{Carried, pending, with_fresh_evidence};
use super::evidence::gaps_for_backfill;
use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;

pub async fn failed_run(index: Index, (job, due): (JobKey, Timestamp)) -> Result<Option<Record>, IndexError> {
    index.ask(move |database| database.failed_run(&job, due)).await
}

impl Operations {
    pub async fn backfill(&self, job: JobKey, request: Given<BackfillRequest>) -> Result<Carried<Backfilled>> {
        self.caller.need(job.app(), Role::Operator)?;
        let request @ BackfillRequest { from, to, include_failed, dry_run, .. } = request?;
        if to < from {
            return Err(Failure::field("to", format!("{to} is before from, {from}")));
        }
        let id = self.existing(&job).await?.id;
        let entry = self.request_entry("job.backfill", &job, None, json!(request));
        if !dry_run && !include_failed {
            return Ok(match self.on_record(entry, self.send_backfill(&id, request)).await? {
                Some(Answer::Backfilled(counts)) => Carried::Out(counts),
                _ => pending(None),
            });
        }
        self.need_level(2, "counting a backfill's ticks")?;
        let Some(Answer::Counted(counts, failed)) =
            self.send_backfill(&id, BackfillRequest { dry_run: true, ..request }).await?
        else {
            return Err(Failure::unavailable("no admin answers for the job, so its ticks cannot be counted"));
        };
        let queued = match (include_failed, dry_run) {
            (false, _) => counts.queued,
            _ if counts.failed > RERUNS as u64 => {
                return Err(self.refusal(Reason::new(Why::TooManyFailed { most: RERUNS })));
            }
            (true, true) => counts.queued + counts.failed,
            (true, false) => self.on_record(entry, self.run_in_order((&job, &id), request, &counts, failed)).await?,
        };
        Ok(Carried::Out(Backfilled {
            queued,
            left_out: (counts.queued + counts.left_out).saturating_sub(queued),
            ..counts
        }))
    }

    /// Reruns each failed tick after queuing the missing ones before it. Returns how many will run.
    async fn run_in_order(
        &self,
        (job, id): (&JobKey, &JobKey),
        mut rest: BackfillRequest,
        counts: &Backfilled,
        failed: Vec<Timestamp>,
    ) -> Result<u64> {
        let (mut missing, mut repeated) = (0, 0);
        for due in failed.into_iter().map(Some).chain([None]) {
            let before = BackfillRequest { to: due.map_or(rest.to, |due| due - 1), ..rest };
            if missing < counts.queued
                && let Some(Answer::Backfilled(Backfilled { queued, .. })) = self.send_backfill(id, before).await?
            {
                missing += queued;
            }
            let Some(due) = due else { break };
            rest.from = due + 1;
            let Some(record) = self.index.ask_about(job, failed_run, (job.clone(), due)).await? else { continue };
            match self.repeat(&record, &RerunRequest::default()).await {
                Ok(_) => repeated += 1,
                // It stays among the failures, where a rerun of its own names the cause.
                Err(refusal) if refusal.status.is_client_error() => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(missing + repeated)
    }

    async fn send_backfill(&self, id: &JobKey, request: BackfillRequest) -> Result<Option<Answer>> {
        let BackfillRequest { from, to, before_created, dry_run, .. } = request;
        with_fresh_evidence(|| async move {
            let (by, evidence) = (self.caller.name.as_str().into(), gaps_for_backfill(self, id, from, to).await?);
            let since_created = !before_created && self.store.level() >= 2;
            self.send(id, Command::Backfill { job: id.clone(), from, to, by, evidence, since_created, dry_run }).await
        })
        .await
    }

    pub async fn stop_backfill(&self, job: JobKey) -> Result<Carried<BackfillStopped>> {
        self.caller.need(job.app(), Role::Operator)?;
        self.need_level(2, "stopping a backfill")?;
        let id = self.existing(&job).await?.id;
        let command = Command::StopBackfill { job: id.clone(), by: self.caller.name.as_str().into() };
        let entry = self.request_entry("job.stop_backfill", &job, None, json!({}));
        Ok(match self.on_record(entry, self.send(&id, command)).await? {
            Some(Answer::Stopped(stopped)) => Carried::Out(BackfillStopped { stopped }),
            _ => pending(None),
        })
    }
}
