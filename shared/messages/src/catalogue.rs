//! The English and Chinese text of every reason.
//!
//! The names of a job's settings and their values stay as the user writes them.

use jetjob_protocol::{Language, Period, SmolStr};

use crate::code::Code;
use crate::lang::Lang;
use crate::selection::{Choice, PassedOver, Selection};
use crate::status::Status;
use crate::text::size;
use crate::tr;
use crate::why::{Hint, Why};

impl Why {
    pub fn text(&self, lang: Lang) -> String {
        match self {
            Self::NotStarted => {
                tr!(lang, "it needs its turn, or an executor to take it", "尚未轮到它，或尚无执行器领取")
            }
            Self::OnOffer => {
                tr!(lang, "on offer, and no executor has asked to start it yet", "已下发，尚无执行器请求启动")
            }
            Self::EarlierRun { run, overlap } => tr!(
                lang,
                "run {run} has not ended, and overlap is {overlap}",
                "运行 {run} 尚未结束，且 overlap 为 {overlap}"
            ),
            Self::ChosenIsAbsent { executor, handler } => tr!(
                lang,
                "executor {executor} is not online, or lacks the handler {handler}",
                "执行器 {executor} 不在线，或没有处理器 {handler}"
            ),
            Self::NoneCanWork { app, executor, problem } => tr!(
                lang,
                "no executor of app {app} can work; {executor}: {problem}",
                "应用 {app} 的执行器都无法工作；{executor}：{problem}"
            ),
            Self::NoneOnline { app, hint } => {
                let hint = hint_text(lang, hint.as_ref());
                tr!(lang, "no executor of app {app} is online{hint}", "应用 {app} 没有在线的执行器{hint}")
            }
            Self::NoHandler { app, handler, hint } => {
                let hint = hint_text(lang, hint.as_ref());
                tr!(
                    lang,
                    "no online executor of app {app} has the handler {handler}{hint}",
                    "应用 {app} 的在线执行器都没有处理器 {handler}{hint}"
                )
            }
            Self::BusyWithThisJob => tr!(lang, "every executor is busy with this job", "每个执行器都在运行该任务"),
            Self::NoFreeSlot => tr!(lang, "no executor has a free slot", "所有执行器都没有空闲的槽位"),
            Self::RetryDue { at } => tr!(lang, "the next attempt is due at {at}", "下一次尝试将于 {at} 开始"),
            Self::RerunInLine { ahead } => tr!(
                lang,
                "reruns start one by one as the job has room, and {ahead} are ahead of it",
                "重跑会在任务有空位时逐个开始，它前面还有 {ahead} 个"
            ),
            Self::NotHeardFrom { executor, silent_ms, lost_in_ms, has_shut_down } => {
                let (silence, lost_in) = (Period(*silent_ms), Period(*lost_in_ms));
                let state = match has_shut_down {
                    true => tr!(lang, "shut down {silence} ago with no result", "已于 {silence} 前关闭，没有发回结果"),
                    false => tr!(lang, "has been silent for {silence}", "已失联 {silence}"),
                };
                tr!(
                    lang,
                    "executor {executor} {state}, and the attempt will be declared lost in {lost_in}",
                    "执行器 {executor} {state}，该尝试将在 {lost_in} 后被判定丢失"
                )
            }
            Self::HandlerFailed { said } => with_said(lang, tr!(lang, "the handler failed", "处理器报告失败"), said),
            Self::GaveUp { said } => with_said(lang, tr!(lang, "the handler gave up", "处理器已放弃，不再重试"), said),
            Self::Deferred { said } => {
                with_said(lang, tr!(lang, "the handler asked to be tried later", "处理器要求稍后再试"), said)
            }
            Self::CancelledOnExecutor { said } => {
                with_said(lang, tr!(lang, "it was cancelled on its executor", "已在执行器上被取消"), said)
            }
            Self::TimedOut => tr!(lang, "it ran past its timeout", "运行时间超过了超时时间"),
            Self::Overdue => tr!(lang, "the timeout has passed", "已超过超时时间"),
            Self::Interrupted => {
                tr!(lang, "its executor shut down, and the grace period ran out", "执行器已关闭，且宽限期已过")
            }
            Self::InterruptedAfter { executor, grace_ms } => {
                let grace = Period(*grace_ms);
                tr!(
                    lang,
                    "executor {executor} shut down, and its grace period of {grace} ran out",
                    "执行器 {executor} 已关闭，且 {grace} 的宽限期已过"
                )
            }
            Self::ShutDown { executor, grace_ms } => {
                let grace =
                    grace_ms.map(Period).map(|grace| tr!(lang, " of {grace}", "（{grace}）")).unwrap_or_default();
                tr!(
                    lang,
                    "executor {executor} shut down with a grace period{grace}, and the handler had not stopped when it left",
                    "执行器 {executor} 已关闭并给出宽限期{grace}，但它退出时处理器仍未停止"
                )
            }
            Self::Disconnected => tr!(
                lang,
                "its executor lost NATS, and on_disconnect is cancel",
                "执行器与 NATS 断开了连接，且 on_disconnect 为 cancel"
            ),
            Self::Killed { by } => tr!(lang, "killed by {by}", "已被 {by} 终止"),
            Self::KilledByForce { executor, by } => tr!(
                lang,
                "executor {executor} may still be running it: {by} killed it by force",
                "已被 {by} 强制终止，执行器 {executor} 可能仍在运行它"
            ),
            Self::CoveredByRun { run } => tr!(
                lang,
                "covered by run {run}, as overlap is cover_early",
                "因 overlap 为 cover_early，已被运行 {run} 覆盖"
            ),
            Self::ExecutorSilent { executor, silent_ms } => {
                let silence = Period(*silent_ms);
                tr!(lang, "executor {executor} was silent for {silence}", "执行器 {executor} 已失联 {silence}")
            }
            Self::ExecutorReplaced { executor } => tr!(
                lang,
                "executor {executor} died, and another took over its data directory",
                "执行器 {executor} 已退出，其数据目录已由另一个执行器接管"
            ),
            Self::ExecutorDropped { executor } => tr!(
                lang,
                "executor {executor} no longer holds it, and sent no result",
                "执行器 {executor} 不再持有它，也没有发回结果"
            ),
            Self::ResultUnreadable { executor, problem } => tr!(
                lang,
                "executor {executor} no longer holds it, and a result came that could not be read: {problem}",
                "执行器 {executor} 不再持有它，且收到了一份无法解析的结果：{problem}"
            ),
            Self::BackfillStopped { by } => tr!(lang, "{by} stopped the backfill", "{by} 停止了补跑"),
            Self::JobDeleted => tr!(lang, "the job was deleted", "任务已被删除"),
            Self::RunInLostHistory => tr!(
                lang,
                "the store lost part of the journal, so this may have run already",
                "存储丢失了部分记录，因此它可能已经运行过"
            ),
            Self::MisfireSkip { late_ms } => misfire(lang, *late_ms, "skip"),
            Self::MisfireFireOnce { late_ms } => misfire(
                lang,
                *late_ms,
                &tr!(lang, "fire_once, which runs only the latest", "fire_once，只补跑最近的一次"),
            ),
            Self::MisfireFireAll { late_ms, most } => misfire(
                lang,
                *late_ms,
                &tr!(lang, "fire_all, which runs only the latest {most}", "fire_all，只补跑最近的 {most} 次"),
            ),
            Self::TooManyWaiting { most, waiting } => tr!(
                lang,
                "max_waiting is {most}, with {waiting} waiting already",
                "max_waiting 为 {most}，已有 {waiting} 次运行在等待"
            ),
            Self::CatchingUp => tr!(
                lang,
                "missed ticks were still being made up for, and no more could wait",
                "错过的触发仍在补跑，无法再排队等待"
            ),
            Self::StillRunning { run } => tr!(
                lang,
                "run {run} had not ended, and overlap is discard_later",
                "运行 {run} 当时尚未结束，且 overlap 为 discard_later"
            ),
            Self::CoveredByTick => tr!(
                lang,
                "a later tick was already due, and overlap is cover_early",
                "更晚的触发时间已到，且 overlap 为 cover_early"
            ),
            Self::JobPaused => tr!(lang, "the job was paused before their turn came", "轮到它们之前，任务已被暂停"),
            Self::AppPaused => tr!(lang, "the app was paused before their turn came", "轮到它们之前，应用已被暂停"),
            Self::ClockSetBack => tr!(
                lang,
                "these times had passed before the clock was set back, and no tick runs twice",
                "这些时间在时钟回拨之前已经过去，而同一触发时间不会运行两次"
            ),
            Self::TicksInLostHistory => tr!(
                lang,
                "the store lost part of the journal, so these ticks may have run already",
                "存储丢失了部分记录，因此这些触发可能已经运行过"
            ),
            Self::ChainTooLong { most } => tr!(
                lang,
                "it has over {most} ancestors: look for a cycle",
                "它的上游任务超过了 {most} 层：请检查是否存在循环"
            ),
            Self::JobNotFound { job } => tr!(lang, "there is no job {job}", "任务 {job} 不存在"),
            Self::RequestInLostHistory => tr!(
                lang,
                "the store lost part of the journal, so this request may have been carried out already",
                "存储丢失了部分记录，因此该请求可能已经执行过"
            ),
            Self::IndexBehind => tr!(
                lang,
                "the index of the admin that was asked is too far behind to tell whether this has run; try again",
                "收到请求的调度节点的索引落后太多，无法判断它是否运行过；请重试"
            ),
            Self::AlreadyEnded => tr!(lang, "the run has already ended", "该运行已经结束"),
            Self::AlreadyEndedAs { status } => {
                let outcome = status.text(lang);
                tr!(lang, "the run has already ended, as {status}", "该运行已经结束：{outcome}")
            }
            Self::NotATick { job, due, next } => {
                let hint =
                    next.map(|next| tr!(lang, " (the next is {next})", "（下一个是 {next}）")).unwrap_or_default();
                unless_forced(
                    lang,
                    tr!(lang, "{due} is not a due time of {job}{hint}", "{due} 不是 {job} 的触发时间{hint}"),
                )
            }
            Self::NotDueYet { due } => {
                unless_forced(lang, tr!(lang, "the tick at {due} has not fired yet", "{due} 的触发尚未发生"))
            }
            Self::TickHasRun { due } => {
                unless_forced(lang, tr!(lang, "the tick at {due} already has a run", "{due} 的触发已有一次运行"))
            }
            Self::TickMayHaveRun { due } => unless_forced(
                lang,
                tr!(
                    lang,
                    "the tick at {due} already has a run, or is too old to tell",
                    "{due} 的触发已有一次运行，或因时间太久而无法判断"
                ),
            ),
            Self::ParentGaveRun { run } => unless_forced(
                lang,
                tr!(lang, "its parent has given it run {run} for that time", "父任务已为该时间启动了它的运行 {run}"),
            ),
            Self::WorkUnderWay { run } => {
                tr!(
                    lang,
                    "run {run} is for the same work, and has not ended",
                    "运行 {run} 做的是同一项工作，且尚未结束"
                )
            }
            Self::WorkDone { run } => tr!(
                lang,
                "run {run} has done this work; only force does it again",
                "运行 {run} 已完成这项工作；只有强制运行才会再做一次"
            ),
            Self::SeveralTicks { count } => tr!(
                lang,
                "this record stands for {count} ticks, so a backfill runs them",
                "这条记录代表 {count} 次触发，请用补跑来运行它们"
            ),
            Self::OnlyOutcomeKept => tr!(
                lang,
                "only the run's outcome is still on record, so run the job by hand",
                "该运行只剩结果有记录，请手动运行任务"
            ),
            Self::TooManyFailed { most } => tr!(
                lang,
                "more than {most} ticks of that range failed; give a shorter one",
                "该范围内失败的触发超过 {most} 次，请缩小范围"
            ),
            Self::TooManyReruns { most } => {
                tr!(lang, "{most} reruns of the job are in line already", "该任务已有 {most} 个重跑在排队")
            }
            Self::LogMisplaced { came, belongs } => tr!(
                lang,
                "its executor sent log lines to {came}, and they are read from {belongs} alone",
                "执行器把日志发到了 {came}，而日志只从 {belongs} 读取"
            ),
            Self::NoDueTimes { job } => {
                tr!(lang, "{job} has no fixed due times to fill in", "{job} 没有可补跑的固定触发时间")
            }
            Self::TooManyTicks { ticks, room } => tr!(
                lang,
                "the range has {ticks} ticks with no run, and the backlog has room for {room}: split it",
                "该范围内有 {ticks} 次触发没有运行，而补跑队列只能再容纳 {room} 次：请拆分范围"
            ),
            Self::TooManyGaps { most } => tr!(
                lang,
                "the range has over {most} stretches of skipped or failed ticks: split it",
                "该范围内被跳过或失败的触发超过了 {most} 段：请拆分范围"
            ),
            Self::ShardIgnored => tr!(
                lang,
                "the handler never read its shard index, so each shard may have done all of the work",
                "处理器从未读取分片序号，每个分片都可能做了全部工作"
            ),
            Self::OverRunQuota { app, per_second } => tr!(
                lang,
                "the app {app} is at its quota of {per_second} runs a second",
                "应用 {app} 已达到每秒 {per_second} 次运行的配额"
            ),
            Self::TakesTooMuch { app, excess } => excess.cause(lang, app),
            Self::LogPastRetention { retention } => {
                tr!(
                    lang,
                    "the log is gone, since logs are kept for {retention}",
                    "日志已删除，因为日志只保留 {retention}"
                )
            }
            Self::LogCut { app, through, quota: None } => tr!(
                lang,
                "any lines from before {through} are gone: the space for logs was full, and the app {app} had the most",
                "{through} 之前的日志已删除：日志空间已满，而应用 {app} 占用最多"
            ),
            Self::LogCut { app, through, quota: Some(quota) } => {
                let quota = size(*quota);
                tr!(
                    lang,
                    "any lines from before {through} are gone: the logs of the app {app} were over its quota of {quota}",
                    "{through} 之前的日志已删除：应用 {app} 的日志超过了 {quota} 的配额"
                )
            }
            Self::LogDropped { through } => tr!(
                lang,
                "any lines from before {through} are gone: NATS dropped the oldest logs to stay within their limits",
                "{through} 之前的日志已删除：NATS 为了不超过上限，丢弃了最早的日志"
            ),
            Self::StillLoading => tr!(
                lang,
                "this admin is still loading older runs, so it shows only recent ones",
                "此调度节点仍在加载较早的运行，目前只显示最近的运行"
            ),
            Self::Trimmed { said } => {
                let last = if said.is_empty() {
                    String::new()
                } else {
                    tr!(lang, "; the last one reported: {said}", "；最后一次报告：{said}")
                };
                tr!(lang, "the record of its attempts is past retention{last}", "其各次尝试的记录已超过保留期{last}")
            }
            Self::Needs { job, unmet } => unmet.text(lang, job),
            Self::Step(why) => why.text(lang),
            Self::Rule(why) => why.text(lang),
            Self::InStep { step, why } => {
                let why = why.text(lang);
                tr!(lang, "step {step}: {why}", "步骤 {step}：{why}")
            }
            Self::InItem { item, why } => {
                let why = why.text(lang);
                tr!(lang, "item {item}: {why}", "条目 {item}：{why}")
            }
            Self::InShard { shard, why } => {
                let why = why.text(lang);
                tr!(lang, "shard {shard}: {why}", "分片 {shard}：{why}")
            }
            Self::StillRuns { executor, why } => {
                let why = why.text(lang);
                tr!(
                    lang,
                    "{why}; {executor} was told to stop it, and it still runs",
                    "{why}；已通知 {executor} 停止，但它仍在运行"
                )
            }
            Self::Prose { code, message } => {
                let meaning = chinese_meaning(*code);
                tr!(lang, "{message}", "{meaning}（{message}）")
            }
        }
    }
}

