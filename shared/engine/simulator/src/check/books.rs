//! What the checker remembers.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use jetjob_api::{SkippedTicks, Status};
use jetjob_engine::State;
use jetjob_engine::command::{Command, Need};
use jetjob_engine::fact::Created;
use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::state::{Pieces, Run};
use jetjob_job::{Job, Rules, Settings, Step, Ticks};
use jetjob_messages::Code;
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_schedule::Tz;
use jetjob_sdk::core::{Config, Ending, StepOutput, Stop};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use uuid::Uuid;

use super::rule::{Checked, Rule, Violation};
use crate::address::Address;
use crate::plan::{Fault, Plan};
use crate::tally::Tally;

pub struct Journal {
    pub config: jetjob_engine::Config,
    /// All entries so far, replayed from the first.
    pub replayed: State,
    pub last: Position,
    pub seen: FxHashSet<(u64, u64)>,
    pub highest_token: u64,
    /// The latest time that any of its owners has believed.
    pub latest_clock: Timestamp,
    pub paused_apps: BTreeSet<SmolStr>,
    /// As an admin's index would have them.
    pub pieces: Pieces,
}

/// A partition and a run's number.
pub type RunKey = (u16, u64);

#[derive(Default)]
pub struct Checker {
    pub now: i64,
    pub violation: Option<Violation>,
    pub tally: Tally,
    pub fingerprint: u64,
    pub(super) calm_at: i64,
    /// Its pools and blackouts stay as they are until the calm.
    pub(super) rules: Arc<Rules>,
    pub(super) are_clocks_right: bool,
    /// The promises rest on the store, so from then on only some are checked.
    pub has_lost_history: bool,
    pub(super) journals: Vec<Journal>,
    pub(super) jobs: BTreeMap<JobKey, JobBook>,
    /// When each edit takes effect, by the epoch of the owner that was given it and its revision.
    pub(super) edits: FxHashMap<(u64, u64), Timestamp>,
    pub(super) runs: FxHashMap<RunKey, RunBook>,
    /// What an admin's index would have, from which people ask for reruns.
    pub(super) index: BTreeMap<RunKey, Run>,
    /// Kept only if the options ask for the record.
    pub entries: Option<Vec<(u16, Entry)>>,
    /// How many ticks each record stands for.
    pub(super) skips: FxHashMap<Uuid, u64>,
    pub(super) ids: FxHashSet<Uuid>,
    /// Parents' runs and their children, from the success until the child has a record.
    pub(super) children_owed: BTreeMap<(Uuid, JobKey), i64>,
    pub(super) attempts: FxHashMap<AttemptId, AttemptBook>,
    pub(super) handlers: Handlers,
    pub(super) executors: FxHashMap<Address, ExecutorBook>,
    pub(super) commands: Vec<CommandBook>,
    /// Each with the revision that the owner had of its job, and when its schedule was set.
    pub(super) needs: Vec<(Need, (u64, Timestamp))>,
    /// The number of the first run that each partition created after the storm.
    pub(super) first_after_calm: FxHashMap<u16, u64>,
}

impl Checker {
    pub fn new(plan: &Plan) -> Self {
        let journal = |partition| Journal {
            config: plan.config(partition),
            replayed: State::new(),
            last: Position::default(),
            seen: FxHashSet::default(),
            highest_token: 0,
            latest_clock: Timestamp::default(),
            paused_apps: BTreeSet::new(),
            pieces: Pieces::default(),
        };
        let are_clocks_right = !plan.faults.iter().any(|fault| matches!(fault, Fault::OneClock | Fault::AllClocks));
        Self {
            calm_at: plan.calm_at,
            rules: plan.rules.clone(),
            are_clocks_right,
            journals: (0..plan.partitions).map(journal).collect(),
            ..Self::default()
        }
    }

    pub fn fail(&mut self, rule: Rule, detail: String) {
        self.violation.get_or_insert(Violation { rule, at_ms: self.now, detail });
    }

    pub(super) fn judge(&mut self, checked: Checked) {
        if let Err((rule, detail)) = checked {
            self.fail(rule, detail);
        }
    }

    pub fn history_lost(&mut self) {
        self.has_lost_history = true;
    }
}

