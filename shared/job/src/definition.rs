//! The job definition.

use jetjob_protocol::{JobKey, Labels, NameError, Period, Script, Timestamp, is_default};
use jetjob_schedule::{Tz, parse_zone};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::canary::Canary;
use crate::choices::{ExitCodes, Misfire, OnDisconnect, Overlap, Route};
use crate::rules::RuleKind;
use crate::schedule::Schedule;
use crate::shadow::Shadow;
use crate::step::{Step, Steps};

/// A job. A setting that is `None` has the default that its accessor gives.
///
/// `Deserialize` is for what jetjob stored itself, and checks little.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Job {
    #[schema(value_type = String)]
    pub app: SmolStr,
    #[schema(value_type = String)]
    pub name: SmolStr,
    /// Saving then renames that job, if it still has that name. The field itself is not stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<JobKey>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Short texts to find and filter jobs by.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub tags: Vec<SmolStr>,
    /// Without one, the job runs by hand or as a child.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// A run waits until the latest tick of each of these jobs, at or before its own due time, has succeeded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<JobKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub handler: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Box<Script>>,
    /// Text, handed to the handler as it is.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub params: String,
    /// The names of the secrets that it needs. Their values stay with the executor.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub secrets: Vec<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u16>,
    /// Only executors with all of these run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labels>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub canary: Option<Box<Canary>>,
    /// Each attempt needs a permit of this pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub pool: Option<SmolStr>,
    /// The pool's limits count for each key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub pool_key: Option<SmolStr>,
    /// From -100 to 100. The higher goes first when slots or permits are short. Each minute of waiting adds one.
    #[serde(skip_serializing_if = "is_default")]
    pub priority: i8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_waiting: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misfire: Option<Misfire>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub misfire_after: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_backoff: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_after: Option<Period>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_disconnect: Option<OnDisconnect>,
    /// Under `plain`, 65 and 75 are failures like any other exit code but 0.
    #[serde(skip_serializing_if = "is_default")]
    pub exit_codes: ExitCodes,
    /// A success makes up for failures of the same work that were due less than this before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub make_up_within: Option<Period>,
    /// Jobs to run after each successful run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<JobKey>,
    /// The channels that hear of its trouble. Absent means those of its app, and an empty list none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub alerts: Option<Vec<SmolStr>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Box<Expect>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub owner: String,
    /// Ticks in this time are on record and get no run, since another scheduler runs them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Box<Shadow>>,
    /// Stops the schedule. Runs by hand and as a child still happen.
    #[serde(skip_serializing_if = "is_default")]
    pub paused: bool,
    /// With these, by name, it is a workflow.
    #[serde(skip_serializing_if = "Steps::is_empty")]
    #[schema(value_type = std::collections::BTreeMap<String, Step>)]
    pub steps: Steps,
}

/// Limits past which an alert is raised. They never stop a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Expect {
    /// How long a run may wait. Defaults to 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_within: Option<Period>,
    /// How long a run may go on, from its first start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finish_within: Option<Period>,
    /// The longest time without a success, whatever the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub success_every: Option<Period>,
}

impl Job {
    pub fn key(&self) -> Result<JobKey, NameError> {
        JobKey::new(&self.app, &self.name)
    }

    /// Its present name, given its identity. Nearly always they are the same.
    pub fn name_for(&self, id: &JobKey) -> JobKey {
        let is_renamed = !self.name.is_empty() && (id.app(), id.name()) != (&self.app, &self.name);
        is_renamed.then(|| self.key().ok()).flatten().unwrap_or_else(|| id.clone())
    }

    /// The other jobs that it names. They are stored by identity, and shown by their present names.
    pub fn links_mut(&mut self) -> impl Iterator<Item = &mut JobKey> {
        self.children.iter_mut().chain(&mut self.needs)
    }

    pub fn calendar(&self) -> Option<&SmolStr> {
        self.schedule.as_ref()?.calendar.as_ref()
    }

    /// Its calendar and its pools. A pool may come several times.
    pub fn uses(&self) -> impl Iterator<Item = (RuleKind, &SmolStr)> {
        let pools = self.pool.iter().chain(self.steps.values().flat_map(|step| &step.pool));
        self.calendar().map(|name| (RuleKind::Calendar, name)).into_iter().chain(pools.map(|it| (RuleKind::Pool, it)))
    }

    /// Another scheduler runs it, or will, with no end in sight. So it needs no executor.
    pub fn stays_in_shadow(&self) -> bool {
        self.shadow.as_ref().is_some_and(|shadow| !shadow.ends())
    }

    pub fn is_in_shadow(&self, at: Timestamp) -> bool {
        self.shadow.as_ref().is_some_and(|shadow| shadow.range().contains(&at))
    }

    /// The zone in which people think of its times.
    pub fn zone(&self) -> Option<Tz> {
        parse_zone(self.schedule.as_ref()?.tz.as_ref()?).ok()
    }

    pub fn route(&self) -> Route {
        self.route.unwrap_or(Route::Queue)
    }

    pub fn overlap(&self) -> Overlap {
        self.overlap.unwrap_or(Overlap::Serial)
    }

    pub fn max_waiting(&self) -> u32 {
        self.max_waiting.unwrap_or(10)
    }

    pub fn misfire(&self) -> Misfire {
        self.misfire.unwrap_or(Misfire::FireOnce)
    }

    pub fn misfire_after(&self) -> Period {
        self.misfire_after.unwrap_or(Period::seconds(60))
    }

    pub fn retries(&self) -> u16 {
        self.retries.unwrap_or(0)
    }

    pub fn retry_backoff(&self) -> Period {
        self.retry_backoff.unwrap_or(Period::seconds(10))
    }

    pub fn lost_after(&self) -> Period {
        self.lost_after.unwrap_or(Period::seconds(60))
    }

    pub fn on_disconnect(&self) -> OnDisconnect {
        self.on_disconnect.unwrap_or(OnDisconnect::Continue)
    }

    /// A job that runs every missed tick has said that each one counts.
    pub fn make_up_within(&self) -> Period {
        self.make_up_within.unwrap_or(if self.misfire() == Misfire::FireAll {
            Period(0)
        } else {
            Period::seconds(3600)
        })
    }

    pub fn start_within(&self) -> Period {
        self.expect.as_ref().and_then(|expect| expect.start_within).unwrap_or(Period::seconds(300))
    }

    /// The same job with its defaults written out. Two jobs mean the same if these are equal.
    pub fn explicit(&self) -> Self {
        Self {
            route: Some(self.route()),
            overlap: Some(self.overlap()),
            max_waiting: Some(self.max_waiting()),
            misfire: Some(self.misfire()),
            misfire_after: Some(self.misfire_after()),
            retries: Some(self.retries()),
            retry_backoff: Some(self.retry_backoff()),
            lost_after: Some(self.lost_after()),
            on_disconnect: Some(self.on_disconnect()),
            ..self.clone()
        }
    }
}
