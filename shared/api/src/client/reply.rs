//! What an admin answered.

use anyhow::anyhow;
use reqwest::StatusCode;
use serde::de::DeserializeOwned;

use super::error::describe;
use crate::{Pending, Problem};

pub enum Answer<T> {
    Done(T),
    /// Stored, but no owner has carried it out yet.
    Pending(Pending),
}

pub struct Reply {
    pub status: StatusCode,
    /// The values of its `Set-Cookie` headers.
    pub cookies: Vec<String>,
    pub(super) address: String,
    pub(super) body: Vec<u8>,
}

impl Reply {
    pub fn problem(&self) -> Option<Problem> {
        serde_json::from_slice(&self.body).ok()
    }

    pub fn document<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        serde_json::from_slice(&self.body)
            .map_err(|cause| anyhow!("the answer is not one that a jetjob admin of this version gives ({cause})"))
    }

    pub fn answer<T: DeserializeOwned>(&self) -> anyhow::Result<Answer<T>> {
        match self.document() {
            Ok(pending) if self.is_pending() => Ok(Answer::Pending(pending)),
            _ => self.document().map(Answer::Done),
        }
    }

    /// A change to jobs or apps answers with the same document either way.
    pub fn is_pending(&self) -> bool {
        self.status == StatusCode::ACCEPTED
    }

    /// Whether the fault lies with this admin or the way to it, so that another might do better.
    pub(super) fn is_unavailable(&self) -> bool {
        !self.status.is_success() && self.problem().is_none_or(|_| self.status == StatusCode::SERVICE_UNAVAILABLE)
    }

    pub(super) fn complaint(&self) -> String {
        self.problem().map_or_else(|| format!("{}, and not from a jetjob admin", self.status), |it| describe(&it))
    }
}
