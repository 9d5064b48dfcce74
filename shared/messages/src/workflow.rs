//! The reasons that only workflows and `needs` have, with their text. The journal stores these names.

use jetjob_protocol::limits::{ACTIONS, INPUT_BYTES, ITEMS, OUTPUT_BYTES, RUN_OUTPUT_BYTES, RUN_SHARDS};
use jetjob_protocol::{JobKey, Period, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::code::Code;
use crate::lang::Lang;
use crate::status::Status;
use crate::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepWhy {
    // Why a step waits.
    After {
        step: SmolStr,
    },
    Approval {
        until: Option<Timestamp>,
    },
    OnlyOlderExecutors {
        app: SmolStr,
        handler: SmolStr,
    },

    // Why a step or one of its attempts ended.
    NotAllSucceeded {
        step: SmolStr,
        status: Status,
    },
    AllSucceeded,
    Rejected {
        by: SmolStr,
        note: String,
    },
    NobodyDecided {
        within: Period,
    },
    OutputNotJson {
        problem: String,
    },
    /// `step` runs once for each element of it.
    OutputNotAList {
        step: SmolStr,
    },
    TooManyItems {
        step: SmolStr,
        items: usize,
    },
    OutputTooLarge {
        bytes: u64,
    },
    RunOutputsTooLarge,
    InputsTooLarge {
        bytes: usize,
    },
    TooManyShards,
    Removed,

    // Why a request was refused.
    NoWorkflow,
    NoSuchStep {
        step: SmolStr,
    },
    NoApprovalWaits,
    CannotMark {
        status: Status,
    },
    NothingToResume,
    HasNotEnded,
    HasRerun {
        run: Uuid,
    },
    IsStopping,
    TooManyActions,
}

/// Why a job that a run needs does not count as done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unmet {
    NotAsked,
    NoSuchJob,
    /// It has no ticks, and has not succeeded since this time.
    NoSuccessSince(Timestamp),
    NoRun(Timestamp),
    UnderWay(Timestamp),
    Failed(Timestamp),
    /// The tick is older than what is on record.
    Unknown(Timestamp),
}

impl StepWhy {
    pub fn code(&self) -> Code {
        match self {
            Self::After { .. } => Code::EarlierStep,
            Self::Approval { .. } => Code::Approval,
            Self::OnlyOlderExecutors { .. } => Code::NoExecutor,
            Self::NotAllSucceeded { .. } | Self::AllSucceeded => Code::Condition,
            Self::Rejected { .. } => Code::Rejected,
            Self::NobodyDecided { .. } => Code::TimedOut,
            Self::OutputNotJson { .. } => Code::OutputNotJson,
            Self::OutputNotAList { .. } => Code::OutputNotAList,
            Self::TooManyItems { .. } | Self::OutputTooLarge { .. } | Self::RunOutputsTooLarge => Code::OutputTooLarge,
            Self::InputsTooLarge { .. } => Code::InputsTooLarge,
            Self::TooManyShards | Self::TooManyActions => Code::RunTooLarge,
            Self::Removed => Code::StepRemoved,
            Self::NoSuchStep { .. } => Code::StepNotFound,
            Self::NoWorkflow => Code::WrongState,
            Self::NoApprovalWaits | Self::CannotMark { .. } | Self::NothingToResume => Code::WrongState,
            Self::HasNotEnded | Self::HasRerun { .. } | Self::IsStopping => Code::WrongState,
        }
    }

