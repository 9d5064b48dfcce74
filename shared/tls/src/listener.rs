//! What `axum::serve` listens on.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;

use axum::serve;
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};
use tracing::debug;

use crate::acceptor::{Acceptor, Stream};

/// A further one ends the oldest. Were it to wait, silent clients could shut out all others.
const MOST_HANDSHAKES: usize = 256;

pub struct Listener {
    tcp: TcpListener,
    acceptor: Acceptor,
    handshakes: JoinSet<Option<(Stream, SocketAddr)>>,
    /// Oldest first.
    under_way: VecDeque<AbortHandle>,
}

impl Listener {
    pub fn new(tcp: TcpListener, acceptor: Acceptor) -> Self {
        Self { tcp, acceptor, handshakes: JoinSet::new(), under_way: VecDeque::new() }
    }
}

impl serve::Listener for Listener {
    type Io = Stream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Stream, SocketAddr) {
        loop {
            tokio::select! {
                biased;
                Some(ended) = self.handshakes.join_next() => if let Ok(Some(connection)) = ended {
                    return connection;
                },
                (stream, peer) = serve::Listener::accept(&mut self.tcp) => {
                    self.under_way.retain(|handshake| !handshake.is_finished());
                    if self.under_way.len() >= MOST_HANDSHAKES && let Some(oldest) = self.under_way.pop_front() {
                        oldest.abort();
                    }
                    let acceptor = self.acceptor.clone();
                    self.under_way.push_back(self.handshakes.spawn(async move {
                        let stream = acceptor.accept(stream).await;
                        Some((stream.inspect_err(|cause| debug!("no TLS with {peer}: {cause}")).ok()?, peer))
                    }));
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
