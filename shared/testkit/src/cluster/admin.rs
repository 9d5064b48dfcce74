//! Starts and controls an admin.

use std::ffi::OsStr;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;

use super::Api;
use super::node::Node;
use crate::wait::until;
use crate::{Process, Proxy, free_port};

/// An admin yet to be started. See [`Cluster::admin`](super::Cluster::admin).
#[must_use]
pub struct AdminBuilder<'a> {
    pub(super) started: &'a Mutex<Vec<Admin>>,
    pub(super) token: &'a str,
    pub(super) command: Command,
    pub(super) nats: String,
}

impl AdminBuilder<'_> {
    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn through(self, proxy: &Proxy) -> Self {
        self.nats(&proxy.url())
    }

    pub fn nats(self, url: &str) -> Self {
        Self { nats: url.into(), ..self }
    }

    /// Starts it and waits until it is ready.
    pub async fn start(self) -> Admin {
        let admin = self.spawn();
        admin.wait_until_ready().await;
        admin
    }

    /// Starts it without waiting.
    pub fn spawn(mut self) -> Admin {
        let address = format!("127.0.0.1:{}", free_port());
        self.command.args(["--nats", &self.nats, "--listen", &address]);
        let node = Node::spawn(&format!("admin on {address}"), self.command);
        let url = format!("http://{address}");
        let admin = Admin { node, api: Api::new(&url, Some(self.token)), url };
        self.started.lock().unwrap().push(admin.clone());
        admin
    }
}

/// A `jetjob admin`, with the methods of its [`Process`]. It lives as long as its cluster.
#[derive(Clone)]
pub struct Admin {
    node: Arc<Node>,
    url: String,
    api: Api,
}

impl Admin {
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn data_dir(&self) -> &Path {
        self.node.dir.path()
    }

    pub async fn wait_until_ready(&self) {
        until(&format!("the admin at {} to be ready", self.url), || async {
            self.assert_running();
            let request = self.api.request(Method::GET, "/readyz").timeout(Duration::from_secs(5));
            self.api.try_send(request).await.ok().filter(|response| response.status == 200)
        })
        .await;
    }

    /// Starts it again on the same port and directory, after killing it if it still runs, and waits
    /// until it is ready.
    pub async fn restart(&self) {
        self.respawn();
        self.wait_until_ready().await;
    }

    /// Restarts it without waiting.
    pub fn respawn(&self) {
        self.node.process.restart();
    }

    /// Kills it and deletes its directory. It stays down until restarted.
    pub fn wipe(&self) {
        self.node.wipe();
    }
}

impl Deref for Admin {
    type Target = Process;
    fn deref(&self) -> &Process {
        &self.node.process
    }
}
