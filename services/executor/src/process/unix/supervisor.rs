//! The process that stands between a program and whoever started it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep_until};

use super::descendants::signal_all;
use super::{Ending, Exit, Notice, SUPERVISE};

/// How long processes may outlive the program unharmed. A `tee` needs a moment to write the last line.
const LINGER: Duration = Duration::from_millis(500);
/// How often a tree that is ending is looked at, and SIGKILL repeated for processes forked meanwhile.
const SWEEP_EVERY: Duration = Duration::from_millis(50);

/// If this process was started as a supervisor, does that work and exits. Call it first in `main`.
pub fn supervise_if_asked() {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [first, grace, file, directory, program, arguments @ ..] = &arguments[..]
        && first == SUPERVISE
        && let Some(grace) = grace.to_str().and_then(parse_grace)
    {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::null()).process_group(0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let ending = runtime.and_then(|runtime| runtime.block_on(supervise(command, grace)));
        if std::fs::remove_file(file).is_ok() {
            let _ = Path::new(file).parent().map(std::fs::remove_dir);
        }
        let is_heard = tell(&Notice::Ended(ending.unwrap_or_else(|cause| {
            let exit =
                if cause.kind() == io::ErrorKind::NotFound { Exit::NotFound } else { Exit::Broken(cause.to_string()) };
            Ending { exit, stopped: false, left_processes: false }
        })));
        if !is_heard {
            let _ = std::fs::remove_dir_all(directory);
        }
        std::process::exit(0);
    }
}

fn parse_grace(millis: &str) -> Option<Duration> {
    millis.parse().ok().map(Duration::from_millis)
}

fn socket() -> io::Result<UnixStream> {
    io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from)
}

/// Returns false once the starter has died.
fn tell(notice: &Notice) -> bool {
    let (Ok(mut socket), Ok(line)) = (socket(), serde_json::to_string(notice)) else { return false };
    socket.write_all((line + "\n").as_bytes()).is_ok()
}

async fn supervise(mut command: Command, grace: Duration) -> io::Result<Ending> {
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_name(c"job-supervisor")?;
    }
    let socket = socket()?;
    socket.set_nonblocking(true)?;
    let mut orders = BufReader::new(tokio::net::UnixStream::from_std(socket)?).lines();
    let mut starter_lives = true;
    let mut child_ended = signal(SignalKind::child())?;
    // A service manager signals every process of a service. Stay, to report how the program took it.
    let _ignored = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal);

    let program = Pid::from_raw(command.spawn()?.id() as i32);
    tell(&Notice::Started(program.as_raw()));
    let mut tree = Supervised { program, exit: None, stopped: false, left_processes: false, kill_at: None };
    let mut order = None;
    loop {
        if let Some(ending) = tree.reap() {
            return Ok(ending);
        }
        let now = Instant::now();
        let lingered = tree.exit.as_ref().is_some_and(|(_, at)| now >= *at + LINGER);
        if let Some(grace) = order.take().or(lingered.then_some(grace)) {
            tree.terminate(grace);
        }
        if tree.kill_at.is_some_and(|at| now >= at) {
            signal_all(program, &[Signal::SIGKILL]);
        }
        tokio::select! {
            _ = child_ended.recv() => {}
            () = sleep_until(now + SWEEP_EVERY), if tree.exit.is_some() || tree.kill_at.is_some() => {}
            line = orders.next_line(), if starter_lives => {
                let line = line.ok().flatten();
                starter_lives = line.is_some();
                order = Some(line.as_deref().and_then(parse_grace).unwrap_or(grace));
            }
        }
    }
}

struct Supervised {
    program: Pid,
    exit: Option<(Exit, Instant)>,
    stopped: bool,
    left_processes: bool,
    kill_at: Option<Instant>,
}

impl Supervised {
    /// Collects the children that have ended, and says how the program did once nothing is left.
    fn reap(&mut self) -> Option<Ending> {
        loop {
            let (process, exit) = match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                Ok(WaitStatus::Exited(process, code)) => (process, Exit::Code(code)),
                Ok(WaitStatus::Signaled(process, signal, _)) => (process, Exit::Signal(signal as i32)),
                // nix has collected a child, but has no name for the real-time signal that ended it.
                Err(Errno::EINVAL) if self.exit.is_none() && nix::sys::signal::kill(self.program, None).is_err() => {
                    (self.program, Exit::Broken("a real-time signal ended it".into()))
                }
                Err(Errno::EINTR | Errno::EINVAL) => continue,
                Err(_) => break,
                Ok(_) => return None,
            };
            if process == self.program && self.exit.is_none() {
                self.exit = Some((exit, Instant::now()));
            }
        }
        // On Linux orphans become this process's children, so having none settles it.
        if !cfg!(target_os = "linux") && killpg(self.program, None).is_ok() {
            return None;
        }
        let (exit, _) = self.exit.clone()?;
        Some(Ending { exit, stopped: self.stopped, left_processes: self.left_processes })
    }

    fn terminate(&mut self, grace: Duration) {
        if self.kill_at.is_none() {
            self.stopped = self.exit.is_none();
            self.left_processes = self.exit.is_some();
            // Only once, so as to spare what a handler of SIGTERM starts in order to clean up.
            signal_all(self.program, &[Signal::SIGTERM, Signal::SIGCONT]);
        }
        let at = Instant::now() + grace;
        self.kill_at = Some(self.kill_at.map_or(at, |earlier| earlier.min(at)));
    }
}
