//! Every reason, with its arguments. The journal stores these names, so a change to one is a change of format.

use jetjob_job::Overlap;
use jetjob_protocol::limits::cut;
use jetjob_protocol::{JobKey, Language, Period, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::code::Code;
use crate::excess::Excess;
use crate::rules::RuleWhy;
use crate::status::Status;
use crate::workflow::{StepWhy, Unmet};

/// One variant for each sentence of the catalogue. Several may share a [`Code`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    // Why a run waits.
    NotStarted,
    OnOffer,
    EarlierRun {
        run: Uuid,
        overlap: Overlap,
    },
    ChosenIsAbsent {
        executor: SmolStr,
        handler: SmolStr,
    },
    NoneCanWork {
        app: SmolStr,
        executor: SmolStr,
        problem: String,
    },
    NoneOnline {
        app: SmolStr,
        hint: Option<Hint>,
    },
    NoHandler {
        app: SmolStr,
        handler: SmolStr,
        hint: Option<Hint>,
    },
    BusyWithThisJob,
    NoFreeSlot,
    RetryDue {
        at: Timestamp,
    },

    RerunInLine {
        ahead: usize,
    },
    OverRunQuota {
        app: SmolStr,
        per_second: u32,
    },
    Needs {
        job: JobKey,
        unmet: Unmet,
    },

    // Why a running attempt is in doubt.
    NotHeardFrom {
        executor: SmolStr,
        silent_ms: i64,
        lost_in_ms: i64,
        has_shut_down: bool,
    },

    // Why an attempt or a run ended. `said` is the handler's message, and may be empty.
    HandlerFailed {
        said: String,
    },
    GaveUp {
        said: String,
    },
    Deferred {
        said: String,
    },
    CancelledOnExecutor {
        said: String,
    },
    TimedOut,
    Overdue,
    Interrupted,
    InterruptedAfter {
        executor: SmolStr,
        grace_ms: i64,
    },
    /// Older executors do not give their grace.
    ShutDown {
        executor: SmolStr,
        grace_ms: Option<i64>,
    },
    Disconnected,
    Killed {
        by: SmolStr,
    },
    KilledByForce {
        executor: SmolStr,
        by: SmolStr,
    },
    CoveredByRun {
        run: Uuid,
    },
    ExecutorSilent {
        executor: SmolStr,
        silent_ms: i64,
    },
    ExecutorReplaced {
        executor: SmolStr,
    },
    ExecutorDropped {
        executor: SmolStr,
    },
    ResultUnreadable {
        executor: SmolStr,
        problem: String,
    },
    BackfillStopped {
        by: SmolStr,
    },
    JobDeleted,
    RunInLostHistory,

    // Why ticks were skipped.
    MisfireSkip {
        late_ms: i64,
    },
    MisfireFireOnce {
        late_ms: i64,
    },
    MisfireFireAll {
        late_ms: i64,
        most: usize,
    },
    TooManyWaiting {
        most: u32,
        waiting: u32,
    },
    CatchingUp,
    StillRunning {
        run: Uuid,
    },
    CoveredByTick,
    JobPaused,
    AppPaused,
    ClockSetBack,
    TicksInLostHistory,
    ChainTooLong {
        most: u16,
    },

    // Why a request was refused.
    JobNotFound {
        job: JobKey,
    },
    RequestInLostHistory,
    IndexBehind,
    AlreadyEnded,
    AlreadyEndedAs {
        status: Status,
    },
    NotATick {
        job: JobKey,
        due: Timestamp,
        next: Option<Timestamp>,
    },
    NotDueYet {
        due: Timestamp,
    },
    TickHasRun {
        due: Timestamp,
    },
    TickMayHaveRun {
        due: Timestamp,
    },
    ParentGaveRun {
        run: Uuid,
    },
    WorkUnderWay {
        run: Uuid,
    },
    WorkDone {
        run: Uuid,
    },
    SeveralTicks {
        count: u64,
    },
    OnlyOutcomeKept,
    TooManyReruns {
        most: usize,
    },
    NoDueTimes {
        job: JobKey,
    },
    TooManyTicks {
        ticks: u64,
        room: usize,
    },
    TooManyFailed {
        most: usize,
    },
    TooManyGaps {
        most: usize,
    },

    // Warnings.
    ShardIgnored,
    LogMisplaced {
        came: String,
        belongs: String,
    },
    Trimmed {
        said: String,
    },

    TakesTooMuch {
        app: SmolStr,
        excess: Excess,
    },
    LogPastRetention {
        retention: Period,
    },
    /// The app had the most logs, or more than its quota.
    LogCut {
        app: SmolStr,
        through: Timestamp,
        quota: Option<u64>,
    },
    /// The stream has dropped its oldest, of any app.
    LogDropped {
        through: Timestamp,
    },
    StillLoading,

    Step(StepWhy),
    Rule(RuleWhy),

    // Additions to another reason.
    InStep {
        step: SmolStr,
        why: Box<Why>,
    },
    InItem {
        item: u16,
        why: Box<Why>,
    },
    InShard {
        shard: usize,
        why: Box<Why>,
    },
    StillRuns {
        executor: SmolStr,
        why: Box<Why>,
    },

    /// English text from an admin that gave no arguments.
    Prose {
        code: Code,
        message: String,
    },
}

/// What may help when no executor fits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hint {
    DidYouMean(SmolStr),
    HowToRun(Language),
}

