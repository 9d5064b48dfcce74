//! What admins send to a partition's owner through its inbox, and what it answers.

use jetjob_api::{Backfilled, ByHand};
use jetjob_format::Stored;
use jetjob_messages::{Reason, Unmet};
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use crate::evidence::Evidence;
use crate::fact::{Act, Checkpoint, Order, Origin};
use crate::trace::TraceParent;

/// A message on `jetjob.command.<partition>`. Reading one twice does no harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    /// The level, as far as the sender knew it. Left out in format 1.
    #[serde(default, skip_serializing_if = "is_first_format")]
    pub format: u32,
    pub command: Command,
    /// The subject for the [`Answer`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<String>,
}

fn is_first_format(format: &u32) -> bool {
    *format <= 1
}

impl Stored for Envelope {
    const MARK: &str = "command";

    fn format(&self) -> u32 {
        self.format
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Run {
        /// The new run's ID. A command whose ID has a recent run is answered as that one was.
        id: Uuid,
        job: JobKey,
        scheduled_at: Option<Timestamp>,
        by_hand: ByHand,
        /// Nobody waits for the answer after this, so a later refusal becomes a `skipped` record.
        answer_by: Timestamp,
        /// Present if the ID is from an idempotency key, or the run is for a due time.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        evidence: Option<Box<Evidence>>,
        /// The caller's span. Not in format 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        traceparent: Option<Box<TraceParent>>,
    },
    Rerun {
        /// See [`rerun_id`](crate::rerun_id).
        id: Uuid,
        job: JobKey,
        due: Option<Timestamp>,
        origin: Box<Origin>,
        evidence: Box<Evidence>,
    },
    Act {
        act: Box<Act>,
        evidence: Box<Evidence>,
    },
    /// See [`Fact::Dismissed`](crate::fact::Fact::Dismissed).
    Dismiss {
        job: JobKey,
        runs: Vec<Uuid>,
        by: String,
        note: String,
    },
    Kill {
        run: u64,
        force: bool,
        by: String,
    },
    /// Passes over the runs that have ended, and answers with [`Answer::Stopped`].
    KillAll {
        runs: Vec<u64>,
        force: bool,
        by: String,
    },
    Backfill {
        job: JobKey,
        from: Timestamp,
        to: Timestamp,
        by: SmolStr,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        evidence: Option<Box<Evidence>>,
        /// Leave out the time before the job existed.
        #[serde(default, skip_serializing_if = "is_default")]
        since_created: bool,
        /// Only count, and answer with [`Answer::Counted`].
        #[serde(default, skip_serializing_if = "is_default")]
        dry_run: bool,
    },
    /// Drops the backfills and reruns that have not started.
    StopBackfill {
        job: JobKey,
        by: SmolStr,
    },
    /// Cancels the runs of these tasks, unless they have started.
    Withdraw {
        job: JobKey,
        runs: Vec<Uuid>,
        by: SmolStr,
    },
    Checkpoint {
        app: SmolStr,
        executor: SmolStr,
        attempt: AttemptId,
        checkpoint: Checkpoint,
    },
    /// Oldest first, starting at the first that the sender does not know to be stored.
    Children {
        from: u16,
        orders: Vec<Order>,
    },
    /// An owner's note to itself: on reading it, it has read all that was stored before it was sent.
    Barrier {
        epoch: u64,
        number: u64,
    },
}

/// Sent once the command's outcome is in the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done,
    Backfilled(Backfilled),
    /// With the ticks that failed, oldest first, unless they are more than can be rerun at once.
    Counted(Backfilled, Vec<Timestamp>),
    Stopped(u64),
    /// In the order asked. `None` for a need that is met.
    Needs(Vec<Option<Unmet>>),
    Refused(Reason),
}

/// Asks a job's owner whether its latest tick at or before a time has succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub job: JobKey,
    pub at: Timestamp,
    /// For a tick that the owner has called [unknown](Unmet::Unknown).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Box<Evidence>>,
}
