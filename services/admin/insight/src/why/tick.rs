//! What was due, what became of it, and what explains a tick that has no record.

use jetjob_api::{Difference, Gap, GapCause, Role, Run, Status, phrases};
use jetjob_job::{Job, Schedule};
use jetjob_messages::{Lang, quote, some_of, span, tr};
use jetjob_protocol::Timestamp;

use super::case::Teller;
use super::schedules::schedules;

const RUNS_TOLD: usize = 10;
const EDITS_TOLD: usize = 5;
/// A tick has its record well within this.
const FIRES_WITHIN_MS: i64 = 2000;

fn describe(lang: Lang, schedule: &Schedule) -> String {
    match schedule {
        Schedule { cron: Some(cron), calendar: Some(name), business_day: Some(day), .. } => {
            tr!(
                lang,
                "cron `{cron}` on business day {day} of the calendar {name}",
                "cron `{cron}`，日历 {name} 的第 {day} 个工作日"
            )
        }
        Schedule { cron: Some(cron), calendar: Some(name), on_holiday, .. } => {
            tr!(
                lang,
                "cron `{cron}` with the calendar {name}, on_holiday {on_holiday}",
                "cron `{cron}`，日历 {name}，on_holiday 为 {on_holiday}"
            )
        }
        Schedule { cron: Some(cron), .. } => format!("cron `{cron}`"),
        Schedule { every: Some(every), .. } => tr!(lang, "every {every}", "每 {every}"),
        Schedule { delay: Some(delay), .. } => tr!(lang, "{delay} after each run", "每次运行后 {delay}"),
        _ => tr!(lang, "once", "仅一次"),
    }
}

fn by(lang: Lang, name: Option<&String>) -> String {
    name.map_or_else(|| tr!(lang, "Someone", "有人"), |name| quote(name))
}

