//! Comparisons of jobs in shadow with XXL-JOB.

use axum::Json;
use axum::http::StatusCode;
use jetjob_admin_control::{Operations, Precondition};
use jetjob_api::{Comparison, Page};

use crate::answers::all;
use crate::extract::{Body, Nothing, Params, Path};
use crate::rejection::Answer;

/// List each app's latest comparison with XXL-JOB
#[utoipa::path(get, path = "/comparisons", operation_id = "list_comparisons",
    responses((status = 200, description = "All of them, in one page", body = Page<Comparison>)))]
pub async fn list(operations: Operations, _: Params<Nothing>) -> Answer<Json<Page<Comparison>>> {
    Ok(all(operations.comparisons().await?))
}

/// Replace an app's comparison, as `jetjob import compare` does
#[utoipa::path(put, path = "/apps/{app}/comparison", operation_id = "put_comparison", request_body = Comparison,
    responses((status = 204, description = "Stored")))]
pub async fn put(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
    body: Body,
) -> Answer<StatusCode> {
    let app = path.name("app")?;
    operations.put_comparison(app, body.document(app, &[]).map(Some), &condition).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Delete an app's comparison
#[utoipa::path(delete, path = "/apps/{app}/comparison", operation_id = "delete_comparison",
    responses((status = 204, description = "There is none any more")))]
pub async fn delete(
    operations: Operations,
    path: Path,
    condition: Precondition,
    _: Params<Nothing>,
) -> Answer<StatusCode> {
    operations.put_comparison(path.name("app")?, Ok(None), &condition).await?;
    Ok(StatusCode::NO_CONTENT)
}
