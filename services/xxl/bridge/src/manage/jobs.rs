//! The calls about jobs. A job's ID is the one at the end of its description, where an import puts it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use jetjob_api::{JobView, PauseRequest, RunRequest};
use jetjob_job::Job;
use jetjob_protocol::JobKey;
use jetjob_schedule::Tz;
use jetjob_xxl_import::id_and_title;
use reqwest::Method;
use serde_json::{Value, json};

use super::fields;
use super::groups::{self, Named};
use super::request::Params;
use super::session::Session;
use crate::names::{address, executor_name};

fn id_of(job: &Job) -> Option<i64> {
    id_and_title(&job.description).map(|(id, _)| id)
}

async fn find(session: &Session<'_>, id: i64) -> Result<Option<(JobKey, JobView)>> {
    let mut found: Vec<JobView> = session.list("jobs", &[("q", &format!("(XXL-JOB {id})"))]).await?;
    found.retain(|view| id_of(&view.job) == Some(id));
    if let [one, other, ..] = &found[..] {
        bail!("both {} and {} have the ID {id} in their description", one.job.key()?, other.job.key()?);
    }
    found.pop().map(|view| Ok((view.job.key()?, view))).transpose()
}

async fn existing(session: &Session<'_>, id: i64) -> Result<(JobKey, JobView)> {
    find(session, id).await?.with_context(|| format!("you have no job with the ID {id}"))
}

async fn children(session: &Session<'_>, params: &Params) -> Result<Vec<JobKey>> {
    let mut children = Vec::new();
    for id in params.text("childJobId").split(',').map(str::trim).filter(|id| !id.is_empty()) {
        ensure!(children.len() < jetjob_protocol::limits::CHILDREN, "childJobId names too many jobs");
        children
            .push(existing(session, id.parse().context("childJobId must be IDs with commas between them")?).await?.0);
    }
    Ok(children)
}

/// Newest first.
pub async fn list(session: &Session<'_>, named: &Named, params: &Params) -> Result<Vec<Value>> {
    let app = match params.optional_number("jobGroup")?.filter(|id| *id > 0) {
        Some(id) => groups::app_of(session, named, id).await?,
        None => String::new(),
    };
    let views: Vec<JobView> = session.list("jobs", &[("app", &app), ("q", "(XXL-JOB"), ("limit", "1000")]).await?;
    let mut ids = BTreeMap::from_iter(views.iter().filter_map(|view| Some((view.job.key().ok()?, id_of(&view.job)))));
    for child in views.iter().flat_map(|view| &view.job.children) {
        if !ids.contains_key(child) {
            let view = session.client.fetch::<JobView>(session.job_request(Method::GET, child, None)).await;
            ids.insert(child.clone(), view.ok().and_then(|view| id_of(&view.job)));
        }
    }
    let row = |view: &JobView| {
        let children = Vec::from_iter(view.job.children.iter().filter_map(|child| ids[child]));
        fields::write(view, groups::id_of(named, &view.job.app), &children)
    };
    let status = params.optional_number("triggerStatus")?.filter(|status| *status >= 0);
    let has = |row: &Value, name: &str| {
        row[name].as_str().unwrap_or_default().to_lowercase().contains(&params.text(name).trim().to_lowercase())
    };
    let mut rows = Vec::from_iter(views.iter().filter_map(row));
    rows.retain(|row| ["jobDesc", "name", "executorHandler", "author"].iter().all(|name| has(row, name)));
    rows.retain(|row| status.is_none_or(|status| row["triggerStatus"] == status));
    rows.sort_by_key(|row| Reverse(row["id"].as_i64()));
    Ok(rows)
}

pub async fn add(session: &Session<'_>, (app, id): (&str, i64), params: &Params, zone: Tz) -> Result<()> {
    let (children, paused) = (children(session, params).await?, params.text("triggerStatus") != "1");
    let job = Job { children, paused, ..fields::read((app, id), params, zone, None)? };
    session.send(session.job_request(Method::PUT, &job.key()?, None).header("if-none-match", "*").json(&job)).await
}

pub async fn update(session: &Session<'_>, named: &Named, params: &Params, zone: Tz) -> Result<()> {
    let id = params.id()?;
    let (key, JobView { job: old, pause, revision, .. }) = existing(session, id).await?;
    ensure!(old.steps.is_empty(), "{key} is a workflow by now: edit it in jetjob");
    let new =
        Job { children: children(session, params).await?, ..fields::read((key.app(), id), params, zone, Some(&old))? };
    let job = fields::laid_over(new, old.without_pause(pause.as_ref()));
    let group = params.optional_number("jobGroup")?.filter(|group| *group > 0);
    let app = match group {
        Some(group) => groups::app_of(session, named, group).await?,
        None => key.app().into(),
    };
    session
        .send(session.job_request(Method::PUT, &key, None).header("if-match", format!("\"{revision}\"")).json(&job))
        .await?;
    if app != key.app() {
        let to = json!({"to": JobKey::new(&app, key.name())?});
        session.send(session.job_request(Method::POST, &key, Some("rename")).json(&to)).await?;
    }
    Ok(())
}

/// As in XXL-JOB, an unknown ID is no error.
pub async fn remove(session: &Session<'_>, params: &Params) -> Result<()> {
    match find(session, params.id()?).await? {
        Some((key, _)) => session.send(session.job_request(Method::DELETE, &key, None)).await,
        None => Ok(()),
    }
}

pub async fn switch(session: &Session<'_>, params: &Params, is_on: bool) -> Result<()> {
    let (key, view) = existing(session, params.id()?).await?;
    ensure!(!is_on || view.job.schedule.is_some(), "a job with the scheduleType NONE cannot be started");
    let pause = PauseRequest { note: Some("stopped through the XXL-JOB bridge".into()) };
    let request = match is_on {
        true => session.job_request(Method::POST, &key, Some("resume")),
        false => session.job_request(Method::POST, &key, Some("pause")).json(&pause),
    };
    session.send(request).await
}

/// As in XXL-JOB, absent params are empty, and not the job's.
pub async fn trigger(session: &Session<'_>, params: &Params) -> Result<()> {
    let (key, _) = existing(session, params.id()?).await?;
    let addresses = Vec::from_iter(params.text("addressList").split(',').filter(|it| !it.trim().is_empty()));
    ensure!(addresses.len() <= 1, "addressList can name only one executor");
    let address = addresses.first().map(|text| address(text)).transpose().map_err(anyhow::Error::msg)?;
    let executor = address.map(|address| executor_name(&address).into());
    let run = RunRequest { params: Some(params.text("executorParam").into()), executor, ..RunRequest::default() };
    session.send(session.job_request(Method::POST, &key, Some("runs")).json(&run)).await
}
