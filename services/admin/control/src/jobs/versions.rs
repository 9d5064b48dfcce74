//! A job's earlier definitions, from the history of the jobs bucket.

use jetjob_admin_history::jobs::Saved;
use jetjob_admin_history::{Index, IndexError, Source, queries};
use jetjob_api::{Difference, Gap, GapCause, JobView, Role, Version};
use jetjob_job::Job;
use jetjob_protocol::{JobKey, Timestamp};

use crate::failure::{Failure, Result};
use crate::operations::{Changed, Control, Operations};
use crate::precondition::Precondition;

impl Operations {
    /// Oldest first.
    pub async fn versions(&self, key: &JobKey) -> Result<Vec<Version>> {
        let (id, recent) = self.recent_versions(key).await?;
        let mut versions = self.kept_edits(&id).await?;
        versions.retain(|version| version.revision < recent[0].revision);
        versions.extend(recent);
        Ok(with_differences(versions))
    }

    /// Those that the jobs bucket holds, with the job's identity. There is at least one.
    pub async fn recent_versions(&self, key: &JobKey) -> Result<(JobKey, Vec<Version>)> {
        self.caller.need(key.app(), Role::Viewer)?;
        let Saved { id, renamed_to, .. } = self.saved(key).await?;
        let versions = if renamed_to.is_none() { self.read_versions(&id).await? } else { Vec::new() };
        if versions.is_empty() { Err(self.no_such_job(key).await) } else { Ok((id, with_differences(versions))) }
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
            let job = Some(Job { app: key.app().into(), name: key.name().into(), ..job });
            Some(Saved {
                id: key.clone(),
                revision: version.revision,
                job,
                pause: version.pause.clone(),
                managed_by: None,
                renamed_to: None,
            })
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
        let (_, versions) = self.recent_versions(key).await?;
        self.index.catch_up(Source::Journal).await?;
        self.gaps_in(key, &versions).await
    }
}

pub async fn app_pauses(index: Index, (app, partition): (String, u16)) -> Result<Vec<(Timestamp, bool)>, IndexError> {
    index.jobs(move |sql| queries::pauses(sql, &app, partition)).await
}

impl Control {
    /// The times in which a job's schedule was not in effect, oldest first.
    pub async fn gaps_in(&self, key: &JobKey, versions: &[Version]) -> Result<Vec<Gap>> {
        let (app, partition) = (key.app().to_owned(), self.partition(key));
        let mut app_pauses = self.index.ask_about(key, app_pauses, (app, partition)).await?;
        // The app's present pause may be older than the journal.
        let present = self.scheduler.meta.pause_of(key.app());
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

fn with_differences(mut versions: Vec<Version>) -> Vec<Version> {
    for place in 1..versions.len() {
        if let (before @ Some(_), after @ Some(_)) = (versions[place - 1].job.as_ref(), versions[place].job.as_ref()) {
            versions[place].differences = Difference::between_jobs(before, after);
        }
    }
    versions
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
