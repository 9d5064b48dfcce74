use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::PATIENCE;
use crate::wait::until;

const LINES_SHOWN: usize = 200;
/// The unit of times in /proc, whatever the kernel's own tick.
const PROC_TICK: Duration = Duration::from_millis(10);

/// A child process whose standard output and error go to one file. Killed when dropped.
pub struct Process {
    name: String,
    log: NamedTempFile,
    state: Mutex<State>,
}

struct State {
    command: Command,
    child: Child,
    /// Where the output of the latest start begins in the log.
    log_start: usize,
    frozen: bool,
}

impl Process {
    pub fn spawn(name: &str, mut command: Command) -> Self {
        let log = NamedTempFile::with_prefix("jetjob-output-").expect("a temporary file can be made");
        let output = || File::options().append(true).open(log.path()).expect("the output file opens");
        command.stdin(Stdio::null()).stdout(output()).stderr(output());
        let child = command.spawn().unwrap_or_else(|cause| panic!("cannot start {name}: {cause}"));
        Self { name: name.into(), log, state: Mutex::new(State { command, child, log_start: 0, frozen: false }) }
    }

    /// Starts the same command again, after killing the process if it still runs.
    pub fn restart(&self) {
        self.restart_with(|_| {});
    }

    /// Restarts with a lasting change to the command, such as another variable.
    pub fn restart_with(&self, change: impl FnOnce(&mut Command)) {
        self.kill();
        let mut state = self.state();
        change(&mut state.command);
        state.log_start = self.log_bytes().len();
        state.child = state.command.spawn().unwrap_or_else(|cause| panic!("cannot restart {}: {cause}", self.name));
    }

    pub fn pid(&self) -> u32 {
        self.state().child.id()
    }

    /// What it has printed since its latest start.
    pub fn output(&self) -> String {
        let start = self.state().log_start;
        String::from_utf8_lossy(&self.log_bytes()[start..]).into_owned()
    }

    /// Waits for a whole line that contains `text`, and returns it. Panics if the process ends without one.
    pub async fn wait_for_output(&self, text: &str) -> String {
        until(&format!("{} to print {text:?}", self.name), || async {
            let exit = self.exit_status();
            let output = self.output();
            let mut lines = output.split_inclusive('\n').filter(|line| line.ends_with('\n') || exit.is_some());
            match (lines.find(|line| line.contains(text)), exit) {
                (None, Some(exit)) => panic!("{} ended ({exit}) without printing {text:?}", self.name),
                (line, _) => line.map(|line| line.trim_end().to_owned()),
            }
        })
        .await
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.state().child.try_wait().expect("a child can be waited for")
    }

    /// True also while it is frozen.
    pub fn is_running(&self) -> bool {
        self.exit_status().is_none()
    }

    pub fn is_frozen(&self) -> bool {
        self.state().frozen
    }

    pub async fn wait_for_exit(&self) -> ExitStatus {
        until(&format!("{} to end", self.name), || async { self.exit_status() }).await
    }

    /// SIGKILL. The process is gone when this returns.
    pub fn kill(&self) {
        let mut state = self.state();
        // Both succeed on a child that has ended already.
        let _ = (state.child.kill(), state.child.wait());
        state.frozen = false;
    }

    /// SIGTERM, without waiting.
    pub fn terminate(&self) {
        self.signal(Signal::SIGTERM);
    }

    /// SIGINT, as from Ctrl-C but to this process alone.
    pub fn interrupt(&self) {
        self.signal(Signal::SIGINT);
    }

    /// SIGTERM, and waits for the exit.
    pub async fn stop(&self) -> ExitStatus {
        self.terminate();
        self.wait_for_exit().await
    }

    /// SIGSTOP. Where there is a /proc, the process has stopped when this returns.
    pub fn freeze(&self) {
        self.signal(Signal::SIGSTOP);
        self.state().frozen = true;
        while self.stat().is_some_and(|fields| !matches!(fields[0].as_str(), "T" | "t" | "Z")) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub fn thaw(&self) {
        self.signal(Signal::SIGCONT);
        self.state().frozen = false;
    }

    /// User and system time of the running process, without its children. Needs /proc.
    pub fn cpu_time(&self) -> Duration {
        let fields = self.stat().unwrap_or_else(|| panic!("{} is not in /proc", self.name));
        PROC_TICK * fields[11..=12].iter().map(|ticks| ticks.parse::<u32>().expect("a count of ticks")).sum()
    }

    /// Resident memory in bytes. Needs /proc.
    pub fn rss(&self) -> u64 {
        self.memory("VmRSS:")
    }

    pub fn peak_rss(&self) -> u64 {
        self.memory("VmHWM:")
    }

    pub(crate) fn assert_running(&self) {
        if let Some(exit) = self.exit_status() {
            panic!("{} has ended ({exit})", self.name);
        }
    }

    /// Panics if the process has ended: its ID may be another's by now, and the fault would not happen.
    pub(crate) fn signal(&self, signal: Signal) {
        let mut state = self.state();
        let exit = state.child.try_wait().expect("a child can be waited for");
        assert!(exit.is_none(), "cannot send {signal} to {}, which has ended ({exit:?})", self.name);
        kill(Pid::from_raw(state.child.id() as i32), signal).expect("a child can be signalled");
    }

    fn proc_file(&self, name: &str) -> Option<String> {
        self.is_running().then(|| fs::read_to_string(format!("/proc/{}/{name}", self.pid())).ok())?
    }

    /// The fields after the program's name, which may itself hold spaces.
    fn stat(&self) -> Option<Vec<String>> {
        Some(self.proc_file("stat")?.rsplit_once(") ")?.1.split(' ').map(String::from).collect())
    }

    fn memory(&self, key: &str) -> u64 {
        let status = self.proc_file("status").unwrap_or_default();
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok());
        kibibytes.unwrap_or_else(|| panic!("/proc has no {key} for {}", self.name)) * 1024
    }

    fn log_bytes(&self) -> Vec<u8> {
        fs::read(self.log.path()).unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let fate = self.exit_status().map_or("still running".into(), |exit| exit.to_string());
        self.kill();
        if std::thread::panicking() {
            let log = self.log_bytes();
            let log = String::from_utf8_lossy(&log);
            let lines: Vec<_> = log.lines().collect();
            let shown = &lines[lines.len().saturating_sub(LINES_SHOWN)..];
            eprintln!("---- {} ({fate}), last {} of {} lines ----", self.name, shown.len(), lines.len());
            eprintln!("{}", shown.join("\n"));
        }
    }
}

/// What a command that has ended left behind.
#[derive(Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Asserts that the exit code is 0.
    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, Some(0), "the command failed:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("unexpected output ({cause}): {self:#?}"))
    }
}

/// Runs a command to its end, with standard output and error kept apart.
pub async fn run(command: Command) -> Output {
    let mut command = tokio::process::Command::from(command);
    let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
    let output = output.unwrap_or_else(|_| panic!("{command:?} did not end"));
    let output = output.unwrap_or_else(|cause| panic!("cannot start {command:?}: {cause}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Output { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}
