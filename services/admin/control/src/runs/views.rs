//! Runs as the API shows them, and their logs.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use http::StatusCode;
use jetjob_admin_history::{Filter, Freshness, IndexError, LogCursor, LogPart, Record, ShortId, Source, log_page};
use jetjob_api::{Attempt, LogPage, Run, RunPage, Status};
use jetjob_engine::presence::Roster;
use jetjob_engine::state;
use jetjob_messages::{Code, Reason, StepWhy, Why, quote};
use jetjob_protocol::limits::TEXT_BYTES;
use jetjob_protocol::wire::AttemptId;
use uuid::Uuid;

use crate::failure::{Failure, Result, did_you_mean};
use crate::operations::Operations;

/// An app that takes more than its share is told so in the runs that have ended this recently.
const WARN_FOR_MS: i64 = 600_000;

impl Operations {
    /// Of one app, or of all that the caller sees.
    pub async fn runs(&self, app: Option<String>, filter: Filter) -> Result<RunPage> {
        let filter = Filter { apps: self.caller.scope(app)?, ..filter };
        self.catch_up().await?;
        let was_loading = self.index.is_loading();
        let (records, before) = self.index.runs(filter).await?;
        let warnings =
            Vec::from_iter((was_loading || self.index.is_any_loading()).then(|| self.reason(Why::StillLoading)));
        let mut items = self.views(&records).await;
        for run in &mut items {
            run.params.take_if(|params| params.len() > TEXT_BYTES);
            run.steps.iter_mut().for_each(|step| step.attempts = Vec::new());
        }
        Ok(RunPage { items, next_cursor: before.map(|key| key.to_string()), warnings })
    }

    fn reason(&self, why: Why) -> Reason {
        let mut reason = Reason::new(why);
        reason.localise(self.lang);
        reason
    }

    /// Runs are shown under present names, so the jobs count too.
    pub(super) async fn catch_up(&self) -> Result<()> {
        Ok(tokio::join!(self.index.catch_up(Source::Journal), self.index.catch_up(Source::Jobs)).0.map(drop)?)
    }

    /// Reads a whole ID, or finds the one run that has a short one.
    pub async fn run_id(&self, text: &str) -> Result<Uuid> {
        if let Ok(id) = text.parse() {
            return Ok(id);
        }
        let short: ShortId = text.parse().map_err(|cause| Failure::parameter("id", cause))?;
        self.catch_up().await?;
        let records = self.index.runs_like(short).await?;
        let seen = records.iter().map(Record::head).filter(|head| self.caller.sees(head.job.app()));
        match &Vec::from_iter(seen)[..] {
            [] if self.index.is_any_loading() => Err(IndexError::Loading.into()),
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

    /// Its steps are brief.
    pub async fn run(&self, id: Uuid) -> Result<Run> {
        Ok(self.view(self.record(id).await?).await)
    }

    pub async fn log_page(&self, run: Uuid, part: LogPart, cursor: LogCursor, most: usize) -> Result<LogPage> {
        let record = self.record(run).await?;
        if let Some(name) = part.step.as_deref() {
            self.step_in(&record, name)?;
        }
        let mut page = log_page(&self.index, &record, (part, cursor), most).await.map_err(Failure::unavailable)?;
        page.gone.iter_mut().for_each(|reason| reason.localise(self.lang));
        Ok(page)
    }

    pub async fn record(&self, id: Uuid) -> Result<Record> {
        let record = self.index.run(id).await?.map_err(|freshness| match freshness {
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

    pub(super) fn step_in<'a>(&self, record: &'a Record, name: &str) -> Result<(&'a state::Run, usize)> {
        let run = record.run().filter(|run| run.workflow.is_some());
        let run = run.ok_or_else(|| self.refusal(Reason::new(StepWhy::NoWorkflow.into())))?;
        let place = run.steps().iter().position(|step| step.plan.name == name).ok_or_else(|| {
            let refusal = self.refusal(Reason::new(StepWhy::NoSuchStep { step: quote(name).into() }.into()));
            let near = did_you_mean(name, run.steps().iter().map(|step| step.plan.name.as_str()));
            Failure { detail: refusal.detail + &near, ..refusal }
        })?;
        Ok((run, place))
    }

    pub(super) async fn view(&self, record: Record) -> Run {
        self.views(&[record]).await.remove(0)
    }

    /// Adds what the journal does not hold: why a run waits, whether its executor is still there, and how far an attempt has got.
    pub async fn views(&self, records: &[Record]) -> Vec<Run> {
        let roster = self.scheduler.heartbeats.roster();
        let mut views = self.index.views(records).await.unwrap_or_else(|_| records.iter().map(Record::view).collect());
        let mut waiting = BTreeMap::<u16, (Vec<usize>, Vec<u64>)>::new();
        for (place, record) in records.iter().enumerate() {
            let Record::Run(run) = record else { continue };
            let partition = self.partition(&run.job);
            let shown = &mut views[place];
            add_progress(
                shown.attempts.iter_mut().chain(shown.steps.iter_mut().flat_map(|it| &mut it.attempts)),
                run,
                partition,
                &roster,
            );
            let is_in_doubt = run.running(run.job.app()).any(|(_, app, it)| roster.is_absent(app, &it.holder.instance));
            if run.status() == Status::Waiting || run.end.is_none() && run.workflow.is_some() || is_in_doubt {
                waiting.entry(partition).or_default().extend([(place, run.number)]);
            }
        }
        let answers = waiting.into_iter().map(|(partition, (places, numbers))| async move {
            let inspection = self.scheduler.owners.inspect(partition, Vec::new(), numbers).await;
            let (runs, steps) = inspection.map(|inspection| (inspection.runs, inspection.steps)).unwrap_or_default();
            places.into_iter().zip(runs.into_iter().zip(steps.into_iter().chain(std::iter::repeat(Vec::new()))))
        });
        for (place, (reason, steps)) in join_all(answers).await.into_iter().flatten() {
            let view = &mut views[place];
            view.reason = reason.or(view.reason.take());
            // The owner may be ahead of the index.
            for (step, reason) in steps {
                let waiting = view.steps.get_mut(usize::from(step)).filter(|step| step.status == Status::Waiting);
                waiting.into_iter().for_each(|step| step.reason = Some(reason.clone()));
            }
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

pub(super) fn add_progress<'a>(
    shown: impl Iterator<Item = &'a mut Attempt>,
    run: &state::Run,
    partition: u16,
    roster: &Roster,
) {
    let progress = run.running(run.job.app()).filter_map(|(shard, app, attempt)| {
        let id = AttemptId { partition, run: run.number, shard, serial: attempt.serial };
        let reported = &roster.member(app, &attempt.holder.instance)?.beat.progress;
        Some((attempt.token, &reported.iter().find(|(of, _)| *of == id)?.1))
    });
    let progress = BTreeMap::from_iter(progress);
    shown.for_each(|attempt| attempt.progress = progress.get(&attempt.fencing_token).copied().cloned());
}
