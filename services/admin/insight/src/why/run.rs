//! The story of one run, from its cause to its result.

use jetjob_api::{Attempt, Cause, Resolution, Run, Status, Step, phrases};
use jetjob_job::{Job, Overlap, Settings};
use jetjob_messages::{Code, quote, some_of, span, tr};
use jetjob_protocol::Timestamp;

use super::case::Teller;
use super::steps::attempt_of_step;

const ATTEMPTS_TOLD: usize = 20;
/// A shorter wait needs no explaining.
const NOTABLE_WAIT_MS: i64 = 1000;

impl<'a> Teller<'a> {
    pub fn run(&mut self, run: &Run) {
        let lang = self.lang;
        if run.status == Status::Skipped {
            return self.skip(run);
        }
        self.creation(run);
        let starts = run.all_attempts().map(|attempt| attempt.started_at);
        if let Some(started_at) = starts.chain(run.steps.iter().filter_map(|step| step.began_at)).min() {
            self.wait(run, started_at);
        }
        let of_steps = run.steps.iter().flat_map(|step| step.attempts.iter().map(move |it| (Some(step), it)));
        let mut attempts = Vec::from_iter(run.attempts.iter().map(|attempt| (None, attempt)).chain(of_steps));
        // Of many shards, those that went wrong are the story.
        attempts.sort_by_key(|(_, attempt)| attempt.status == Status::Succeeded && attempt.number == 1);
        attempts.iter().take(ATTEMPTS_TOLD).for_each(|(step, attempt)| self.attempt(run, *step, attempt));
        self.steps(run);
        if let Some(more) = attempts.len().checked_sub(ATTEMPTS_TOLD).filter(|more| *more > 0) {
            self.say(
                None,
                Some(run),
                tr!(lang, "{more} more attempts are left out here.", "另有 {more} 次尝试未列出。"),
            );
        }
        if run.attempts.len() != 1 || run.attempts[0].status != run.status {
            let outcome = phrases::outcome(lang, run);
            self.say(run.ended_at, Some(run), tr!(lang, "The run {outcome}.", "该运行{outcome}。"));
        }
        for warning in &run.warnings {
            let detail = quote(&warning.message);
            let text = match warning.code {
                Code::ShardIgnored => {
                    tr!(lang, "Note that {detail}.", "注意：处理器从未读取分片序号，每个分片都可能做了全部工作。")
                }
                Code::LogMisplaced => tr!(lang, "Note that {detail}.", "注意：{detail}。"),
                _ => tr!(lang, "Note that {detail}.", "注意：其各次尝试的记录已超过保留期。"),
            };
            self.say(None, Some(run), text);
        }
    }

    /// What has closed it, if it was a failure.
    pub fn resolution(&self, run: &Run) -> Option<String> {
        let lang = self.lang;
        Some(match run.resolution.as_ref()? {
            Resolution::Mended { run_id, .. } => {
                tr!(lang, "Run {run_id} has mended that.", "运行 {run_id} 已将其修复。")
            }
            Resolution::MadeUp { run_id, .. } => {
                tr!(lang, "The later run {run_id} has made up for that.", "之后的运行 {run_id} 已将其弥补。")
            }
            Resolution::Dismissed { by, note, .. } => {
                let (by, note) = (quote(by), quote(note));
                tr!(lang, "{by} has dismissed that: \"{note}\".", "{by} 已将其忽略：“{note}”。")
            }
        })
    }

    fn admin(&self, at: Timestamp) -> String {
        let lang = self.lang;
        self.case.admin_at(at).map_or_else(
            || tr!(lang, "An admin", "调度节点"),
            |admin| {
                let admin = quote(admin);
                tr!(lang, "Admin {admin}", "调度节点 {admin} ")
            },
        )
    }

