//! What to do next.

use jetjob_api::{Cause, Gap, GapCause, Resolution, Role, Run, Status, Step};
use jetjob_messages::{Code, Reason, Why, tr};
use jetjob_protocol::Timestamp;

use super::case::Teller;

impl Teller<'_> {
    pub fn advise(&mut self, run: &Run) {
        // Until that run gets going, no other can be asked for.
        if let Some(obstacle) = self.obstacle(run).filter(|obstacle| !obstacle.status.has_ended()) {
            return self.advise(obstacle);
        }
        let (case, lang, id, key) = (self.case, self.lang, run.id, &self.case.key);
        let is_cause = |step: &&Step| step.reason.as_ref().map(|it| it.code) == run.reason.as_ref().map(|it| it.code);
        let step = run.deciding_step().filter(|_| run.status.has_ended()).or_else(|| run.steps.iter().find(is_cause));
        let app = step.and_then(|step| step.app.as_ref()).unwrap_or(&run.app);
        let log = step
            .filter(|step| step.reason.is_some())
            .map_or(id.to_string(), |step| format!("{id} --step {}", step.name));
        for Step { name, .. } in
            run.steps.iter().filter(|step| step.reason.as_ref().is_some_and(|it| it.code == Code::Approval))
        {
            self.offer(tr!(lang, "To approve {name}", "批准 {name}"), &format!("run approve {id} {name}"));
        }
        let cure = match run.reason.as_ref().map(|reason| reason.code) {
            None if run.status == Status::Running => {
                tr!(lang, "Follow it: `jetjob run logs {id} -f`", "跟踪日志：`jetjob run logs {id} -f`")
            }
            None => return,
            Some(Code::Killed | Code::Covered | Code::TimedOut) if run.status == Status::Running => {
                let purpose =
                    tr!(lang, "If its handler will not stop, declare it lost", "如果处理器不肯停止，可判定其丢失");
                return self.offer(purpose, &format!("run kill {id} --force"));
            }
            Some(Code::ExecutorSilent) if run.status == Status::Running => tr!(
                lang,
                "Unless its executor comes back, the attempt is lost and `retries` decides what follows. See which there are: `jetjob executor list --app {app}`",
                "除非执行器恢复，否则该尝试会被判定丢失，之后由 `retries` 决定是否重试。查看执行器：`jetjob executor list --app {app}`",
            ),
            Some(Code::NoExecutor | Code::NoHandler | Code::NoLabel | Code::Offered) => tr!(
                lang,
                "It starts by itself once an executor can take it. See which there are: `jetjob executor list --app {app}`",
                "一旦有执行器可以接收，它就会自动开始。查看执行器：`jetjob executor list --app {app}`",
            ),
            Some(Code::Pool) => tr!(
                lang,
                "It starts by itself once it has a permit. See who holds them: `jetjob pool list`",
                "获得许可后它会自动开始。查看持有者：`jetjob pool list`",
            ),
            Some(Code::Blackout) if run.status == Status::Waiting => tr!(
                lang,
                "It starts by itself when the blackout ends. See which there are: `jetjob blackout list`",
                "封网窗口结束后它会自动开始。查看封网窗口：`jetjob blackout list`",
            ),
            // It was meant not to run, and may have a run on another day or in another scheduler.
            Some(Code::Holiday | Code::Shadow) => return,
            Some(Code::CalendarEnded) => tr!(
                lang,
                "Extend the calendar first, with `jetjob calendar import`.",
                "请先用 `jetjob calendar import` 延长日历。",
            ),
            Some(Code::ExecutorsBusy) => {
                tr!(lang, "Add an executor, or raise their concurrency.", "请增加执行器，或调高其并发数。")
            }
            Some(Code::EarlierRun | Code::StillRunning | Code::TooManyWaiting | Code::Covered) => tr!(
                lang,
                "See what holds the job up: `jetjob run list {key}`. If runs may overlap, set `overlap: parallel`.",
                "查看是什么阻塞了任务：`jetjob run list {key}`。如果允许重叠，可设置 `overlap: parallel`。",
            ),
            Some(Code::TimedOut) => tr!(
                lang,
                "See how far it got, and raise `timeout` if it was only slow: `jetjob run logs {log}`",
                "查看它进行到了哪里；如果只是慢，请调高 `timeout`：`jetjob run logs {log}`",
            ),
            Some(Code::HandlerFailed | Code::GaveUp | Code::Deferred | Code::RetryBackoff) => {
                tr!(lang, "Read its log: `jetjob run logs {log}`", "查看日志：`jetjob run logs {log}`")
            }
            Some(Code::Needs) => match run.reason.as_ref().map(Reason::why) {
                Some(Why::Needs { job, .. }) => tr!(
                    lang,
                    "It starts by itself once that has succeeded. See what holds that up: `jetjob why {job}`",
                    "所依赖的运行成功后，它会自动开始。查看原因：`jetjob why {job}`",
                ),
                _ => String::new(),
            },
            Some(Code::Interrupted) if run.status == Status::Lost => tr!(
                lang,
                "Give its executor a longer --grace, and let the handler stop when it is told to. It may have done some or all of its work.",
                "请调高执行器的 --grace，并让处理器在收到通知时停止。它可能已完成部分或全部工作。",
            ),
            Some(Code::Interrupted) => tr!(lang, "Give its executor a longer --grace.", "请调高执行器的 --grace。"),
            _ if run.status == Status::Lost => tr!(
                lang,
                "It may have done some or all of its work, or may still be at it. Check that before you run it again.",
                "它可能已完成部分或全部工作，也可能仍在运行。重新运行前请先确认。",
            ),
            Some(Code::Misfire) => tr!(
                lang,
                "To make up for such ticks unasked, set `misfire: fire_all`. A second admin makes them rarer.",
                "如需自动补偿这类触发，请设置 `misfire: fire_all`。多运行一个调度节点可减少这种情况。",
            ),
            Some(_) => String::new(),
        };
        self.advice.extend(Some(cure).filter(|cure| !cure.is_empty()));
        let is_settled =
            case.subjects.iter().chain([run]).all(|run| run.status.has_ended() && run.status != Status::Succeeded);
        if is_settled && case.state.is_some() && matches!(run.resolution, None | Some(Resolution::MadeUp { .. })) {
            self.advise_rerun(run);
        }
    }

    fn advise_rerun(&mut self, run: &Run) {
        let (lang, key, id) = (self.lang, &self.case.key, run.id);
        let may_have_run =
            run.reason.as_ref().is_some_and(|it| matches!(it.code, Code::HistoryLost | Code::AlreadyRan));
        let is_trimmed = run.warnings.iter().any(|warning| warning.code == Code::Trimmed);
        match (run.skipped.filter(|ticks| ticks.count > 1), self.case.due) {
            (Some(_), Some(due)) if may_have_run => self.offer(
                tr!(lang, "If you find that this tick did not run", "如果确认这次触发没有运行过"),
                &format!("job run {key} --scheduled-at {} --force", self.time(due)),
            ),
            (Some(ticks), _) => {
                let (from, to) = (self.time(ticks.from), self.time(ticks.through));
                let purpose = tr!(lang, "To run these ticks now", "立即补跑这些触发");
                let flag = if run.cause == Cause::Backfill { " --before-created" } else { "" };
                self.offer(purpose, &format!("job backfill {key} --from {from} --to {to}{flag}"));
            }
            (None, Some(due)) if is_trimmed && !matches!(run.cause, Cause::Parent | Cause::Task) => {
                self.advise_tick(due)
            }
            _ if is_trimmed => {}
            _ if may_have_run => {
                self.offer(
                    tr!(lang, "If you find that it did not run", "如果确认它没有运行过"),
                    &format!("run rerun {id} --force"),
                );
            }
            _ if !run.steps.is_empty() => {
                self.offer(tr!(lang, "To run the steps that are left", "续跑剩余的步骤"), &format!("run resume {id}"));
            }
            _ => self.offer(tr!(lang, "To run it again as it was", "按原样重跑"), &format!("run rerun {id}")),
        }
    }

    pub fn advise_on_pause(&mut self, gap: &Gap, due: Timestamp) {
        let (key, purpose) = (&self.case.key, tr!(self.lang, "To resume", "恢复"));
        match (gap.until, gap.cause) {
            (Some(_), _) => {}
            (None, GapCause::AppPaused) => self.offer(purpose, &format!("app resume {}", key.app())),
            (None, _) => self.offer(purpose, &format!("job resume {key}")),
        }
        self.advise_tick(due);
    }

    fn advise_tick(&mut self, due: Timestamp) {
        let command = format!("job run {} --scheduled-at {}", self.case.key, self.time(due));
        self.offer(tr!(self.lang, "To run this tick now", "立即运行这次触发"), &command);
    }

    /// A command that changes something. Only an operator is given it.
    pub fn offer(&mut self, purpose: String, command: &str) {
        let (lang, app) = (self.lang, self.case.key.app());
        self.advice.push(match self.case.role >= Role::Operator {
            true => tr!(lang, "{purpose}: `jetjob {command}`", "{purpose}：`jetjob {command}`"),
            false => tr!(lang, "{purpose}: ask an operator of {app}.", "{purpose}：请联系 {app} 的操作员。"),
        });
    }
}
