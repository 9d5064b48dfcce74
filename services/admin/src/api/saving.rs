//! Reads and writes the jobs bucket, each write by compare-and-set.

use std::collections::BTreeMap;

use axum::http::header::IF_MATCH;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use futures_util::future::join_all;
use jetjob_protocol::api::Change;
use jetjob_protocol::job::{FieldError, Job, StoredJob};
use jetjob_protocol::run::Code;
use jetjob_protocol::subjects::JOBS_BUCKET;
use jetjob_protocol::{FORMAT, JobKey};

use super::Backend;
use super::problem::{Failure, Result, hint};
use crate::index::jobs::{self, Saved};
use crate::store::{StoreError, Stored, to_json};

/// How often a write is tried while others keep changing the job.
const TRIES: usize = 20;

/// An `If-Match` header's entity tags.
#[derive(Default)]
pub struct IfMatch(Option<Vec<String>>);

impl IfMatch {
    pub fn of(headers: &HeaderMap) -> Self {
        let mut tags = Vec::new();
        for value in headers.get_all(IF_MATCH) {
            // A proxy that compresses the answer marks its tag as weak.
            let bare = |tag: &str| tag.trim().trim_start_matches("W/").trim_matches('"').to_string();
            tags.extend(String::from_utf8_lossy(value.as_bytes()).split(',').map(bare));
        }
        Self(Some(tags).filter(|tags| !tags.is_empty()))
    }

    fn check(&self, key: &JobKey, saved: &Saved) -> Result<()> {
        let detail = match (&self.0, &saved.job) {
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

/// What a write over this makes of the job.
pub fn change_of(old: &Saved) -> Change {
    if old.job.is_some() { Change::Updated } else { Change::Created }
}

pub fn encode(job: &Job) -> Bytes {
    to_json(&StoredJob { format: FORMAT, job: job.clone(), by: None })
}

impl Backend {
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

    pub(super) async fn no_such_job(&self, key: &JobKey) -> Failure {
        let wrong = key.clone();
        let near = self.index.jobs(move |sql| jobs::near(sql, &wrong)).await.ok().flatten();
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
    pub(super) async fn change_job(
        &self,
        key: &JobKey,
        mut saved: Saved,
        condition: &IfMatch,
        edit: impl Fn(Option<&Job>) -> Result<Option<Job>>,
    ) -> Result<(Change, Saved)> {
        for _ in 0..TRIES {
            condition.check(key, &saved)?;
            let job = edit(saved.job.as_ref())?;
            if is_same(job.as_ref(), saved.job.as_ref()) {
                return Ok((Change::Unchanged, saved));
            }
            match self.node.bulk.put(JOBS_BUCKET, &key.dotted(), job.as_ref().map(encode), Some(saved.revision)).await {
                Ok(revision) => return Ok((change_of(&saved), Saved { revision, job })),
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
