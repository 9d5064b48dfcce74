//! The steps of a workflow.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_protocol::{Labels, Period, Script, is_default};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::canary::Canary;
use crate::choices::{ExitCodes, OnDisconnect, Route, When};

pub type Steps = BTreeMap<SmolStr, Step>;

/// One step. A setting that it leaves out is as the job has it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = StepDefinition)]
pub struct Step {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The steps that must have ended.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub after: Vec<SmolStr>,
    #[serde(skip_serializing_if = "is_default")]
    pub when: When,
    /// Its failure does not fail the run.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    /// An earlier step whose output is a list. This one runs once for each element.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub for_each: Option<SmolStr>,
    /// How many items may be under way together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_parallel: Option<u16>,
    /// It runs nothing, and waits for an operator's yes or no.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: bool,
    /// The app whose executors run it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub app: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub handler: Option<SmolStr>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub script: Option<Box<Script>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    /// The names of the secrets that it needs, in place of the job's.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub secrets: Option<Vec<SmolStr>>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i8>,
    /// Of each attempt. For an approval, how long it waits: the job's `timeout` does not apply there.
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_codes: Option<ExitCodes>,
}

/// Each step after those that it waits for, and otherwise by name. A step that can never be reached is left out.
pub fn in_order(steps: &Steps) -> Vec<(&SmolStr, &Step)> {
    let mut waits_for = BTreeMap::from_iter(steps.iter().map(|(name, step)| (name, step.after.len())));
    let mut followers = BTreeMap::<&SmolStr, Vec<&SmolStr>>::new();
    for (name, step) in steps {
        step.after.iter().for_each(|earlier| followers.entry(earlier).or_default().push(name));
    }
    let mut ready = BTreeSet::from_iter(steps.keys().filter(|name| waits_for[name] == 0));
    let mut order = Vec::with_capacity(steps.len());
    while !ready.is_empty() {
        for name in std::mem::take(&mut ready) {
            order.push((name, &steps[name]));
            for follower in followers.get(name).into_iter().flatten() {
                let left = waits_for.entry(follower).or_default();
                *left -= 1;
                ready.extend((*left == 0).then_some(*follower));
            }
        }
    }
    order
}
