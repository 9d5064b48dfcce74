//! Dismisses failures, and reruns several at once.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use http::StatusCode;
use jetjob_admin_history::{Filter, Index, IndexError, Record, Source};
use jetjob_api::{
    BackfillRequest, DismissRequest, FailuresRequest, HandledFailure, HandledFailures, RerunRequest, Role, Run,
};
use jetjob_engine::command::{Answer, Command};
use jetjob_protocol::limits::{RERUNS, TEXT_BYTES};
use jetjob_protocol::{JobKey, Timestamp, check_name};
use serde_json::json;
use uuid::Uuid;

use super::commands::Carried;
use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;

/// The oldest are looked for among this many pages of the newest.
const MOST_PAGES: usize = 100;
/// What is not done by then is left for the next request.
const RERUN_FOR: Duration = Duration::from_secs(10);
const NOT_OPEN: &str = "it is no unresolved failure";

fn handled(record: &Record) -> HandledFailure {
    let (head, ticks) = (record.head(), record.skipped().map_or(1, |ticks| ticks.count));
    HandledFailure {
        id: head.id,
        job: head.job.clone(),
        scheduled_at: record.work().due,
        ticks,
        rerun: None,
        refusal: None,
    }
}

fn checked_note(note: Option<String>) -> Result<String> {
    match note.filter(|note| !note.trim().is_empty()) {
        None => Err(Failure::field("note", "is missing: say why it needs no mending")),
        Some(note) if note.len() > TEXT_BYTES => Err(Failure::field("note", format!("has at most {TEXT_BYTES} bytes"))),
        Some(note) => Ok(note),
    }
}

pub async fn latest_rerun(index: Index, first: Uuid) -> Result<Option<Uuid>, IndexError> {
    index.ask(move |database| database.latest_rerun(first)).await
}

impl Operations {
    pub async fn dismiss(&self, id: Uuid, request: Given<DismissRequest>) -> Result<Carried<Run>> {
        let record = self.record(id).await?;
        self.caller.need(record.head().job.app(), Role::Operator)?;
        let note = checked_note(Some(request?.note))?;
        if !self.view(record.clone()).await.unresolved {
            return Err(Failure::new(StatusCode::CONFLICT, "not_unresolved", format!("run {id}: {NOT_OPEN}")));
        }
        let answer = self.send_dismissal(record.head().job, &[&record], &note).await?;
        Ok(self.shown_after(answer, id).await)
    }

    pub async fn dismiss_failures(&self, request: FailuresRequest) -> Result<HandledFailures> {
        let (records, has_more) = self.select(&request).await?;
        let note = if request.dry_run { String::new() } else { checked_note(request.note)? };
        let (mut items, mut jobs) = (Vec::new(), BTreeMap::<&JobKey, Vec<&Record>>::new());
        for (record, view) in records.iter().zip(self.views(&records).await) {
            items.push(HandledFailure { refusal: (!view.unresolved).then(|| NOT_OPEN.into()), ..handled(record) });
            if view.unresolved && !request.dry_run {
                jobs.entry(record.head().job).or_default().push(record);
            }
        }
        for (job, records) in jobs {
            self.send_dismissal(job, &records, &note).await?;
        }
        Ok(HandledFailures { items, has_more })
    }

    async fn send_dismissal(&self, job: &JobKey, records: &[&Record], note: &str) -> Result<Option<Answer>> {
        self.need_level(2, "dismissing a failure")?;
        let (id, ids) = (self.index.names().id_of(job), Vec::from_iter(records.iter().map(|record| record.head().id)));
        let entry = match ids[..] {
            [only] => self.request_entry("run.dismiss", job, Some(only), json!({"note": note})),
            _ => self.request_entry("run.dismiss", job, None, json!({"note": note, "runs": ids})),
        };
        let runs = records.iter().map(|record| record.work().first()).collect();
        let command = Command::Dismiss { job: id.clone(), runs, by: self.caller.name.clone(), note: note.into() };
        self.on_record(entry, self.send(&id, command)).await
    }

