//! What a notice says.

use jetjob_api::{AlertKind, Notice, Run, Stage, phrases};
use jetjob_messages::{Excess, Lang, Reason, moment, quote, span, time, tr};
use jetjob_protocol::Timestamp;
use jetjob_schedule::Tz;
use uuid::Uuid;

use super::examine::{Evidence, Verdict};
use super::raised::Topic;

const EXCESSES_TOLD: usize = 3;

pub struct Draft<'a> {
    pub topic: &'a Topic,
    pub stage: Stage,
    pub since: Timestamp,
    pub now: Timestamp,
    pub count: u64,
    pub verdict: Verdict,
    pub evidence: &'a Evidence,
    pub waiting_reason: Option<Reason>,
    pub zone: Tz,
}

impl Draft<'_> {
    pub fn notice(&self, public_url: &str) -> Notice {
        let run_id = match self.evidence {
            Evidence::Incident(run, _) | Evidence::Succeeded { run, .. } => Some(*run),
            Evidence::Waiting { run, .. } | Evidence::RunningLong { run, .. } => Some(*run),
            Evidence::Approval { run, .. } => Some(*run),
            _ => None,
        };
        let (kind, app, job, page) = match self.topic {
            Topic::Job(key, kind) => (*kind, key.app(), Some(key.name().into()), format!("jobs/{key}")),
            Topic::App(app, kind) => (*kind, &app[..], None, "executors".into()),
        };
        let link = format!("{public_url}/#/{}", run_id.map_or(page, |id| format!("runs/{id}")));
        let (&Self { stage, since, now, count, .. }, (title, why)) = (self, self.words(Lang::En));
        Notice {
            id: Uuid::new_v4(),
            stage,
            kind,
            app: app.into(),
            job,
            at: now,
            since,
            count,
            title,
            why,
            run_id,
            link,
        }
    }

    /// The title and the reason.
    pub fn words(&self, lang: Lang) -> (String, String) {
        let (subject, kind) = match self.topic {
            Topic::Job(key, kind) => (key.as_str(), *kind),
            Topic::App(app, kind) => (&app[..], *kind),
        };
        let trouble = match kind {
            AlertKind::Failed => tr!(lang, "failing", "运行失败"),
            AlertKind::Skipped => tr!(lang, "skipping ticks", "跳过了触发"),
            AlertKind::Waiting => tr!(lang, "kept waiting", "等待过久"),
            AlertKind::Approval => tr!(lang, "waiting for approval", "等待批准"),
            AlertKind::RunningLong => tr!(lang, "running too long", "运行过久"),
            AlertKind::NoSuccess => tr!(lang, "overdue for a success", "逾期未成功"),
            AlertKind::CalendarEnding => tr!(lang, "near the end of its calendar", "的日历即将到期"),
            AlertKind::Withdrawn => tr!(lang, "missing from its code", "已从代码中移除"),
            AlertKind::OverShare => tr!(lang, "taking more than its share", "占用过多"),
            AlertKind::TooFewExecutors | AlertKind::Test => tr!(lang, "short of executors", "执行器不足"),
        };
        let title = match self.stage {
            Stage::First => tr!(lang, "[jetjob] {subject} is {trouble}", "[jetjob] {subject} {trouble}"),
            Stage::Reminder => {
                tr!(lang, "[jetjob] {subject} is still {trouble}", "[jetjob] {subject} 仍未恢复：{trouble}")
            }
            Stage::AllClear => {
                tr!(
                    lang,
                    "[jetjob] All clear: {subject} is no longer {trouble}",
                    "[jetjob] {subject} 已解除：{trouble}"
                )
            }
            Stage::Closed => tr!(
                lang,
                "[jetjob] Closed, not mended: the alert that {subject} is {trouble}",
                "[jetjob] {subject} 告警已关闭，未确认恢复：{trouble}"
            ),
        };
        let remark = match (self.stage, self.verdict) {
            (Stage::First | Stage::Reminder, Verdict::Paused) => Some(tr!(lang, "The job is paused.", "任务已暂停。")),
            (Stage::Reminder, Verdict::Mended | Verdict::Passed) => {
                Some(tr!(lang, "The alert ends once this has lasted.", "此状态保持一段时间后，告警将结束。"))
            }
            _ => None,
        };
        let (count, since) = (self.count, moment(self.since, self.zone));
        let tally = match kind {
            _ if self.stage == Stage::First && count <= 1 => None,
            _ if count == 0 => Some(tr!(lang, "This began at {since}.", "自 {since} 起。")),
            AlertKind::Failed => {
                Some(tr!(lang, "Failed runs since {since}: {count}.", "自 {since} 起失败 {count} 次。"))
            }
            _ => Some(tr!(lang, "Skipped ticks since {since}: {count}.", "自 {since} 起跳过 {count} 次触发。")),
        };
        let waiting = self.waiting_reason.as_ref().map(|reason| phrases::reason(lang, reason));
        let waiting = waiting.map(|reason| tr!(lang, "Why it waits: {reason}.", "等待原因：{reason}。"));
        (title, Vec::from_iter([Some(self.evidence(lang)), remark, waiting, tally].into_iter().flatten()).join(" "))
    }

    fn evidence(&self, lang: Lang) -> String {
        match self.evidence {
            Evidence::Incident(_, Some(record)) => self.trouble(lang, &record.view()),
            Evidence::Incident(_, None) => {
                tr!(lang, "The last such run is past retention.", "最近的记录已超过保留期。")
            }
            Evidence::Waiting { since, .. } => {
                let waited = span(self.now - *since);
                tr!(lang, "A run has waited for {waited}.", "一次运行已等待 {waited}。")
            }
            Evidence::Approval { run, since, step, asks } => {
                let (since, asks) = (moment(*since, self.zone), format!("{} ", quote(asks)));
                let asks = asks.trim_start();
                tr!(
                    lang,
                    "The step {step} has waited for approval since {since}. {asks}To go on: `jetjob run approve {run} {step}`.",
                    "步骤 {step} 自 {since} 起等待批准。{asks}如需继续：`jetjob run approve {run} {step}`。"
                )
            }
            Evidence::Decided => tr!(lang, "No step waits for approval now.", "现在没有等待批准的步骤。"),
            Evidence::RunningLong { since, limit, .. } => {
                let took = span(self.now - *since);
                tr!(
                    lang,
                    "A run has gone on for {took}, and should finish within {limit}.",
                    "一次运行已持续 {took}，预期在 {limit} 内完成。"
                )
            }
            Evidence::NoSuccess { last, limit, is_paused } => {
                let last = last.map_or_else(|| tr!(lang, "none on record", "无记录"), |at| moment(at, self.zone));
                let paused =
                    if *is_paused { tr!(lang, " The job is paused.", "任务已暂停。") } else { String::new() };
                tr!(
                    lang,
                    "It should succeed every {limit}. Last success: {last}.{paused}",
                    "预期每 {limit} 成功一次。最近一次成功：{last}。{paused}"
                )
            }
            Evidence::Declaration if self.verdict == Verdict::Mended => {
                tr!(lang, "It is declared again, or someone has taken it over.", "它已被重新声明，或已由人接管。")
            }
            Evidence::Declaration => tr!(
                lang,
                "No executor declares it any more, so it is paused. Declare it again, or delete or resume it.",
                "已没有执行器声明它，因此已暂停。请重新声明，或者删除、恢复它。"
            ),
            Evidence::Calendar(None) => tr!(lang, "It has no calendar now.", "它现在没有日历。"),
            Evidence::Calendar(Some((name, through))) if self.verdict == Verdict::Mended => {
                tr!(lang, "The calendar {name} covers days through {through}.", "日历 {name} 已覆盖至 {through}。")
            }
            Evidence::Calendar(Some((name, through))) => tr!(
                lang,
                "The calendar {name} covers only days through {through}, and later ticks get no run. To extend it: `jetjob calendar import {name} FILE`.",
                "日历 {name} 只覆盖至 {through}，之后的触发不会运行。如需延长：`jetjob calendar import {name} FILE`。"
            ),
            Evidence::Executors { online, expected } => {
                tr!(
                    lang,
                    "Executors online: {online}. Expected: at least {expected}.",
                    "在线执行器 {online} 个，预期至少 {expected} 个。"
                )
            }
            Evidence::Excesses(_, excesses) if excesses.is_empty() => {
                tr!(lang, "It is within its share and its quotas.", "它已回到其份额和配额之内。")
            }
            Evidence::Excesses(app, excesses) => {
                let told = |excess: &Excess| [excess.sentence(lang, app), excess.cure(lang, app)];
                Vec::from_iter(excesses.iter().take(EXCESSES_TOLD).flat_map(told)).join(" ")
            }
            Evidence::Succeeded { at, unresolved, .. } => {
                let at = moment(*at, self.zone);
                let rest =
                    tr!(lang, " Failures that are still unresolved: {unresolved}.", "仍有 {unresolved} 个失败未解决。");
                tr!(lang, "A run succeeded at {at}.", "{at} 有一次运行成功。")
                    + if *unresolved > 0 { &rest } else { "" }
            }
            Evidence::Dismissed { by, note } => {
                let (by, note) = (quote(by), quote(note));
                tr!(lang, "{by} dismissed the failure: \"{note}\".", "{by} 忽略了该失败：“{note}”。")
            }
            Evidence::WithinLimits => tr!(
                lang,
                "It is within its limits now, but no run has succeeded since.",
                "目前没有超出限制，但此后尚无运行成功。"
            ),
            Evidence::Unwatched => {
                tr!(
                    lang,
                    "It is no longer watched: it was deleted or renamed, or its alerts were turned off.",
                    "已不再监控：它被删除或改名，或关闭了告警。"
                )
            }
        }
    }

    fn trouble(&self, lang: Lang, run: &Run) -> String {
        let reason = run.reason.as_ref().map(|reason| phrases::reason(lang, reason)).unwrap_or_default();
        let status = phrases::status(lang, run.status);
        let mut text = match run.skipped.map(|ticks| ticks.through).or(run.scheduled_at).map(|at| time(at, self.zone)) {
            Some(due) => tr!(lang, "The run for {due} {status}: {reason}.", "{due} 的运行{status}：{reason}。"),
            None => tr!(lang, "A run {status}: {reason}.", "一次运行{status}：{reason}。"),
        };
        if let Some(attempt) = run.deciding_attempt() {
            let (number, executor, said) = (attempt.number, quote(&attempt.executor), quote(&attempt.message));
            text +=
                &tr!(lang, " That was attempt {number}, on {executor}.", "这是第 {number} 次尝试，在 {executor} 上。");
            if !said.is_empty() && !reason.contains(&said) {
                text += &tr!(lang, " It said: {said}", "它报告：{said}");
            }
        }
        text
    }
}
