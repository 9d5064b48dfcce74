//! Looks like an XXL-JOB admin to unmodified executors, and makes each of them a jetjob executor.
//!
//! Any bridge takes registrations and results, and puts them in NATS. One bridge at a time speaks for an executor: its
//! [`speaker`] sends heartbeats, starts attempts and follows them. Three rules keep jetjob's promises, even if a bridge
//! dies or pauses:
//!
//! 1. Only the process that got an attempt's grant calls `run` for it, once, after storing its record.
//! 2. A record changes only by compare-and-set, keeps its first ending, and goes once that is reported.
//! 3. A `jobId` serves one attempt at a time, and none after an attempt that may have been sent a kill.

mod bridge;
mod cluster;
mod executor;
mod follow;
mod guests;
mod heartbeat;
mod jobs;
mod log_position;
mod logs;
mod manage;
mod names;
mod options;
mod placement;
mod record;
mod refusals;
mod registry;
mod remote;
mod results;
mod serve;
mod server;
mod speaker;
mod spool;
mod start;
mod step;
mod store;
mod takeover;
mod throttle;
mod tokens;
mod work;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use anyhow::Context;
use axum::serve::ListenerExt;
use rustls::ClientConfig;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::info;

use crate::bridge::{Bridge, FINISH_WITHIN};
use crate::record::LogIds;
use crate::server::Server;
use crate::spool::Spool;

pub use crate::options::Options;

/// Serves until `shutdown` is cancelled. Attempts go on meanwhile, and the next bridge takes them over.
pub async fn run(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    options.placement.check()?;
    let spool = Spool::open(options.data_dir()?)?;
    let acceptor = options.tls.acceptor().await?;
    let manager = options.manage.read(acceptor.is_private_at(options.listen))?;
    let server = Arc::new(Server::new(options.tokens.read()?, manager, spool));
    let trust = options.executor_ca.as_deref().map(jetjob_tls::trusting).transpose().context("--executor-ca")?;
    // Listen before connecting to NATS, because some executors send a result only once.
    let listener = TcpListener::bind(options.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}", options.listen))?;
    info!("listening for XXL-JOB executors on {}://{}", acceptor.scheme(), listener.local_addr()?);
    let closing = CancellationToken::new();
    // Only a tapped listener of another type gives handlers the peer's address.
    let serving = axum::serve(jetjob_tls::Listener::new(listener, acceptor).tap_io(|_| {}), server.clone().router());
    let serving = tokio::spawn(serving.with_graceful_shutdown(closing.clone().cancelled_owned()).into_future());

    let outcome = tokio::select! {
        outcome = work(&options, &server, trust, shutdown) => outcome,
        never = server.spool.tend() => match never {},
    };
    closing.cancel();
    _ = timeout(FINISH_WITHIN, serving).await;
    outcome
}

async fn work(
    options: &Options,
    server: &Server,
    trust: Option<ClientConfig>,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let Some(joined) = shutdown.run_until_cancelled(cluster::join(&options.nats)).await else { return Ok(()) };
    let (store, cluster) = joined?;
    server.spool.keep_to(cluster).await?;
    let bridge = Arc::new(Bridge {
        store,
        tokens: server.tokens.clone(),
        trust,
        placement: options.placement.clone(),
        log_ids: LogIds::default(),
        guest_steps: Default::default(),
        executors: AtomicUsize::new(0),
        calls: TaskTracker::new(),
        shutdown,
    });
    _ = server.bridge.set(bridge.clone());
    let serve = async {
        serve::serve_executors(&bridge).await;
        bridge.calls.close();
        _ = timeout(FINISH_WITHIN, bridge.calls.wait()).await;
    };
    tokio::select! {
        () = serve => {}
        () = cluster::keep_to(&bridge.store, cluster) => {}
        () = registry::register_fixed(&bridge.store, &options.fixed_address) => {}
        () = bridge.guest_steps.read(&bridge.store) => {}
        () = server.spool.deliver(&bridge.store) => {}
        () = results::sweep(&bridge.store) => {}
    }
    Ok(())
}
