//! Why a request failed.

use crate::Problem;

const ERRORS_SHOWN: usize = 3;

/// Found in a client's errors with `downcast_ref`. A program adds advice on its own settings.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be put in an HTTP request.
    #[error("{0}")]
    Unsendable(String),
    /// With a cause for each admin that was tried.
    #[error("no admin answers at {}{}", list(.causes), doubt(*.is_in_doubt))]
    Unanswered { causes: Vec<Cause>, is_in_doubt: bool },
    #[error("{address} answers {status}, and not as a jetjob admin does")]
    Foreign { address: String, status: reqwest::StatusCode },
    #[error("{address} needs a token")]
    NoToken { address: String },
    #[error("{address} refuses the token")]
    WrongToken { address: String },
    #[error("{}", describe(.0))]
    Problem(Problem),
}

/// Why an admin did not serve a request.
#[derive(Debug)]
pub struct Cause {
    pub address: String,
    pub cause: String,
}

pub(super) fn list(causes: &[Cause]) -> String {
    causes.iter().map(|Cause { address, cause }| format!("{address} ({cause})")).collect::<Vec<_>>().join(", ")
}

fn doubt(is_in_doubt: bool) -> &'static str {
    if is_in_doubt { "; the request may still have been carried out" } else { "" }
}

/// One line, however many fields the problem names.
pub(super) fn describe(problem: &Problem) -> String {
    let mut unsaid = problem.errors.iter().filter(|error| !problem.detail.contains(&error.message));
    let mut parts = vec![problem.detail.clone()];
    parts.extend(unsaid.by_ref().take(ERRORS_SHOWN).map(ToString::to_string));
    parts.extend(Some(unsaid.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    parts.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_with_many_errors_is_told_briefly() {
        let errors: Vec<_> =
            (0..100).map(|n| serde_json::json!({"field": format!("f{n}"), "message": "late"})).collect();
        let problem = serde_json::json!({
            "type": "", "title": "", "status": 503, "code": "", "detail": "not saved", "errors": errors,
        });
        let told = describe(&serde_json::from_value(problem).unwrap());
        assert_eq!(told, "not saved; f0: late; f1: late; f2: late; and 97 more");
    }
}
