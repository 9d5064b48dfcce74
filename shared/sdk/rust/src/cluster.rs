//! Keeps the executor to the cluster that it first found.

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

pub(super) struct ClusterGuard {
    link: Link,
    cluster: Uuid,
    state: State,
}

enum State {
    /// This connection leads to the cluster.
    Verified(u64),
    Checking(BoxFuture<'static, u64>),
}

impl ClusterGuard {
    pub async fn wait_for_cluster(link: Link) -> Result<Self, Error> {
        let mut said = Said::default();
        loop {
            match read(&link, &mut said).await {
                (_, Some(found)) if found.format > WIRE => return Err(Error::NewerCluster(found.format)),
                (connection, Some(found)) => {
                    return Ok(Self { link, cluster: found.id, state: State::Verified(connection) });
                }
                (_, None) => said.once("waiting for an admin: this NATS has no jetjob cluster yet".into()),
            }
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }

    pub fn cluster(&self) -> Uuid {
        self.cluster
    }

    /// Whether all that has been received so far came from the cluster, and what is sent now goes there.
    pub fn is_verified(&mut self) -> bool {
        let State::Verified(connection) = self.state else { return false };
        let holds = self.link.is_connected() && self.link.connection() == connection;
        if !holds {
            self.state = State::Checking(Box::pin(find_again(self.link.clone(), self.cluster)));
        }
        holds
    }

    /// Completes when a new connection has been verified. Safe to cancel.
    pub async fn reconnected(&mut self) {
        match &mut self.state {
            State::Verified(_) => std::future::pending().await,
            State::Checking(check) => self.state = State::Verified(check.await),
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
            "refusing this NATS: it {problem}, and this executor belongs to cluster {cluster} (format {WIRE}). \
             Check that the servers are one NATS cluster, or restart the executor to move it"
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
