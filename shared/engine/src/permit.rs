//! What the owner of a run and the owner of its pool tell each other. Any note may be lost, late or repeated.
//!
//! A permit is for one attempt, and is given back only when the journal says that this attempt will never run, or has
//! ended. So a grant is good however late it comes.

use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Of each list in a note.
pub(crate) const NOTE_ITEMS: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Permit {
    pub pool: SmolStr,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub key: SmolStr,
    pub attempt: AttemptId,
}

/// Who holds a permit, or waits for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub job: JobKey,
    pub run: Uuid,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: i8,
    pub since: Timestamp,
}

/// An owner's epoch, and how often it has begun again.
pub type Session = (u64, u64);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// To the pool's owner. The first of a session replaces all that the partition has asked for.
    News { from: u16, session: Session, number: u64, news: Vec<News> },
    /// From the pool's owner, which has missed a note of this session.
    Again { from: u16, session: Session },
    /// From the pool's owner, until they are given back. Each says whether it wants to hear of the start.
    Grants(Vec<(Permit, bool)>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Wants(Permit, User),
    /// The pool's owner knows this, unless the store has lost part of its journal.
    Holds(Permit, User),
    Started(Permit),
    /// With whether the attempt may have started.
    Ended(Permit, bool),
}

/// The partition that owns a pool.
pub fn partition_of(pool: &str, partitions: u16) -> u16 {
    (Uuid::new_v5(&Uuid::nil(), pool.as_bytes()).as_u128() % u128::from(partitions)) as u16
}

/// The lowest goes first. A minute of waiting is worth one step of priority, so nothing starves.
pub(crate) fn rank(ready_at: Timestamp, priority: i8) -> i64 {
    ready_at.0 - i64::from(priority) * 60_000
}
