//! What the journal records.
//!
//! Every admin reads every fact, and checking them with [`whole`] costs the index an eighth of its time. So the types
//! that each run has refuse an unknown field themselves, and give only their rare parts to `whole`.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_api::{ActionKind, ByHand, Cause, SkippedTicks, Status};
use jetjob_format::whole;
use jetjob_job::{Calendar, Job, When};
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, Parent, SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::evidence::Evidence;
use crate::permit::{Permit, User};
use crate::reason::{StoredReason, StoredRouting};
use crate::trace::TraceParent;

/// One decision. A `run` is a run's number, which is unique within its partition and rises.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Fact {
    /// The time of the facts that follow in this entry.
    Time(Timestamp),

    JobSaved {
        #[serde(deserialize_with = "whole")]
        job: Arc<Job>,
        /// Its identity, if it has been renamed. Every other fact names a job by its identity.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<JobKey>,
        revision: u64,
        since: Timestamp,
    },
    JobDeleted {
        job: JobKey,
        revision: u64,
        since: Timestamp,
    },
    AppPaused {
        app: SmolStr,
        paused: bool,
        since: Timestamp,
    },
    /// Every partition has every calendar. One that is absent here is deleted.
    Calendar {
        name: SmolStr,
        #[serde(deserialize_with = "whole")]
        calendar: Option<Arc<Calendar>>,
        since: Timestamp,
    },
    /// The job had no schedule in effect up to here.
    Idle {
        job: JobKey,
        /// Where that time began, for the index. It is absent if some ticks in it have run.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Timestamp>,
        through: Timestamp,
    },
    /// The job has no tick up to here, the end of a range that had passed before the clock was set back.
    Passed {
        job: JobKey,
        through: Timestamp,
    },
    /// The ticks in `(after, last of ticks]` will become runs as room appears.
    Backlogged {
        job: JobKey,
        cause: Cause,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<SmolStr>,
        /// A backfill counts as a command with this ID.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<Uuid>,
        after: Timestamp,
        ticks: Vec<Timestamp>,
    },
    /// A record that grows is written again under the same number.
    Skipped(#[serde(deserialize_with = "whole")] Box<Skip>),

    Created(Created),
    /// A rerun leaves the line, and from here on counts as one of its job's open runs.
    Admitted(u64),
    /// A broadcast has found its executors.
    Split {
        run: u64,
        shards: u16,
    },
    /// A workflow's run has its turn, and takes its graph from this revision.
    Planned {
        run: u64,
        revision: u64,
        steps: Vec<PlannedStep>,
    },
    /// Its shards are held until they are released. A step that is resumed keeps those that it has.
    StepBegan {
        run: u64,
        step: u16,
        shards: u16,
        /// Its output is the list of its shards' outputs.
        #[serde(default, skip_serializing_if = "is_default")]
        is_list: bool,
    },
    /// So many more of the step's shards may start.
    Released {
        run: u64,
        step: u16,
        count: u16,
    },
    StepEnded {
        run: u64,
        step: u16,
        status: Status,
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
        reason: Option<StoredReason>,
    },
    /// A request for a run that the partition has forgotten. It waits for the index.
    Asked(#[serde(deserialize_with = "whole")] Box<Asked>),
    /// The request with this ID waits no longer.
    Refused(Uuid),
    /// Part of the JSON of a run that is about to be reopened. A whole run may not fit in one entry.
    Piece {
        offset: usize,
        text: String,
    },
    Acted {
        #[serde(deserialize_with = "whole")]
        act: Box<Act>,
        /// The run had ended, and the pieces before this fact hold it. It goes on under this revision.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reopened: Option<u64>,
    },
    Routed {
        attempt: AttemptId,
        #[serde(deserialize_with = "whole")]
        target: Box<Target>,
        /// The executor's use count, for the routes that keep one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uses: Option<u64>,
    },
    /// The offer is void. The shard will be offered under another serial.
    Recalled(AttemptId),
    Started {
        holder: Arc<Holder>,
        /// Absent if each attempt was routed.
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
        routing: Option<Arc<StoredRouting>>,
        attempts: Vec<Start>,
    },
    /// The executor gave the grant back unused, so the attempt never was.
    Returned(AttemptId),
    /// The timeout has passed, and the handler still runs.
    Overdue(AttemptId),
    Checkpoint {
        attempt: AttemptId,
        checkpoint: Box<Checkpoint>,
    },
    Finished {
        attempt: AttemptId,
        ending: Ending,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        retry_at: Option<Timestamp>,
    },
    /// A result for an attempt that was declared lost. For any other it changes nothing.
    Corrected {
        attempt: AttemptId,
        executor: SmolStr,
        nonce: u64,
        ending: Ending,
    },
    /// No further attempt of the run will start.
    Stopping {
        run: u64,
        #[serde(deserialize_with = "whole")]
        reason: StoredReason,
    },
    /// Follows a correction a second time, if that changed how the run ended.
    Ended {
        run: u64,
        status: Status,
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
        reason: Option<StoredReason>,
        #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
        children: Option<Box<Children>>,
    },
    /// A late success for a forgotten run has been dealt with. `tick` is the one that it did.
    LookedUp {
        run: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tick: Option<(JobKey, Timestamp)>,
    },
    /// Someone has decided that these failures need no mending. Each is named by the [first run](crate::Work::first) of
    /// its work.
    Dismissed {
        job: JobKey,
        runs: Vec<Uuid>,
        by: String,
        note: String,
    },
    ChildrenSent {
        partition: u16,
        through: u64,
    },

    /// This and the next two are in the journal of the pool's partition.
    PermitGranted(Permit, User),
    /// Its attempt has started, and counts against the pool's rate until this time.
    PermitUsed(Permit, Timestamp),
    PermitFreed(Permit),

    /// Every admin reads this storage format, so the facts that follow may use it.
    Level(u32),
    /// From here on, cron schedules in the zone are read by these rules.
    ZoneRules {
        zone: SmolStr,
        #[serde(deserialize_with = "whole")]
        rules: ZoneRules,
    },

    JobsRead(u64),
    InboxRead(#[serde(deserialize_with = "whole")] InboxPosition),
    ClockRewound {
        from: Timestamp,
    },
    /// The store has lost part of the journal. Anything may have happened to ticks up to `through`.
    Generation {
        number: u32,
        through: Timestamp,
        counter: u64,
    },
    /// Commands from here on are younger than the lost part of the journal.
    Listening,
}

/// How far a partition has read the stream of callbacks and commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InboxPosition {
    /// Tells a stream from an earlier one of the same name, whose sequences mean nothing now.
    pub incarnation: u64,
    pub sequence: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ZoneRules {
    /// The release that the rules for the future are from, such as `2026f`.
    pub release: SmolStr,
    /// See [`Tz::offsets`](jetjob_schedule::Tz::offsets).
    pub offsets: Vec<(i64, i64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Created {
    pub run: u64,
    pub id: Uuid,
    pub job: JobKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    /// 0 for a broadcast, which counts its executors when its turn comes.
    pub shards: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub origin: Option<Box<Origin>>,
}

/// Ticks that got no run, or a request for a run that was turned down with nobody there to be told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub number: u64,
    pub id: Uuid,
    pub job: JobKey,
    pub created_at: Timestamp,
    pub reason: StoredReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticks: Option<SkippedTicks>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
}

/// What a run or a skip uses up, so that it cannot be used again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Source {
    /// The job's next ticks.
    #[default]
    Schedule,
    /// Ticks of the job's backlog.
    Backlog,
    /// The command that chose the ID.
    Command,
    /// Another partition's order for a child.
    Order { from: u16, number: u64 },
    /// The firing with this number in the partition's task log.
    Task(u64),
}

/// What caused a run. A tick that fires on time has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<ByHand>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Arc<Parent>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Box<Repeat>>,
    /// `by_hand` then says who set it, and with what.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<OfTask>,
    /// The span of its caller, or of its parent run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<TraceParent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OfTask {
    pub key: SmolStr,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    /// Of the attempt that saved it.
    pub serial: u32,
    /// Of its executor's request.
    pub number: u64,
    pub text: String,
}

/// What makes a run the rerun of another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub of: Uuid,
    /// The run that began the series of reruns.
    pub first: Uuid,
    /// The run whose ID is in its idempotency key, if that is an earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keyed_by: Option<Uuid>,
    /// The total. 0 if no run of the series has had shards yet.
    pub shards: u16,
    /// The shards that have succeeded before, each with its result.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub done: BTreeMap<u16, String>,
    /// The name of the executor that each shard of a broadcast was on, since its work may belong to that machine.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub places: BTreeMap<u16, SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub instance: SmolStr,
    pub routing: Arc<StoredRouting>,
}

