//! A job's earlier definitions, from the history of the jobs bucket.

use jetjob_api::{Difference, Gap, GapCause, Version};
use jetjob_protocol::subjects::JOBS_BUCKET;
use jetjob_protocol::{JobKey, Timestamp};

use crate::index::jobs;
use crate::node::Node;
use crate::store::{StoreError, bucket_stream, bucket_subject};

impl Node {
    /// Oldest first.
    pub async fn versions(&self, key: &JobKey) -> Result<Vec<Version>, StoreError> {
        let (stream, subject) = (bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, &key.dotted()));
        let (mut versions, mut from) = (Vec::<Version>::new(), 1);
        while let Some(stored) = self.bulk.next(&stream, &subject, from).await? {
            from = stored.sequence + 1;
            let Ok(read) = jobs::parse(key, &stored.payload) else { continue };
            let (job, by, pause) = read.map(|it| (Some(it.job), it.by, it.pause)).unwrap_or_default();
            let before = versions.last().and_then(|before| before.job.as_ref().zip(job.as_ref()));
            let differences = before.map(|(before, job)| Difference::between_jobs(Some(before), Some(job)));
            versions.push(Version {
                revision: stored.sequence,
                at: self.time_of(stored.stored_at),
                by: by.map(String::from),
                differences: differences.unwrap_or_default(),
                job,
                pause,
            });
        }
        Ok(versions)
    }

    /// Adds the app's present pause, which may be older than the journal.
    pub fn with_present_pause(&self, app: &str, mut pauses: Vec<(Timestamp, bool)>) -> Vec<(Timestamp, bool)> {
        let present = self.paused_apps.borrow().as_ref().and_then(|known| known.apps.get(app).copied());
        pauses.extend(present.map(|(is_paused, since)| (self.time_of(since), is_paused)));
        pauses
    }
}

/// The times in which a job's schedule was not in effect, oldest first.
pub fn gaps(versions: &[Version], app_pauses: &[(Timestamp, bool)]) -> Vec<Gap> {
    let cause = |version: &Version| match &version.job {
        None => Some(GapCause::Deleted),
        Some(job) if job.schedule.is_none() => Some(GapCause::NoSchedule),
        Some(job) => job.paused.then_some(GapCause::JobPaused),
    };
    let mut gaps = stretches(versions.iter().map(|version| (version.at, cause(version), version.by.clone())));
    gaps.extend(stretches(app_pauses.iter().map(|(at, paused)| (*at, paused.then_some(GapCause::AppPaused), None))));
    gaps.sort_by_key(|gap| gap.from);
    gaps
}

fn stretches(changes: impl Iterator<Item = (Timestamp, Option<GapCause>, Option<String>)>) -> Vec<Gap> {
    let mut gaps: Vec<Gap> = Vec::new();
    for (at, cause, by) in changes {
        match gaps.last_mut().filter(|gap| gap.until.is_none()) {
            Some(open) if Some(open.cause) == cause => continue,
            Some(open) => open.until = Some(at),
            None => {}
        }
        gaps.extend(cause.map(|cause| Gap { from: at, until: None, cause, by }));
    }
    gaps
}
