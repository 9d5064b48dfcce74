//! Explanations, findings and overviews.

use axum::Json;
use jetjob_admin_control::{Failure, Operations};
use jetjob_api::{Diagnosis, FailingJob, Health, Link, Page, Tally, Upcoming, Why};
use jetjob_messages::Lang;
use jetjob_protocol::Timestamp;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::answers::all;
use crate::extract::{self, Nothing, Params, Path};
use crate::rejection::Answer;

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
    /// The task with this key, in place of a tick.
    task: Option<String>,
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
pub struct Newest {
    app: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Soonest {
    app: Option<String>,
    /// Only jobs with exactly this tag.
    tag: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 100, default = 20)]
    limit: Option<String>,
}

/// Explain what became of a job's tick or task
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/why", params(AtTime),
    responses((status = 200, description = "The explanation", body = Why)))]
pub async fn why_job(operations: Operations, path: Path, Params(query): Params<AtTime>) -> Answer<Json<Why>> {
    let (at, lang) = (extract::parsed("at", query.at.as_deref())?, extract::lang(query.lang.as_deref())?);
    Ok(Json(match query.task {
        Some(_) if at.is_some() => return Err(Failure::parameter("at", "does not go with `task`").into()),
        Some(key) => jetjob_admin_insight::why_task(&operations, path.job()?, &key, lang).await?,
        None => jetjob_admin_insight::why_tick(&operations, path.job()?, at, lang).await?,
    }))
}

/// Explain a run
#[utoipa::path(get, path = "/runs/{id}/why", params(InLang),
    responses((status = 200, description = "The explanation", body = Why)))]
pub async fn why_run(operations: Operations, path: Path, Params(query): Params<InLang>) -> Answer<Json<Why>> {
    Ok(Json(
        jetjob_admin_insight::why_run(&operations, path.run(&operations).await?, extract::lang(query.lang.as_deref())?)
            .await?,
    ))
}

/// Find trouble, each with its cause and cure
#[utoipa::path(get, path = "/doctor", params(OfApp),
    responses((status = 200, description = "The findings", body = Diagnosis)))]
pub async fn doctor(operations: Operations, Params(query): Params<OfApp>) -> Answer<Json<Diagnosis>> {
    Ok(Json(
        jetjob_admin_insight::diagnose(&operations, query.app.as_deref(), extract::lang(query.lang.as_deref())?)
            .await?,
    ))
}

/// List the links between parents and children around a job
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/family", operation_id = "get_family",
    responses((status = 200, description = "The nearest 200, in one page", body = Page<Link>)))]
pub async fn family(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<Page<Link>>> {
    Ok(all(jetjob_admin_insight::family(&operations, path.job()?).await?))
}

/// Count outcomes and lateness over time
#[utoipa::path(get, path = "/stats", operation_id = "get_stats", params(Steps),
    responses((status = 200, description = "Every step up to now, oldest first", body = Page<Tally>)))]
pub async fn stats(operations: Operations, Params(query): Params<Steps>) -> Answer<Json<Page<Tally>>> {
    let (from, step) =
        (extract::parsed("from", query.from.as_deref())?, extract::parsed("step", query.step.as_deref())?);
    Ok(all(jetjob_admin_insight::stats(&operations, query.app, from, step).await?))
}

/// List the jobs that fire next
#[utoipa::path(get, path = "/upcoming", operation_id = "list_upcoming", params(Soonest),
    responses((status = 200, description = "Soonest first, each job once", body = Page<Upcoming>)))]
pub async fn upcoming(operations: Operations, Params(query): Params<Soonest>) -> Answer<Json<Page<Upcoming>>> {
    let limit = extract::limit(query.limit.as_deref(), 20, 100)?;
    Ok(all(jetjob_admin_insight::upcoming(&operations, query.app, query.tag, limit).await?))
}

/// List the jobs that have unresolved failures
#[utoipa::path(get, path = "/failing", operation_id = "list_failing", params(Newest),
    responses((status = 200, description = "The one with the newest failure first", body = Page<FailingJob>)))]
pub async fn failing(operations: Operations, Params(query): Params<Newest>) -> Answer<Json<Page<FailingJob>>> {
    let limit = extract::limit(query.limit.as_deref(), 100, 1000)?;
    Ok(all(jetjob_admin_insight::failing(&operations, query.app, limit).await?))
}

/// Describe the admins and NATS
#[utoipa::path(get, path = "/cluster/health", operation_id = "get_health",
    responses((status = 200, description = "As this admin sees them", body = Health)))]
pub async fn health(operations: Operations, _: Params<Nothing>) -> Answer<Json<Health>> {
    Ok(Json(jetjob_admin_insight::health(&operations).await?))
}
