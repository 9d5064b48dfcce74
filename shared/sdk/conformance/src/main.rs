//! Holds an executor program to the protocol. README.md says what the program must do.

mod audit;
mod case;
mod cases;
mod evidence;
mod launch;
mod program;
mod runner;
mod runs;
mod wire;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use crate::cases::{BROADCAST, Definition, EXAMPLE, SUITE};

/// Holds an executor program to the protocol, against a real admin and a real NATS server.
///
/// A PROGRAM is one argument: a shell command, such as "python3 executor.py".
#[derive(Parser)]
#[command(name = "jetjob-conformance")]
struct Options {
    /// The jetjob binary, which runs the admins
    #[arg(long, value_name = "PATH", value_parser = existing_file)]
    jetjob: PathBuf,
    /// How long a case waits for any one thing before it fails
    #[arg(long, global = true, value_name = "DURATION", default_value = "45s", value_parser = humantime::parse_duration)]
    patience: Duration,
    #[command(subcommand)]
    mode: Mode,
}

#[derive(Subcommand)]
enum Mode {
    /// Run the cases on a conformance program
    Suite {
        /// Run only these
        #[arg(long = "case", value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = case_names())]
        cases: Vec<String>,
        program: String,
    },
    /// Check a README's example: the app `billing`, whose handler `statements` logs and answers `wrote 3` to `3`
    Example { program: String },
    /// Run one broadcast job on several conformance programs at once
    Broadcast {
        #[arg(required = true, value_name = "PROGRAM")]
        programs: Vec<String>,
    },
}

fn case_names() -> PossibleValuesParser {
    PossibleValuesParser::new(SUITE.iter().map(|case| PossibleValue::new(case.name).help(case.rule)))
}

fn existing_file(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_file()).ok_or("there is no such file")
}

#[tokio::main]
async fn main() -> ExitCode {
    let Options { jetjob, patience, mode } = Options::parse();
    let (chosen, programs): (Vec<&Definition>, _) = match mode {
        Mode::Suite { cases, program } => {
            let is_chosen = |case: &&Definition| cases.is_empty() || cases.iter().any(|name| name == case.name);
            (SUITE.iter().filter(is_chosen).collect(), vec![program])
        }
        Mode::Example { program } => (vec![&EXAMPLE], vec![program]),
        Mode::Broadcast { programs } => (vec![&BROADCAST], programs),
    };
    let listen = |kind| signal(kind).expect("signals can be listened for");
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate()), listen(SignalKind::interrupt()));
    // Dropping the run ends its processes and removes their files.
    tokio::select! {
        all_passed = runner::run(jetjob, programs, patience, &chosen) => ExitCode::from(u8::from(!all_passed)),
        _ = terminate.recv() => ExitCode::FAILURE,
        _ = interrupt.recv() => ExitCode::FAILURE,
    }
}