    pub fn creation(&mut self, run: &Run) {
        let (lang, id, admin) = (self.lang, run.id, self.admin(run.created_at));
        let due = run.scheduled_at.map(|due| self.time(due)).unwrap_or_default();
        let who = run.by_hand.as_ref().map_or_else(|| tr!(lang, "someone", "有人"), |by_hand| quote(&by_hand.by));
        let cause = match run.cause {
            Cause::Schedule => tr!(lang, "because the tick was due", "因为到了触发时间"),
            Cause::CatchUp => tr!(lang, "as a catch-up of the missed tick at {due}", "用于补偿错过的 {due} 触发"),
            Cause::Backfill => tr!(lang, "because {who} asked for a backfill of {due}", "因为 {who} 要求补跑 {due}"),
            Cause::ByHand if due.is_empty() => {
                tr!(lang, "because {who} ran the job by hand", "因为 {who} 手动运行了任务")
            }
            Cause::ByHand => {
                tr!(lang, "because {who} ran the tick at {due} by hand", "因为 {who} 手动运行了 {due} 的触发")
            }
            Cause::Task => {
                let key = quote(run.task.as_deref().unwrap_or_default());
                tr!(lang, "because {who} set the task {key} for {due}", "因为 {who} 将延时任务 {key} 定于 {due}")
            }
            Cause::Rerun => {
                let earlier = run.rerun_of.unwrap_or_default();
                tr!(lang, "because {who} asked for a rerun of run {earlier}", "因为 {who} 要求重跑运行 {earlier}")
            }
            Cause::Parent => {
                let (job, parent) = run.parent.as_ref().map(|it| (it.job.to_string(), it.run_id)).unwrap_or_default();
                tr!(
                    lang,
                    "because its parent {job} succeeded, in run {parent}",
                    "因为父任务 {job} 的运行 {parent} 成功"
                )
            }
        };
        let mut text = tr!(lang, "{admin} created run {id}, {cause}.", "{admin}创建了运行 {id}，{cause}。");
        if let Some(by_hand) = &run.by_hand {
            if by_hand.force && !due.is_empty() && run.cause == Cause::ByHand {
                text += &tr!(
                    lang,
                    " It was forced, so it has an idempotency key of its own.",
                    "这是强制运行，有独立的幂等键。"
                );
            }
            let [note, params, executor] = [&by_hand.note, &by_hand.params, &by_hand.executor]
                .map(|it| it.as_deref().filter(|it| !it.is_empty() || run.cause == Cause::ByHand).map(quote));
            text.extend(
                params.map(|params| tr!(lang, " It was given the params \"{params}\".", "指定参数为“{params}”。")),
            );
            text.extend(
                executor.map(|executor| tr!(lang, " It had to run on {executor}.", "指定在 {executor} 上运行。")),
            );
            text.extend(note.map(|note| tr!(lang, " The note: \"{note}\".", "备注：“{note}”。")));
        }
        if !run.shards_done.is_empty() {
            let shards = some_of(lang, &Vec::from_iter(run.shards_done.iter().map(u16::to_string)));
            text += &tr!(
                lang,
                " It leaves out the shards that had succeeded: {shards}.",
                "已成功的分片不再运行：{shards}。"
            );
        }
        self.say(run.created_at, Some(run), text);
        if let Some(due) = run.scheduled_at.filter(|_| matches!(run.cause, Cause::Schedule | Cause::CatchUp)) {
            self.outage(due, run);
        }
    }

    /// Why the owner dealt with a tick late, if it did.
    fn outage(&mut self, due: Timestamp, run: &Run) {
        let (case, lang) = (self.case, self.lang);
        let fires_at = due + case.job_at(due).and_then(|job| job.schedule.as_ref()).map_or(0, |it| it.offset(&case.id));
        let mut tenures = case.tenures.iter().filter(|(since, _)| (fires_at..=run.created_at).contains(since));
        let late = span(run.created_at - fires_at);
        let text = match tenures.next_back() {
            _ if late.0 < NOTABLE_WAIT_MS => return,
            Some((since, _)) => {
                let (admin, since) = (self.admin(*since), self.moment(*since));
                tr!(
                    lang,
                    "No admin was working on the job then: they were down, or cut off from NATS. {admin} took it over at {since}.",
                    "当时没有调度节点在处理该任务：它们已停机或与 NATS 断开。{admin}于 {since} 接管。",
                )
            }
            None if run.cause == Cause::CatchUp && case.neighbours.iter().any(|it| it.cause == Cause::CatchUp) => {
                return;
            }
            None => {
                let admin = self.admin(fires_at);
                tr!(
                    lang,
                    "{admin} had the job, and got to the tick {late} late: NATS was away, it was stalled, or earlier ticks were being made up for.",
                    "{admin}负责该任务，但晚了 {late} 才处理这次触发：NATS 不可用、节点卡顿，或正在补偿更早的触发。",
                )
            }
        };
        if self.story.iter().all(|sentence| sentence.text != text) {
            self.say(due, None, text);
        }
    }

