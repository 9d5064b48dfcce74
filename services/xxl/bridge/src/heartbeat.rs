//! An executor's heartbeat is also a bridge's claim on it. Each is stored by compare-and-set on the one before, so a
//! bridge that has lost its claim cannot store another heartbeat.

use jetjob_jetstream::to_json;
use jetjob_protocol::Timestamp;
use jetjob_protocol::subjects::{self, HEARTBEATS_STREAM};
use jetjob_protocol::wire::Heartbeat;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use uuid::Uuid;

use crate::executor::Executor;
use crate::store::Result;

/// A new claim's nonces begin this far above the last stored heartbeat's. The old claim stays below that, so no nonce
/// is used twice.
const NONCE_LEAP: u64 = 1_000_000;

/// Admins ignore the fields that a bridge adds.
#[derive(Default, Serialize, Deserialize)]
pub struct Beat {
    #[serde(flatten)]
    pub heartbeat: Heartbeat,
    /// The claim's ID, or `None` if the bridge has given the claim up.
    pub bridge: Option<Uuid>,
    pub drained: bool,
}

/// The last heartbeat and its sequence, which is 0 if there is none.
pub async fn read(executor: &Executor) -> Result<(u64, Beat)> {
    let subject = subjects::heartbeat(&executor.app, &executor.instance);
    let last = executor.bridge.store.last(HEARTBEATS_STREAM, &subject).await?;
    Ok(last.map_or_else(Default::default, |entry| (entry.sequence, crate::store::read(&entry).unwrap_or_default())))
}

pub struct Claim {
    pub id: Uuid,
    pub is_drained: bool,
    /// The highest nonce used so far.
    pub nonce: u64,
    /// The nonce in the last heartbeat that this claim stored.
    stored_nonce: Option<u64>,
    sequence: u64,
}

impl Claim {
    /// A claim that follows the heartbeat `last`. It takes effect once its first heartbeat is stored.
    pub fn after(sequence: u64, last: &Beat) -> Self {
        // Old heartbeats are deleted. Then the clock gives a nonce above all earlier ones.
        let nonce = (last.heartbeat.nonce + NONCE_LEAP).max(Timestamp::now().0 as u64 * 1000);
        Self { id: Uuid::new_v4(), is_drained: last.drained, nonce, stored_nonce: None, sequence }
    }

    pub fn has_begun(&self) -> bool {
        self.stored_nonce.is_some()
    }

    pub fn has_nonces(&self) -> bool {
        self.stored_nonce.is_some_and(|stored| self.nonce + 1 < stored + NONCE_LEAP)
    }

    /// Stores a heartbeat, and returns whether this bridge still has the claim. `is_last` gives the claim up.
    pub async fn renew(&mut self, executor: &Executor, heartbeat: Heartbeat, is_last: bool) -> Result<bool> {
        let beat = Beat { heartbeat, bridge: Some(self.id).filter(|_| !is_last), drained: self.is_drained };
        let (subject, sent_at) = (subjects::heartbeat(&executor.app, &executor.instance), Instant::now());
        match executor.bridge.store.write(&subject, Some(self.sequence), to_json(&beat)).await {
            Ok(sequence) => {
                (self.sequence, self.stored_nonce) = (sequence, Some(beat.heartbeat.nonce));
                executor.state().renewed_at = sent_at;
                Ok(true)
            }
            // The conflict may be with this claim's own earlier write, whose answer was lost.
            Err(cause) => match read(executor).await? {
                (sequence, last) if sequence == self.sequence || last.bridge == Some(self.id) => {
                    self.sequence = sequence;
                    Err(cause)
                }
                _ => Ok(false),
            },
        }
    }
}
