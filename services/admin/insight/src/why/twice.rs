//! What anyone has seen who saw the work done more than once.

use jetjob_api::{Cause, Status};
use jetjob_messages::tr;
use jetjob_protocol::Timestamp;

use super::case::Teller;
use super::search::NEAR_MS;

const NEIGHBOURS_TOLD: usize = 10;

impl Teller<'_> {
    /// Returns what belongs in the summary.
    pub fn twice(&mut self) -> Option<String> {
        let (case, lang) = (self.case, self.lang);
        let started = Vec::from_iter(case.subjects.iter().filter(|run| run.all_attempts().next().is_some()));
        let (first, again) = started.split_first()?;
        let previous =
            case.neighbours.iter().rfind(|run| run.created_at < first.created_at && run.status != Status::Skipped);
        let previous = previous.filter(|run| first.created_at - run.created_at < NEAR_MS);
        let start = case.due.unwrap_or(first.created_at).min(previous.map_or(Timestamp::MAX, |run| run.created_at));
        // Nobody expects these, so they are easily taken for a second run of the tick.
        let unexpected = case.neighbours.iter().filter(|run| {
            run.created_at >= start
                && run.all_attempts().next().is_some()
                && matches!(run.cause, Cause::ByHand | Cause::CatchUp)
        });
        unexpected.take(NEIGHBOURS_TOLD).for_each(|run| self.creation(run));

        let mut kinds = Vec::new();
        for run in again {
            let kind = match run.cause {
                Cause::ByHand => tr!(lang, "a run by hand", "手动运行"),
                Cause::Task => tr!(lang, "a task", "延时任务"),
                Cause::Rerun => tr!(lang, "a rerun", "重跑"),
                Cause::Parent => tr!(lang, "a run as a child", "作为子任务的运行"),
                Cause::Backfill => tr!(lang, "a backfill", "补跑"),
                Cause::CatchUp => tr!(lang, "a catch-up of a missed tick", "对错过触发的补偿运行"),
                Cause::Schedule => tr!(lang, "the scheduled run", "按计划的运行"),
            };
            kinds.extend((!kinds.contains(&kind)).then_some(kind));
        }
        let kinds = kinds.join(&tr!(lang, ", or ", "，或"));
        let mut summary = Vec::from_iter((!again.is_empty()).then(|| {
            tr!(lang, "If it seems to have run twice, that was {kinds}.", "如果看起来运行了不止一次，那是{kinds}。")
        }));
        if let Some(duplicates) = &case.duplicates {
            summary.push(tr!(
                lang,
                "A second job has the same handler, params and schedule: {duplicates}.",
                "另一个任务的处理器、参数和调度计划与它相同：{duplicates}。",
            ));
            self.advice.push(tr!(
                lang,
                "If {duplicates} is left over from a move, pause or delete it.",
                "如果 {duplicates} 是迁移遗留的，请暂停或删除它。"
            ));
        }
        let (shards, retries) = (first.shards, first.all_attempts().filter(|attempt| attempt.number > 1).count());
        summary.extend((shards > 1).then(|| tr!(lang, "It has {shards} shards.", "它有 {shards} 个分片。")));
        summary.extend((retries > 0).then(|| {
            tr!(
                lang,
                "It had a retry within the same run ({retries} in all).",
                "同一次运行内有重试（共 {retries} 次）。"
            )
        }));
        let steps = first.steps.len();
        summary.extend((steps > 0).then(|| tr!(lang, "It has {steps} steps.", "它有 {steps} 个步骤。")));
        if summary.is_empty() {
            let text =
                tr!(lang, "The handler was started for it once, and only once.", "处理器为此启动了一次，且仅此一次。");
            self.say(None, None, text);
        }
        (!summary.is_empty()).then(|| summary.join(&tr!(lang, " ", "")))
    }
}