/// In English, a handler's own message takes the place of ours.
fn with_said(lang: Lang, ours: String, said: &str) -> String {
    if said.is_empty() { ours } else { tr!(lang, "{said}", "{ours}：{said}") }
}

fn misfire(lang: Lang, late_ms: i64, policy: &str) -> String {
    let late = Period(late_ms);
    tr!(
        lang,
        "missed by {late}, more than misfire_after; the misfire policy is {policy}",
        "错过了 {late}，超过 misfire_after；misfire 策略为 {policy}"
    )
}

fn unless_forced(lang: Lang, why: String) -> String {
    tr!(lang, "{why}; force runs it anyway, under a key of its own", "{why}；使用 force 仍可运行，并会得到单独的幂等键")
}

fn hint_text(lang: Lang, hint: Option<&Hint>) -> String {
    match hint {
        None => String::new(),
        Some(Hint::DidYouMean(near)) => tr!(lang, "; did you mean {near}?", "；是否想写 {near}？"),
        Some(Hint::HowToRun(language)) => {
            let english = language.how_to_run();
            match Language::ALL.contains(language) {
                true => tr!(lang, "; {english}", "；请用 --allow-scripts 启动一个执行器"),
                false => tr!(lang, "; {english}", "；只有通过桥接接入的 XXL-JOB 执行器能运行该语言"),
            }
        }
    }
}

