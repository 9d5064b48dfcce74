//! Serves HTTP on a bounded number of connections, none of which can stay for ever.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::map_request;
use axum::{Extension, Router};
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use jetjob_jetstream::RETRY_PAUSE;
use jetjob_tls::Acceptor;
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, warn};

use crate::intake::Intake;

const MOST_CONNECTIONS: u64 = 1024;
const HEAD_BYTES: usize = 64 << 10;
/// In timeouts. It ends a connection whose client never reads its answer.
const LIFETIME: u32 = 10;
/// For a request that is under way when its connection has to go.
const FINISH_WITHIN: Duration = Duration::from_secs(2);
const COMPLAIN_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    /// Oldest first. One is cancelled once its connection is closing or closed.
    closers: VecDeque<CancellationToken>,
    complained_at: Option<Instant>,
}

impl Connections {
    fn count(&mut self) -> usize {
        while self.tasks.try_join_next().is_some() {}
        if self.closers.len() > 2 * self.tasks.len() {
            self.closers.retain(|closer| !closer.is_cancelled());
        }
        self.tasks.len()
    }

    /// Were newcomers to wait, idle clients could shut out a load balancer's checks.
    async fn make_room(&mut self, cause: String) {
        if self.complained_at.is_none_or(|at| at.elapsed() > COMPLAIN_EVERY) {
            warn!("closing the oldest HTTP connections: {cause}");
            self.complained_at = Some(Instant::now());
        }
        self.closers.retain(|closer| !closer.is_cancelled());
        self.closers.drain(..self.closers.len().div_ceil(4)).for_each(|closer| closer.cancel());
        if self.tasks.join_next().await.is_none() {
            sleep(RETRY_PAUSE).await;
        }
    }
}

/// Returns soon after `stop`.
pub async fn serve(
    listener: TcpListener,
    acceptor: Acceptor,
    router: Router,
    patience: Duration,
    stop: CancellationToken,
) {
    let mut router = router.layer(Extension(Arc::new(Intake::new(patience))));
    if acceptor.is_tls() {
        router = router.layer(map_request(mark_as_https));
    }
    let mut connections = Connections::default();
    let accepting = async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let (most, closer) = (most_connections(), stop.child_token());
                    while connections.count() >= most {
                        connections.make_room(format!("{most} are open, which is the limit")).await;
                    }
                    connections.closers.push_back(closer.clone());
                    connections.tasks.spawn(converse(stream, acceptor.clone(), router.clone(), patience, closer));
                }
                Err(cause) if cause.kind() == std::io::ErrorKind::ConnectionAborted => {}
                Err(cause) => connections.make_room(format!("cannot accept another: {cause}")).await,
            }
        }
    };
    stop.run_until_cancelled(accepting).await;
    drop(listener);
    while connections.tasks.join_next().await.is_some() {}
}

/// As a proxy with TLS would, so that cookies have one rule.
async fn mark_as_https(mut request: Request) -> Request {
    request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
    request
}

/// Half of the descriptors are left for NATS, the index and alerts.
fn most_connections() -> usize {
    getrlimit(Resource::Nofile).current.map_or(MOST_CONNECTIONS, |files| (files / 2).clamp(1, MOST_CONNECTIONS))
        as usize
}

async fn converse(
    stream: TcpStream,
    acceptor: Acceptor,
    router: Router,
    patience: Duration,
    closer: CancellationToken,
) {
    let _closed = closer.clone().drop_guard();
    let stream = match closer.run_until_cancelled(acceptor.accept(stream)).await {
        Some(Ok(stream)) => stream,
        Some(Err(cause)) => return debug!("a TLS handshake has failed: {cause}"),
        None => return,
    };
    // The wait for a request's head begins when the connection falls idle.
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        _ = timeout(LIFETIME * patience, closer.cancelled()) => connection.as_mut().graceful_shutdown(),
    }
    tokio::select! {
        // A request may still wait for its turn, and then for its body.
        _ = timeout(3 * patience, connection) => {}
        () = closer.cancelled().then(|()| sleep(FINISH_WITHIN)) => {}
    }
}
