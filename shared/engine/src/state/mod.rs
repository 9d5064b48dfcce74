//! All that a partition knows, as the sum of its facts.

mod apply;
mod attempt_view;
mod by_number;
mod calendars;
mod change;
mod job;
mod jobs;
mod local;
mod permits;
mod pieces;
mod run;
mod shard;
mod step_view;
mod view;
mod workflow;
mod zones;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use jetjob_format::{DecodeError, Stored};
use jetjob_job::{Job, Settings};
use jetjob_protocol::{JobKey, SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use by_number::ByNumber;
pub use calendars::Calendars;
use job::Reading;
pub use job::{Digest, JobState, leaves_gap};
pub use jobs::Jobs;
pub use permits::{Account, Permits};
pub use pieces::Pieces;
pub use run::Run;
pub(crate) use run::Verdict;
pub use shard::{Attempt, End, Phase, Shard};
pub use workflow::{Round, Step, Workflow};
use zones::Zones;

use crate::Config;
use crate::fact::{Asked, InboxPosition, Order};
pub use crate::gaps::{Gap, Gaps};
use crate::packing::unpack;
use crate::upgrade::COMMAND_IDS_OF_FORMAT_1;

/// As JSON, this is a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The storage format that the partition has reached.
    #[serde(rename = "snapshot")]
    pub format: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    format_2_since: Option<Timestamp>,
    pub generation: u32,
    /// The latest time of any fact, unless the clock has been set back since.
    pub time: Timestamp,
    /// The highest run number, fencing token or order number so far.
    pub counter: u64,
    /// The revision of the jobs bucket up to which all edits are applied.
    pub jobs_read: u64,
    pub inbox_read: InboxPosition,
    pub paused_apps: BTreeSet<SmolStr>,
    /// By identity: the name that each had first.
    pub jobs: Jobs,
    /// Those that are, or have been, in another app than their first.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) moved: BTreeSet<JobKey>,
    /// Open runs, and ended ones that a late result may still correct.
    pub runs: ByNumber<Run>,
    /// The ended ones, oldest first.
    pub(crate) unsettled: VecDeque<u64>,
    /// A run up to this number may have a lost attempt although it is no longer in `runs`.
    pub(crate) forgotten_run: u64,
    /// Those of them for which a success has come, and whose outcome may have to change.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) to_look_up: BTreeSet<u64>,
    /// Requests that wait for the index to find their runs, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) asked: Vec<Asked>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pieces: Pieces,
    /// Deleted jobs, oldest first.
    deleted: VecDeque<JobKey>,
    /// A new job may have had an earlier life up to here, of which nothing is left.
    forgotten_cursor: Timestamp,
    /// The IDs of the latest runs by hand and backfills.
    pub commanded: VecDeque<Uuid>,
    /// Orders for children that are not yet stored, by the partition they go to.
    pub(crate) outbox: BTreeMap<u16, VecDeque<Order>>,
    /// The last order carried out, by the partition it came from.
    pub(crate) orders_done: BTreeMap<u16, u64>,
    /// The number of the last firing in the task log that has its run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tasks_read: u64,
    pub(crate) doubt: Doubt,
    /// Covers all time that the clock has gone through twice. There, a tick in no gap may not have succeeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rewound: Option<(Timestamp, Timestamp)>,
    #[serde(default, skip_serializing_if = "Zones::is_empty")]
    pub(crate) zones: Zones,
    #[serde(default, skip_serializing_if = "Calendars::is_empty")]
    pub calendars: Calendars,
    #[serde(default, skip_serializing_if = "is_default")]
    pub permits: Permits,
}

/// What may have happened in a part of the journal that the store has lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Doubt {
    pub ticks_through: Timestamp,
    pub runs_through: u64,
    /// Commands in the inbox may have been carried out already.
    pub commands: bool,
}

impl Stored for State {
    const MARK: &str = "snapshot";
    const FORMAT_FIELD: &str = "snapshot";

    fn format(&self) -> u32 {
        self.format
    }
}

impl State {
    pub fn new() -> Self {
        Self { format: 1, ..Self::default() }
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("the state is plain data")
    }

    /// Whether the journal may be given what format 2 added. Until then an admin of format 1 may be the next owner.
    pub(crate) fn has_format_2(&self) -> bool {
        self.format >= 2
    }

