//! Why an attempt went to one executor and not to the others. The journal stores these names.

use jetjob_protocol::{Labels, SmolStr, is_default};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub choice: Choice,
    /// The attempt is in a canary's share, and those considered are the canaries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_canary: bool,
    /// The names of the executors that could have been chosen.
    pub considered: Vec<SmolStr>,
    /// How many were cut from that list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_considered: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<PassedOver>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub more_passed_over: usize,
}

impl Selection {
    /// With empty lists.
    pub fn new(choice: Choice) -> Self {
        let (is_canary, considered, more_considered, passed_over, more_passed_over) = Default::default();
        Self { choice, is_canary, considered, more_considered, passed_over, more_passed_over }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    ByHand,
    AskedFirst,
    FirstByName,
    LastByName,
    FirstOnline,
    Random,
    NextInTurn,
    HighestHash,
    LeastOftenUsed,
    LongestUnused,
    FirstIdle,
    FewestShards,
    AsBefore,
    NotOnRecord,
    /// English text from an admin that gave no more.
    Prose(String),
}

/// An executor's name, and what ruled it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PassedOver {
    LacksHandler(SmolStr),
    RunsNoSteps(SmolStr),
    ReadsNoSecrets(SmolStr),
    LacksLabels(SmolStr, Labels),
    Reserved(SmolStr),
    /// On the wrong side of a canary, either way.
    OtherSide(SmolStr),
    NotChosen(SmolStr),
    Draining(SmolStr),
    Offline(SmolStr),
    /// With the problem in the executor's own words.
    Problem(SmolStr, String),
    /// English text from an admin that gave no more.
    Prose(String),
}
