//! Runs as the API shows them, and their logs.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use http::StatusCode;
use jetjob_admin_history::{Filter, Freshness, IndexError, LogCursor, Record, ShortId, Source, jobs, log_page};
use jetjob_api::{LogPage, Run, RunPage, Status};
use jetjob_engine::presence::Roster;
use jetjob_messages::{Code, Reason, Why};
use jetjob_protocol::limits::TEXT_BYTES;
use jetjob_protocol::wire::AttemptId;
use uuid::Uuid;

use crate::failure::{Failure, Result};
use crate::operations::Operations;

/// An app that takes more than its share is told so in the runs that have ended this recently.
const WARN_FOR_MS: i64 = 600_000;

impl Operations {
    /// Of one app, or of all that the caller sees.
    pub async fn runs(&self, app: Option<String>, tag: Option<String>, filter: Filter) -> Result<RunPage> {
        let filter = self.with_tag(Filter { apps: self.caller.scope(app)?, ..filter }, tag).await?;
        let warnings = Vec::from_iter(self.index.is_loading().then(|| self.reason(Why::StillLoading)));
        let (records, before) = self.index.runs(filter).await?;
        let mut items = self.views(&records).await;
        items.iter_mut().for_each(|run| _ = run.params.take_if(|params| params.len() > TEXT_BYTES));
        Ok(RunPage { items, next_cursor: before.map(|key| key.to_string()), warnings })
    }

    /// Catches up too.
    pub(super) async fn with_tag(&self, filter: Filter, tag: Option<String>) -> Result<Filter> {
        self.catch_up().await?;
        let Some(tag) = tag else { return Ok(filter) };
        Ok(Filter { among: Some(Arc::new(self.index.jobs(move |sql| jobs::tagged(sql, &tag)).await?)), ..filter })
    }

    fn reason(&self, why: Why) -> Reason {
        let mut reason = Reason::new(why);
        reason.localise(self.lang);
        reason
    }

    /// Runs are shown under present names, so the jobs count too.
    async fn catch_up(&self) -> Result<Freshness> {
        Ok(tokio::join!(self.index.catch_up(Source::Journal), self.index.catch_up(Source::Jobs)).0?)
    }

    /// Reads a whole ID, or finds the one run that has a short one.
    pub async fn run_id(&self, text: &str) -> Result<Uuid> {
        if let Ok(id) = text.parse() {
            return Ok(id);
        }
        let short: ShortId = text.parse().map_err(|cause| Failure::parameter("id", cause))?;
        self.catch_up().await?;
        let records = self.index.ask(move |database| database.runs_like(&short)).await?;
        let seen = records.iter().map(Record::head).filter(|head| self.caller.sees(head.job.app()));
        match &Vec::from_iter(seen)[..] {
            [] if self.index.is_loading() => Err(IndexError::Loading.into()),
            [] => Err(Failure::not_found(Code::RunNotFound, format!("no run's ID begins with {text}"))),
            [only] => Ok(only.id),
            several => {
                let runs = Vec::from_iter(several.iter().map(|head| format!("{} of {}", head.id, head.job))).join(", ");
                Err(Failure::new(
                    StatusCode::CONFLICT,
                    "ambiguous_id",
                    format!("several IDs begin with {text}: {runs}"),
                ))
            }
        }
    }

    pub async fn run(&self, id: Uuid) -> Result<Run> {
        Ok(self.view(self.record(id).await?).await)
    }

    pub async fn log_page(&self, run: Uuid, cursor: LogCursor, most: usize) -> Result<LogPage> {
        let mut page =
            log_page(&self.index, &self.record(run).await?, cursor, most).await.map_err(Failure::unavailable)?;
        page.gone.iter_mut().for_each(|reason| reason.localise(self.lang));
        Ok(page)
    }

    pub async fn record(&self, id: Uuid) -> Result<Record> {
        let (freshness, is_loading) = (self.catch_up().await?, self.index.is_loading());
        let record = self.index.run(id).await?.ok_or_else(|| match freshness {
            _ if is_loading => IndexError::Loading.into(),
            Freshness::Current => {
                Failure::not_found(Code::RunNotFound, format!("there is no run {id}, or it is past retention"))
            }
            Freshness::Behind => {
                let cause =
                    self.scheduler.readiness().err().unwrap_or_else(|| "its index is behind the journal".into());
                Failure::unavailable(format!("this admin cannot tell whether there is a run {id}: {cause}"))
            }
        })?;
        // Says nothing of the run's app, which the caller may not see.
        match self.caller.sees(record.head().job.app()) {
            true => Ok(record),
            false => Err(Failure::forbidden(format!("{} has no role in the app of run {id}", self.caller.name))),
        }
    }

    pub(super) async fn view(&self, record: Record) -> Run {
        self.views(&[record]).await.remove(0)
    }

    /// Adds what the journal does not hold: why a run waits, whether its executor is still there, and how far an attempt has got.
    pub async fn views(&self, records: &[Record]) -> Vec<Run> {
        let roster = self.scheduler.heartbeats.roster();
        let asked = records.to_vec();
        let views = self.index.ask(move |database| asked.iter().map(|record| database.view(record)).collect()).await;
        let mut views: Vec<Run> = views.unwrap_or_else(|_| records.iter().map(Record::view).collect());
        let mut waiting = BTreeMap::<u16, (Vec<usize>, Vec<u64>)>::new();
        for (place, record) in records.iter().enumerate() {
            let Record::Run(run) = record else { continue };
            let partition = self.partition(&run.job);
            add_progress(&mut views[place], run, partition, &roster);
            let mut running = run.shards.iter().filter_map(|shard| shard.running());
            if run.status() == Status::Waiting || running.any(|it| roster.is_absent(run.job.app(), &it.holder.instance))
            {
                waiting.entry(partition).or_default().extend([(place, run.number)]);
            }
        }
        let answers = waiting.into_iter().map(|(partition, (places, numbers))| async move {
            let inspection = self.scheduler.owners.inspect(partition, Vec::new(), numbers).await;
            places.into_iter().zip(inspection.map(|inspection| inspection.runs).unwrap_or_default())
        });
        for (place, reason) in join_all(answers).await.into_iter().flatten() {
            views[place].reason = reason.or(views[place].reason.take());
        }
        let since = self.clock.now().wall - WARN_FOR_MS;
        for view in &mut views {
            let excesses = view.ended_at.is_none_or(|at| at > since).then(|| self.shares.of(&view.app).excesses);
            let warn = |excess| Reason::new(Why::TakesTooMuch { app: view.app.as_str().into(), excess });
            view.warnings.extend(Vec::from_iter(excesses.into_iter().flatten().map(warn)));
            view.localise(self.lang);
        }
        views
    }
}

fn add_progress(view: &mut Run, run: &jetjob_engine::state::Run, partition: u16, roster: &Roster) {
    for (shown, attempt) in view.attempts.iter_mut().zip(run.attempts()).filter(|(_, it)| it.ended.is_none()) {
        let id = AttemptId { partition, run: run.number, shard: shown.shard, serial: attempt.serial };
        let reported = roster.member(run.job.app(), &attempt.holder.instance).map(|member| &member.beat.progress);
        shown.progress = reported.into_iter().flatten().find(|(of, _)| *of == id).map(|(_, progress)| progress.clone());
    }
}
