//! A job's earlier versions.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::Response;
use jetjob_api::{Gap, JobView, Page, Role, Version};
use jetjob_protocol::JobKey;

use super::extract::{Nothing, Params, Path};
use super::problem::{Failure, Result};
use super::{Backend, jobs};
use crate::index::jobs::Saved;
use crate::index::{Source, history};

async fn known_versions(backend: &Backend, key: &JobKey) -> Result<Vec<Version>> {
    let versions = backend.node.versions(key).await?;
    if versions.is_empty() { Err(backend.no_such_job(key).await) } else { Ok(versions) }
}

/// List a job's last 32 versions, also once it is deleted
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/versions", operation_id = "list_versions",
    responses((status = 200, description = "Newest first, in one page", body = Page<Version>)))]
pub async fn list(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Page<Version>>> {
    let versions = known_versions(&backend, &path.job(Role::Viewer)?).await?;
    Ok(Json(Page { items: versions.into_iter().rev().collect(), next_cursor: None }))
}

/// Save an earlier version as the newest
///
/// The job stays paused or not, as it is now, or as it was when it was deleted.
#[utoipa::path(post, path = "/apps/{app}/jobs/{name}/versions/{revision}/restore", operation_id = "restore_version",
    params(("If-Match" = Option<String>, Header, description = "The revision that the job must have")),
    responses(
        (status = 200, description = "Restored", body = JobView),
        (status = 201, description = "Restored, after it had been deleted", body = JobView),
        (status = 202, description = "Stored, but not in effect yet", body = JobView)))]
pub async fn restore(backend: Backend, path: Path, headers: HeaderMap, _: Params<Nothing>) -> Result<Response> {
    let (key, revision) = (path.job(Role::Editor)?, path.text("revision"));
    let versions = known_versions(&backend, &key).await?;
    let saved = |version: &Version| {
        let job = version.job.clone()?.without_pause(version.pause.as_ref());
        Some(Saved { revision: version.revision, job: Some(job), pause: version.pause.clone() })
    };
    let wanted = versions.iter().find(|version| revision.parse() == Ok(version.revision));
    let Some(job) = wanted.and_then(saved).and_then(|saved| saved.job) else {
        return Err(Failure::not_found("version_not_found", format!("{key} has no definition at revision {revision}")));
    };
    jobs::save(&backend, &key, &headers, job, versions.iter().rev().find_map(saved)).await
}

/// List the times in which a job's schedule was not in effect
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/gaps", operation_id = "list_gaps",
    responses((status = 200, description = "Oldest first, in one page", body = Page<Gap>)))]
pub async fn gaps(backend: Backend, path: Path, _: Params<Nothing>) -> Result<Json<Page<Gap>>> {
    let key = path.job(Role::Viewer)?;
    let (versions, app, partition) =
        (known_versions(&backend, &key).await?, key.app().to_owned(), backend.partition(&key));
    backend.index.catch_up(Source::Journal).await?;
    let pauses = backend.index.jobs(move |sql| history::pauses(sql, &app, partition)).await?;
    let items = crate::versions::gaps(&versions, &backend.node.with_present_pause(key.app(), pauses));
    Ok(Json(Page { items, next_cursor: None }))
}
