//! A job's earlier versions.

use axum::Json;
use axum::response::Response;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{Gap, JobView, Page, Version};

use super::jobs::saved;
use crate::answers::all;
use crate::extract::{Nothing, Params, Path};
use crate::rejection::Answer;

/// List a job's last 32 versions, also once it is deleted
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/versions", operation_id = "list_versions",
    responses((status = 200, description = "Newest first, in one page", body = Page<Version>)))]
pub async fn list(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<Page<Version>>> {
    Ok(all(operations.versions(&path.job()?).await?.into_iter().rev().collect()))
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
pub async fn restore(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<Response> {
    Ok(saved(operations.restore_version(&path.job()?, path.text("revision"), &condition).await?))
}

/// List the times in which a job's schedule was not in effect
#[utoipa::path(get, path = "/apps/{app}/jobs/{name}/gaps", operation_id = "list_gaps",
    responses((status = 200, description = "Oldest first, in one page", body = Page<Gap>)))]
pub async fn gaps(operations: Operations, path: Path, _: Params<Nothing>) -> Answer<Json<Page<Gap>>> {
    Ok(all(operations.gaps(&path.job()?).await?))
}