    pub fn text(&self, lang: Lang) -> String {
        match self {
            Self::After { step } => {
                tr!(lang, "it comes after {step}, which has not ended", "它在 {step} 之后，而该步骤尚未结束")
            }
            Self::Approval { until: None } => {
                tr!(lang, "an operator has yet to approve or reject it", "等待操作员批准或驳回")
            }
            Self::Approval { until: Some(until) } => {
                tr!(
                    lang,
                    "an operator has until {until} to approve or reject it",
                    "等待操作员在 {until} 之前批准或驳回"
                )
            }
            Self::OnlyOlderExecutors { app, handler } => tr!(
                lang,
                "the executors of app {app} with the handler {handler} are too old to run steps; upgrade one",
                "应用 {app} 中具备处理器 {handler} 的执行器版本过旧，无法运行步骤；请升级其中之一"
            ),
            Self::NotAllSucceeded { step, status } => {
                let status = status.text(lang);
                tr!(lang, "it needs {step} to succeed, and that {status}", "它要求 {step} 成功，而该步骤{status}")
            }
            Self::AllSucceeded => tr!(
                lang,
                "it has `when: failed`, and the steps before it succeeded",
                "它设置了 `when: failed`，而之前的步骤都已成功"
            ),
            Self::Rejected { by, note } if note.is_empty() => tr!(lang, "rejected by {by}", "已被 {by} 驳回"),
            Self::Rejected { by, note } => tr!(lang, "rejected by {by}: {note}", "已被 {by} 驳回：{note}"),
            Self::NobodyDecided { within } => {
                tr!(lang, "nobody approved or rejected it within {within}", "{within} 内无人批准或驳回")
            }
            Self::OutputNotJson { problem } => {
                tr!(lang, "the output is not valid JSON: {problem}", "输出不是有效的 JSON：{problem}")
            }
            Self::OutputNotAList { step } => tr!(
                lang,
                "the output is not a JSON list, and {step} needs one for its for_each",
                "输出不是 JSON 列表，而 {step} 的 for_each 需要列表"
            ),
            Self::TooManyItems { step, items } => tr!(
                lang,
                "the output is a list of {items}, and the for_each of {step} takes at most {ITEMS}",
                "输出的列表有 {items} 个元素，而 {step} 的 for_each 最多接受 {ITEMS} 个"
            ),
            Self::OutputTooLarge { bytes } => tr!(
                lang,
                "the output is too large: it has {bytes} bytes, and the limit is {OUTPUT_BYTES} (64 KiB)",
                "输出过大：有 {bytes} 字节，上限为 {OUTPUT_BYTES}（64 KiB）"
            ),
            Self::RunOutputsTooLarge => tr!(
                lang,
                "the output is too large: all outputs of one run have at most {RUN_OUTPUT_BYTES} bytes",
                "输出过大：一次运行的全部输出最多 {RUN_OUTPUT_BYTES} 字节"
            ),
            Self::InputsTooLarge { bytes } => tr!(
                lang,
                "its inputs are too large: the outputs before it have {bytes} bytes, and the limit is {INPUT_BYTES}",
                "输入过大：之前各步骤的输出共 {bytes} 字节，上限为 {INPUT_BYTES}"
            ),
            Self::TooManyShards => tr!(
                lang,
                "a run has at most {RUN_SHARDS} items and shards in all, and this step would add more",
                "一次运行总共最多有 {RUN_SHARDS} 个条目和分片，该步骤会超出此限制"
            ),
            Self::Removed => tr!(lang, "the job no longer has this step", "任务中已没有该步骤"),
            Self::NoWorkflow => tr!(lang, "the run has no steps", "该运行没有步骤"),
            Self::NoSuchStep { step } => tr!(lang, "the run has no step {step}", "该运行没有步骤 {step}"),
            Self::NoApprovalWaits => tr!(lang, "it is not waiting for approval", "它并未在等待批准"),
            Self::CannotMark { status: Status::Waiting } => {
                tr!(lang, "it has not begun, so it cannot be marked yet", "它尚未开始，还不能标记")
            }
            Self::CannotMark { status } => {
                let status = status.text(lang);
                tr!(lang, "it cannot be marked, since it {status}", "它{status}，不能标记")
            }
            Self::NothingToResume => tr!(
                lang,
                "no step of the run has failed; to redo one, give it as `from`",
                "该运行没有失败的步骤；如需重做某个步骤，请用 `from` 指定"
            ),
            Self::HasNotEnded => tr!(
                lang,
                "a step can be redone only once the run has ended; wait, or kill it",
                "运行结束后才能重做步骤；请等待，或先终止它"
            ),
            Self::HasRerun { run } => {
                tr!(lang, "it was rerun as {run}, so resume that", "它已被重跑为 {run}，请续跑该运行")
            }
            Self::IsStopping => tr!(lang, "the run is being stopped; wait for its end", "该运行正在停止；请等待其结束"),
            Self::TooManyActions => tr!(
                lang,
                "a run takes at most {ACTIONS} approvals, resumes and marks",
                "一次运行最多接受 {ACTIONS} 次批准、续跑和标记"
            ),
        }
    }
}

impl Unmet {
    pub fn text(self, lang: Lang, job: &JobKey) -> String {
        let state = match self {
            Self::NotAsked => tr!(lang, "which is being checked", "正在检查"),
            Self::NoSuchJob => tr!(lang, "and there is no such job", "但该任务不存在"),
            Self::NoSuccessSince(at) => {
                tr!(lang, "which has no ticks and has not succeeded since {at}", "它没有触发时间，且自 {at} 起尚未成功")
            }
            Self::NoRun(due) => tr!(lang, "whose tick at {due} has had no run", "其 {due} 的触发还没有运行"),
            Self::UnderWay(due) => tr!(lang, "whose run for {due} has not ended", "其 {due} 的运行尚未结束"),
            Self::Failed(due) => tr!(lang, "whose run for {due} did not succeed", "其 {due} 的运行没有成功"),
            Self::Unknown(due) => {
                tr!(lang, "and no success is on record for its tick at {due}", "但其 {due} 的触发没有成功的记录")
            }
        };
        tr!(lang, "it needs {job}, {state}", "它依赖 {job}，{state}")
    }
}
