//! Carries one connection through the proxy.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::io::{AsyncWriteExt, BufReader, BufWriter};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, sleep, sleep_until};

use super::faults::Action;
use super::frame::{self, Direction};
use super::shared::Shared;

/// Past either, the proxy stops reading, and the sender feels it.
const MOST_IN_TRANSIT: usize = 4096;
const MOST_DELAYED: usize = 65_536;

/// Bytes, and when they are due at the other end.
type Parcel = (Vec<u8>, Instant);

pub(super) async fn relay(client: TcpStream, port: u16, shared: &Shared) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    shared.connections.fetch_add(1, Relaxed);
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    tokio::join!(
        carry(from_client, to_server, Direction::ToServer, shared),
        carry(from_server, to_client, Direction::ToClient, shared)
    );
    Ok(())
}

/// The end of the input is passed on after all that came before it.
async fn carry(from: OwnedReadHalf, to: OwnedWriteHalf, direction: Direction, shared: &Shared) {
    let (sender, receiver) = mpsc::channel(MOST_IN_TRANSIT);
    let _closed = tokio::join!(take_in(from, sender, direction, shared), hand_on(receiver, to, direction, shared));
}

async fn take_in(
    from: OwnedReadHalf,
    transit: mpsc::Sender<Parcel>,
    direction: Direction,
    shared: &Shared,
) -> Option<()> {
    let mut from = BufReader::new(from);
    let room_to_delay = Arc::new(Semaphore::new(MOST_DELAYED));
    let announced = shared.conditions.borrow().announced.clone();
    loop {
        let mut frame = frame::read(&mut from, &announced).await.ok()?;
        let (mut copies, mut delay) = (1, Duration::ZERO);
        let latency = {
            let conditions = shared.conditions.borrow();
            for fault in &conditions.faults {
                match fault.judge(direction, &frame) {
                    None | Some(Action::Count) => {}
                    Some(Action::Drop) => copies = 0,
                    Some(Action::Double) => copies *= 2,
                    Some(Action::Delay(more)) => delay += more,
                    Some(Action::Rewrite(change)) => frame.set_payload(&change(frame.payload())),
                }
            }
            shared.tape.record(direction, &frame, copies == 0);
            shared.held.fetch_add(conditions.black_holes.contains(&direction).into(), Relaxed);
            shared.slowed.fetch_add((!conditions.latency.is_zero()).into(), Relaxed);
            conditions.latency
        };
        let parcel = (frame.bytes.repeat(copies), Instant::now() + latency + delay);
        if delay.is_zero() {
            transit.send(parcel).await.ok()?;
        } else {
            let (room, transit) = (room_to_delay.clone().acquire_owned().await.ok()?, transit.clone());
            tokio::spawn(async move {
                sleep(delay).await;
                let _ = transit.send(parcel).await;
                drop(room);
            });
        }
    }
}

async fn hand_on(
    mut transit: mpsc::Receiver<Parcel>,
    to: OwnedWriteHalf,
    direction: Direction,
    shared: &Shared,
) -> Option<()> {
    let mut to = BufWriter::new(to);
    let mut conditions = shared.conditions.subscribe();
    loop {
        let parcel = transit.recv().await;
        if let Some(&(_, due)) = parcel.as_ref().filter(|(_, due)| *due > Instant::now()) {
            to.flush().await.ok()?;
            sleep_until(due).await;
        }
        // A black hole hides the close of a connection as well.
        conditions.wait_for(|conditions| !conditions.black_holes.contains(&direction)).await.ok()?;
        let Some((bytes, _)) = parcel else { return to.shutdown().await.ok() };
        to.write_all(&bytes).await.ok()?;
        if transit.is_empty() {
            to.flush().await.ok()?;
        }
    }
}
