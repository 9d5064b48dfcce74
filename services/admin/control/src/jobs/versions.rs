//! A job's earlier definitions, from the history of the jobs bucket.

use jetjob_admin_history::jobs::{self, Saved};
use jetjob_admin_history::{Source, queries};
use jetjob_api::{Difference, Gap, GapCause, JobView, Role, Version};
use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{StoreError, bucket_stream, bucket_subject};
use jetjob_protocol::{JobKey, Timestamp};

use super::saving::Precondition;
use crate::failure::{Failure, Result};
use crate::operations::{Changed, Control, Operations};

impl Operations {
    /// Oldest first.
    pub async fn versions(&self, key: &JobKey) -> Result<Vec<Version>> {
        self.caller.need(key.app(), Role::Viewer)?;
        let versions = self.read_versions(key).await?;
        if versions.is_empty() { Err(self.no_such_job(key).await) } else { Ok(versions) }
    }

    pub async fn restore_version(
        &self,
        key: &JobKey,
        revision: &str,
        condition: &Precondition,
    ) -> Result<(Changed<JobView>, bool)> {
        self.caller.need(key.app(), Role::Editor)?;
        let versions = self.versions(key).await?;
        let saved = |version: &Version| {
            let job = version.job.clone()?.without_pause(version.pause.as_ref());
            Some(Saved { revision: version.revision, job: Some(job), pause: version.pause.clone() })
        };
        let wanted = versions.iter().find(|version| revision.parse() == Ok(version.revision));
        let Some(job) = wanted.and_then(saved).and_then(|saved| saved.job) else {
            return Err(Failure::not_found(
                "version_not_found",
                format!("{key} has no definition at revision {revision}"),
            ));
        };
        self.save(key, condition, job, versions.iter().rev().find_map(saved)).await
    }

    pub async fn gaps(&self, key: &JobKey) -> Result<Vec<Gap>> {
        let versions = self.versions(key).await?;
        self.index.catch_up(Source::Journal).await?;
        self.gaps_in(key, &versions).await
    }
}

impl Control {
    /// Oldest first.
    pub async fn read_versions(&self, key: &JobKey) -> Result<Vec<Version>, StoreError> {
        let (stream, subject) = (bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, &key.dotted()));
        let (mut versions, mut from) = (Vec::<Version>::new(), 1);
        while let Some(stored) = self.store.next(&stream, &subject, from).await? {
            from = stored.sequence + 1;
            let Ok(read) = jobs::parse(key, &stored.payload) else { continue };
            let (job, by, pause) = read.map(|it| (Some(it.job), it.by, it.pause)).unwrap_or_default();
            let before = versions.last().and_then(|before| before.job.as_ref().zip(job.as_ref()));
            let differences = before.map(|(before, job)| Difference::between_jobs(Some(before), Some(job)));
            versions.push(Version {
                revision: stored.sequence,
                at: self.clock.time_of(stored.stored_at),
                by: by.map(String::from),
                differences: differences.unwrap_or_default(),
                job,
                pause,
            });
        }
        Ok(versions)
    }

    /// The times in which a job's schedule was not in effect, oldest first.
    pub async fn gaps_in(&self, key: &JobKey, versions: &[Version]) -> Result<Vec<Gap>> {
        let (app, partition) = (key.app().to_owned(), self.cluster.partition_of(key));
        let mut app_pauses = self.index.jobs(move |sql| queries::pauses(sql, &app, partition)).await?;
        // The app's present pause may be older than the journal.
        let present = self.scheduler.paused_apps.state(key.app());
        app_pauses.extend(present.map(|(is_paused, since)| (self.clock.time_of(since), is_paused)));
        let cause = |version: &Version| match &version.job {
            None => Some(GapCause::Deleted),
            Some(job) if job.schedule.is_none() => Some(GapCause::NoSchedule),
            Some(job) => job.paused.then_some(GapCause::JobPaused),
        };
        let mut gaps = stretches(versions.iter().map(|version| (version.at, cause(version), version.by.clone())));
        gaps.extend(stretches(
            app_pauses.iter().map(|(at, paused)| (*at, paused.then_some(GapCause::AppPaused), None)),
        ));
        gaps.sort_by_key(|gap| gap.from);
        Ok(gaps)
    }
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
