//! Jobs, one at a time and in lists.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::header::ETAG;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use jetjob_api::{Difference, JobView, Page, PauseRequest, RecentRun, Role};
use jetjob_job::{FieldError, Job, Pause, StoredJob};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::TEXT_BYTES;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use utoipa::IntoParams;

use super::extract::{self, Body, Nothing, Params, Path};
use super::problem::{Failure, Result, wrong};
use super::saving::{IfMatch, finished, still_paused};
use super::warnings::Warner;
use super::{Backend, status_if};
use crate::index::jobs::{self, Saved, Selection};
use crate::index::{Filter, Record, Source};

const MOST_RECENT: usize = 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// Text to find in the app, name, handler, description or owner.
    q: Option<String>,
    #[param(value_type = Option<bool>)]
    paused: Option<String>,
    /// How many of each job's latest runs to give in `state.recent`.
    #[param(value_type = Option<u32>, maximum = 20, default = 0)]
    recent: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// List jobs, by app and name
#[utoipa::path(get, path = "/jobs", operation_id = "list_jobs", params(Listing),
    responses((status = 200, description = "A page of jobs", body = Page<JobView>)))]
pub async fn list(backend: Backend, Params(query): Params<Listing>) -> Result<Json<Page<JobView>>> {
    let (apps, paused) = (backend.caller.scope(query.app)?, extract::parsed("paused", query.paused.as_deref())?);
    let selection = Selection { apps, words: query.q, paused };
    let recent = extract::parsed("recent", query.recent.as_deref())?.unwrap_or(0);
    if recent > MOST_RECENT {
        return Err(Failure::parameter("recent", format!("is at most {MOST_RECENT}")));
    }
    let limit = extract::limit(query.limit.as_deref(), 100, 1000)?;
    let after: Option<JobKey> = extract::cursor(query.cursor.map(|dotted| dotted.replace('.', "/")).as_deref())?;
    backend.index.catch_up(Source::Jobs).await?;
    let (jobs, has_more) = backend.index.jobs(move |sql| jobs::page(sql, &selection, after.as_ref(), limit)).await?;
    let next_cursor = jobs.last().filter(|_| has_more).map(|(key, _)| key.dotted());
    let mut items = views(&backend, jobs).await;
    if recent > 0 {
        add_recent(&backend, &mut items, recent).await?;
    }
    Ok(Json(Page { items, next_cursor }))
}

async fn add_recent(backend: &Backend, views: &mut [JobView], count: usize) -> Result<()> {
    let freshness = backend.index.catch_up(Source::Journal).await?;
    for view in views {
        let (Ok(key), Some(state)) = (view.job.key(), &mut view.state) else { continue };
        let (records, _) = backend.index.runs(Filter::of(&key, count), freshness).await?;
        let heads = records.iter().map(Record::head);
        state.recent = heads.map(|it| RecentRun { id: it.id, status: it.status, created_at: it.created_at }).collect();
    }
    Ok(())
}

/// Read a job
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}", operation_id = "get_job",
    responses((status = 200, description = "The job; its revision is also the ETag", body = JobView)))]
