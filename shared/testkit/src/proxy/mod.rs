//! A network that can be made to fail.

mod faults;
mod frame;
mod relay;
mod shared;
mod tape;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{Nats, free_port};
use faults::Action;
pub use faults::{Fault, Messages};
pub use frame::Direction;
use shared::{Conditions, Shared};
pub use tape::Recorded;

/// A loopback proxy in front of NATS, without TLS. Its clients learn of no other address, unless it is
/// told to [announce](Self::announce) some.
///
/// It runs on the test's runtime, so a test on one thread must not block while it should relay.
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
    _accepting: AbortOnDropHandle<()>,
}

impl Proxy {
    pub async fn start(nats: &Nats) -> Self {
        let port = free_port();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.expect("the port is free");
        let shared = Arc::<Shared>::default();
        let accepting = AbortOnDropHandle::new(tokio::spawn(accept(listener, shared.clone())));
        let proxy = Self { port, shared, _accepting: accepting };
        proxy.redirect(nats);
        proxy
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// Has new connections learn of these proxies, as if they were the servers of a cluster.
    pub fn announce(&self, proxies: &[&Proxy]) {
        let addresses = proxies.iter().map(|proxy| format!("127.0.0.1:{}", proxy.port)).collect();
        self.change(|conditions| conditions.announced = addresses);
    }

    /// Closes every connection, losing what is in transit, and refuses new ones until healed.
    pub fn cut(&self) {
        self.change(|conditions| {
            conditions.cut = true;
            conditions.era += 1;
        });
    }

    /// Lets nothing through, and closes nothing. As with TCP, what was sent meanwhile arrives on
    /// healing, even if its sender has given up. To lose it, cut before healing.
    pub fn black_hole(&self) {
        self.black_hole_one_way(Direction::ToServer);
        self.black_hole_one_way(Direction::ToClient);
    }

    pub fn black_hole_one_way(&self, direction: Direction) {
        self.change(|conditions| conditions.black_holes.push(direction));
    }

    /// Adds this latency each way, keeping the order.
    pub fn slow(&self, latency: Duration) {
        self.change(|conditions| conditions.latency = latency);
    }

    /// Closes every connection, and leads new ones to another server.
    pub fn redirect(&self, nats: &Nats) {
        self.change(|conditions| {
            conditions.server_port = nats.port();
            conditions.era += 1;
        });
    }

    /// Ends every fault but a redirection. Counts go on.
    pub fn heal(&self) {
        self.change(|conditions| {
            conditions.cut = false;
            conditions.black_holes.clear();
            conditions.latency = Duration::ZERO;
            conditions.faults.retain(Fault::only_counts);
        });
    }

    pub fn drop_messages(&self, messages: Messages) -> Fault {
        self.add(messages, Action::Drop)
    }

    /// Other messages overtake these.
    pub fn delay_messages(&self, messages: Messages, delay: Duration) -> Fault {
        self.add(messages, Action::Delay(delay))
    }

    pub fn double_messages(&self, messages: Messages) -> Fault {
        self.add(messages, Action::Double)
    }

    /// Replaces their payloads.
    pub fn rewrite_messages(&self, messages: Messages, change: fn(&[u8]) -> Vec<u8>) -> Fault {
        self.add(messages, Action::Rewrite(change))
    }

    /// Keeps every message from now on, for [`take_recorded`](Self::take_recorded).
    pub fn record(&self) {
        self.shared.tape.start();
    }

    /// The messages since the last call, in the order in which they entered the proxy.
    pub fn take_recorded(&self) -> Vec<Recorded> {
        self.shared.tape.take()
    }

    /// Does them no harm.
    pub fn count_messages(&self, messages: Messages) -> Fault {
        self.add(messages, Action::Count)
    }

    /// Connections that have reached a server.
    pub fn connections(&self) -> u64 {
        self.shared.connections.load(Relaxed)
    }

    /// Connections closed by a cut or a redirection.
    pub fn severed(&self) -> u64 {
        self.shared.severed.load(Relaxed)
    }

    /// Connections turned away during a cut.
    pub fn refused(&self) -> u64 {
        self.shared.refused.load(Relaxed)
    }

    /// Operations, pings included, that were sent into a black hole.
    pub fn held(&self) -> u64 {
        self.shared.held.load(Relaxed)
    }

    /// Operations, pings included, that were sent while it was slow.
    pub fn slowed(&self) -> u64 {
        self.shared.slowed.load(Relaxed)
    }

    fn add(&self, messages: Messages, action: Action) -> Fault {
        let fault = Fault::new(messages, action);
        self.change(|conditions| conditions.faults.push(fault.clone()));
        fault
    }

    fn change(&self, change: impl FnOnce(&mut Conditions)) {
        self.shared.conditions.send_modify(change);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((client, _)) = listener.accept().await else { continue };
        let mut changes = shared.conditions.subscribe();
        let Conditions { server_port, era, cut, .. } = *changes.borrow();
        if cut {
            shared.refused.fetch_add(1, Relaxed);
            continue;
        }
        let shared = shared.clone();
        tokio::spawn(async move {
            tokio::select! {
                // A cut that was healed at once must still lose what a black hole held.
                biased;
                _ = changes.wait_for(|conditions| conditions.era != era) => {
                    shared.severed.fetch_add(1, Relaxed);
                }
                _ = relay::relay(client, server_port, &shared) => {}
            }
        });
    }
}
