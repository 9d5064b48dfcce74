//! An SDK's conformance program as the executor. Its handler `noop` keeps no notes.

use std::process::Command;

use anyhow::{Result, bail};
use jetjob_sdk::NatsOptions;
use jetjob_testkit::Process;
use tempfile::TempDir;

use crate::executor::pass_nats;
use crate::processes::Tether;

pub struct Program {
    _tether: Tether,
    pub process: Process,
    _data_dir: TempDir,
}

impl Program {
    pub fn start(command: &str, app: &str, slots: u32, nats: &NatsOptions) -> Result<Self> {
        let data_dir = TempDir::with_prefix("jetjob-program-")?;
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec {command}"));
        shell.env("JETJOB_APP", app).env("JETJOB_CONCURRENCY", slots.to_string());
        shell.env("JETJOB_DATA_DIR", data_dir.path());
        pass_nats(nats, &mut shell);
        let process = Process::spawn("the program", shell);
        Ok(Self { _tether: Tether::new(process.pid())?, process, _data_dir: data_dir })
    }

    pub fn check(&self) -> Result<()> {
        match self.process.exit_status() {
            Some(exit) => bail!("the program has ended ({exit}): {}", self.process.output().trim_end()),
            None => Ok(()),
        }
    }
}
