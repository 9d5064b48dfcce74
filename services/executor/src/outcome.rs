//! What a program's output and exit code say about its attempt.

use std::time::Duration;

use jetjob_protocol::Period;
use jetjob_protocol::limits::RESULT_BYTES;
use jetjob_sdk::Failure;
use nix::sys::signal::Signal;

use crate::lines::Line;
use crate::mask::Mask;
use crate::process::{Ending, Exit};

/// `EX_DATAERR` of sysexits.h.
const GIVE_UP: i32 = 65;
/// `EX_TEMPFAIL`.
const LATER: i32 = 75;
const DEFAULT_LATER: Duration = Duration::from_secs(30);

/// What has to be remembered of standard output or standard error.
#[derive(Default)]
pub struct Said {
    /// The last line that was not blank, or the start of it.
    last: String,
    dropped: usize,
    later: Option<Duration>,
}

/// Where a line belongs.
#[derive(Debug, PartialEq)]
pub enum Heard {
    Log,
    Progress(u8, String),
    Nothing,
}

impl Said {
    /// A line that only looks like a directive is an ordinary line, so a mistake shows in the log.
    pub fn hear(&mut self, Line { text, continued, .. }: &Line) -> Heard {
        if *continued {
            self.dropped += text.len();
            return Heard::Log;
        }
        if let Some(rest) = text.strip_prefix("::progress ") {
            let (percent, message) = rest.split_once(' ').unwrap_or((rest, ""));
            if let Ok(percent @ 0.0..=100.0) = percent.trim_end_matches('%').parse::<f64>() {
                return Heard::Progress(percent as u8, message.trim().into());
            }
        } else if let Some(Ok(delay)) = text.strip_prefix("::later ").map(str::parse::<Period>) {
            self.later = Some(delay.into());
            return Heard::Nothing;
        }
        if !text.trim().is_empty() {
            self.last.clone_from(text);
            self.dropped = 0;
        }
        Heard::Log
    }

    fn last_line(&self) -> String {
        if self.dropped == 0 {
            return self.last.clone();
        }
        // Leave room for what is put before and after it.
        let kept = &self.last[..self.last.floor_char_boundary(RESULT_BYTES - 256)];
        format!("{kept}… [cut from {} bytes]", self.last.len() + self.dropped)
    }
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Succeeded(String),
    Failed(String),
    GaveUp(String),
    Later(Duration, String),
}

impl Outcome {
    pub fn of(program: &str, ending: &Ending, stdout: &Said, stderr: &Said) -> Self {
        let how = match &ending.exit {
            Exit::Code(0) if !ending.stopped => return Self::Succeeded(stdout.last_line()),
            Exit::NotFound => {
                return Self::Failed(format!(
                    "cannot run `{program}`: it is not installed, or not on the executor's PATH"
                ));
            }
            Exit::Broken(cause) => return Self::Failed(format!("cannot run `{program}`: {cause}")),
            Exit::Code(code) => format!("exit code {code}"),
            Exit::Signal(number) => {
                Signal::try_from(*number).map_or(format!("ended by signal {number}"), |name| format!("ended by {name}"))
            }
        };
        let last = [stderr, stdout].into_iter().find(|said| !said.last.is_empty());
        let message = last.map_or(how.clone(), |said| format!("{how}: {}", said.last_line()));
        match ending.exit {
            _ if ending.stopped => Self::Failed(format!("stopped, {message}")),
            Exit::Code(GIVE_UP) => Self::GaveUp(message),
            Exit::Code(LATER) => Self::Later(stdout.later.or(stderr.later).unwrap_or(DEFAULT_LATER), message),
            _ => Self::Failed(message),
        }
    }

    pub fn masked(mut self, mask: &Mask) -> Self {
        let (Self::Succeeded(message) | Self::Failed(message) | Self::GaveUp(message) | Self::Later(_, message)) =
            &mut self;
        *message = mask.text(message);
        self
    }

    pub fn into_result(self) -> Result<String, Failure> {
        match self {
            Self::Succeeded(message) => Ok(message),
            Self::Failed(message) => Err(Failure::new(message)),
            Self::GaveUp(message) => Err(Failure::give_up(message)),
            Self::Later(delay, message) => Err(Failure::later(delay, message)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lines::Lines;

    fn said(text: &str) -> Said {
        let (mut said, mut lines) = (Said::default(), Lines::default());
        for line in lines.push(text.as_bytes()).into_iter().chain(lines.finish()) {
            said.hear(&line);
        }
        said
    }

    fn outcome(exit: Exit, stdout: &str, stderr: &str) -> Outcome {
        Outcome::of("php", &Ending { exit, stopped: false, left_processes: false }, &said(stdout), &said(stderr))
    }

    #[test]
    fn the_exit_code_decides_and_the_last_line_explains() {
        let stdout = "working\n42 rows\n::progress 100\n \n";
        assert_eq!(outcome(Exit::Code(0), stdout, "warning"), Outcome::Succeeded("42 rows".into()));
        assert_eq!(outcome(Exit::Code(3), stdout, "a\nno disk\n"), Outcome::Failed("exit code 3: no disk".into()));
        assert_eq!(outcome(Exit::Code(65), stdout, ""), Outcome::GaveUp("exit code 65: 42 rows".into()));
        assert_eq!(outcome(Exit::Signal(9), "", ""), Outcome::Failed("ended by SIGKILL".into()));
        assert_eq!(outcome(Exit::Code(75), "", ""), Outcome::Later(DEFAULT_LATER, "exit code 75".into()));
        assert_eq!(
            outcome(Exit::Code(75), "locked\n::later 5m", ""),
            Outcome::Later(Duration::from_secs(300), "exit code 75: locked".into())
        );
        assert!(matches!(outcome(Exit::NotFound, "", ""), Outcome::Failed(message) if message.contains("`php`")));
    }

    #[test]
    fn of_a_progress_bar_only_the_last_drawing_is_the_message() {
        for stdout in ["10%\r100%\r42 rows\n", "\r10%\r\x1b[K42 rows", "10%\r42 rows  \r", "42 rows\r\r\n"] {
            assert_eq!(outcome(Exit::Code(0), stdout, ""), Outcome::Succeeded("42 rows".into()), "{stdout:?}");
        }
    }

    #[test]
    fn exit_code_zero_after_being_signalled_is_no_success() {
        let ending = Ending { exit: Exit::Code(0), stopped: true, left_processes: false };
        assert_eq!(Outcome::of("bash", &ending, &said(""), &said("")), Outcome::Failed("stopped, exit code 0".into()));
    }

    #[test]
    fn a_huge_message_keeps_its_start_and_says_that_it_was_cut() {
        let Outcome::Failed(message) = outcome(Exit::Code(1), "", &format!("start{}", "x".repeat(100_000))) else {
            panic!("exit code 1 is a failure");
        };
        assert!(message.starts_with("exit code 1: startx") && message.ends_with("x… [cut from 100005 bytes]"));
        assert!(message.len() <= RESULT_BYTES);
    }

    #[test]
    fn only_a_well_formed_directive_leaves_the_log() {
        let hear = |text: &str| Said::default().hear(&Line { text: text.into(), continued: false, is_drawing: false });
        assert_eq!(hear("::progress 40 east done"), Heard::Progress(40, "east done".into()));
        assert_eq!(hear("::progress 99.5%"), Heard::Progress(99, String::new()));
        for text in ["::progress 140", "::progress soon", "::later whenever", " ::progress 4"] {
            assert_eq!(hear(text), Heard::Log);
        }
    }
}
