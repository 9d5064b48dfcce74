//! Run history.

use std::collections::BTreeMap;

use axum::Json;
use futures_util::future::join_all;
use jetjob_api::{Page, Run, Status};
use jetjob_engine::presence::Roster;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::AttemptId;
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::Backend;
use super::extract::{self, Nothing, Params, Path};
use super::problem::{Failure, Result, did_you_mean};
use crate::access::Caller;
use crate::index::{Filter, Freshness, Record, STATUSES, Source};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// A job's name, or `APP/NAME`.
    job: Option<String>,
    #[param(value_type = Option<Status>, inline)]
    status: Option<String>,
    /// Only runs created from this time on.
    #[param(value_type = Option<Timestamp>, inline)]
    from: Option<String>,
    /// Only runs created up to this time.
    #[param(value_type = Option<Timestamp>, inline)]
    to: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Listing {
    fn filter(self, caller: &Caller) -> Result<Filter> {
        let (app, job) = match self.job.as_deref().and_then(|job| job.split_once('/')) {
            Some((app, _)) if self.app.as_ref().is_some_and(|other| other != app) => {
                return Err(Failure::parameter("job", "names another app than the parameter app does"));
            }
            Some((app, name)) => (extract::name_filter("job", Some(app.into()))?, Some(name.into())),
            None => (extract::name_filter("app", self.app)?, self.job),
        };
        let to = extract::parsed("to", self.to.as_deref())?.unwrap_or(Timestamp::MAX);
        let filter = Filter {
            apps: caller.scope(app)?,
            from: extract::parsed("from", self.from.as_deref())?,
            job: extract::name_filter("job", job)?,
            status: self.status.as_deref().map(status).transpose()?,
            before: extract::cursor(self.cursor.as_deref())?,
            limit: extract::limit(self.limit.as_deref(), 100, 1000)?,
        };
        Ok(filter.through(to))
    }
}

fn status(word: &str) -> Result<Status> {
    let names = STATUSES.map(|status| status.to_string());
    names.iter().position(|name| name.eq_ignore_ascii_case(word)).map(|found| STATUSES[found]).ok_or_else(|| {
        let near = did_you_mean(word, names.iter().map(String::as_str));
        Failure::parameter("status", format!("must be one of {}{near}", names.join(", ")))
    })
}

/// List runs, newest first
#[utoipa::path(get, path = "/runs", operation_id = "list_runs", params(Listing),
    responses((status = 200, description = "A page of runs", body = Page<Run>)))]
pub async fn list(backend: Backend, Params(query): Params<Listing>) -> Result<Json<Page<Run>>> {
    let filter = query.filter(&backend.caller)?;
    let freshness = backend.index.catch_up(Source::Journal).await?;
    let (records, before) = backend.index.runs(filter, freshness).await?;
    Ok(Json(Page { items: backend.views(&records).await, next_cursor: before.map(|key| key.to_string()) }))
}

/// Read a run
#[utoipa::path(get, path = "/runs/{id}", operation_id = "get_run",
    responses((status = 200, description = "The run, with its attempts", body = Run)))]
pub async fn get(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Run>> {
    let record = backend.record(path.run()?).await?;
    Ok(Json(backend.view(record).await))
}

impl Backend {
    pub(super) async fn record(&self, id: Uuid) -> Result<Record> {
        let freshness = self.index.catch_up(Source::Journal).await?;
        let record = self.index.run(id, freshness).await?.ok_or_else(|| match freshness {
            Freshness::Current => {
                Failure::not_found(Code::RunNotFound, format!("there is no run {id}, or it is past retention"))
            }
            Freshness::Behind => {
                let cause = self.node.readiness().err().unwrap_or_else(|| "its index is behind the journal".into());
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

    /// Adds what the journal does not hold: why a run waits, and how far an attempt has got.
    pub async fn views(&self, records: &[Record]) -> Vec<Run> {
        let roster = self.node.roster();
        let mut views: Vec<Run> = records.iter().map(Record::view).collect();
        let mut waiting = BTreeMap::<u16, (Vec<usize>, Vec<u64>)>::new();
        for (place, record) in records.iter().enumerate() {
            let Record::Run(run) = record else { continue };
            let partition = self.partition(&run.job);
            match run.status() {
                Status::Waiting => waiting.entry(partition).or_default().extend([(place, run.number)]),
                Status::Running => add_progress(&mut views[place], run, partition, &roster),
                _ => {}
            }
        }
        let answers = waiting.into_iter().map(|(partition, (places, numbers))| async move {
            let inspection = self.node.inspect(partition, Vec::new(), numbers).await;
            places.into_iter().zip(inspection.map(|inspection| inspection.runs).unwrap_or_default())
        });
        for (place, reason) in join_all(answers).await.into_iter().flatten() {
            views[place].reason = reason.or(views[place].reason.take());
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
