//! What a case works with. Cases share one cluster, in which each has an app and a proxy of its own.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use jetjob_protocol::wire::Heartbeat;
use jetjob_testkit::{Cluster, Nats, NatsConfig, Proxy};
use tempfile::TempDir;
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::program::Program;
use crate::wire::Wire;

/// More runtimes starting at once would starve the cases that are under way.
const STARTS_AT_ONCE: usize = 2;
const LONGEST_PAUSE: Duration = Duration::from_millis(150);

pub struct Stage {
    pub commands: Vec<String>,
    pub turns: Semaphore,
    jetjob: PathBuf,
    patience: Duration,
    cluster: Cluster,
}

impl Stage {
    pub async fn new(jetjob: PathBuf, commands: Vec<String>, patience: Duration) -> Self {
        let cluster = without_admin(&jetjob, NatsConfig::default()).await;
        start_admin(&cluster, &[]).await;
        Self { commands, turns: Semaphore::new(STARTS_AT_ONCE), jetjob, patience, cluster }
    }
}

async fn without_admin(jetjob: &Path, config: NatsConfig) -> Cluster {
    // No case cuts the power, so syncing would only cost time.
    Cluster::on(jetjob, Nats::start_with(NatsConfig { sync: false, ..config }).await)
}

pub async fn start_admin(cluster: &Cluster, variables: &[(&str, &str)]) {
    let admin = cluster.admin().args(&["--partitions", "2"]);
    variables.iter().fold(admin, |admin, (name, value)| admin.env(name, value)).start().await;
}

pub struct Case<'a> {
    pub stage: &'a Stage,
    pub app: &'static str,
    pub proxy: Rc<Proxy>,
    pub wire: Wire,
    pub started: RefCell<Vec<Rc<Program>>>,
    second: OnceCell<Cluster>,
    has_moved: Cell<bool>,
    dir: TempDir,
}

impl<'a> Case<'a> {
    pub async fn new(stage: &'a Stage, app: &'static str) -> Self {
        let proxy = Rc::new(Proxy::start(stage.cluster.nats()).await);
        Self {
            stage,
            app,
            wire: Wire::on(proxy.clone()),
            proxy,
            started: RefCell::default(),
            second: OnceCell::new(),
            has_moved: Cell::new(false),
            dir: TempDir::with_prefix("jetjob-case-").expect("a temporary directory can be made"),
        }
    }

    /// The cluster that has this case's jobs.
    pub fn cluster(&self) -> &Cluster {
        self.second.get().filter(|_| self.has_moved.get()).unwrap_or(&self.stage.cluster)
    }

    /// Another server, with no admin yet.
    pub async fn second_cluster(&self, config: NatsConfig) -> &Cluster {
        let cluster = without_admin(&self.stage.jetjob, config).await;
        self.second.get_or_init(|| cluster)
    }

    /// A [second cluster](Self::second_cluster) that takes the place of the shared one, with no proxy before it.
    pub async fn own_cluster(&self, config: NatsConfig) -> &Cluster {
        self.has_moved.set(true);
        self.second_cluster(config).await
    }

    /// Where the program finds NATS.
    pub fn nats_url(&self) -> String {
        if self.has_moved.get() { self.cluster().nats_url() } else { self.proxy.url() }
    }

    pub fn programs(&self) -> Vec<Rc<Program>> {
        self.started.borrow().clone()
    }

    pub fn path(&self, name: &str) -> String {
        self.dir.path().join(name).display().to_string()
    }

    /// Writes a file in the case's directory, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).expect("a file can be written");
        self.path(name)
    }

    /// Lets the handlers go on that wait for the [path](Self::path) of this name.
    pub fn release(&self, name: &str) {
        self.write(name, "");
    }

    /// Publishes as an admin would.
    pub async fn publish(&self, subject: &str, payload: impl Into<Vec<u8>>) {
        let client = self.cluster().nats().client().await;
        client.publish(subject.to_owned(), payload.into().into()).await.expect("NATS takes the message");
        client.flush().await.expect("NATS takes the message");
    }

    /// Calls `check` until it gives a value. Fails, naming `what`, when patience ends or a program does.
    pub async fn until<T>(&self, what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
        let (since, mut pause) = (Instant::now(), Duration::ZERO);
        loop {
            if let Some(value) = check().await {
                return value;
            }
            assert!(!self.programs().iter().any(|program| program.has_died()), "the program ended before {what}");
            assert!(since.elapsed() < self.stage.patience, "waited {:?} in vain for {what}", self.stage.patience);
            pause = (pause + Duration::from_millis(15)).min(LONGEST_PAUSE);
            sleep(pause).await;
        }
    }

    /// Waits for `count` heartbeats from now on that are as wanted, and returns the last.
    pub async fn heartbeats(&self, count: usize, what: &str, wanted: impl Fn(&Heartbeat) -> bool) -> Heartbeat {
        let mark = self.wire.mark();
        self.until(what, async || self.wire.heartbeats(mark).into_iter().filter(&wanted).nth(count - 1)).await
    }

    /// Waits until `holds`, but goes on all the same after `limit`.
    pub async fn allow(&self, limit: Duration, holds: impl Fn() -> bool) {
        let since = Instant::now();
        while !holds() && since.elapsed() < limit {
            sleep(LONGEST_PAUSE).await;
        }
    }
}
