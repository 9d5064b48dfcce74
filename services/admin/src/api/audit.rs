//! Writes and lists the audit trail.

use std::fmt::Display;

use axum::Json;
use jetjob_protocol::JobKey;
use jetjob_protocol::api::{Change, Page};
use jetjob_protocol::job::Job;
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::Backend;
use super::extract::{self, Params};
use super::problem::Result;
use super::saving::change_of;
use crate::documents::{AuditEntry, Difference, EVERY_APP, Role};
use crate::index::jobs::Saved;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    app: Option<String>,
    /// Such as `APP/NAME`.
    target: Option<String>,
    by: Option<String>,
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
pub async fn list(backend: Backend, Params(query): Params<Listing>) -> Result<Json<Page<AuditEntry>>> {
    let (caller, app) = (&backend.caller, extract::name_filter("app", query.app)?);
    let any_own = caller.roles.iter().find(|(_, role)| **role == Role::Admin).map(|(app, _)| app);
    caller.need(app.as_ref().or(any_own).map_or(EVERY_APP, String::as_str), Role::Admin)?;
    let is_wanted = |entry: &AuditEntry| {
        caller.may(entry.app.as_deref().unwrap_or(EVERY_APP), Role::Admin)
            && (app.is_none() || app == entry.app)
            && query.target.as_ref().is_none_or(|target| *target == entry.target)
            && query.by.as_ref().is_none_or(|by| *by == entry.by)
    };
    let (from, limit) = (extract::cursor(query.cursor.as_deref())?, extract::limit(query.limit.as_deref(), 100, 1000)?);
    let (items, next) = backend.node.read_audit(from, limit, is_wanted).await?;
    Ok(Json(Page { items, next_cursor: next.map(|cursor| cursor.to_string()) }))
}

impl Backend {
    fn entry(&self, action: &str, app: Option<&str>, target: impl Display, differences: Vec<Difference>) -> AuditEntry {
        let (at, by) = (self.node.now().wall, self.caller.name.clone());
        let (action, app, target) = (action.into(), app.map(String::from), target.to_string());
        AuditEntry { at, by, action, app, target, run_id: None, differences }
    }

    pub(super) async fn audit(
        &self,
        action: &str,
        app: Option<&str>,
        target: impl Display,
        run_id: Option<Uuid>,
        differences: Vec<Difference>,
    ) {
        self.node.audit(vec![AuditEntry { run_id, ..self.entry(action, app, target, differences) }]).await;
    }

    /// `None` if nothing has changed. Without `action`, it is named for the change.
    pub(super) fn job_entry(
        &self,
        action: Option<&str>,
        key: &JobKey,
        old: Option<&Job>,
        new: Option<&Job>,
    ) -> Option<AuditEntry> {
        let usual = match change_of(old, new) {
            Change::Unchanged => return None,
            Change::Created => "job.create",
            Change::Updated => "job.update",
            Change::Deleted => "job.delete",
        };
        Some(self.entry(action.unwrap_or(usual), Some(key.app()), key, Difference::between_jobs(old, new)))
    }

    pub(super) async fn audit_job(&self, action: Option<&str>, key: &JobKey, old: &Saved, new: &Saved) {
        self.node.audit(Vec::from_iter(self.job_entry(action, key, old.job.as_ref(), new.job.as_ref()))).await;
    }
}
