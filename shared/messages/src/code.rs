//! The words by which programs tell reasons apart.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The stable part of a reason. Later versions may add codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    // Why a run waits.
    Offered,
    EarlierRun,
    NoExecutor,
    NoHandler,
    ExecutorsBusy,
    RetryBackoff,
    OverQuota,
    Needs,
    EarlierStep,
    Approval,
    NoLabel,
    Pool,
    Blackout,
    // Why an attempt or a run ended.
    HandlerFailed,
    GaveUp,
    Deferred,
    TimedOut,
    Killed,
    Covered,
    Interrupted,
    Disconnected,
    ExecutorSilent,
    ExecutorReplaced,
    ExecutorDropped,
    JobDeleted,
    HistoryLost,
    // Why a step ended.
    Condition,
    Rejected,
    OutputNotJson,
    OutputNotAList,
    OutputTooLarge,
    InputsTooLarge,
    RunTooLarge,
    StepRemoved,
    // Why a tick was skipped or a request refused.
    Misfire,
    Holiday,
    Shadow,
    CalendarEnded,
    CalendarChanged,
    TooManyWaiting,
    StillRunning,
    JobNotFound,
    RunNotFound,
    AlreadyRan,
    AlreadyEnded,
    NotATick,
    NotDueYet,
    TooManyTicks,
    Paused,
    ChainTooLong,
    IndexBehind,
    StepNotFound,
    WrongState,
    // Warnings.
    ShardIgnored,
    LogMisplaced,
    Trimmed,
    OverShare,
    LogGone,
    StillLoading,
    #[serde(other)]
    Unknown,
}

impl Code {
    /// A skip for this reason is what someone has asked for.
    pub fn is_planned(self) -> bool {
        matches!(self, Self::Holiday | Self::Blackout | Self::Shadow)
    }
}

jetjob_protocol::display_as_serialized!(Code);