impl From<StepWhy> for Why {
    fn from(why: StepWhy) -> Self {
        Self::Step(why)
    }
}

impl From<RuleWhy> for Why {
    fn from(why: RuleWhy) -> Self {
        Self::Rule(why)
    }
}

impl Why {
    pub fn in_step(self, step: &SmolStr) -> Self {
        Self::InStep { step: step.clone(), why: Box::new(self) }
    }

    /// The reason that a rule gives, be it in a step.
    pub fn rule_mut(&mut self) -> Option<&mut RuleWhy> {
        match self {
            Self::Rule(why) => Some(why),
            Self::InStep { why, .. } => why.rule_mut(),
            _ => None,
        }
    }

    pub fn code(&self) -> Code {
        match self {
            Self::NotStarted | Self::OnOffer => Code::Offered,
            Self::EarlierRun { .. } | Self::RerunInLine { .. } => Code::EarlierRun,
            Self::ChosenIsAbsent { .. } | Self::NoneCanWork { .. } | Self::NoneOnline { .. } => Code::NoExecutor,
            Self::NoHandler { .. } => Code::NoHandler,
            Self::BusyWithThisJob | Self::NoFreeSlot => Code::ExecutorsBusy,
            Self::RetryDue { .. } => Code::RetryBackoff,
            Self::HandlerFailed { .. } => Code::HandlerFailed,
            Self::GaveUp { .. } => Code::GaveUp,
            Self::Deferred { .. } => Code::Deferred,
            Self::CancelledOnExecutor { .. }
            | Self::Killed { .. }
            | Self::KilledByForce { .. }
            | Self::BackfillStopped { .. } => Code::Killed,
            Self::TimedOut | Self::Overdue => Code::TimedOut,
            Self::Interrupted | Self::InterruptedAfter { .. } | Self::ShutDown { .. } => Code::Interrupted,
            Self::Disconnected => Code::Disconnected,
            Self::CoveredByRun { .. } | Self::CoveredByTick => Code::Covered,
            Self::ExecutorSilent { .. } | Self::NotHeardFrom { .. } => Code::ExecutorSilent,
            Self::ExecutorReplaced { .. } => Code::ExecutorReplaced,
            Self::ExecutorDropped { .. } | Self::ResultUnreadable { .. } => Code::ExecutorDropped,
            Self::JobDeleted => Code::JobDeleted,
            Self::RunInLostHistory | Self::TicksInLostHistory | Self::RequestInLostHistory => Code::HistoryLost,
            Self::MisfireSkip { .. } | Self::MisfireFireOnce { .. } | Self::MisfireFireAll { .. } => Code::Misfire,
            Self::TooManyWaiting { .. } | Self::CatchingUp | Self::TooManyReruns { .. } => Code::TooManyWaiting,
            Self::StillRunning { .. } => Code::StillRunning,
            Self::JobPaused | Self::AppPaused => Code::Paused,
            Self::ClockSetBack | Self::TickHasRun { .. } | Self::TickMayHaveRun { .. } | Self::ParentGaveRun { .. } => {
                Code::AlreadyRan
            }
            Self::WorkUnderWay { .. } | Self::WorkDone { .. } => Code::AlreadyRan,
            Self::ChainTooLong { .. } => Code::ChainTooLong,
            Self::JobNotFound { .. } => Code::JobNotFound,
            Self::IndexBehind => Code::IndexBehind,
            Self::AlreadyEnded | Self::AlreadyEndedAs { .. } => Code::AlreadyEnded,
            Self::NotATick { .. } | Self::NoDueTimes { .. } => Code::NotATick,
            Self::NotDueYet { .. } => Code::NotDueYet,
            Self::TooManyTicks { .. }
            | Self::TooManyGaps { .. }
            | Self::TooManyFailed { .. }
            | Self::SeveralTicks { .. } => Code::TooManyTicks,
            Self::OverRunQuota { .. } => Code::OverQuota,
            Self::TakesTooMuch { .. } => Code::OverShare,
            Self::LogPastRetention { .. } | Self::LogCut { .. } | Self::LogDropped { .. } => Code::LogGone,
            Self::StillLoading => Code::StillLoading,
            Self::ShardIgnored => Code::ShardIgnored,
            Self::LogMisplaced { .. } => Code::LogMisplaced,
            Self::Trimmed { .. } | Self::OnlyOutcomeKept => Code::Trimmed,
            Self::Needs { .. } => Code::Needs,
            Self::Step(why) => why.code(),
            Self::Rule(why) => why.code(),
            Self::InStep { why, .. } | Self::InItem { why, .. } => why.code(),
            Self::InShard { why, .. } | Self::StillRuns { why, .. } => why.code(),
            Self::Prose { code, .. } => *code,
        }
    }

    /// Shortens the text that a handler may have written.
    pub fn cut_text(&mut self, bytes: usize) {
        match self {
            Self::HandlerFailed { said: text }
            | Self::GaveUp { said: text }
            | Self::Deferred { said: text }
            | Self::CancelledOnExecutor { said: text }
            | Self::Step(StepWhy::Rejected { note: text, .. })
            | Self::Prose { message: text, .. } => cut(text, bytes),
            Self::InShard { why, .. } | Self::InStep { why, .. } | Self::InItem { why, .. } => why.cut_text(bytes),
            _ => {}
        }
    }
}