pub async fn get(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Response> {
    let key = path.job(Role::Viewer)?;
    let saved = backend.existing(&key).await?;
    Ok(answer(StatusCode::OK, views(&backend, vec![(key, saved)]).await.remove(0)))
}

/// Create or replace a job
#[utoipa::path(put, path = "/apps/{app}/jobs/{name}", operation_id = "put_job", request_body = Job,
    params(
        ("If-Match" = Option<String>, Header, description = "The revision that the job must have"),
        ("If-None-Match" = Option<String>, Header, description = "`*` if the job must not exist yet")),
    responses(
        (status = 200, description = "Replaced, or unchanged", body = JobView),
        (status = 201, description = "Created", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn put(backend: Backend, path: Path, headers: HeaderMap, _: Params<Nothing>, body: Body) -> Result<Response> {
    let key = path.job(Role::Editor)?;
    let job = read_job(&key, body.object()?).map_err(Failure::invalid)?;
    save(&backend, &key, &headers, job, None).await
}

/// To restore a version, give `last`, the job as it last existed. It then stays paused or not, as it is or was.
pub async fn save(
    backend: &Backend,
    key: &JobKey,
    headers: &HeaderMap,
    job: Job,
    last: Option<Saved>,
) -> Result<Response> {
    backend.check_format(key, &job)?;
    let children = backend.check_children(vec![(key.clone(), job.children.clone())]).await?.refuse_cycles()?;
    let edit = |old: &Saved| {
        backend.caller.may_link(&job, old.job.as_ref())?;
        let Some(last) = &last else {
            backend.check_schedule(&job, old.job.as_ref()).map_err(|error| Failure::invalid(vec![error]))?;
            return Ok(old.with(Some(job.clone())));
        };
        let state = if old.job.is_some() { old } else { last };
        Ok(state.with(Some(Job { paused: state.job.as_ref().is_some_and(|it| it.paused), ..job.clone() })))
    };
    let describe = |old: &Saved, new: &Saved| backend.job_entry(last.as_ref().map(|_| "job.restore"), key, old, new);
    let (old, saved) = backend.change_job(key, &IfMatch::of(headers), edit, describe).await?;
    let done = if old.job.is_none() { StatusCode::CREATED } else { StatusCode::OK };
    let notices = [still_paused(key, &saved), backend.check_schedule(&job, old.job.as_ref()).err().map(finished)];
    let (status, mut view) = confirmed(backend, key, saved, done).await?;
    view.warnings.extend(notices.into_iter().flatten());
    view.warnings.extend(children.warnings.into_iter().map(|(_, warning)| warning));
    view.warnings.extend(backend.findings_on(vec![(key.clone(), view.job.clone())]).await.concat());
    Ok(answer(status, view))
}

/// Delete a job
#[utoipa::path(delete, path = "/apps/{app}/jobs/{name}", operation_id = "delete_job",
    params(("If-Match" = Option<String>, Header, description = "The revision that the job must have")),
    responses(
        (status = 204, description = "Deleted"),
        (status = 202, description = "Stored, but not in effect yet")))]
pub async fn delete(backend: Backend, path: Path, headers: HeaderMap, _: Params<Nothing>) -> Result<StatusCode> {
    let key = path.job(Role::Editor)?;
    backend.existing(&key).await?;
    let describe = |old: &Saved, new: &Saved| backend.job_entry(None, &key, old, new);
    let (_, deleted) = backend.change_job(&key, &IfMatch::of(&headers), |old| Ok(old.with(None)), describe).await?;
    Ok(status_if(backend.confirm([(&key, deleted.revision)]).await, StatusCode::NO_CONTENT))
}

/// Stop a job's schedule until it is resumed
///
/// No apply, save or restore ends this pause. If the job is paused by hand already, that pause stays as it is.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/pause", operation_id = "pause_job",
    request_body = Option<PauseRequest>,
    responses(
        (status = 200, description = "Paused", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn pause(
    backend: Backend,
    path: Path,
    headers: HeaderMap,
    _: Params<Nothing>,
    body: Body,
) -> Result<Response> {
    let (key, PauseRequest { note }) = (path.job(Role::Operator)?, body.optional()?);
    let note = note.filter(|note| !note.trim().is_empty());
    if note.as_ref().is_some_and(|note| note.len() > TEXT_BYTES) {
        return Err(Failure::field("note", format!("has at most {TEXT_BYTES} bytes")));
    }
    let pause = Pause { by: backend.caller.name.clone(), at: backend.node.now().wall, note, also_in_definition: false };
    let edit = |old: &Saved| match backend.node.level() {
        1 => crate::upgrade::pause_in_format_1(old),
        _ => Saved { pause: old.pause.clone().or(Some(pause.clone())), ..old.clone() },
    };
    switch(&backend, &key, &headers, ("job.pause", pause.note.as_deref()), edit).await
}

/// Start a job's schedule again
///
/// This ends a pause by hand, and takes `paused` out of the definition.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/resume", operation_id = "resume_job",
    responses(
        (status = 200, description = "Resumed", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn resume(backend: Backend, path: Path, headers: HeaderMap, _: Params<Nothing>) -> Result<Response> {
    let edit = |old: &Saved| Saved { pause: None, ..old.with(old.job.clone().map(|job| Job { paused: false, ..job })) };
    switch(&backend, &path.job(Role::Operator)?, &headers, ("job.resume", None), edit).await
}

async fn switch(
    backend: &Backend,
    key: &JobKey,
    headers: &HeaderMap,
    (action, note): (&str, Option<&str>),
    edit: impl Fn(&Saved) -> Saved,
) -> Result<Response> {
    backend.existing(key).await?;
    let describe = |old: &Saved, new: &Saved| {
        let mut entry = backend.job_entry(Some(action), key, old, new)?;
        entry.differences.extend(Difference::between(&(), &json!({"note": note})));
        Some(entry)
    };
    let (_, saved) = backend.change_job(key, &IfMatch::of(headers), |old| Ok(edit(old)), describe).await?;
    let (status, view) = confirmed(backend, key, saved, StatusCode::OK).await?;
    Ok(answer(status, view))
}

/// The path names the job. The body need not, but must agree if it does.
fn read_job(key: &JobKey, mut fields: Map<String, Value>) -> Result<Job, Vec<FieldError>> {
    let mut errors = Vec::new();
    for (field, in_path) in [("app", key.app()), ("name", key.name())] {
        match fields.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case(field)) {
            Some((_, value)) if value.is_null() => *value = in_path.into(),
            Some((_, Value::String(given))) if given != in_path => {
                errors.push(wrong(field, format!("differs from the path, which says {in_path}")));
            }
            Some(_) => {}
            None => drop(fields.insert(field.into(), in_path.into())),
        }
    }
    match Job::from_value(&fields.into()) {
        Ok(job) if errors.is_empty() => Ok(job),
        read => Err([errors, read.err().unwrap_or_default()].concat()),
    }
}

async fn confirmed(backend: &Backend, key: &JobKey, saved: Saved, done: StatusCode) -> Result<(StatusCode, JobView)> {
    if saved.job.is_none() {
        return Err(backend.no_such_job(key).await);
    }
    let status = status_if(backend.confirm([(key, saved.revision)]).await, done);
    Ok((status, views(backend, vec![(key.clone(), saved)]).await.remove(0)))
}

fn answer(status: StatusCode, view: JobView) -> Response {
    (status, [(ETAG, format!("\"{}\"", view.revision))], Json(view)).into_response()
}

async fn views(backend: &Backend, jobs: Vec<(JobKey, Saved)>) -> Vec<JobView> {
    let roster = backend.node.roster();
    let mut warner = Warner::new(&roster, &backend.caller);
    let mut asked = BTreeMap::<u16, (Vec<usize>, Vec<JobKey>)>::new();
    let mut views = Vec::with_capacity(jobs.len());
    for (key, saved) in jobs {
        let Some(StoredJob { job, pause, .. }) = saved.in_effect() else { continue };
        asked.entry(backend.partition(&key)).or_default().extend([(views.len(), key)]);
        let warnings = Vec::from_iter(warner.about(&job));
        views.push(JobView { job: job.explicit(), revision: saved.revision, pause, state: None, warnings });
    }
    let answers = asked.into_iter().map(|(partition, (places, keys))| async move {
        let inspection = backend.node.inspect(partition, keys, Vec::new()).await;
        places.into_iter().zip(inspection.map(|inspection| inspection.jobs).unwrap_or_default())
    });
    for (place, state) in join_all(answers).await.into_iter().flatten() {
        views[place].state = state;
    }
    views
}
