//! Each program gets a job object, whose processes Windows ends with this one. It has no signal that asks a program to
//! stop, so there is no grace.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdout, Command};
use tokio::time::timeout;

use super::ending::{Ending, Exit};

/// How long processes may outlive the program unharmed.
const LINGER: Duration = Duration::from_millis(500);

/// No process stands in between here.
pub fn supervise_if_asked() {}

pub fn signal_name(number: i32) -> String {
    format!("signal {number}")
}

#[derive(Clone)]
pub struct Supervisor;

impl Supervisor {
    pub fn this_binary() -> io::Result<Self> {
        Ok(Self)
    }

    /// The caller's own temporary directories remove the files, unless it dies.
    pub fn command_with_files(
        &self,
        program: impl AsRef<OsStr>,
        _grace: Duration,
        _scratch: Option<&Path>,
        _files: Option<&Path>,
    ) -> Command {
        let mut command = Command::new(program);
        command.stdin(Stdio::null());
        command
    }
}

/// A program and all that it starts. Dropping this ends them.
pub struct Tree {
    job: Box<dyn ChildWrapper>,
    stopped: bool,
    left_processes: bool,
}

impl Tree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let job = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        Ok(Self { job, stopped: false, left_processes: false })
    }

    pub fn take_output(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        self.job.stdout().take().zip(self.job.stderr().take())
    }

    pub async fn stop(&mut self, _grace: Duration) {
        self.stopped |= matches!(self.job.inner_mut().try_wait(), Ok(None));
        // This fails only if all have ended.
        let _ = self.job.start_kill();
    }

    /// Waits until no process of the tree is left. Safe to cancel and to call again.
    pub async fn ended(&mut self) -> Ending {
        let status = self.job.inner_mut().wait().await;
        if timeout(LINGER, self.job.wait()).await.is_err() {
            self.left_processes = !self.stopped;
            let _ = self.job.start_kill();
            let _ = self.job.wait().await;
        }
        let exit = status.map_or_else(|cause| Exit::Broken(cause.to_string()), |it| Exit::Code(it.code().unwrap_or(1)));
        Ending { exit, stopped: self.stopped, left_processes: self.left_processes }
    }
}
