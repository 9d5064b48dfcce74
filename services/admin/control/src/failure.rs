//! Why an operation was refused, or has failed.

use std::fmt::Display;

use http::StatusCode;
use jetjob_admin_history::IndexError;
use jetjob_jetstream::StoreError;
use jetjob_job::{FieldError, suggest};
use jetjob_messages::{Code, Reason};
use jetjob_protocol::Period;

pub const MOST_ERRORS: usize = 1000;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// A request as it was read. An operation checks the caller's rights before it names a mistake in this.
pub type Given<T> = Result<T>;

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub code: String,
    pub detail: String,
    pub errors: Vec<FieldError>,
    pub retry_after: Option<Period>,
}

impl Failure {
    pub fn new(status: StatusCode, code: impl Display, detail: impl Display) -> Self {
        Self { status, code: code.to_string(), detail: detail.to_string(), errors: Vec::new(), retry_after: None }
    }

    pub fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", cause)
    }

    /// Whether the change that failed with this may have been made nevertheless.
    pub fn is_in_doubt(&self) -> bool {
        self.code == "unavailable"
    }

    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub fn not_found(code: impl Display, detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, code, detail)
    }

    /// For a body that is JSON, but not what was wanted.
    pub fn invalid(mut errors: Vec<FieldError>) -> Self {
        let first = errors.first().map(ToString::to_string).unwrap_or_default();
        let detail = match errors.len() {
            0 | 1 => first,
            count if count < MOST_ERRORS => format!("{first} (and {} more)", count - 1),
            _ => format!("{first} (and more; the first {MOST_ERRORS} are listed)"),
        };
        errors.truncate(MOST_ERRORS);
        Self { errors, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid", detail) }
    }

    pub fn field(field: impl Display, cause: impl Display) -> Self {
        Self::invalid(vec![wrong(field, cause)])
    }

    /// For a header, or a part of the path or the query.
    pub fn parameter(name: impl Display, cause: impl Display) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code: "bad_parameter".into(), ..Self::field(name, cause) }
    }
}

pub fn wrong(field: impl Display, cause: impl Display) -> FieldError {
    FieldError { field: field.to_string(), message: cause.to_string() }
}

/// `; did you mean ...?`, or nothing.
pub fn did_you_mean<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    hint(suggest(word, known.into_iter().filter(|known| *known != word)))
}

pub fn hint(near: Option<impl Display>) -> String {
    near.map(|near| format!("; did you mean {near}?")).unwrap_or_default()
}

impl From<StoreError> for Failure {
    fn from(cause: StoreError) -> Self {
        match cause {
            StoreError::TooLarge { .. } => Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", cause),
            _ => Self::unavailable(cause),
        }
    }
}

impl From<IndexError> for Failure {
    fn from(cause: IndexError) -> Self {
        Self::unavailable(cause)
    }
}

/// An owner's refusal.
impl From<Reason> for Failure {
    fn from(Reason { code, message, .. }: Reason) -> Self {
        let status = match code {
            Code::JobNotFound | Code::RunNotFound | Code::StepNotFound => StatusCode::NOT_FOUND,
            Code::NotATick | Code::TooManyTicks => StatusCode::UNPROCESSABLE_ENTITY,
            Code::OutputNotJson | Code::OutputNotAList | Code::OutputTooLarge => StatusCode::UNPROCESSABLE_ENTITY,
            Code::IndexBehind => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, code, message)
    }
}
