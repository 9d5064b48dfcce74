//! Keeps each app's latest comparison with XXL-JOB, for the console. Admins never reach XXL-JOB's database themselves.

use jetjob_api::{COMPARISON_BYTES, Comparison, Role};
use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{Collection, to_json};

use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;
use crate::precondition::Precondition;

impl Operations {
    fn stored_comparisons(&self) -> Collection<Comparison> {
        Collection::new(&self.store, META_BUCKET, "comparison")
    }

    pub async fn comparisons(&self) -> Result<Vec<Comparison>> {
        let all = self.stored_comparisons().values().await?;
        Ok(all.into_values().filter(|comparison| self.caller.sees(&comparison.app)).collect())
    }

    /// `None` deletes it.
    pub async fn put_comparison(
        &self,
        app: &str,
        new: Given<Option<Comparison>>,
        condition: &Precondition,
    ) -> Result<()> {
        self.caller.need(app, Role::Operator)?;
        let new = new?;
        self.need_level(2, "a comparison")?;
        let bytes = to_json(&new).len();
        if new.iter().any(|it| it.app != app || it.jobs.iter().any(|job| job.job.app() != app)) {
            return Err(Failure::field("app", "must be the app in the path"));
        } else if bytes > COMPARISON_BYTES {
            return Err(Failure::field(
                "jobs",
                format!("must be at most {COMPARISON_BYTES} bytes, and this is {bytes}"),
            ));
        }
        let describe = |_: Option<&_>, _: Option<&_>| self.entry("app.comparison", Some(app), app, Vec::new());
        self.change_on_record(&self.stored_comparisons(), app, condition, |_| Ok(new.clone()), describe).await.map(drop)
    }
}