impl Teller<'_> {
    /// Returns the summary.
    pub fn tell(&mut self) -> String {
        let (case, lang) = (self.case, self.lang);
        if let Some(due) = case.due {
            self.what_was_due(due);
        }
        case.subjects.iter().take(RUNS_TOLD).for_each(|run| self.run(run));
        self.edits();
        let mut summary = match (case.due, case.subjects.iter().find(|run| Some(run.id) == case.focus)) {
            (_, Some(run)) => self.outcome(run),
            (Some(due), None) => match case.subjects.iter().max_by_key(|run| run.status == Status::Succeeded) {
                Some(run) => self.outcome(run),
                None => self.no_record(due),
            },
            (None, None) => {
                self.advice.extend(
                    case.hindrance.as_ref().map(|it| tr!(lang, "Before it can run: {it}.", "运行前需要解决：{it}。")),
                );
                self.no_tick()
            }
        };
        if let Some(upstream) = self.upstream() {
            let is_child_only = case.job_at(case.now).is_none_or(|job| job.schedule.is_none());
            summary = if is_child_only { upstream } else { summary + &tr!(lang, " {upstream}", "{upstream}") };
        } else if let Some(pause) = self.harmless_pause() {
            summary = tr!(lang, "{pause} {summary}", "{pause}{summary}");
        }
        if case.versions.last().is_some_and(|version| version.job.is_none()) && !case.subjects.is_empty() {
            summary += &tr!(lang, " The job has since been deleted.", "该任务此后已被删除。");
        }
        if let Some(twice) = self.twice() {
            summary += &tr!(lang, " {twice}", "{twice}");
        }
        if let Some(next) = case.state.as_ref().and_then(|state| state.next_at).map(|next| self.time(next)) {
            self.say(None, None, tr!(lang, "The next tick is due at {next}.", "下一次触发时间是 {next}。"));
        }
        summary
    }

    /// The time asked about is in a pause in which nothing had come due.
    fn harmless_pause(&self) -> Option<String> {
        let (case, lang, at) = (self.case, self.lang, self.case.at?);
        let is_it = |gap: &&Gap| matches!(gap.cause, GapCause::JobPaused | GapCause::AppPaused) && gap.from <= at;
        let gap = case.gaps.iter().filter(is_it).find(|gap| gap.until.is_none_or(|until| at <= until))?;
        let (key, from, at) = (&case.key, self.moment(gap.from), self.moment(at));
        (case.due <= Some(gap.from)).then(|| {
            tr!(
                lang,
                "{key} was paused at {from}, and no tick came due between then and {at}, so it missed none.",
                "{key} 于 {from} 暂停，此后到 {at} 为止没有触发，因此没有错过任何一次。"
            )
        })
    }

    fn what_was_due(&mut self, due: Timestamp) {
        let (case, lang) = (self.case, self.lang);
        let (key, time) = (&case.key, self.time(due));
        let Some(schedule) = case.job_at(due).and_then(|job| job.schedule.as_ref()) else { return };
        let rule = describe(lang, schedule);
        let mut text = tr!(
            lang,
            "{key} was due at {time}, by its schedule: {rule}.",
            "按调度计划（{rule}），{key} 应于 {time} 触发。"
        );
        if let Some(offset) = Some(schedule.offset(&case.id)).filter(|offset| *offset > 0).map(span) {
            text += &tr!(lang, " Its jitter makes it fire {offset} later.", "因设置了抖动，它会晚 {offset} 触发。");
        }
        if let Some(at) = case.at.filter(|at| *at - due >= 1000).map(|at| self.moment(at)) {
            text += &tr!(
                lang,
                " Nothing was due at {at} itself; this is the last tick before it.",
                "{at} 本身没有触发；这是它之前的最后一次。"
            );
        }
        self.say(due, None, text);
    }

    fn outcome(&mut self, run: &Run) -> String {
        self.advise(run);
        let (lang, key) = (self.lang, &self.case.key);
        let (status, at) = (phrases::outcome(lang, run), self.moment(run.created_at));
        let mut text = match self.case.due.map(|due| self.time(due)) {
            Some(due) if run.status == Status::Skipped => {
                tr!(
                    lang,
                    "{key} did not run for {due}. The tick {status}.",
                    "{key} 在 {due} 没有运行。该次触发{status}。"
                )
            }
            Some(due) => tr!(lang, "The run of {key} for {due} {status}.", "{key} 在 {due} 的运行{status}。"),
            None => tr!(lang, "The run of {key} from {at} {status}.", "{key} 在 {at} 的运行{status}。"),
        };
        text.extend(self.resolution(run).map(|resolution| tr!(lang, " {resolution}", "{resolution}")));
        if let Some(status) =
            self.obstacle(run).filter(|it| it.status == Status::Waiting).map(|it| phrases::outcome(lang, it))
        {
            text += &tr!(lang, " The oldest run {status}.", "最早的一次运行{status}。");
        }
        text
    }

    /// The changes from shortly before the tick up to the time asked about.
    fn edits(&mut self) {
        let (case, lang) = (self.case, self.lang);
        let ends = case.subjects.iter().map(|run| run.ended_at.unwrap_or(case.now)).chain(case.at).chain(case.due);
        let through = if case.focus.is_none() && case.at.is_none() { case.now } else { ends.max().unwrap_or(case.now) };
        let start = case.due.or(case.subjects.first().map(|run| run.created_at)).unwrap_or(through);
        let earlier_runs = case.neighbours.iter().map(|run| run.created_at).filter(|at| *at < start);
        let from = earlier_runs.max().unwrap_or_default();
        let edits = case.versions.windows(2).filter(|pair| (from..=through).contains(&pair[1].at));
        for pair in edits.rev().take(EDITS_TOLD) {
            let (version, who) = (&pair[1], by(lang, pair[1].by.as_ref()));
            let change = |Difference { field, before, after }: &Difference| match field.as_str() {
                "script.source" | "params" | "description" => field.clone(),
                _ => format!("{field} {} → {}", quote(&before.to_string()), quote(&after.to_string())),
            };
            let changes = some_of(lang, &Vec::from_iter(version.differences.iter().map(change)));
            let text = match (&pair[0].job, &version.job) {
                (_, None) if case.role < Role::Admin => tr!(lang, "The job was deleted.", "任务被删除。"),
                (_, None) => tr!(
                    lang,
                    "The job was deleted; `jetjob audit` says by whom.",
                    "任务被删除；`jetjob audit` 可查看操作人。"
                ),
                (None, _) => tr!(lang, "{who} created the job again.", "{who} 重新创建了任务。"),
                (Some(old), Some(new)) if version.differences.len() == 1 && old.paused != new.paused => {
                    match new.paused {
                        true => tr!(lang, "{who} paused the job.", "{who} 暂停了任务。"),
                        false => tr!(lang, "{who} resumed the job.", "{who} 恢复了任务。"),
                    }
                }
                _ => tr!(lang, "{who} changed the job: {changes}.", "{who} 修改了任务：{changes}。"),
            };
            self.say(version.at, None, text);
        }
        let asked = case.at.unwrap_or(case.now);
        let replaced = schedules(&case.versions).into_iter().rfind(|(_, _, end)| *end <= asked);
        let Some((schedule, set_at, end)) = replaced else { return };
        let ticks = case.rules.ticks(schedule, case.cluster_zone, set_at);
        let lost = ticks.and_then(|ticks| ticks.latest(end, asked, 1).pop());
        if let Some(lost) = lost.filter(|lost| Some(*lost) > case.due && case.focus.is_none()) {
            let (rule, time, end) = (describe(lang, schedule), self.time(lost), self.moment(end));
            let text = tr!(
                lang,
                "The earlier schedule, {rule}, would have been due at {time}. It ended with the change at {end}.",
                "按原调度计划（{rule}）本应于 {time} 触发，但它已随 {end} 的修改而失效。",
            );
            self.say(lost, None, text);
        }
    }

    fn no_record(&mut self, due: Timestamp) -> String {
        let (case, lang) = (self.case, self.lang);
        let (key, time) = (&case.key, self.time(due));
        let offset = case.job_at(due).and_then(|job| job.schedule.as_ref()).map_or(0, |it| it.offset(&case.id));
        let gap = case.gaps.iter().find(|gap| gap.from < due && gap.until.is_none_or(|until| due <= until));
        let why = if let Some(gap) = gap {
            let (since, who) = (self.moment(gap.from), by(lang, gap.by.as_ref()));
            let mut text = match gap.cause {
                GapCause::AppPaused => tr!(lang, "Its app had been paused at {since}", "其应用已于 {since} 暂停"),
                _ => tr!(lang, "{who} had paused it at {since}", "{who} 已于 {since} 将其暂停"),
            };
            text += &match gap.until.map(|until| self.moment(until)) {
                Some(until) => tr!(lang, ", until {until}.", "，直到 {until}。"),
                None => tr!(lang, ", and it has not been resumed.", "，且至今未恢复。"),
            };
            self.advise_on_pause(gap, due);
            text
        } else if due + offset + FIRES_WITHIN_MS > case.now {
            return tr!(lang, "The tick of {key} at {time} is yet to fire.", "{key} 在 {time} 的触发尚未发生。");
        } else if due < case.now - case.retention.0 {
            let retention = case.retention;
            return tr!(
                lang,
                "What became of the tick of {key} at {time} is no longer on record, since history is kept for {retention}.",
                "历史只保留 {retention}，{key} 在 {time} 的触发已无记录可查。",
            );
        } else if let Some(through) = case.cut_through.filter(|through| due < *through) {
            let (app, through) = (key.app(), self.moment(through));
            return tr!(
                lang,
                "What became of the tick of {key} at {time} is no longer on record: {app} has the most history, so its runs from before {through} were removed to make room.",
                "{key} 在 {time} 的触发已无记录可查：{app} 的历史最多，为腾出空间，其 {through} 之前的运行已被删除。",
            );
        } else if let Some(backlog) = case.state.as_ref().map(|state| state.backlog).filter(|backlog| *backlog > 0) {
            return tr!(
                lang,
                "The tick of {key} at {time} has no run yet. The job is working through a backlog of {backlog} ticks, in order.",
                "{key} 在 {time} 的触发还没有运行。任务正在按顺序处理积压的 {backlog} 次触发。",
            );
        } else if case.state.is_none() && case.versions.last().is_some_and(|version| version.job.is_some()) {
            self.advice.push(tr!(
                lang,
                "Run `jetjob doctor` to see why no admin has it.",
                "请运行 `jetjob doctor` 查看原因。"
            ));
            tr!(
                lang,
                "No admin answers for the job now. The next that does will deal with the tick by the misfire policy.",
                "目前没有调度节点负责该任务。下一个接管的节点会按错过触发策略处理它。",
            )
        } else if case.is_index_behind {
            return tr!(
                lang,
                "This admin's index is behind, and does not show the tick of {key} at {time} yet. Ask again shortly.",
                "此调度节点的索引落后，尚未显示 {key} 在 {time} 的触发。请稍后再试。",
            );
        } else if let Some(name) = case.job_at(due).and_then(Job::calendar)
            && let Some((_, saved_at)) = case.rules.calendars.get(name).filter(|(_, saved_at)| *saved_at > due)
        {
            let saved_at = self.moment(*saved_at);
            tr!(
                lang,
                "It was no tick then. The calendar {name} was changed at {saved_at}, and a change moves future ticks only.",
                "当时它不是一次触发。日历 {name} 于 {saved_at} 被修改，而修改只影响之后的触发。",
            )
        } else {
            return tr!(
                lang,
                "This admin has no record of the tick of {key} at {time}. The journal was trimmed before its index read that part.",
                "此调度节点没有 {key} 在 {time} 触发的记录：其索引读到这部分之前，日志流已被裁剪。",
            );
        };
        tr!(lang, "{key} did not run for {time}. {why}", "{key} 在 {time} 没有运行。{why}")
    }

    fn no_tick(&mut self) -> String {
        let (case, lang) = (self.case, self.lang);
        let asked = case.at.unwrap_or(case.now);
        let (key, at) = (&case.key, self.moment(asked));
        let Some(version) = case.version_at(asked) else {
            let first = case.versions.first().map_or(case.now, |first| first.at);
            let (first, who) = (self.moment(first), by(lang, case.versions.first().and_then(|it| it.by.as_ref())));
            return tr!(
                lang,
                "{key} has no run from before {at}. Its earliest version on record is the one that {who} saved at {first}.",
                "{key} 在 {at} 之前没有运行。记录中最早的版本由 {who} 于 {first} 保存。",
            );
        };
        match version.job.as_ref().map(|job| job.schedule.as_ref()) {
            None => tr!(
                lang,
                "{key} had been deleted by {at}, and has no run on record.",
                "{key} 在 {at} 时已被删除，且没有运行记录。"
            ),
            Some(None) => {
                if case.upstream.is_empty() && !case.has_hidden_upstream {
                    self.offer(tr!(lang, "To run it now", "如需立即运行"), &format!("job run {key}"));
                }
                tr!(
                    lang,
                    "{key} had not run by {at}. It has no schedule, so it runs only by hand, for a task or when a parent succeeds.",
                    "{key} 到 {at} 为止没有运行过。它没有调度计划，只在手动触发、延时任务到期或父任务成功时运行。",
                )
            }
            Some(Some(schedule)) => {
                let (rule, since) = (describe(lang, schedule), self.moment(version.at));
                tr!(
                    lang,
                    "{key} had not been due by {at}. It was saved at {since}, with the schedule {rule}.",
                    "{key} 到 {at} 为止还没有到触发时间。它于 {since} 保存，调度计划为{rule}。",
                )
            }
        }
    }
}