    fn skip(&mut self, run: &Run) {
        let (lang, admin) = (self.lang, self.admin(run.created_at));
        let reason = run.reason.as_ref().map(|reason| phrases::reason(lang, reason)).unwrap_or_default();
        let text = match run.skipped {
            Some(ticks) if ticks.count > 1 => {
                let (count, from, through) = (ticks.count, self.time(ticks.from), self.time(ticks.through));
                tr!(
                    lang,
                    "{admin} skipped the {count} ticks from {from} through {through}: {reason}.",
                    "{admin}跳过了 {from} 至 {through} 的 {count} 次触发：{reason}。",
                )
            }
            Some(_) => tr!(lang, "{admin} skipped the tick: {reason}.", "{admin}跳过了这次触发：{reason}。"),
            None => {
                tr!(lang, "{admin} turned down a request for a run: {reason}.", "{admin}拒绝了一次运行请求：{reason}。")
            }
        };
        let due = self.case.due.unwrap_or(run.created_at);
        self.say(run.created_at.max(due), Some(run), text);
        match run.reason.as_ref().map(|reason| reason.code) {
            Some(Code::Misfire) => self.outage(due, run),
            _ => {
                let Some(open) = self.obstacle(run) else { return };
                let (id, since, status) = (open.id, self.moment(open.created_at), phrases::outcome(lang, open));
                let text = match open.status.has_ended() {
                    true => tr!(
                        lang,
                        "Run {id}, from {since}, had not ended. It later {status}.",
                        "{since} 的运行 {id} 当时尚未结束，后来{status}。"
                    ),
                    false => tr!(
                        lang,
                        "Run {id}, from {since}, had not ended. Even now it {status}.",
                        "{since} 的运行 {id} 当时尚未结束，至今仍{status}。"
                    ),
                };
                self.say(run.created_at.max(due), Some(open), text);
            }
        }
    }

