//! Keeps an executor or a client to the cluster that it first found.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use jetjob_connect::Link;
use jetjob_protocol::{ClusterInfo, WIRE};
use tracing::{info, warn};

use crate::{Error, Uuid};

const CHECK_EVERY: Duration = Duration::from_millis(200);
/// On a NATS cluster the bucket looks absent until it has a leader, and elections can take several rounds.
const ELECTED_WITHIN: Duration = Duration::from_secs(30);
const TRY_ELSEWHERE_EVERY: Duration = Duration::from_secs(2);
const NO_CLUSTER_YET: &str =
    "waiting for an admin: this NATS has no jetjob cluster yet (behind a leaf node, check JETJOB_NATS_DOMAIN)";

/// A link, with the number of its latest connection that led to the cluster.
#[derive(Clone)]
pub(crate) struct Line {
    pub link: Link,
    verified: Arc<AtomicU64>,
}

impl Line {
    /// The number of the present connection, if that leads to the cluster.
    pub fn verified(&self) -> Option<u64> {
        let verified = self.verified.load(Ordering::Relaxed);
        (self.link.is_connected() && self.link.connection() == verified).then_some(verified)
    }
}

pub(crate) struct ClusterGuard {
    line: Line,
    cluster: Uuid,
    check: Option<BoxFuture<'static, u64>>,
}

impl ClusterGuard {
    pub async fn wait_for_cluster(link: Link) -> Result<Self, Error> {
        let mut said = Said::default();
        loop {
            match read(&link, &mut said).await {
                (_, Some(found)) if found.format > WIRE => return Err(Error::NewerCluster(found.format)),
                (connection, Some(found)) => {
                    let line = Line { link, verified: Arc::new(connection.into()) };
                    return Ok(Self { line, cluster: found.id, check: None });
                }
                (_, None) => said.once(NO_CLUSTER_YET.into()),
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    pub fn line(&self) -> Line {
        self.line.clone()
    }

    pub fn cluster(&self) -> Uuid {
        self.cluster
    }

    /// Whether all that has been received so far came from the cluster, and what is sent now goes there.
    pub fn is_verified(&mut self) -> bool {
        if self.check.is_none() && self.line.verified().is_none() {
            self.check = Some(Box::pin(find_again(self.line.link.clone(), self.cluster)));
        }
        self.check.is_none()
    }

    /// Completes when a new connection has been verified. Safe to cancel.
    pub async fn reconnected(&mut self) {
        let Some(check) = &mut self.check else { return std::future::pending().await };
        self.line.verified.store(check.await, Ordering::Relaxed);
        self.check = None;
    }

    /// Verifies each new connection, where no driver does. Safe to cancel.
    pub async fn watch(&mut self) -> Infallible {
        loop {
            if self.is_verified() { tokio::time::sleep(CHECK_EVERY).await } else { self.reconnected().await }
        }
    }
}

async fn find_again(link: Link, cluster: Uuid) -> u64 {
    let (mut said, mut absent_since, mut moved_at) = (Said::default(), None, Instant::now());
    loop {
        let (connection, found) = read(&link, &mut said).await;
        let is_clustered = link.client.server_info().cluster.is_some();
        let problem = match found {
            None if is_clustered && absent_since.get_or_insert_with(Instant::now).elapsed() < ELECTED_WITHIN => {
                said.once("waiting for JetStream, which may be electing a leader".into());
                tokio::time::sleep(CHECK_EVERY).await;
                continue;
            }
            None => "holds no jetjob cluster".into(),
            Some(other) if other.id != cluster => format!("holds another cluster, {}", other.id),
            Some(newer) if newer.format > WIRE => format!("has the newer format {}", newer.format),
            Some(_) => {
                info!("back on cluster {cluster}");
                return connection;
            }
        };
        said.once(format!(
            "refusing this NATS: it {problem}, and this program belongs to cluster {cluster} (format {WIRE}). \
             Check that the servers are one NATS cluster, or restart the program to move it"
        ));
        // Another address in the list may be the right store.
        if moved_at.elapsed() > TRY_ELSEWHERE_EVERY {
            moved_at = Instant::now();
            link.try_elsewhere().await;
        }
        tokio::time::sleep(CHECK_EVERY).await;
    }
}

/// Waits for an answer, and says on which connection it came.
async fn read(link: &Link, said: &mut Said) -> (u64, Option<ClusterInfo>) {
    loop {
        let connection = link.connection();
        if link.is_connected() {
            match link.read_cluster().await {
                Ok(found) if link.connection() == connection => return (connection, found),
                Ok(_) => {}
                Err(error) => said.once(format!("still trying: {error}")),
            }
        }
        tokio::time::sleep(CHECK_EVERY / 4).await;
    }
}

/// Keeps a complaint from being repeated on every try.
#[derive(Default)]
struct Said(String);

impl Said {
    fn once(&mut self, complaint: String) {
        if complaint != self.0 {
            warn!("{complaint}");
            self.0 = complaint;
        }
    }
}
