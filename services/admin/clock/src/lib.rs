//! The time that an admin believes, which it checks against the NATS server's.

use std::sync::Arc;
use std::time::Instant;

use jetjob_engine::{ClockChange, Now};
use jetjob_protocol::{Period, Timestamp};
use parking_lot::Mutex;
use tracing::{info, warn};

#[derive(Clone)]
pub struct Clock {
    belief: Arc<Mutex<jetjob_engine::Clock>>,
    born: Instant,
}

impl Clock {
    pub fn start() -> Self {
        let belief = jetjob_engine::Clock::new(Now { wall: Timestamp::now(), mono: 0 });
        Self { belief: Arc::new(Mutex::new(belief)), born: Instant::now() }
    }

    /// What this machine's clocks show.
    pub fn local_time(&self) -> Now {
        Now { wall: Timestamp::now(), mono: self.born.elapsed().as_millis() as i64 }
    }

    /// The time that this admin believes.
    pub fn now(&self) -> Now {
        self.belief.lock().now(self.local_time())
    }

    /// The time by this admin's clock at which the server stamped something.
    pub fn time_of(&self, stamp: Timestamp) -> Timestamp {
        self.belief.lock().from_server(stamp)
    }

    /// Whether it disagrees with the server's. `None` until they have been compared.
    pub fn is_skewed(&self) -> Option<bool> {
        self.belief.lock().is_skewed()
    }

    /// Compares it with the server's stamp on a message that was sent at `sent`, and has come back at `local`.
    pub fn compare(&self, stamp: Timestamp, sent: i64, local: Now) {
        let changes = self.belief.lock().handle_server_time(stamp, sent, local);
        changes.into_iter().for_each(report);
    }
}

fn report(change: ClockChange) {
    let amount = |millis: i64| Period((millis.abs() + 500) / 1000 * 1000);
    let way = |millis: i64| if millis > 0 { "ahead" } else { "back" };
    match change {
        ClockChange::JumpIgnored(by) => {
            warn!("the clock jumped {} {}, and NATS's did not: keeping to the old time", amount(by), way(by));
        }
        ClockChange::JumpBelieved(by) => {
            warn!("the clock jumped {} {}, and now agrees with NATS's", amount(by), way(by))
        }
        ClockChange::Skewed(by) => {
            let side = if by > 0 { "ahead of" } else { "behind" };
            warn!("the clock is {} {side} NATS's: any admin whose clock agrees gets the partitions", amount(by));
        }
        ClockChange::Agrees => info!("the clock agrees with NATS's again"),
    }
}
