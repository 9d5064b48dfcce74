//! The error for an expression that cannot be read.

/// Why an expression was refused. Names the field at fault, if there is one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct CronError(pub(super) String);
