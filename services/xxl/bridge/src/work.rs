//! What a job gives executors to do: itself, or its steps.

use std::time::Duration;

use jetjob_job::Job;
use jetjob_protocol::{JobKey, Period, SmolStr};

pub const READ_JOBS_EVERY: Duration = Duration::from_millis(500);

/// A job, and one of its steps if it is a workflow.
pub type WorkId = (JobKey, Option<SmolStr>);

#[derive(Clone, PartialEq)]
pub struct Work {
    /// Whose executors run it.
    pub app: SmolStr,
    pub handler: SmolStr,
    pub lost_after: Period,
}

pub fn of(job: &Job) -> impl Iterator<Item = (WorkId, Work)> {
    let steps = job.steps.iter().filter(|(_, step)| !step.approval).map(Some);
    steps.chain(job.steps.is_empty().then_some(None)).filter_map(|named| {
        let (name, step) = named.unzip();
        let settings = job.settings(step);
        let work =
            Work { app: settings.app().clone(), handler: settings.handler_name(), lost_after: settings.lost_after() };
        Some(((job.key().ok()?, name.cloned()), work))
    })
}
