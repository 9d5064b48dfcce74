//! Exit codes, and errors that carry one.

use std::fmt;

use jetjob_api::client::Error;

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
        error.downcast_ref::<Coded>().map(|coded| coded.0).or_else(|| Self::of_request(error.downcast_ref()?))
    }

    fn of_request(error: &Error) -> Option<Self> {
        Some(match error {
            Error::Unsendable(_) => Self::BadInput,
            Error::Unanswered { .. } | Error::Foreign { .. } => Self::Unavailable,
            Error::NoToken { .. } | Error::WrongToken { .. } => Self::Denied,
            Error::Problem(problem) => match problem.status {
                403 => Self::Denied,
                400 | 413 | 415 | 422 => Self::BadInput,
                404 => Self::NotFound,
                409 | 412 | 429 => Self::Refused,
                502..=504 if problem.code != "delivery_failed" => Self::Unavailable,
                _ => return None,
            },
        })
    }
}

/// The error, and the flag that may mend it.
pub fn describe(error: &anyhow::Error) -> String {
    let advice = match error.downcast_ref() {
        Some(Error::Unanswered { causes, .. }) if causes.iter().any(|it| it.cause.contains("UnknownIssuer")) => {
            "; name the authority that made its certificate with --ca (JETJOB_CA)"
        }
        Some(Error::Unanswered { causes, .. }) if causes.iter().any(|it| it.cause.contains("certificate")) => "",
        Some(Error::Unanswered { causes, is_in_doubt: false }) if causes.len() == 1 => {
            "; start one with `jetjob dev`, or set --url (JETJOB_URL)"
        }
        Some(Error::NoToken { .. }) => ": set JETJOB_TOKEN or --token, or run `jetjob login`",
        Some(Error::WrongToken { .. }) => ": check JETJOB_TOKEN or --token, or run `jetjob login` again",
        _ => "",
    };
    format!("{error:#}{advice}")
}