pub struct JobBook {
    pub key: JobKey,
    pub partition: u16,
    pub spec: Option<Arc<Job>>,
    pub revision: u64,
    pub ticks: Option<Ticks>,
    pub zone: Tz,
    pub set_at: Timestamp,
    pub is_app_paused: bool,
    /// No tick up to here is still to be accounted for.
    pub through: Timestamp,
    /// How far that had got when the clock was set back.
    pub furthest: Timestamp,
    /// The runs of each due time, but for forced ones.
    pub ran: BTreeMap<Timestamp, Vec<u64>>,
    pub queued: VecDeque<Timestamp>,
    /// By the record's number.
    pub skipped: BTreeMap<u64, SkippedTicks>,
    /// In the order of their turns. A rerun that is in line is not among them.
    pub open: Vec<u64>,
    /// When the last run ended.
    pub rested_since: Timestamp,
}

pub struct RunBook {
    pub created: Created,
    pub shards: Vec<ShardBook>,
    pub stop: Option<Code>,
    pub end: Option<Status>,
    pub ended_at: Option<Timestamp>,
    /// At any time. A workflow can be redone after that, and fail.
    pub has_succeeded: bool,
    pub is_reopened: bool,
    pub flow: Option<Flow>,
}

pub struct Flow {
    /// Of `spec`.
    pub revision: u64,
    pub steps: Vec<StepBook>,
    /// The job as it was when the run began, or was last reopened.
    pub spec: Arc<Job>,
}

#[derive(Default)]
pub struct StepBook {
    pub name: SmolStr,
    /// As it was when the run began. Only its place in the graph counts.
    pub graph: Step,
    /// Its shards, for each time that it was done.
    pub rounds: Vec<Range<usize>>,
    /// The last of the rounds has not been redone.
    pub has_shards: bool,
    pub is_list: bool,
    pub began_at: Option<Timestamp>,
    pub inputs: Value,
    pub end: Option<Status>,
    /// The output that a person gave it.
    pub given: Option<Value>,
}

#[derive(Clone, Default)]
pub struct ShardBook {
    /// Without those that were handed back.
    pub attempts: Vec<AttemptId>,
    /// It has succeeded in a run that this one repeats.
    pub was_done: bool,
    /// The last attempt ended, and the policy asked for no other.
    pub is_closed: bool,
    pub not_before: Option<Timestamp>,
    /// The place of its step, which of that step's rounds it is in, and its place there.
    pub step: Option<usize>,
    pub round: usize,
    pub index: u16,
    pub is_in_list: bool,
    pub is_released: bool,
    pub before_resume: usize,
    /// Of its first success.
    pub output: Option<Value>,
}

pub struct AttemptBook {
    pub holder: Address,
    pub token: u64,
    pub number: usize,
    /// The job as it was at the start.
    pub spec: Arc<Job>,
    pub step: Option<SmolStr>,
    /// What it must be given, if it is a step's: its inputs and its item.
    pub inputs: Option<(Value, Option<Value>)>,
    pub is_parallel: bool,
    pub is_of_task: bool,
    pub granted_at: i64,
    pub status: Status,
    pub code: Option<Code>,
    /// Why it was declared lost, even if a result came later.
    pub lost: Option<Code>,
    pub is_returned: bool,
}

impl AttemptBook {
    pub fn settings(&self) -> Settings<'_> {
        self.spec.settings(self.step.as_ref().map(|name| &self.spec.steps[name]))
    }
}

pub struct ExecutorBook {
    pub config: Config,
    pub is_alive: bool,
    pub is_replaced: bool,
    pub was_paused: bool,
    pub was_told_to_stop: bool,
    /// When it started, and when each of its heartbeats was stored.
    pub signs: Vec<i64>,
}

#[derive(Default)]
pub struct Handlers {
    /// With how each ended, and why it had been asked to stop.
    pub started: FxHashMap<AttemptId, Option<(Ending, Option<Stop>)>>,
    pub outputs: FxHashMap<AttemptId, StepOutput>,
    /// Runs' IDs, steps, shards or items, and attempts' numbers.
    pub tries: FxHashSet<(Uuid, Option<SmolStr>, u16, u32)>,
    pub running: BTreeMap<AttemptId, (Address, JobKey)>,
    /// Results that the journal must come to have, each with when it arose. Those that only a
    /// process has go down with it.
    pub owed: BTreeMap<AttemptId, (i64, Option<Address>)>,
    pub counted: BTreeSet<AttemptId>,
}

pub struct CommandBook {
    pub partition: u16,
    pub command: Command,
    /// One copy may be refused and the next carried out.
    pub copies: usize,
    pub is_refused: bool,
}

impl RunBook {
    /// The overlap policy does not apply to it. One that is resumed waits in line like any other.
    pub fn is_of_task(&self) -> bool {
        self.created.origin.as_ref().is_some_and(|origin| origin.task.is_some()) && !self.is_reopened
    }
}
