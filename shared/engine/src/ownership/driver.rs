//! What the ownership machine needs from the process that runs it.

use std::fmt::Arguments;

use bytes::Bytes;
use futures_util::Stream;
use jetjob_protocol::{SmolStr, Timestamp};

use super::progress::Progress;
use crate::Config;
use crate::clock::Now;
use crate::journal::SnapshotRef;
use crate::lease::Claim;
use crate::owner::{Owner, Verdict};

/// The clock, the store and the owner's loop, for one partition. Any of its futures may be dropped half-way.
#[expect(async_fn_in_trait, reason = "the admin's futures are `Send`, and the simulator's are not")]
pub trait Driver {
    /// How claims name this admin. It is unique to the process.
    fn id(&self) -> &SmolStr;
    /// How the journal names this admin.
    fn signature(&self) -> SmolStr;
    fn config(&self) -> Config;
    fn report(&self, notice: Notice);

    fn now(&self) -> Now;
    /// Whether this admin's clock disagrees with the server's.
    fn is_skewed(&self) -> bool;
    /// Whether another admin is known to have lost its connection, so that there is no need to wait for its claims.
    fn is_gone(&self, admin: &str) -> bool;
    /// Waits until the admin has the roster, and knows whether its clock is right.
    async fn ready(&self) -> anyhow::Result<()>;
    /// Waits until the admin is told to stop.
    async fn stopping(&self);
    async fn sleep(&self, ms: i64);
    /// Does long work on another thread, so that claims are still renewed meanwhile.
    async fn aside<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T>;

    /// The claim and its revision, which is 0 if there is none. `known` is the revision that was read last.
    async fn read_claim(&self, known: u64) -> Result<(u64, Claim), Failure>;
    /// Stores the claim only if its key still has `revision`. Returns the new revision.
    async fn write_claim(&self, claim: &Claim, revision: u64) -> Result<u64, Failure>;
    /// Tells all admins that the claim is free. `to` is the ID of the one that asked for it, or empty.
    async fn announce_release(&self, to: &str);
    /// The `to` of each release from now on, and an empty one when an admin [is gone](Driver::is_gone).
    async fn releases(&self) -> anyhow::Result<impl Stream<Item = Bytes>>;

    /// Adds to the journal only if `expected` is its last sequence. Returns the new sequence.
    async fn write_journal(&self, expected: u64, bytes: Bytes) -> Result<u64, Failure>;
    async fn last_message(&self) -> Result<Option<Message>, Failure>;
    /// The journal's messages after a sequence. It ends if the journal was replaced or has moved back.
    fn read_journal(&self, after: u64) -> impl Stream<Item = Message>;
    /// `None` if it is gone or damaged.
    async fn read_snapshot(&self, snapshot: SnapshotRef) -> Result<Option<Vec<u8>>, Failure>;

    /// The owner may now fire ticks up to `through`. This first comes before [`Driver::lead`].
    fn handle_claimed(&self, through: Timestamp);
    /// Feeds the owner, and writes its decisions with [`append`](super::append()).
    async fn lead(&self, owner: Owner, progress: &Progress) -> End;
}

/// A message on the journal's subject. It may be foreign.
#[derive(Clone, Debug)]
pub struct Message {
    pub sequence: u64,
    pub bytes: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("another write came first")]
    Conflict,
    /// The store answers, but says no, as when it is full.
    #[error("{0}")]
    Refused(String),
    /// A write may still take effect.
    #[error("{0}")]
    Unanswered(String),
}

/// Why an admin stopped owning a partition.
#[derive(Debug)]
pub enum End {
    Deposed,
    /// The journal is not as this owner left it.
    InDoubt,
    /// The journal has not answered for too long.
    Stalled,
    HandedOver(SmolStr),
    Stopped,
    Fatal(anyhow::Error),
}

impl End {
    pub fn fatal(cause: impl Into<anyhow::Error>) -> Self {
        Self::Fatal(cause.into())
    }
}

/// Something to show, log or count.
pub enum Notice<'a> {
    /// The claim, as just read by an admin that waits for it, or as just written.
    Claim(&'a Claim),
    /// A request to the store failed. The machine deals with it.
    Failed(Arguments<'a>),
    /// What became of an append that failed.
    Judged(Verdict),
    /// The journal is replayed without this snapshot, for the given cause.
    SnapshotUnusable(SnapshotRef, &'a str),
    ForeignMessage,
    HistoryLost,
    Recovered {
        epoch: u64,
        took_ms: i64,
    },
    Ended(&'a End),
}
