//! The pieces of sentences for people, in English and Chinese.

use crate::{Routing, Run, Status};
use jetjob_job::Route;
use jetjob_messages::{Code, Lang, Reason, quote, tr};

/// Completes "the run ...".
pub fn status(lang: Lang, status: Status) -> String {
    match status {
        Status::Waiting => tr!(lang, "is waiting", "正在等待"),
        Status::Running => tr!(lang, "is running", "正在运行"),
        Status::Succeeded => tr!(lang, "succeeded", "成功"),
        Status::Failed => tr!(lang, "failed", "失败"),
        Status::TimedOut => tr!(lang, "timed out", "超时"),
        Status::Cancelled => tr!(lang, "was cancelled", "已取消"),
        Status::Lost => tr!(lang, "was lost", "已丢失"),
        Status::Skipped => tr!(lang, "was skipped", "被跳过"),
    }
}

/// The run's status, with its reason.
pub fn outcome(lang: Lang, run: &Run) -> String {
    let status = status(lang, run.status);
    match run.reason.as_ref().map(|it| reason(lang, it)) {
        Some(reason) => tr!(lang, "{status}: {reason}", "{status}：{reason}"),
        None => status,
    }
}

/// Why an executor got an attempt.
pub fn choice(lang: Lang, routing: &Routing) -> String {
    let meaning = match routing.route {
        _ if routing.why == "chosen by hand" => "手动指定",
        Route::Queue => "最先领取",
        Route::First | Route::Failover => "在线执行器中按名称排第一",
        Route::Last => "按名称排最后",
        Route::Round => "轮到了它",
        Route::Random => "随机选出",
        Route::ConsistentHash => "一致性哈希指向它",
        Route::LeastFrequentlyUsed => "被该任务使用得最少",
        Route::LeastRecentlyUsed => "最久未被该任务使用",
        Route::Busyover => "第一个未在运行该任务的执行器",
        Route::ShardingBroadcast => "持有本次运行的分片最少",
    };
    let detail = quote(&routing.why);
    tr!(lang, "{detail}", "{meaning}")
}

/// The journal's details are English, so in Chinese they follow the meaning of the code.
pub fn reason(lang: Lang, reason: &Reason) -> String {
    let meaning = match reason.code {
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
    };
    let detail = quote(&reason.message);
    tr!(lang, "{detail}", "{meaning}（{detail}）")
}