    /// The oldest run that was open when overlap or `max_waiting` had a tick skipped.
    pub fn obstacle(&self, skip: &Run) -> Option<&'a Run> {
        skip.reason.as_ref().filter(|reason| matches!(reason.code, Code::StillRunning | Code::TooManyWaiting))?;
        let at = self.case.due.unwrap_or(skip.created_at);
        let is_open = |run: &&Run| run.created_at <= at && run.ended_at.is_none_or(|ended_at| ended_at >= at);
        self.case.neighbours.iter().filter(|run| run.status != Status::Skipped).find(is_open)
    }

    /// The journal says when things happened, and what a run waited for follows from that.
    fn wait(&mut self, run: &Run, started_at: Timestamp) {
        let (case, lang) = (self.case, self.lang);
        let overlap = case.job_at(run.created_at).map_or(Overlap::Serial, Job::overlap);
        let earlier = case
            .neighbours
            .iter()
            .chain(&case.subjects)
            .filter(|it| it.created_at <= run.created_at && it.id != run.id);
        let blockers = earlier.filter(|it| it.status != Status::Skipped && overlap != Overlap::Parallel);
        let blockers = blockers
            .filter_map(|it| Some((it.ended_at.filter(|at| (run.created_at..=started_at).contains(at))?, it.id)));
        let mut free_at = run.created_at;
        if let Some((ended_at, other)) = blockers.max() {
            let waited = span(ended_at - run.created_at);
            let text = tr!(
                lang,
                "It waited {waited} for run {other} to end, since overlap is {overlap}.",
                "因重叠策略为 {overlap}，它等待了 {waited}，直到运行 {other} 结束。",
            );
            self.say(run.created_at, Some(run), text);
            free_at = ended_at;
        }
        let blackout = case.rules.blackouts.during((&case.id, case.key.app()), free_at, started_at);
        if let Some((name, blackout)) = blackout.filter(|(_, it)| run.by_hand.is_none() && it.to <= started_at) {
            let (until, reason) = (self.moment(blackout.to), quote(&blackout.reason));
            let text = tr!(
                lang,
                "The blackout {name} held it until {until}: {reason}.",
                "封网窗口 {name} 将其暂缓至 {until}：{reason}。"
            );
            self.say(free_at, Some(run), text);
            free_at = blackout.to;
        }
        let waited = span(started_at - free_at);
        let needs = case.job_at(run.created_at).map(|job| Vec::from_iter(job.needs.iter().map(|it| it.as_str())));
        if let Some(needs) = needs.filter(|needs| !needs.is_empty() && waited.0 >= NOTABLE_WAIT_MS) {
            let needs = some_of(lang, &needs);
            let text = tr!(
                lang,
                "It waited {waited}, for the jobs that it needs ({needs}) and then for an executor.",
                "它等待了 {waited}：先等待所依赖的任务（{needs}），再等待执行器。",
            );
            self.say(free_at, Some(run), text);
        } else if waited.0 >= NOTABLE_WAIT_MS {
            let mut text = tr!(
                lang,
                "It waited {waited} for an executor that was online, had the handler and had a free slot.",
                "它等待了 {waited}，才有在线、具备处理器且有空闲槽位的执行器。",
            );
            let settings = case.job_at(run.created_at).filter(|job| job.steps.is_empty()).map(|job| job.settings(None));
            if let Some(labels) = settings.and_then(Settings::labels) {
                text += &tr!(lang, " The executor needed the labels {labels}.", "执行器还须具备标签 {labels}。");
            }
            if let Some(pool) = settings.and_then(Settings::pool) {
                text += &tr!(lang, " It also needed a permit of the pool {pool}.", "它还需要资源池 {pool} 的许可。");
            }
            if let Some((since, _)) = case.tenures.iter().rfind(|(since, _)| (free_at..started_at).contains(since)) {
                let (admin, since) = (self.admin(*since), self.moment(*since));
                text += &tr!(
                    lang,
                    " Nothing starts without an admin either: {admin} took the job over at {since}.",
                    "此外，{admin}于 {since} 才接管该任务。"
                );
            }
            self.say(free_at, Some(run), text);
        }
    }

    fn attempt(&mut self, run: &Run, step: Option<&Step>, attempt: &Attempt) {
        let (lang, number, shard, shards) = (self.lang, attempt.number, attempt.shard, run.shards);
        let name = match shards {
            _ if let Some(step) = step => attempt_of_step(lang, step, attempt),
            0 | 1 => tr!(lang, "Attempt {number}", "第 {number} 次尝试"),
            _ => tr!(
                lang,
                "Attempt {number} of shard {shard} (of {shards})",
                "分片 {shard}（共 {shards} 个）的第 {number} 次尝试"
            ),
        };
        let (executor, routing) = (quote(&attempt.executor), &attempt.routing);
        let (route, why) = (routing.route, phrases::choice(lang, routing));
        let mut text = match number {
            _ if number == 1 || step.is_some() => {
                tr!(lang, "{name} started on {executor}.", "{name}在 {executor} 上开始。")
            }
            _ => tr!(
                lang,
                "{name}, a retry within the same run, started on {executor}.",
                "{name}（同一次运行内的重试）在 {executor} 上开始。"
            ),
        };
        text += &tr!(lang, " Why there: {why} (route: {route}).", "选中原因：{why}（路由：{route}）。");
        let [considered, passed_over] =
            [some_of(lang, &routing.considered), some_of(lang, &routing.passed_over)].map(|it| quote(&it));
        if !considered.is_empty() {
            text += &tr!(lang, " Considered: {considered}.", "候选：{considered}。");
        }
        if !passed_over.is_empty() {
            text += &tr!(lang, " Passed over: {passed_over}.", "排除：{passed_over}。");
        }
        self.say(attempt.started_at, Some(run), text);

        if let Some(lost_at) = attempt.lost_at.filter(|_| attempt.status != Status::Lost) {
            let text = tr!(
                lang,
                "{name} was declared lost, until its result came late.",
                "{name}曾被判定丢失，后来其结果迟到送达。"
            );
            self.say(lost_at, Some(run), text);
        }
        let took = span(attempt.ended_at.unwrap_or(self.case.now) - attempt.started_at);
        let status = phrases::status(lang, attempt.status);
        let reason = attempt.reason.as_ref().map(|reason| phrases::reason(lang, reason));
        let mut text = match &reason {
            Some(reason) => {
                tr!(lang, "{name} {status} after {took}: {reason}.", "{name}{status}，历时 {took}：{reason}。")
            }
            None => tr!(lang, "{name} {status} after {took}.", "{name}{status}，历时 {took}。"),
        };
        let said = quote(&attempt.message);
        if !said.is_empty() && !reason.is_some_and(|reason| reason.contains(&said)) {
            text += &tr!(lang, " It said: \"{said}\".", "它报告：“{said}”。");
        }
        self.say(attempt.ended_at, Some(run), text);
    }
}
