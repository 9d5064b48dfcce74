//! Run history.

use axum::Json;
use jetjob_admin_control::{Failure, Operations, Result, did_you_mean};
use jetjob_admin_history::{Filter, LogPart, STATUSES};
use jetjob_api::{KillAllRequest, Killed, LogPage, Run, RunPage, Status};
use jetjob_protocol::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::extract::{self, Body, Params, Path};
use crate::rejection::Answer;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// A job's name, or `APP/NAME`.
    job: Option<String>,
    /// Only runs of the jobs that now have this tag.
    tag: Option<String>,
    /// Words to find, in any order, in the params, result texts, executors, note or the name of who asked.
    q: Option<String>,
    /// Only runs that had an attempt on the executor with exactly this name or instance ID.
    executor: Option<String>,
    /// Only runs that exactly this user or token asked for.
    by: Option<String>,
    #[param(value_type = Option<Status>, inline)]
    status: Option<String>,
    /// Only runs created from this time on.
    #[param(value_type = Option<Timestamp>, inline)]
    from: Option<String>,
    /// Only runs created up to this time.
    #[param(value_type = Option<Timestamp>, inline)]
    to: Option<String>,
    /// Only runs that ended from this time on. The figures of `/stats` go by this.
    #[param(value_type = Option<Timestamp>, inline)]
    ended_from: Option<String>,
    /// Only runs that ended up to this time.
    #[param(value_type = Option<Timestamp>, inline)]
    ended_to: Option<String>,
    /// Only failures that are neither mended nor dismissed, each by its first run.
    #[param(value_type = Option<bool>)]
    unresolved: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

impl Listing {
    fn filter(self) -> Result<(Option<String>, Filter), Failure> {
        let (app, job) = match self.job.as_deref().and_then(|job| job.split_once('/')) {
            Some((app, _)) if self.app.as_ref().is_some_and(|other| other != app) => {
                return Err(Failure::parameter("job", "names another app than the parameter app does"));
            }
            Some((app, name)) => (extract::name_filter("job", Some(app.into()))?, Some(name.into())),
            None => (extract::name_filter("app", self.app)?, self.job),
        };
        let to = extract::parsed("to", self.to.as_deref())?.unwrap_or(Timestamp::MAX);
        let ended_from: Option<Timestamp> = extract::parsed("ended_from", self.ended_from.as_deref())?;
        let ended_to = extract::parsed("ended_to", self.ended_to.as_deref())?;
        let filter = Filter {
            apps: None,
            tag: self.tag,
            among: None,
            words: extract::parsed("q", self.q.as_deref())?.unwrap_or_default(),
            executor: self.executor,
            by: self.by,
            unresolved: extract::parsed("unresolved", self.unresolved.as_deref())?.unwrap_or_default(),
            ended: ended_from
                .or(ended_to)
                .map(|_| (ended_from.unwrap_or_default(), ended_to.unwrap_or(Timestamp::MAX))),
            from: extract::parsed("from", self.from.as_deref())?,
            job: extract::name_filter("job", job)?,
            status: self.status.as_deref().map(status).transpose()?,
            before: extract::cursor(self.cursor.as_deref())?,
            limit: extract::limit(self.limit.as_deref(), 100, 1000)?,
        };
        Ok((app, filter.through(to)))
    }
}

pub fn status(word: &str) -> Result<Status, Failure> {
    let names = STATUSES.map(|status| status.to_string());
    names.iter().position(|name| name.eq_ignore_ascii_case(word)).map(|found| STATUSES[found]).ok_or_else(|| {
        let near = did_you_mean(word, names.iter().map(String::as_str));
        Failure::parameter("status", format!("must be one of {}{near}", names.join(", ")))
    })
}

/// List runs, newest first
#[utoipa::path(get, path = "/runs", operation_id = "list_runs", params(Listing),
    responses((status = 200, description = "A page of runs", body = RunPage)))]
pub async fn list(operations: Operations, Params(query): Params<Listing>) -> Answer<Json<RunPage>> {
    let (app, filter) = query.filter()?;
    Ok(Json(operations.runs(app, filter).await?))
}

/// Kill all the open runs that a list would show, or count them
///
/// `limit` and `cursor` are refused, since it takes all pages.
#[utoipa::path(post, path = "/runs/kill", operation_id = "kill_runs", params(Listing), request_body = KillAllRequest,
    responses((status = 200, description = "The runs that were told to stop", body = Killed)))]
pub async fn kill_all(operations: Operations, Params(query): Params<Listing>, body: Body) -> Answer<Json<Killed>> {
    if let Some((name, _)) = [("limit", &query.limit), ("cursor", &query.cursor)].iter().find(|(_, it)| it.is_some()) {
        return Err(Failure::parameter(name, "does not apply, since all runs that match are killed").into());
    }
    let (app, filter) = query.filter()?;
    Ok(Json(operations.kill_all(app, filter, body.required()?).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Detail {
    /// Leave out the outputs of its steps, and the attempts of most items.
    #[param(value_type = Option<bool>)]
    brief: Option<String>,
}

/// Read a run
#[utoipa::path(get, path = "/runs/{id}", operation_id = "get_run", params(Detail),
    responses((status = 200, description = "The run, with its attempts", body = Run)))]
pub async fn get(operations: Operations, path: Path, Params(query): Params<Detail>) -> Answer<Json<Run>> {
    let is_brief = extract::parsed("brief", query.brief.as_deref())?.unwrap_or(false);
    let id = path.run(&operations).await?;
    Ok(Json(if is_brief { operations.run(id).await? } else { operations.whole_run(id).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Only the lines of this step.
    step: Option<String>,
    /// Only those of this item of it, from 0.
    #[param(value_type = Option<u16>)]
    item: Option<String>,
    /// Lines, at most.
    #[param(value_type = Option<u32>, minimum = 1, maximum = 10000, default = 5000)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// Read a run's log
///
/// A page can be empty and still have more after it. The same cursor comes back while there is nothing new.
#[utoipa::path(get, path = "/runs/{id}/logs", operation_id = "get_run_logs", params(Paging),
    responses((status = 200, description = "The next lines", body = LogPage)))]
pub async fn logs(operations: Operations, path: Path, Params(query): Params<Paging>) -> Answer<Json<LogPage>> {
    let most = extract::limit(query.limit.as_deref(), 5000, 10_000)?;
    let cursor = extract::cursor(query.cursor.as_deref())?.unwrap_or_default();
    let part = LogPart { step: query.step, item: extract::parsed("item", query.item.as_deref())? };
    Ok(Json(operations.log_page(path.run(&operations).await?, part, cursor, most).await?))
}
