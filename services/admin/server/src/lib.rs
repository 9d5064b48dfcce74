//! The admin: drives the partitions that it owns, and serves the HTTP API from a local run index.

mod access;
mod alerts;
mod api;
mod apps;
mod audit;
pub mod backup;
mod consumers;
mod doctor;
mod feed;
mod heartbeats;
mod housekeeping;
mod index;
mod level;
mod logins;
mod metrics;
mod node;
mod options;
mod partition;
mod purge;
mod questions;
mod relay;
mod server;
mod store;
mod token;
mod upgrade;
mod versions;
mod why;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::FutureExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::info;

pub use api::Console;
pub use options::Options;
pub use token::kept_token;

use api::Backend;
use feed::Feed;
use index::Index;
use node::Node;

/// A running admin. Dropping it stops it without handing over.
pub struct Admin {
    address: SocketAddr,
    token: String,
    backend: Arc<OnceLock<Backend>>,
    stop: CancellationToken,
    server: AbortOnDropHandle<()>,
    work: AbortOnDropHandle<anyhow::Result<()>>,
}

impl Admin {
    /// Returns once it listens. It goes on to wait for NATS by itself.
    pub async fn start(mut options: Options) -> anyhow::Result<Self> {
        let data_dir = &options.data_dir;
        std::fs::create_dir_all(data_dir).with_context(|| format!("cannot create {}", data_dir.display()))?;
        let token = token::load_or_create(options.root_token.as_deref(), data_dir)?;
        let listener = TcpListener::bind(options.listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {}: choose another with --listen", options.listen))?;
        let address = listener.local_addr()?;
        options.listen = address;
        info!("listening on http://{address}");

        let (backend, stop) = (Arc::new(OnceLock::new()), CancellationToken::new());
        let router = api::router(token.clone(), options.console, backend.clone());
        let server = tokio::spawn(server::serve(listener, router, options.http_timeout.into(), stop.clone()));
        let work = tokio::spawn(work(options, token.clone(), backend.clone(), stop.clone()));
        Ok(Self {
            address,
            token,
            backend,
            stop,
            server: AbortOnDropHandle::new(server),
            work: AbortOnDropHandle::new(work),
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The token with full rights: the one given, or the one that this admin made.
    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn login_links(&self) -> LoginLinks {
        LoginLinks { token: self.token.clone(), backend: self.backend.clone() }
    }

    /// Waits until it is ready, or has failed: [`run`](Self::run) then says why.
    pub async fn ready(&self) {
        while self.backend.get().is_none_or(|backend| backend.node.readiness().is_err()) && !self.work.is_finished() {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Runs until `shutdown`, and then hands its partitions over. An error is one that waiting would not mend.
    pub async fn run(mut self, shutdown: CancellationToken) -> anyhow::Result<()> {
        let early = shutdown.run_until_cancelled(&mut self.work).await;
        self.stop.cancel();
        let outcome = match early {
            Some(outcome) => outcome,
            None => self.work.await,
        };
        let _ = self.server.await;
        if let Some(Backend { node, .. }) = self.backend.get() {
            tokio::join!(node.control.close(), node.data.close(), node.bulk.close(), node.relay.store.close());
        }
        outcome?
    }
}

/// Makes links that log in to the console with full rights.
pub struct LoginLinks {
    token: String,
    backend: Arc<OnceLock<Backend>>,
}

impl LoginLinks {
    /// What follows the admin's address. It needs an admin that is ready.
    pub async fn make(&self) -> anyhow::Result<String> {
        let people = &self.backend.get().context("the admin is not ready")?.node.people;
        Ok(format!("/#/login?token={}", people.begin_session(&access::Identity::root(&self.token)).await?))
    }
}

async fn work(
    options: Options,
    token: String,
    backend: Arc<OnceLock<Backend>>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let Some(node) = stop.run_until_cancelled(Node::join(&options, token)).await else { return Ok(()) };
    let node = Arc::new(node?);
    info!("admin {} has joined cluster {}", node.id, node.cluster.id);
    let index = Index::start(node.clone(), &options.data_dir, stop.clone())?;
    backend.get_or_init(|| Backend { node: node.clone(), index: index.clone(), caller: Arc::default() });

    let (feed, dealer) = Feed::new(node.clone());
    let mut duties = JoinSet::new();
    duties.spawn(dealer);
    duties.spawn(relay::serve(node.clone()));
    duties.spawn(heartbeats::listen(node.clone()));
    duties.spawn(heartbeats::beat(node.clone()));
    duties.spawn(level::raise(node.clone()));
    duties.spawn(level::stop_older_admins(node.clone()));
    duties.spawn(apps::follow(node.clone()));
    duties.spawn(consumers::keep(node.clone()));
    duties.spawn(housekeeping::run(node.clone()));
    duties.spawn(purge::run(node.clone(), index.clone()));
    duties.spawn(index::late_logs::follow(node.clone(), index.clone()));
    duties.spawn(alerts::watch(node.clone(), index.clone()));
    duties.spawn(partition::even_out(node.clone()));
    // These finish what they are doing before the admin stops.
    let mut careful = JoinSet::new();
    careful.spawn(alerts::deliver(node.clone(), stop.clone()).map(Ok));
    careful.spawn(alerts::keep_sealed(node.clone(), stop.clone()).map(Ok));
    for number in 0..node.cluster.partitions {
        careful.spawn(partition::drive(node.clone(), number, feed.clone(), index.clone(), stop.clone()));
    }

    // An admin with a part missing would be worse than none: the others would not take over from it.
    let mut outcome = tokio::select! {
        Some(ended) = careful.join_next() => ended.unwrap_or_else(|panic| Err(panic.into())),
        cause = node.halted() => Err(anyhow!(cause)),
        Some(ended) = duties.join_next() => Err(anyhow!("a part of the admin has stopped: {ended:?}")),
    };
    stop.cancel();
    while let Some(ended) = careful.join_next().await {
        outcome = outcome.and(ended.unwrap_or_else(|panic| Err(panic.into())));
    }
    outcome
}

/// Nothing here leaves its data half-changed when it panics.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