/// The start request that an attempt was granted to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Holder {
    pub instance: SmolStr,
    pub name: SmolStr,
    pub nonce: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub attempt: AttemptId,
    pub token: u64,
    pub revision: u64,
}

/// How an attempt ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub reason: Option<StoredReason>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard_ignored: bool,
    /// It succeeded after it was declared lost. That settles its shard, however later attempts went.
    #[serde(default, skip_serializing_if = "is_default")]
    pub late_success: bool,
    /// Of a step's attempt that succeeded: JSON, as the handler wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Arc<str>>,
}

impl Ending {
    pub fn new(status: Status, reason: Option<StoredReason>) -> Self {
        Self { status, reason, message: String::new(), shard_ignored: false, late_success: false, output: None }
    }
}

/// What a run keeps of a step's definition. It names other steps by their places, which are all before its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlannedStep {
    pub name: SmolStr,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub when: When,
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub approval: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub for_each: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<SmolStr>,
}

/// What someone does to a workflow's run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Act {
    /// It counts as a command with this ID.
    pub id: Uuid,
    pub job: JobKey,
    pub run: u64,
    pub kind: ActionKind,
    /// Only a resume can do without.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<SmolStr>,
    pub by: SmolStr,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Of a step that is marked: JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    pub act: Act,
    pub evidence: Evidence,
    pub reply_to: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Children {
    pub parent: Arc<Parent>,
    /// Each with the number of its order.
    pub jobs: Vec<(u64, JobKey)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<TraceParent>,
}

/// Asks for one run of a child job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    pub number: u64,
    pub job: JobKey,
    pub parent: Arc<Parent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<TraceParent>,
}
