//! A record of the messages that pass.

use std::sync::Mutex;
use std::time::Instant;

use super::frame::{Direction, Frame};

/// Later messages are not kept until these are taken.
const MOST_RECORDED: usize = 100_000;

/// A message after any rewriting, and before any delay.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub at: Instant,
    pub direction: Direction,
    pub subject: String,
    pub reply: Option<String>,
    /// As on the wire, with the status line. Empty if there are none.
    pub headers: String,
    pub payload: Vec<u8>,
    pub dropped: bool,
}

#[derive(Default)]
pub(super) struct Tape(Mutex<Option<Vec<Recorded>>>);

impl Tape {
    pub fn start(&self) {
        self.0.lock().unwrap().get_or_insert_default();
    }

    pub fn take(&self) -> Vec<Recorded> {
        std::mem::take(self.0.lock().unwrap().as_mut().expect("the proxy is recording"))
    }

    pub fn record(&self, direction: Direction, frame: &Frame, dropped: bool) {
        if let (Some(kept), Some(address)) = (&mut *self.0.lock().unwrap(), &frame.address)
            && kept.len() < MOST_RECORDED
        {
            kept.push(Recorded {
                at: Instant::now(),
                direction,
                subject: address.subject.clone(),
                reply: address.reply.clone(),
                headers: String::from_utf8_lossy(&frame.bytes[address.headers.clone()]).into_owned(),
                payload: frame.payload().to_vec(),
                dropped,
            });
        }
    }
}
