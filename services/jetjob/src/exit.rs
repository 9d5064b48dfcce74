//! Exit codes, and the error line that goes with them.

use std::fmt;

use jetjob_protocol::Timestamp;
use serde_json::json;

use crate::output;
use crate::service::LogFormat;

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

pub fn with(result: anyhow::Result<()>, format: LogFormat) -> ! {
    let Err(error) = result else { std::process::exit(0) };
    let code = Code::of(&error);
    match (code, format) {
        // The output has said it all.
        (Some(Code::OutputClosed | Code::Unhealthy | Code::Changes), _) => {}
        (_, LogFormat::Text) => output::note(format_args!("error: {error:#}")),
        (_, LogFormat::Json) => {
            output::note(json!({"timestamp": Timestamp::now(), "level": "ERROR", "message": format!("{error:#}")}));
        }
    }
    std::process::exit(code.map_or(1, |code| code as i32))
}
