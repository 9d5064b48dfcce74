//! Explanations, findings and overviews.

use axum::Json;
use futures_util::future::join_all;
use jetjob_api::{Diagnosis, Health, Link, Page, Role, Tally, Upcoming, Why};
use jetjob_messages::Lang;
use jetjob_protocol::{Period, Timestamp};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Backend;
use super::extract::{self, Nothing, Params, Path};
use super::problem::{Failure, Result};
use crate::index::signals::MINUTE_MS;
use crate::index::{Source, jobs};
use crate::questions::Question;
use crate::why::{Asked, gather};

const MOST_LINKS: usize = 200;
const MOST_STEPS: i64 = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InLang {
    #[param(value_type = Option<Lang>)]
    pub lang: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AtTime {
    /// The tick at this time, or the last before it. Defaults to now.
    #[param(value_type = Option<Timestamp>, inline)]
    at: Option<String>,
    #[param(value_type = Option<Lang>)]
    lang: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfApp {
    app: Option<String>,
    #[param(value_type = Option<Lang>)]
    lang: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Steps {
    app: Option<String>,
    /// Defaults to a day ago.
    #[param(value_type = Option<Timestamp>, inline)]
    from: Option<String>,
    /// Whole minutes. Defaults to 30m.
    step: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Soonest {
    app: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 100, default = 20)]
    limit: Option<String>,
}

/// Explain what became of a job's tick
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/why", params(AtTime),
    responses((status = 200, description = "The explanation", body = Why)))]
pub async fn why_job(backend: Backend, path: Path, Params(query): Params<AtTime>) -> Result<Json<Why>> {
    let (key, lang) = (path.job(Role::Viewer)?, extract::lang(query.lang.as_deref())?);
    let asked = Asked::Tick(extract::parsed("at", query.at.as_deref())?);
    Ok(Json(gather(&backend, key, asked, lang).await?.explain(lang)))
}

/// Explain a run
#[utoipa::path(get, path = "/runs/{id}/why", params(InLang),
    responses((status = 200, description = "The explanation", body = Why)))]
pub async fn why_run(backend: Backend, path: Path, Params(query): Params<InLang>) -> Result<Json<Why>> {
    let (record, lang) = (backend.record(path.run()?).await?, extract::lang(query.lang.as_deref())?);
    Ok(Json(gather(&backend, record.head().job.clone(), Asked::Run(record.into()), lang).await?.explain(lang)))
}

/// Find trouble, each with its cause and cure
#[utoipa::path(get, path = "/doctor", params(OfApp),
    responses((status = 200, description = "The findings", body = Diagnosis)))]
pub async fn doctor(backend: Backend, Params(query): Params<OfApp>) -> Result<Json<Diagnosis>> {
    backend.caller.scope(query.app.clone())?;
    Ok(Json(crate::doctor::diagnose(&backend, query.app.as_deref(), extract::lang(query.lang.as_deref())?).await?))
}

/// List the links between parents and children around a job
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/family", operation_id = "get_family",
    responses((status = 200, description = "The nearest 200, in one page", body = Page<Link>)))]
pub async fn family(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Page<Link>>> {
    let (key, caller) = (path.job(Role::Viewer)?, backend.caller.clone());
    backend.index.catch_up(Source::Jobs).await?;
    let links =
        backend.index.jobs(move |sql| jobs::family(sql, &key, |job| caller.sees(job.app()), MOST_LINKS)).await?;
    Ok(Json(Page { items: links.into_iter().collect(), next_cursor: None }))
}

/// Count outcomes and lateness over time
#[utoipa::path(get, path = "/stats", operation_id = "get_stats", params(Steps),
    responses((status = 200, description = "Every step up to now, oldest first", body = Page<Tally>)))]
pub async fn stats(backend: Backend, Params(query): Params<Steps>) -> Result<Json<Page<Tally>>> {
    let (apps, now) = (backend.caller.scope(query.app)?, backend.node.now().wall);
    let step = extract::parsed("step", query.step.as_deref())?.unwrap_or(Period(30 * MINUTE_MS));
    if step.0 < MINUTE_MS || step.0 % MINUTE_MS != 0 {
        return Err(Failure::parameter("step", "must be whole minutes"));
    }
    let from = extract::parsed("from", query.from.as_deref())?.unwrap_or(now - 1440 * MINUTE_MS).min(now);
    let from = from - from.0 % step.0;
    let steps = (now - from) / step.0 + 1;
    if steps > MOST_STEPS {
        return Err(Failure::parameter("step", format!("gives {steps} steps, and at most {MOST_STEPS} are allowed")));
    }
    backend.index.catch_up(Source::Journal).await?;
    let is_wanted = move |app: &str| apps.as_ref().is_none_or(|apps| apps.iter().any(|wanted| wanted == app));
    let items = backend.index.ask(move |database| database.tallies(is_wanted, from, step, steps as usize)).await?;
    Ok(Json(Page { items, next_cursor: None }))
}

/// List the jobs that fire next
#[utoipa::path(get, path = "/upcoming", operation_id = "list_upcoming", params(Soonest),
    responses((status = 200, description = "Soonest first, each job once", body = Page<Upcoming>)))]
pub async fn upcoming(backend: Backend, Params(query): Params<Soonest>) -> Result<Json<Page<Upcoming>>> {
    let (node, limit) = (&backend.node, extract::limit(query.limit.as_deref(), 20, 100)?);
    let question = Question::Upcoming { apps: backend.caller.scope(query.app)?, limit };
    let answers = join_all((0..node.cluster.partitions).map(|it| node.ask::<Vec<Upcoming>>(it, &question))).await;
    let mut items = Vec::from_iter(answers.into_iter().flatten().flatten());
    items.sort_by(|one, other| (one.at, &one.job).cmp(&(other.at, &other.job)));
    items.truncate(limit);
    Ok(Json(Page { items, next_cursor: None }))
}

/// Describe the admins and NATS
#[utoipa::path(get, path = "/cluster/health", operation_id = "get_health",
    responses((status = 200, description = "As this admin sees them", body = Health)))]
pub async fn health(backend: Backend, _: Params<Nothing>) -> Result<Json<Health>> {
    Ok(Json(backend.node.health().await?))
}
