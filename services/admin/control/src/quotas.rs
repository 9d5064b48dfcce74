//! Sets an app's quotas, and refuses a job that is over one.

use std::collections::BTreeMap;

use http::StatusCode;
use jetjob_admin_history::Source;
use jetjob_admin_history::jobs::{self, Saved};
use jetjob_api::{Difference, Quotas, QuotasView, Role};
use jetjob_jetstream::Document;
use jetjob_messages::Code;

use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;
use crate::precondition::Precondition;

/// One message of a log can be a quarter of this.
const LEAST_LOG_BYTES: u64 = 1 << 20;

fn view(stored: Document<Quotas>) -> QuotasView {
    QuotasView { revision: stored.live_revision().unwrap_or(0), quotas: stored.value.unwrap_or_default() }
}

impl Operations {
    pub async fn quotas(&self, app: &str) -> Result<QuotasView> {
        self.caller.need(app, Role::Viewer)?;
        Ok(view(self.scheduler.quotas.stored.get(app).await?))
    }

    /// They protect the other apps, so the app's own administrator cannot change them.
    pub async fn put_quotas(&self, app: &str, quotas: Given<Quotas>, condition: &Precondition) -> Result<QuotasView> {
        self.caller.need_cluster_admin()?;
        let quotas = quotas?;
        self.need_level(2, "a quota")?;
        if quotas.runs_per_second == Some(0) {
            return Err(Failure::field("runs_per_second", "must be at least 1, and this is 0"));
        } else if let Some(bytes) = quotas.log_bytes.filter(|bytes| *bytes < LEAST_LOG_BYTES) {
            return Err(Failure::field(
                "log_bytes",
                format!("must be at least {LEAST_LOG_BYTES}, and this is {bytes}"),
            ));
        }
        let kept = Some(quotas).filter(|quotas| *quotas != Quotas::default());
        let describe = |old: Option<&Quotas>, _: Option<&_>| {
            self.entry("app.quotas", Some(app), app, Difference::between(&old.copied().unwrap_or_default(), &quotas))
        };
        let (_, saved) =
            self.change_on_record(&self.scheduler.quotas.stored, app, condition, |_| Ok(kept), describe).await?;
        // The other admins have it within a second.
        let _ = self.scheduler.quotas.refresh().await;
        Ok(view(saved))
    }

    /// An app that is over its quota may still make changes that add no job.
    pub(crate) async fn check_job_quotas(&self, changes: &[(&Saved, &Saved)]) -> Result<()> {
        let mut added = BTreeMap::<&str, i64>::new();
        for (saved, step) in changes.iter().flat_map(|(old, new)| [(old, -1), (new, 1)]) {
            saved.job.iter().for_each(|job| *added.entry(&job.app).or_default() += step);
        }
        added.retain(|_, added| *added > 0);
        if added.is_empty() {
            return Ok(());
        }
        let quotas = self.scheduler.quotas.stored.all().await?;
        let limited = Vec::from_iter(added.into_iter().filter_map(|it| Some((it, quotas.get(it.0)?.value?.jobs?))));
        if limited.is_empty() {
            return Ok(());
        }
        self.index.catch_up(Source::Jobs).await?;
        let counts = self.index.jobs(jobs::counts).await?;
        for ((app, added), quota) in limited {
            let jobs = counts.get(app).copied().unwrap_or(0) + added as u64;
            if jobs > quota {
                let detail = format!(
                    "the app {app} would have {jobs} jobs, and its quota is {quota}; an administrator can raise it"
                );
                return Err(Failure::new(StatusCode::CONFLICT, Code::OverQuota, detail));
            }
        }
        Ok(())
    }
}
