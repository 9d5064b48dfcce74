//! What the owner's loop works with.

use std::sync::Arc;

use bytes::Bytes;
use jetjob_api::Event;
use jetjob_engine::Owner;
use jetjob_engine::command::{Command, Need};
use jetjob_engine::journal::SnapshotRef;
use jetjob_engine::state::Run;
use jetjob_messages::Unmet;
use jetjob_protocol::{SmolStr, Timestamp};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::floods::Meter;
use crate::history::History;
use crate::job_edits::JobEdits;
use crate::scheduler::Scheduler;

/// What lasts from one owner to the next.
pub(super) struct Partition {
    pub scheduler: Arc<Scheduler>,
    pub number: u16,
    pub feed: JobEdits,
    pub history: Arc<dyn History>,
    pub stop: CancellationToken,
    /// The subject of its journal.
    pub journal: String,
    /// The owner may fire ticks up to here.
    pub claimed: watch::Sender<Timestamp>,
}

pub(super) struct Leader<'a> {
    pub partition: &'a Partition,
    pub owner: Owner,
    /// The revisions of the jobs and meta buckets that the engine has been given.
    pub jobs_given: u64,
    pub meta_given: Option<u64>,
    /// The revision that the jobs bucket had when this owner began. Nothing fires before it has that.
    pub jobs_needed: u64,
    pub inbox_incarnation: u64,
    pub confirmations: Vec<Confirmation>,
    /// Each with its time and subject.
    pub replies: Vec<(Timestamp, String, Bytes)>,
    pub events: Vec<Event>,
    pub useless_starts: Meter,
    pub useless_results: Meter,
    pub background: JoinSet<Done>,
    pub snapshot: Option<SnapshotRef>,
    pub successor: Option<SmolStr>,
}

/// A request to hear when these revisions of the jobs and meta buckets are in the journal.
pub(super) struct Confirmation {
    pub jobs: u64,
    pub meta: u64,
    pub reply_to: String,
}

/// The end of work that went on beside the owner's loop.
pub(super) enum Done {
    Stored(u16, Command),
    Snapshot(Option<SnapshotRef>),
    LookedUp(Vec<Run>),
    Needs(Vec<Need>, Vec<Option<Unmet>>),
    Nothing,
}
