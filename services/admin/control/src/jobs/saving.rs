//! Reads and writes the jobs bucket, each write by compare-and-set.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::future::join_all;
use http::StatusCode;
use jetjob_admin_history::jobs::{self, Saved, change_of};
use jetjob_api::{AuditEntry, Change, Role};
use jetjob_jetstream::batch::Write;
use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::{bucket_subject, to_json};
use jetjob_job::{FieldError, Job, ManagedBy, StoredJob};
use jetjob_messages::Code;
use jetjob_protocol::JobKey;

use crate::contention::{until_uncontended, unwritten};
use crate::failure::{Failure, Result, hint};
use crate::operations::Operations;
use crate::precondition::Precondition;

/// What to tell someone who saves a job that is paused by hand.
pub fn still_paused(key: &JobKey, saved: &Saved) -> Option<String> {
    saved.pause.as_ref().map(|pause| format!("it stays {pause}; `jetjob job resume {key}` ends that"))
}

/// What to tell someone who saves a job whose schedule has run out.
pub fn finished(never_fires: FieldError) -> String {
    format!("it is saved as finished: {never_fires}")
}

/// What to tell someone who replaces a definition that came from elsewhere.
pub fn replaces_another(old: &Saved, new: &Saved) -> Option<String> {
    match (old.managed_by, new.managed_by) {
        (Some(ManagedBy::Files), Some(ManagedBy::Console)) => {
            Some("it came from job files; change those too, or the next apply undoes this".into())
        }
        (Some(ManagedBy::Console), Some(ManagedBy::Files)) => {
            Some("it was last saved in the console or by the API, and this replaces that".into())
        }
        _ => None,
    }
}

impl Operations {
    /// `old` with another definition from a person, or deleted.
    pub(super) fn edited(&self, old: &Saved, job: Option<Job>, from: ManagedBy) -> Result<Saved> {
        let (new, pending) = (old.with(job), self.scheduler.tasks.known().pending(&old.id));
        let refuse = |code, detail| Err(Failure::new(StatusCode::CONFLICT, code, detail));
        match (change_of(old, &new), old.name()) {
            (Change::Unchanged, _) => Ok(new),
            (_, Some(name)) if old.managed_by == Some(ManagedBy::Code) => refuse(
                "declared_in_code",
                format!("{name} is declared in its executors' code; change it there, or pause it by hand"),
            ),
            (Change::Deleted, Some(name)) if pending > 0 => refuse(
                "in_use",
                format!(
                    "{name} has {pending} pending tasks; cancel them first, with `jetjob task cancel {name} --all`"
                ),
            ),
            (Change::Deleted, _) => Ok(new),
            _ => Ok(Saved { managed_by: (self.store.level() >= 2).then_some(from), ..new }),
        }
    }

    pub(super) fn write_of(&self, old: &Saved, new: &Saved) -> Write {
        Write {
            subject: bucket_subject(JOBS_BUCKET, &old.id.dotted()),
            expected: old.revision,
            value: self.encode(new),
        }
    }

    /// `None` deletes the job.
    fn encode(&self, saved: &Saved) -> Option<Bytes> {
        let mut job = saved.job.clone()?;
        job.links_mut().for_each(|link| *link = self.index.names().id_of(link));
        let has_passed = job.schedule.as_ref().and_then(|it| it.at).is_some_and(|at| at <= self.clock.now().wall);
        let (by, is_finished) = (Some(self.caller.name.as_str().into()), has_passed && self.store.level() >= 2);
        Some(to_json(
            &StoredJob::new(job, saved.pause.clone(), by, is_finished).managed_by(saved.managed_by).under(&saved.id),
        ))
    }

    pub(crate) async fn existing(&self, key: &JobKey) -> Result<Saved> {
        match self.saved(key).await? {
            saved if saved.job.is_some() => Ok(saved),
            _ => Err(self.no_such_job(key).await),
        }
    }

    pub async fn no_such_job(&self, key: &JobKey) -> Failure {
        let present = self.index.names().present(key);
        if present != *key && self.caller.sees(present.app()) {
            return Failure::not_found(
                Code::JobNotFound,
                format!("there is no job {key}; it was renamed to {present}"),
            );
        }
        let (wrong, caller) = (key.clone(), self.caller.clone());
        let near = self.index.jobs(move |sql| jobs::near(sql, &wrong, |app| caller.sees(app))).await.ok().flatten();
        Failure::not_found(Code::JobNotFound, format!("there is no job {key}{}", hint(near)))
    }

    /// A schedule that has run out does not stand in the way of other edits.
    pub(super) fn check_schedule(&self, job: &Job, old: Option<&Job>) -> Result<(), FieldError> {
        match old {
            Some(old) if old.schedule == job.schedule => Ok(()),
            _ => job.check_schedule(self.cluster.zone, self.clock.now().wall),
        }
    }

    pub(super) fn check_format(&self, key: &JobKey, job: &Job) -> Result<()> {
        self.need_level(job.format(), format_args!("{key} uses a new field, which"))
    }

    /// Replaces a job with what `edit` makes of it, on record, and begins again if another write came between.
    /// Returns what it replaced, and with what.
    pub(super) async fn change_job(
        &self,
        (key, renamed_from): (&JobKey, Option<&JobKey>),
        condition: &Precondition,
        edit: impl Fn(&Saved) -> Result<Saved>,
        describe: impl Fn(&Saved, &Saved) -> Option<AuditEntry>,
    ) -> Result<(Saved, Saved)> {
        until_uncontended(|| async {
            let old = self.starting_point(key, self.saved(key).await?, renamed_from, Role::Editor).await?;
            condition.check(key, old.job.as_ref().map(|_| old.revision))?;
            let new = edit(&old)?;
            let Some(entry) = describe(&old, &new) else { return Ok((old.clone(), old)) };
            self.check_job_quotas(&[(&old, &new)]).await?;
            let revision = self.on_record(entry, self.write_job(key, &old, &new)).await?;
            Ok((old, Saved { revision, ..new }))
        })
        .await
    }

    /// One compare-and-set, if anything changes. Returns the revision.
    pub(super) async fn write_job(&self, key: &JobKey, old: &Saved, new: &Saved) -> Result<u64> {
        if change_of(old, new) == Change::Unchanged {
            return Ok(old.revision);
        }
        if change_of(old, new) == Change::Renamed {
            // An alias stays, so it must not be written for a change that is then refused.
            self.guard_children(&[(&old.id, old, new)]).await?.refuse_cycles()?;
            self.claim_name(old, new).await?;
        }
        let last = self.guard_children(&[(key, old, new)]).await?.refuse_cycles()?.last;
        let write = self.write_of(old, new);
        write.store(&self.store, last).await.map_err(|cause| unwritten(key, cause))
    }

    /// Whether the owners of the jobs with these identities have journalled these revisions, waiting a little for them.
    pub(super) async fn confirm<'a>(&self, revisions: impl IntoIterator<Item = (&'a JobKey, u64)>) -> bool {
        let mut highest = BTreeMap::new();
        for (key, revision) in revisions {
            let known = highest.entry(self.cluster.partition_of(key)).or_default();
            *known = revision.max(*known);
        }
        let answers =
            highest.into_iter().map(|(partition, revision)| self.scheduler.owners.confirm(partition, revision, 0));
        !join_all(answers).await.contains(&false)
    }
}
