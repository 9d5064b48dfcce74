//! What a workflow adds to the story of a run: its steps, and what people did about them.

use jetjob_api::{ActionKind, Attempt, Run, Status, Step, phrases};
use jetjob_messages::{Code, Lang, quote, tr};

use super::case::Teller;

const STEPS_TOLD: usize = 30;

pub fn attempt_of_step(lang: Lang, step: &Step, &Attempt { number, shard, item, .. }: &Attempt) -> String {
    let name = &step.name;
    match item {
        Some(item) => {
            tr!(lang, "Attempt {number} of item {item} of {name}", "步骤 {name} 条目 {item} 的第 {number} 次尝试")
        }
        None if step.attempts.iter().any(|other| other.shard > 0) => {
            tr!(lang, "Attempt {number} of shard {shard} of {name}", "步骤 {name} 分片 {shard} 的第 {number} 次尝试")
        }
        None => tr!(lang, "Attempt {number} of step {name}", "步骤 {name} 的第 {number} 次尝试"),
    }
}

impl Teller<'_> {
    /// What its attempts do not tell.
    pub fn steps(&mut self, run: &Run) {
        let lang = self.lang;
        let is_told =
            |step: &&Step| step.items.is_none() && step.attempts.last().is_some_and(|it| it.status == step.status);
        let mut steps = Vec::from_iter(run.steps.iter().filter(|step| !is_told(step)));
        steps.retain(|step| step.status != Status::Succeeded || step.items.is_some());
        // What waits only for earlier steps, or was skipped for them, follows from the rest.
        steps.sort_by_key(|step| {
            step.reason.as_ref().is_some_and(|it| matches!(it.code, Code::EarlierStep | Code::Condition))
        });
        for step in steps.into_iter().take(STEPS_TOLD) {
            let (name, status) = (&step.name, phrases::status(lang, step.status));
            let mut text = match step.reason.as_ref().map(|reason| phrases::reason(lang, reason)) {
                Some(reason) => tr!(lang, "Step {name} {status}: {reason}.", "步骤 {name} {status}：{reason}。"),
                None => tr!(lang, "Step {name} {status}.", "步骤 {name} {status}。"),
            };
            text.extend(step.items.map(|items| {
                let (total, succeeded, failed) = (items.total, items.succeeded, items.failed);
                tr!(
                    lang,
                    " Of its {total} items, {succeeded} have succeeded and {failed} have failed.",
                    "共 {total} 个条目，{succeeded} 个成功，{failed} 个失败。"
                )
            }));
            self.say(step.ended_at, Some(run), text);
        }
        for action in run.actions.iter().rev().take(STEPS_TOLD) {
            let (by, note) = (quote(&action.by), quote(&action.note));
            let mut text = match (action.kind, action.step.as_deref().unwrap_or_default()) {
                (ActionKind::Resume, "") => tr!(lang, "{by} resumed the run.", "{by} 续跑了该运行。"),
                (ActionKind::Resume, step) => {
                    tr!(lang, "{by} resumed the run from {step}.", "{by} 从 {step} 起续跑了该运行。")
                }
                (ActionKind::Approve, step) => tr!(lang, "{by} approved {step}.", "{by} 批准了 {step}。"),
                (ActionKind::Reject, step) => tr!(lang, "{by} rejected {step}.", "{by} 驳回了 {step}。"),
                (ActionKind::MarkSucceeded, step) => {
                    tr!(lang, "{by} marked {step} as succeeded.", "{by} 将 {step} 标记为成功。")
                }
            };
            text.extend((!note.is_empty()).then(|| tr!(lang, " The note: \"{note}\".", "备注：“{note}”。")));
            self.say(action.at, Some(run), text);
        }
    }
}
