//! Keeps a change from overwriting one that its sender has not seen.

use std::fmt::Display;

use http::StatusCode;

use crate::failure::{Failure, Result};

/// What must be true of a document for a change to be made. The default asks nothing.
#[derive(Default)]
pub struct Precondition {
    /// One of these is its revision, or `*`. What does not exist has the revision 0.
    pub revisions: Option<Vec<String>>,
    pub must_be_new: bool,
}

impl Precondition {
    /// `revision` is `None` if the document does not exist.
    pub(crate) fn check(&self, name: impl Display, revision: Option<u64>) -> Result<()> {
        let fits = |tag: &String| tag == "*" && revision.is_some() || tag.parse() == Ok(revision.unwrap_or(0));
        let detail = match revision {
            Some(_) if self.must_be_new => format!("{name} exists already"),
            _ if self.revisions.as_ref().is_none_or(|tags| tags.iter().any(fits)) => return Ok(()),
            Some(_) => format!("{name} was changed by someone else; read it again"),
            None => format!("{name} was deleted by someone else, or never existed"),
        };
        Err(Failure::new(StatusCode::PRECONDITION_FAILED, "revision_mismatch", detail))
    }
}
