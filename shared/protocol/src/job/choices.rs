//! The settings of a job that take one of a few words.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    Queue,
    First,
    Last,
    Round,
    Random,
    ConsistentHash,
    LeastFrequentlyUsed,
    LeastRecentlyUsed,
    Failover,
    Busyover,
    ShardingBroadcast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    Serial,
    DiscardLater,
    CoverEarly,
    Parallel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Misfire {
    FireOnce,
    Skip,
    FireAll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnDisconnect {
    Continue,
    Cancel,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExitCodes {
    #[default]
    Special,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Shell,
    Python,
    Node,
    Php,
    Powershell,
    Groovy,
    Python2,
}

impl Language {
    /// All that the stock executor runs. The others need an XXL-JOB executor.
    pub const ALL: [Self; 5] = [Self::Shell, Self::Python, Self::Node, Self::Php, Self::Powershell];

    /// Advice for when no executor offers it.
    pub fn how_to_run(self) -> &'static str {
        match Self::ALL.contains(&self) {
            true => "start one with --allow-scripts",
            false => "only XXL-JOB executors behind the bridge run that language",
        }
    }

    /// The handler that an executor offers in order to get scripts in this language.
    pub fn handler_name(self) -> &'static str {
        match self {
            Self::Shell => "script:shell",
            Self::Python => "script:python",
            Self::Node => "script:node",
            Self::Php => "script:php",
            Self::Powershell => "script:powershell",
            Self::Groovy => "script:groovy",
            Self::Python2 => "script:python2",
        }
    }
}

crate::display_as_serialized!(Route, Overlap, Misfire, OnDisconnect, Language, crate::wire::ExecutorState);