    /// One that is refused does not hold up the others.
    pub async fn rerun_failures(&self, request: FailuresRequest) -> Result<HandledFailures> {
        let ((records, has_more), began) = (self.select(&request).await?, Instant::now());
        let rerun = RerunRequest { note: request.note, ..RerunRequest::default() };
        let mut items = Vec::new();
        for record in records.iter().take_while(|_| began.elapsed() < RERUN_FOR) {
            items.push(match if request.dry_run { Ok(None) } else { self.mend(record, &rerun).await } {
                Ok(rerun) => HandledFailure { rerun, ..handled(record) },
                Err(failure) => HandledFailure { refusal: Some(failure.detail), ..handled(record) },
            });
        }
        Ok(HandledFailures { has_more: has_more || items.len() < records.len(), items })
    }

    /// Returns the rerun, unless it has become a backfill.
    async fn mend(&self, record: &Record, request: &RerunRequest) -> Result<Option<Uuid>> {
        if let Some(ticks) = record.skipped().filter(|ticks| ticks.count > 1) {
            let (from, to) = (ticks.from, ticks.through);
            let range = BackfillRequest { from, to, include_failed: true, before_created: true, dry_run: true };
            let backfill = |range| self.backfill(record.head().job.clone(), Ok(range));
            let cause = match backfill(range).await? {
                Carried::Out(counts) if counts.queued + counts.left_out != ticks.count => {
                    "these ticks are of an earlier schedule; run each with `job run --scheduled-at --force`, or dismiss them"
                }
                Carried::Out(counts) if counts.queued + counts.under_way == 0 => {
                    "the record cannot tell whether these ticks ran; run each with `job run --scheduled-at --force`, or dismiss them"
                }
                _ => return backfill(BackfillRequest { dry_run: false, ..range }).await.map(|_| None),
            };
            return Err(Failure::new(StatusCode::CONFLICT, "nothing_to_run", cause));
        }
        if let Some(latest) = self.index.ask_about(record.head().job, latest_rerun, record.work().first()).await?
            && !self.record(latest).await?.head().status.has_ended()
        {
            return Ok(Some(latest));
        }
        Ok(Some(self.rerun_on_record(record, request).await?.0))
    }

    /// Oldest first, and whether there are more.
    async fn select(&self, request: &FailuresRequest) -> Result<(Vec<Record>, bool)> {
        let FailuresRequest { ids, unresolved, app, job, from, to, .. } = request;
        let (mut records, mut has_more) = (Vec::new(), false);
        if ids.is_empty() != *unresolved || !ids.is_empty() && (app, job, from, to) != (&None, &None, &None, &None) {
            return Err(Failure::field("ids", "give either these, or `unresolved: true` with any filters"));
        } else if ids.len() > RERUNS {
            return Err(Failure::field("ids", format!("are at most {RERUNS}")));
        }
        for id in ids {
            let record = self.record(self.run_id(id).await?).await?;
            self.caller.need(record.head().job.app(), Role::Operator)?;
            records.push(record);
        }
        if *unresolved {
            job.as_deref().map(check_name).transpose().map_err(|cause| Failure::field("job", cause))?;
            let filter =
                Filter { apps: self.operated(app.as_ref())?, job: job.clone(), from: *from, ..Filter::default() };
            let mut filter = Filter { unresolved: true, limit: RERUNS, ..filter }.through(to.unwrap_or(Timestamp::MAX));
            self.index.catch_up(Source::Jobs).await?;
            self.index.catch_up(Source::Journal).await?;
            for _ in 0..MOST_PAGES {
                let (page, before) = self.index.runs(filter.clone()).await?;
                if self.index.is_any_loading() {
                    return Err(IndexError::Loading.into());
                }
                records.extend(page);
                has_more |= records.drain(..records.len().saturating_sub(RERUNS)).next().is_some();
                filter.before = before;
                if before.is_none() {
                    break;
                }
            }
        }
        records.sort_by_key(|record| (record.work().due.unwrap_or(record.head().created_at), record.head().id));
        records.dedup_by_key(|record| record.head().id);
        Ok((records, has_more))
    }

    /// The app that is asked for, or else those in which the caller may run jobs. `None` for all.
    pub(super) fn operated(&self, app: Option<&String>) -> Result<Option<Vec<String>>> {
        let own = self.caller.roles.keys().filter(|app| self.caller.may(app, Role::Operator));
        let apps = app.map_or_else(|| Vec::from_iter(own.cloned()), |app| vec![app.clone()]);
        self.caller.need(apps.first().map_or(jetjob_api::EVERY_APP, String::as_str), Role::Operator)?;
        Ok(Some(apps).filter(|apps| apps.iter().all(|app| app != jetjob_api::EVERY_APP)))
    }
}