/// For a reason that came as English text, the code is all that can be translated.
fn chinese_meaning(code: Code) -> &'static str {
    match code {
        Code::Offered => "已下发，尚无执行器领取",
        Code::EarlierRun => "上一次运行尚未结束",
        Code::NoExecutor => "没有可用的执行器",
        Code::NoHandler => "在线的执行器都没有该处理器",
        Code::ExecutorsBusy => "执行器都在忙",
        Code::RetryBackoff => "等待下一次重试",
        Code::HandlerFailed => "处理器报告失败",
        Code::GaveUp => "处理器放弃，不再重试",
        Code::Deferred => "处理器要求稍后再试",
        Code::TimedOut => "超过了超时时间",
        Code::Killed => "被人工终止",
        Code::Covered => "被之后的运行覆盖",
        Code::Interrupted => "执行器关闭时被中断",
        Code::Disconnected => "执行器与 NATS 断开后停止了它",
        Code::ExecutorSilent => "执行器失联",
        Code::ExecutorReplaced => "执行器已重启",
        Code::ExecutorDropped => "执行器不再持有它",
        Code::JobDeleted => "任务已删除",
        Code::HistoryLost => "NATS 丢失了部分记录，可能已运行过",
        Code::Misfire => "错过了触发时间",
        Code::TooManyWaiting => "等待中的运行过多",
        Code::StillRunning => "上一次运行仍在进行",
        Code::JobNotFound => "任务不存在",
        Code::AlreadyRan => "该触发时间已运行过",
        Code::Paused => "已暂停",
        Code::ChainTooLong => "子任务链过长",
        _ => "请求被拒绝",
    }
}

