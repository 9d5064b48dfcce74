//! Each program gets a supervisor: a second copy of this binary, which adopts every orphan below
//! it. The two talk over a socket, so the supervisor notices this process's death, however sudden.

mod descendants;
mod supervisor;

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};

use super::ending::{Ending, Exit};

pub use supervisor::supervise_if_asked;

/// The first argument of a supervisor. Then come its grace in milliseconds, a file and a
/// directory to remove, each of which may be an empty word, and the program with its arguments.
const SUPERVISE: &str = "--supervise";

/// A line from the supervisor. The lines to it are each a grace in milliseconds.
#[derive(Serialize, Deserialize)]
enum Notice {
    Started(i32),
    Ended(Ending),
}

/// A binary whose `main` begins with [`supervise_if_asked`].
#[derive(Clone)]
pub struct Supervisor(PathBuf);

impl Supervisor {
    pub fn at(binary: impl Into<PathBuf>) -> Self {
        Self(binary.into())
    }

    pub fn this_binary() -> io::Result<Self> {
        // The link still works after an upgrade has replaced the file.
        if cfg!(target_os = "linux") { Ok(Self::at("/proc/self/exe")) } else { std::env::current_exe().map(Self) }
    }

    /// A command for [`Tree::spawn`], to be given arguments, variables and outputs like any other.
    /// `grace` lies between SIGTERM and SIGKILL. `scratch` is a file that is removed at the end,
    /// with its directory if that is then empty.
    pub fn command(&self, program: impl AsRef<OsStr>, grace: Duration, scratch: Option<&Path>) -> Command {
        self.command_with_files(program, grace, scratch, None)
    }

    /// `files` is a directory that this process reads at the end. The supervisor removes it if this process has died.
    pub fn command_with_files(
        &self,
        program: impl AsRef<OsStr>,
        grace: Duration,
        scratch: Option<&Path>,
        files: Option<&Path>,
    ) -> Command {
        let mut command = Command::new(&self.0);
        command.arg0("jetjob").arg(SUPERVISE).arg(grace.as_millis().to_string());
        command.args([scratch, files].map(|path| path.unwrap_or(Path::new("")))).arg(program);
        // Ctrl-C in a terminal is for this process, which decides when the tree stops.
        command.process_group(0);
        command
    }
}

/// A program and all that it starts. Dropping this ends them.
pub struct Tree {
    supervisor: Child,
    notices: Lines<BufReader<OwnedReadHalf>>,
    orders: OwnedWriteHalf,
    group: Option<Pid>,
    ending: Option<Ending>,
}

impl Tree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (notices, orders) = UnixStream::from_std(ours)?.into_split();
        let supervisor = command.stdin(OwnedFd::from(theirs)).spawn()?;
        Ok(Self { supervisor, notices: BufReader::new(notices).lines(), orders, group: None, ending: None })
    }

    pub fn take_output(&mut self) -> Option<(ChildStdout, ChildStderr)> {
        self.supervisor.stdout.take().zip(self.supervisor.stderr.take())
    }

    /// Sends SIGTERM to every process, and SIGKILL after `grace`. A later call can shorten that.
    pub async fn stop(&mut self, grace: Duration) {
        // This fails only if the supervisor has gone, which `ended` reports.
        let _ = self.orders.write_all(format!("{}\n", grace.as_millis()).as_bytes()).await;
    }

    /// Waits until no process of the tree is left. Safe to cancel and to call again.
    pub async fn ended(&mut self) -> Ending {
        while let Ok(Some(line)) = self.notices.next_line().await {
            match serde_json::from_str(&line) {
                Ok(Notice::Started(pid)) => self.group = Some(Pid::from_raw(pid)),
                Ok(Notice::Ended(ending)) => self.ending = Some(ending),
                Err(_) => break,
            }
        }
        let status = self.supervisor.wait().await;
        let ending = self.ending.get_or_insert_with(|| {
            // With nobody to adopt the orphans, the process group is all that can still be found.
            if let Some(group) = self.group {
                let _ = killpg(group, Signal::SIGKILL);
            }
            let status = status.map_or_else(|cause| cause.to_string(), |status| status.to_string());
            let exit = Exit::Broken(format!("its supervisor ended ({status})"));
            Ending { exit, stopped: false, left_processes: false }
        });
        ending.clone()
    }
}

pub fn signal_name(number: i32) -> String {
    Signal::try_from(number).map_or(format!("signal {number}"), |name| name.to_string())
}
