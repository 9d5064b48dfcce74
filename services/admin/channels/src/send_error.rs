//! Why a message did not get through.

use jetjob_protocol::Period;

#[derive(Debug)]
pub struct SendError {
    pub cause: String,
    /// How long the receiver asked to be left alone.
    pub retry_after: Period,
    /// The receiver works, and might take a message that says something else.
    pub may_be_content: bool,
}

impl SendError {
    pub fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), retry_after: Period(0), may_be_content: false }
    }
}