impl Status {
    /// Completes "the run ...".
    pub fn text(self, lang: Lang) -> String {
        match self {
            Self::Waiting => tr!(lang, "is waiting", "正在等待"),
            Self::Running => tr!(lang, "is running", "正在进行"),
            Self::Succeeded => tr!(lang, "succeeded", "成功"),
            Self::Failed => tr!(lang, "failed", "失败"),
            Self::TimedOut => tr!(lang, "timed out", "超时"),
            Self::Cancelled => tr!(lang, "was cancelled", "已取消"),
            Self::Lost => tr!(lang, "was lost", "已丢失"),
            Self::Skipped => tr!(lang, "was skipped", "被跳过"),
        }
    }
}

impl Choice {
    pub fn text(&self, lang: Lang) -> String {
        match self {
            Self::ByHand => tr!(lang, "chosen by hand", "手动指定"),
            Self::AskedFirst => tr!(lang, "asked first", "最先领取"),
            Self::FirstByName => tr!(lang, "first by name", "按名称排第一"),
            Self::LastByName => tr!(lang, "last by name", "按名称排最后"),
            Self::FirstOnline => tr!(lang, "first by name of those that are online", "在线执行器中按名称排第一"),
            Self::Random => tr!(lang, "picked at random", "随机选出"),
            Self::NextInTurn => tr!(lang, "next in turn", "轮到了它"),
            Self::HighestHash => tr!(lang, "highest hash of job and executor", "任务与执行器的哈希值最大"),
            Self::LeastOftenUsed => tr!(lang, "used least often by this job", "被该任务使用得最少"),
            Self::LongestUnused => tr!(lang, "unused for longest by this job", "最久未被该任务使用"),
            Self::FirstIdle => {
                tr!(lang, "first by name that was not busy with this job", "未在运行该任务的执行器中按名称排第一")
            }
            Self::FewestShards => tr!(lang, "had the fewest shards of this run", "持有本次运行的分片最少"),
            Self::AsBefore => tr!(lang, "had this shard in the run that is repeated", "在被重跑的运行中持有该分片"),
            Self::NotOnRecord => tr!(lang, "not on record", "没有记录"),
            Self::Prose(text) => text.clone(),
        }
    }
}

