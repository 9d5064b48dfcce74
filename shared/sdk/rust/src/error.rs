use std::path::PathBuf;
use std::{fmt, io};

use jetjob_connect::ConnectError;
use jetjob_protocol::WIRE;

/// Why an executor or a client could not start, or could not end in good order.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}")]
    Setting(String),
    /// The admin's words on a job that the code declares. They name its handler.
    #[error("{0}")]
    Declaration(String),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("the cluster has format {0}, and this executor knows only format {WIRE}: upgrade the executor")]
    NewerCluster(u32),
    #[error("another executor is using the data directory {0}: give this one another data directory or name")]
    DataDirTaken(PathBuf),
    #[error("{path} was written in format {format} by a newer executor: upgrade this one")]
    NewerFile { path: PathBuf, format: u32 },
    #[error("cannot use {path}: {cause}")]
    Disk { path: PathBuf, cause: io::Error },
    #[error("cannot {what}: {cause}")]
    System { what: &'static str, cause: io::Error },
}

/// This is what a `main` that returns the error prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    pub(crate) fn disk(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Disk { path: path.into(), cause }
    }

    pub(crate) fn system(what: &'static str) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::System { what, cause }
    }
}

/// Why a request about tasks or a checkpoint did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// `code` is as in the HTTP API, such as `job_not_found`.
    #[error("{message} ({code})")]
    Refused { code: String, message: String },
    #[error("no admin has confirmed the request, so it may or may not have been carried out")]
    InDoubt,
    #[error("the request was not sent, since too many others wait for their answers")]
    Busy,
    #[error("the request was not sent, since its executor has stopped")]
    Stopped,
}

impl RequestError {
    /// The admin's code, if it refused.
    pub fn code(&self) -> Option<&str> {
        if let Self::Refused { code, .. } = self { Some(code) } else { None }
    }
}
