//! Starts and controls a stock executor.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::node::Node;
use crate::{Process, Proxy};

/// A stock executor yet to be started. See [`Cluster::executor`](super::Cluster::executor).
#[must_use]
pub struct ExecutorBuilder<'a> {
    pub(super) started: &'a Mutex<Vec<Executor>>,
    pub(super) label: String,
    pub(super) command: Command,
    pub(super) nats: String,
    pub(super) allow_scripts: bool,
}

impl ExecutorBuilder<'_> {
    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_scripts(self) -> Self {
        Self { allow_scripts: false, ..self }
    }

    pub fn through(self, proxy: &Proxy) -> Self {
        self.nats(&proxy.url())
    }

    pub fn nats(self, url: &str) -> Self {
        Self { nats: url.into(), ..self }
    }

    /// Does not wait, since an executor may start before any admin.
    /// [`Api::wait_for_executors`](super::Api::wait_for_executors) does.
    pub fn start(mut self) -> Executor {
        self.command.args(["--nats", &self.nats]).args(self.allow_scripts.then_some("--allow-scripts"));
        let executor = Executor { node: Node::spawn(&self.label, self.command) };
        self.started.lock().unwrap().push(executor.clone());
        executor
    }
}

/// A `jetjob executor`, with the methods of its [`Process`]. It lives as long as its cluster, and
/// keeps its directory through a restart.
#[derive(Clone)]
pub struct Executor {
    node: Arc<Node>,
}

impl Executor {
    pub fn data_dir(&self) -> &Path {
        self.node.dir.path()
    }

    /// Kills it and deletes its directory. It stays down until restarted.
    pub fn wipe(&self) {
        self.node.wipe();
    }
}

impl Deref for Executor {
    type Target = Process;
    fn deref(&self) -> &Process {
        &self.node.process
    }
}