    pub fn load(snapshot: &[u8], config: &Config) -> Result<Self, DecodeError> {
        let mut state = Self::decode(&unpack(snapshot)?)?;
        let reading = &mut Reading { zone: config.zone, zones: &mut state.zones, calendars: &mut state.calendars };
        state.jobs.values_mut().for_each(|job| job.read_schedule(reading));
        Ok(state)
    }

    /// The job's own gaps are complete after this time. Format 1 did not note which it had dropped.
    pub(crate) fn remembers_after(&self, job: &JobState) -> Timestamp {
        let since = self.format_2_since.unwrap_or(Timestamp::MAX);
        job.rare().unsure_through.max(self.forgotten_cursor).max(if job.set_at < since { since } else { Timestamp(0) })
    }

    /// The present name of the job with this identity.
    pub fn name_of(&self, id: &JobKey) -> JobKey {
        self.jobs.get(id).and_then(|job| job.spec.as_ref()).map_or_else(|| id.clone(), |spec| spec.name_for(id))
    }

    /// The definition for a run or one of its steps: that of `revision`, or else the present one. A step that is no
    /// longer there keeps the one that its run began with.
    pub(crate) fn spec_of(&self, run: &Run, step: Option<&Step>, revision: Option<u64>) -> Option<&Arc<Job>> {
        let job = self.jobs.get(&run.job)?;
        let spec = revision.map_or(job.spec.as_ref(), |revision| job.spec_at(revision));
        let Some(Step { plan, .. }) = step else { return spec };
        // Whoever may not save a step for another app must not supply one either.
        let has_it = |spec: &&Arc<Job>| {
            spec.steps.get(&plan.name).is_some_and(|step| (step.approval, &step.app) == (plan.approval, &plan.app))
        };
        spec.filter(has_it).or_else(|| job.spec_at(run.workflow.as_ref()?.revision).filter(has_it))
    }

    pub(crate) fn settings_of(&self, run: &Run, step: Option<&Step>, revision: Option<u64>) -> Option<Settings<'_>> {
        let spec = self.spec_of(run, step, revision)?;
        Some(spec.settings(step.and_then(|step| spec.steps.get(&step.plan.name))))
    }

    /// What the run's handler gets under these settings.
    pub(crate) fn params_of<'a>(&'a self, run: &'a Run, settings: Settings<'a>) -> &'a str {
        let job = &self.jobs[&run.job];
        let is_template = job.spec.as_deref().is_some_and(|spec| std::ptr::eq(spec, settings.job));
        let by_hand = run.by_hand().and_then(|by_hand| by_hand.params.as_deref());
        settings.params(by_hand.or(is_template.then_some(&job.params)))
    }

    /// Those under which the shard's attempt runs, or would start.
    pub(crate) fn settings_at(&self, run: &Run, shard: u16) -> Option<Settings<'_>> {
        let running = run.shards.get(usize::from(shard))?.running();
        self.settings_of(run, run.step_at(shard), running.map(|attempt| attempt.revision))
    }

    /// The app whose executors have the shard, or would get it.
    pub(crate) fn app_of<'a>(&'a self, run: &'a Run, shard: u16) -> &'a str {
        let moved = || self.moved.get(&run.job).and_then(|_| self.settings_at(run, shard)).map(Settings::app);
        run.step_at(shard).and_then(|step| step.plan.app.as_ref()).or_else(moved).map_or(run.job.app(), |app| app)
    }

    /// The IDs of the commands since `last`, or `None` if some of them may be forgotten.
    pub(crate) fn commands_after(&self, last: Option<Uuid>) -> Option<impl Iterator<Item = &Uuid>> {
        let first = match last {
            Some(last) => self.commanded.iter().rposition(|id| *id == last)? + 1,
            None => (self.commanded.len() < COMMAND_IDS_OF_FORMAT_1).then_some(0)?,
        };
        Some(self.commanded.range(first..))
    }

    /// Whether the job's schedule is in effect.
    pub fn is_active(&self, job: &JobState) -> bool {
        let spec = job.spec.as_ref();
        spec.is_some_and(|spec| spec.schedule.is_some() && !spec.paused && !self.paused_apps.contains(&spec.app))
    }

    pub fn next_due(&self, job: &JobState) -> Option<Timestamp> {
        self.is_active(job).then(|| job.next_tick()).flatten()
    }
}
