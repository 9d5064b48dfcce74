//! A process with a data directory of its own.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;

use crate::Process;

pub(super) struct Node {
    pub process: Process,
    pub dir: TempDir,
}

impl Node {
    pub fn spawn(label: &str, mut command: Command) -> Arc<Self> {
        let dir = TempDir::with_prefix("jetjob-data-").expect("a temporary directory can be made");
        command.arg("--data-dir").arg(dir.path());
        Arc::new(Self { process: Process::spawn(label, command), dir })
    }

    pub fn wipe(&self) {
        self.process.kill();
        if self.dir.path().exists() {
            fs::remove_dir_all(self.dir.path()).expect("the directory can be deleted");
        }
    }
}
