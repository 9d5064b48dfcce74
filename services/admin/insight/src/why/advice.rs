//! What to do next.

use jetjob_api::{Gap, GapCause, Run, Status};
use jetjob_messages::{Code, tr};
use jetjob_protocol::Timestamp;

use super::case::Teller;

impl Teller<'_> {
    pub fn advise(&mut self, run: &Run) {
        // Until that run gets going, no other can be asked for.
        if let Some(obstacle) = self.obstacle(run).filter(|obstacle| !obstacle.status.has_ended()) {
            return self.advise(obstacle);
        }
        let (case, lang, id, key, app) = (self.case, self.lang, run.id, &self.case.key, &run.app);
        let cure = match run.reason.as_ref().map(|reason| reason.code) {
            None if run.status == Status::Running => {
                tr!(lang, "Follow it: `jetjob run logs {id} -f`", "跟踪日志：`jetjob run logs {id} -f`")
            }
            None => return,
            Some(Code::Killed | Code::Covered | Code::TimedOut) if run.status == Status::Running => tr!(
                lang,
                "If its handler will not stop, declare it lost: `jetjob run kill {id} --force`",
                "如果处理器不肯停止，可判定其丢失：`jetjob run kill {id} --force`",
            ),
            Some(Code::NoExecutor | Code::NoHandler | Code::Offered) => tr!(
                lang,
                "It starts by itself once an executor can take it. See which there are: `jetjob executor list --app {app}`",
                "一旦有执行器可以接收，它就会自动开始。查看执行器：`jetjob executor list --app {app}`",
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
                "See how far it got, and raise `timeout` if it was only slow: `jetjob run logs {id}`",
                "查看它进行到了哪里；如果只是慢，请调高 `timeout`：`jetjob run logs {id}`",
            ),
            Some(Code::HandlerFailed | Code::GaveUp | Code::Deferred | Code::RetryBackoff) => {
                tr!(lang, "Read its log: `jetjob run logs {id}`", "查看日志：`jetjob run logs {id}`")
            }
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
        if is_settled && case.state.is_some() {
            match run.skipped.filter(|ticks| ticks.count > 1) {
                Some(ticks) => self.advise_backfill(ticks.from, ticks.through),
                None => self.advise_rerun(case.due),
            }
        }
    }

    pub fn advise_on_pause(&mut self, gap: &Gap, due: Timestamp) {
        let (lang, key, app) = (self.lang, &self.case.key, self.case.key.app());
        match (gap.until, gap.cause) {
            (Some(_), _) => {}
            (None, GapCause::AppPaused) => {
                self.advice.push(tr!(lang, "To resume: `jetjob app resume {app}`", "恢复：`jetjob app resume {app}`"))
            }
            (None, _) => {
                self.advice.push(tr!(lang, "To resume: `jetjob job resume {key}`", "恢复：`jetjob job resume {key}`"))
            }
        }
        self.advise_rerun(Some(due));
    }

    fn advise_rerun(&mut self, due: Option<Timestamp>) {
        let (lang, key) = (self.lang, &self.case.key);
        self.advice.push(match due.map(|due| self.time(due)) {
            Some(due) => tr!(
                lang,
                "To run this tick now: `jetjob job run {key} --scheduled-at {due}`",
                "立即运行这次触发：`jetjob job run {key} --scheduled-at {due}`",
            ),
            None => tr!(lang, "To run it again: `jetjob job run {key}`", "重新运行：`jetjob job run {key}`"),
        });
    }

    fn advise_backfill(&mut self, from: Timestamp, through: Timestamp) {
        let (lang, key, from, to) = (self.lang, &self.case.key, self.time(from), self.time(through));
        self.advice.push(tr!(
            lang,
            "To run these ticks now: `jetjob job backfill {key} --from {from} --to {to}`",
            "立即补跑这些触发：`jetjob job backfill {key} --from {from} --to {to}`",
        ));
    }
}
