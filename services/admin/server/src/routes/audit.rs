//! The audit trail.

use axum::Json;
use jetjob_admin_control::{AuditFilter, Operations};
use jetjob_api::{AuditEntry, Page};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::extract::{self, Params};
use crate::rejection::Answer;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// Such as `APP/NAME`.
    target: Option<String>,
    by: Option<String>,
    /// Words to find, in any order, in the target, the action or who did it.
    q: Option<String>,
    #[param(value_type = Option<u32>, minimum = 1, maximum = 1000, default = 100)]
    limit: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

/// List who changed or ran what, newest first
///
/// A page can be empty and still have more after it.
#[utoipa::path(get, path = "/audit", operation_id = "list_audit", params(Listing),
    responses((status = 200, description = "A page of entries", body = Page<AuditEntry>)))]
pub async fn list(operations: Operations, Params(query): Params<Listing>) -> Answer<Json<Page<AuditEntry>>> {
    let words = extract::parsed("q", query.q.as_deref())?.unwrap_or_default();
    let filter =
        AuditFilter { app: extract::name_filter("app", query.app)?, target: query.target, by: query.by, words };
    let (from, limit) = (extract::cursor(query.cursor.as_deref())?, extract::limit(query.limit.as_deref(), 100, 1000)?);
    Ok(Json(operations.audit_page(filter, from, limit).await?))
}
