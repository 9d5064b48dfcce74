use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

use tokio::net::TcpSocket;

/// Below the ports that systems give to outgoing connections, one of which could otherwise take a
/// server's port while it restarts.
const PORTS: Range<u16> = 12_000..32_000;
const BLOCK: u16 = 50;

/// A process owns a block of TCP ports for as long as it holds the UDP port at the block's start.
struct Blocks {
    claims: Vec<UdpSocket>,
    unused: Range<u16>,
}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { claims: Vec::new(), unused: 0..0 });

/// A free loopback port that is given to no other test, in this process or another.
pub fn free_port() -> u16 {
    let mut blocks = BLOCKS.lock().unwrap();
    loop {
        if let Some(port) = blocks.unused.find(|&port| is_free(port)) {
            return port;
        }
        let claim = |start| Some((start, UdpSocket::bind((Ipv4Addr::LOCALHOST, start)).ok()?));
        let (start, claim) = PORTS.step_by(BLOCK.into()).find_map(claim).expect("a block of ports is free");
        blocks.claims.push(claim);
        blocks.unused = start..start + BLOCK;
    }
}

/// Does not listen: a child being forked just now would keep the listener for a moment.
fn is_free(port: u16) -> bool {
    let socket = TcpSocket::new_v4().expect("a socket can be opened");
    socket.set_reuseaddr(true).and_then(|()| socket.bind((Ipv4Addr::LOCALHOST, port).into())).is_ok()
}
