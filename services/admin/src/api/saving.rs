//! Reads and writes the jobs bucket, each write by compare-and-set.

use std::collections::BTreeMap;

use axum::http::header::{IF_MATCH, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use futures_util::future::join_all;
use jetjob_protocol::JobKey;
use jetjob_protocol::api::Change;
use jetjob_protocol::job::{FieldError, Job, StoredJob};
use jetjob_protocol::run::Code;
use jetjob_protocol::subjects::JOBS_BUCKET;

use super::Backend;
use super::problem::{Failure, Result, hint};
use crate::index::jobs::{self, Saved};
use crate::store::{StoreError, Stored, to_json};

/// How often a write is tried while others keep changing the job.
const TRIES: usize = 20;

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

pub fn is_same(job: Option<&Job>, other: Option<&Job>) -> bool {
    job == other || job.zip(other).is_some_and(|(job, other)| job.explicit() == other.explicit())
}

pub fn change_of(old: Option<&Job>, new: Option<&Job>) -> Change {
    match (old, new) {
        _ if is_same(old, new) => Change::Unchanged,
        (None, _) => Change::Created,
        (_, None) => Change::Deleted,
        _ => Change::Updated,
    }
}

impl Backend {
    pub(super) fn encode(&self, job: &Job) -> Bytes {
        to_json(&StoredJob { format: 1, job: job.clone(), by: Some(self.caller.name.as_str().into()) })
    }

    /// From the bucket's leader. A value that is no job counts as none, so that saving replaces it.
    pub(super) async fn saved(&self, key: &JobKey) -> Result<Saved> {
        let stored = self.node.bulk.get(JOBS_BUCKET, &key.dotted()).await?;
        let read =
            |stored: Stored| Saved { revision: stored.sequence, job: jobs::parse(key, &stored.payload).ok().flatten() };
        Ok(stored.map(read).unwrap_or_default())
    }

    pub(super) async fn existing(&self, key: &JobKey) -> Result<(Job, u64)> {
        match self.saved(key).await? {
            Saved { job: Some(job), revision } => Ok((job, revision)),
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

    /// Replaces `saved` with what `edit` makes of its job, and begins again if another write came between.
    /// Returns what it replaced, and with what.
    pub(super) async fn change_job(
        &self,
        key: &JobKey,
        mut saved: Saved,
        condition: &IfMatch,
        edit: impl Fn(Option<&Job>) -> Result<Option<Job>>,
    ) -> Result<(Saved, Saved)> {
        for _ in 0..TRIES {
            condition.check(key, &saved)?;
            let job = edit(saved.job.as_ref())?;
            if is_same(job.as_ref(), saved.job.as_ref()) {
                return Ok((saved.clone(), saved));
            }
            let value = job.as_ref().map(|job| self.encode(job));
            match self.node.bulk.put(JOBS_BUCKET, &key.dotted(), value, Some(saved.revision)).await {
                Ok(revision) => return Ok((saved, Saved { revision, job })),
                Err(StoreError::Conflict) => saved = self.saved(key).await?,
                Err(cause) => return Err(Failure::unavailable(format!("{key} may not have been changed: {cause}"))),
            }
        }
        Err(Failure::new(StatusCode::CONFLICT, "contended", format!("others keep changing {key}; try again")))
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
