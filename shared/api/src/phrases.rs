//! The pieces of sentences for people, in English and Chinese.

use crate::{Routing, Run, Status};
use jetjob_messages::{Lang, Reason, quote, tr};

/// Completes "the run ...".
pub fn status(lang: Lang, status: Status) -> String {
    status.text(lang)
}

/// The run's status, with its reason.
pub fn outcome(lang: Lang, run: &Run) -> String {
    let status = status(lang, run.status);
    match run.reason.as_ref().map(|it| reason(lang, it)) {
        Some(reason) => tr!(lang, "{status}: {reason}", "{status}：{reason}"),
        None => status,
    }
}

/// Why an executor got an attempt.
pub fn choice(lang: Lang, routing: &Routing) -> String {
    routing.selection.as_ref().map_or_else(|| quote(&routing.why), |selection| selection.choice.text(lang))
}

/// Short and on one line, since it may hold what a handler wrote.
pub fn reason(lang: Lang, reason: &Reason) -> String {
    quote(&reason.text(lang))
}
