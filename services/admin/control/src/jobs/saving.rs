//! Reads and writes the jobs bucket, each write by compare-and-set.

use std::collections::BTreeMap;

use axum::http::header::{IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use futures_util::future::join_all;
use jetjob_api::{AuditEntry, Change};
use jetjob_format::DecodeError;
use jetjob_job::{FieldError, Job, StoredJob};
use jetjob_messages::Code;
use jetjob_protocol::JobKey;
use jetjob_protocol::subjects::JOBS_BUCKET;

use super::Backend;
use super::batch::Write;
use super::contention::{until_uncontended, unwritten};
use super::problem::{Failure, Result, hint};
use crate::index::jobs::{self, Saved, change_of};
use crate::store::to_json;

/// An `If-Match` header's entity tags, and whether `If-None-Match` asks for a job that is new.
#[derive(Default)]
pub struct IfMatch(Option<Vec<String>>, bool);

impl IfMatch {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut tags = Vec::new();
        for value in headers.get_all(IF_MATCH) {
            // A proxy that compresses the answer marks its tag as weak.
            let bare = |tag: &str| tag.trim().trim_start_matches("W/").trim_matches('"').to_string();
            tags.extend(String::from_utf8_lossy(value.as_bytes()).split(',').map(bare));
        }
        Self(Some(tags).filter(|tags| !tags.is_empty()), headers.get(IF_NONE_MATCH).is_some_and(|it| it == "*"))
    }

    fn check(&self, key: &JobKey, saved: &Saved) -> Result<()> {
        let detail = match (&self.0, &saved.job) {
            (_, Some(_)) if self.1 => format!("If-None-Match: there is a job {key} already"),
            (None, _) => return Ok(()),
            (Some(_), None) => format!("If-Match: there is no job {key}"),
            (Some(tags), _) if tags.iter().any(|tag| tag == "*" || tag.parse() == Ok(saved.revision)) => return Ok(()),
            (Some(_), _) => format!("If-Match: {key} is at revision \"{}\"; read it again", saved.revision),
        };
        Err(Failure::new(StatusCode::PRECONDITION_FAILED, "revision_mismatch", detail))
    }
}

/// What to tell someone who saves a job that is paused by hand.
pub fn still_paused(key: &JobKey, saved: &Saved) -> Option<String> {
    saved.pause.as_ref().map(|pause| format!("it stays {pause}; `jetjob job resume {key}` ends that"))
}

/// What to tell someone who saves a job whose schedule has run out.
pub fn finished(never_fires: FieldError) -> String {
    format!("it is saved as finished: {never_fires}")
}

impl Backend {
    /// `None` deletes the job.
    pub(super) fn encode(&self, saved: &Saved) -> Option<Bytes> {
        let job = saved.job.clone()?;
        let has_passed = job.schedule.as_ref().and_then(|it| it.at).is_some_and(|at| at <= self.node.now().wall);
        let (by, is_finished) = (Some(self.caller.name.as_str().into()), has_passed && self.node.level() >= 2);
        Some(to_json(&StoredJob::new(job, saved.pause.clone(), by, is_finished)))
    }

    /// From the bucket's leader. A foreign value counts as no job, so that saving replaces it.
    pub(super) async fn saved(&self, key: &JobKey) -> Result<Saved> {
        let Some(stored) = self.node.bulk.get(JOBS_BUCKET, &key.dotted()).await? else { return Ok(Saved::default()) };
        match jobs::parse(key, &stored.payload) {
            Err(DecodeError::Foreign(_)) => Ok(Saved::new(stored.sequence, None)),
            read => Ok(Saved::new(stored.sequence, read.map_err(|cause| stored.unreadable(cause))?)),
        }
    }

    pub(super) async fn existing(&self, key: &JobKey) -> Result<Saved> {
        match self.saved(key).await? {
            saved if saved.job.is_some() => Ok(saved),
            _ => Err(self.no_such_job(key).await),
        }
    }

    pub async fn no_such_job(&self, key: &JobKey) -> Failure {
        let (wrong, caller) = (key.clone(), self.caller.clone());
        let near = self.index.jobs(move |sql| jobs::near(sql, &wrong, |app| caller.sees(app))).await.ok().flatten();
        Failure::not_found(Code::JobNotFound, format!("there is no job {key}{}", hint(near)))
    }

    /// A schedule that has run out does not stand in the way of other edits.
    pub(super) fn check_schedule(&self, job: &Job, old: Option<&Job>) -> Result<(), FieldError> {
        match old {
            Some(old) if old.schedule == job.schedule => Ok(()),
            _ => job.check_schedule(self.node.zone, self.node.now().wall),
        }
    }

    pub(super) fn check_format(&self, key: &JobKey, job: &Job) -> Result<()> {
        self.need_level(job.format(), format_args!("{key} uses a new field, which"))
    }

    /// Replaces a job with what `edit` makes of it, on record, and begins again if another write came between.
    /// Returns what it replaced, and with what.
    pub(super) async fn change_job(
        &self,
        key: &JobKey,
        condition: &IfMatch,
        edit: impl Fn(&Saved) -> Result<Saved>,
        describe: impl Fn(&Saved, &Saved) -> Option<AuditEntry>,
    ) -> Result<(Saved, Saved)> {
        until_uncontended(|| async {
            let old = self.saved(key).await?;
            condition.check(key, &old)?;
            let new = edit(&old)?;
            let Some(entry) = describe(&old, &new) else { return Ok((old.clone(), old)) };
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
        let last = self.guard_children(&[(key, old, new)]).await?.refuse_cycles()?.last;
        let write = Write { key, expected: old.revision, value: self.encode(new) };
        write.store(&self.node.bulk, last).await.map_err(|cause| unwritten(key, cause))
    }

    /// Whether the owners of these jobs have journalled these revisions, waiting a little for them.
    pub(super) async fn confirm<'a>(&self, revisions: impl IntoIterator<Item = (&'a JobKey, u64)>) -> bool {
        let mut highest = BTreeMap::new();
        for (key, revision) in revisions {
            let known = highest.entry(self.partition(key)).or_default();
            *known = revision.max(*known);
        }
        let answers = highest.into_iter().map(|(partition, revision)| self.node.confirm(partition, revision, 0));
        !join_all(answers).await.contains(&false)
    }
}