impl Selection {
    pub fn considered_text(&self, lang: Lang) -> Vec<SmolStr> {
        self.considered.iter().cloned().chain(and_more(lang, self.more_considered).map(Into::into)).collect()
    }

    pub fn passed_over_text(&self, lang: Lang) -> Vec<String> {
        let text = |executor: &PassedOver| match executor {
            PassedOver::LacksHandler(name) => tr!(lang, "{name}: lacks the handler", "{name}：没有该处理器"),
            PassedOver::RunsNoSteps(name) => {
                tr!(lang, "{name}: too old to run steps", "{name}：版本过旧，无法运行步骤")
            }
            PassedOver::ReadsNoSecrets(name) => tr!(lang, "{name}: reads no secrets", "{name}：无法读取密钥"),
            PassedOver::LacksLabels(name, labels) => tr!(lang, "{name}: lacks {labels}", "{name}：缺少 {labels}"),
            PassedOver::Reserved(name) => tr!(lang, "{name}: reserved", "{name}：专用"),
            PassedOver::OtherSide(name) if self.is_canary => tr!(lang, "{name}: no canary", "{name}：不是灰度执行器"),
            PassedOver::OtherSide(name) => tr!(lang, "{name}: a canary", "{name}：是灰度执行器"),
            PassedOver::NotChosen(name) => tr!(lang, "{name}: not the one chosen", "{name}：不是指定的执行器"),
            PassedOver::Draining(name) => tr!(lang, "{name}: draining", "{name}：不再接收新的运行"),
            PassedOver::Offline(name) => tr!(lang, "{name}: offline", "{name}：离线"),
            PassedOver::Problem(name, problem) => tr!(lang, "{name}: {problem}", "{name}：{problem}"),
            PassedOver::Prose(text) => text.clone(),
        };
        self.passed_over.iter().map(text).chain(and_more(lang, self.more_passed_over)).collect()
    }
}

fn and_more(lang: Lang, more: usize) -> Option<String> {
    (more > 0).then(|| tr!(lang, "and {more} more", "及另外 {more} 个"))
}
