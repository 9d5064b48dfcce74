//! Writes and lists the audit trail.

use std::fmt::Display;

use jetjob_admin_history::Words;
use jetjob_admin_history::jobs::{Saved, change_of};
use jetjob_api::{AuditEntry, Change, Difference, EVERY_APP, Page, Role};
use jetjob_jetstream::{Collection, Document};
use jetjob_protocol::JobKey;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::trail::{Announced, AuditCursor};
use crate::contention::{until_uncontended, unwritten};
use crate::failure::{Failure, Result};
use crate::operations::Operations;
use crate::precondition::Precondition;

pub struct AuditFilter {
    pub app: Option<String>,
    pub target: Option<String>,
    pub by: Option<String>,
    pub words: Words,
}

impl Operations {
    pub async fn audit_page(
        &self,
        query: AuditFilter,
        from: Option<AuditCursor>,
        limit: usize,
    ) -> Result<Page<AuditEntry>> {
        let (caller, app) = (&self.caller, query.app);
        let any_own = caller.roles.iter().find(|(_, role)| **role == Role::Admin).map(|(app, _)| app);
        caller.need(app.as_ref().or(any_own).map_or(EVERY_APP, String::as_str), Role::Admin)?;
        let is_wanted = |entry: &AuditEntry| {
            caller.may(entry.app.as_deref().unwrap_or(EVERY_APP), Role::Admin)
                && (app.is_none() || app == entry.app)
                && query.target.as_ref().is_none_or(|target| *target == entry.target)
                && query.by.as_ref().is_none_or(|by| *by == entry.by)
                && query.words.are_in(&[&entry.target[..], &entry.action, &entry.by].join("\n").to_lowercase())
        };
        let (items, next) = self.trail.read(from, limit, is_wanted).await?;
        Ok(Page { items, next_cursor: next.map(|cursor| cursor.to_string()) })
    }

    pub(crate) fn entry(
        &self,
        action: &str,
        app: Option<&str>,
        target: impl Display,
        differences: Vec<Difference>,
    ) -> AuditEntry {
        let (at, by) = (self.clock.now().wall, self.caller.name.clone());
        let (action, app, target) = (action.into(), app.map(String::from), target.to_string());
        AuditEntry { at, by, action, app, target, run_id: None, differences, unconfirmed: false }
    }

    pub(crate) async fn announce(&self, entries: &[AuditEntry]) -> Result<Announced> {
        let refusal = |cause| format!("nothing was changed, since the audit trail cannot be written: {cause}");
        self.trail.announce(entries).await.map_err(|cause| Failure::unavailable(refusal(cause)))
    }

    /// Makes a change with its entry on record. Only a change that fails as unavailable may have been made even so.
    pub(crate) async fn on_record<T>(&self, entry: AuditEntry, change: impl Future<Output = Result<T>>) -> Result<T> {
        let announced = self.announce(std::slice::from_ref(&entry)).await?;
        let outcome = change.await;
        match &outcome {
            Ok(_) => self.trail.conclude(announced, vec![entry]).await,
            Err(failure) if failure.is_in_doubt() => {}
            Err(_) => self.trail.conclude(announced, Vec::new()).await,
        }
        outcome
    }

    /// Replaces a document with what `edit` makes of it, and returns both. `describe` is given both too.
    pub(crate) async fn change_on_record<T: Clone + Serialize + DeserializeOwned>(
        &self,
        documents: &Collection<T>,
        name: &str,
        condition: &Precondition,
        edit: impl Fn(Option<&T>) -> Result<Option<T>>,
        describe: impl Fn(Option<&T>, Option<&T>) -> AuditEntry,
    ) -> Result<(Option<T>, Document<T>)> {
        until_uncontended(|| async {
            let old = documents.get(name).await?;
            condition.check(name, old.live_revision())?;
            let new = edit(old.value.as_ref())?;
            let write =
                async { documents.put(name, new.as_ref(), Some(old.revision)).await.map_err(|it| unwritten(name, it)) };
            let revision = self.on_record(describe(old.value.as_ref(), new.as_ref()), write).await?;
            Ok((old.value, Document { revision, value: new }))
        })
        .await
    }

    /// `None` if nothing changes. Without `action`, it is named for the change.
    pub(crate) fn job_entry(&self, action: Option<&str>, key: &JobKey, old: &Saved, new: &Saved) -> Option<AuditEntry> {
        let usual = match change_of(old, new) {
            Change::Unchanged => return None,
            Change::Created => "job.create",
            Change::Updated => "job.update",
            Change::Renamed => "job.rename",
            Change::Deleted => "job.delete",
        };
        let [before, after] = [old, new].map(|saved| match old.pause.is_some() == new.pause.is_some() {
            true => saved.job.clone(),
            false => saved.in_effect().map(|stored| stored.job),
        });
        let differences = Difference::between_jobs(before.as_ref(), after.as_ref());
        Some(self.entry(action.unwrap_or(usual), Some(key.app()), key, differences))
    }
}
