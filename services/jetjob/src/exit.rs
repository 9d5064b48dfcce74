//! Exit codes, and errors that carry one.

use std::fmt;

/// Any other error exits with 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Code {
    /// Whoever read the output has stopped reading.
    OutputClosed = 0,
    /// The same as clap's.
    BadInput = 2,
    NotFound = 3,
    Refused = 4,
    Denied = 5,
    Unavailable = 6,
    RunFailed = 7,
    /// `doctor` found errors.
    Unhealthy = 8,
    /// `plan --exit-code` found changes.
    Changes = 9,
}

#[derive(Debug)]
struct Coded(Code, String);

impl std::error::Error for Coded {}

impl fmt::Display for Coded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}

impl Code {
    pub fn error(self, message: impl fmt::Display) -> anyhow::Error {
        Coded(self, message.to_string()).into()
    }

    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<Coded>().map(|coded| coded.0)
    }
}
