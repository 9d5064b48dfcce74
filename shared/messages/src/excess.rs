//! The ways in which an app takes more than its share, each with its cause and cure.

use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::text::{size, span};
use crate::{Lang, tr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excess {
    Jobs {
        jobs: u64,
        quota: u64,
    },
    RunQuota {
        per_second: u32,
    },
    /// At this rate it would fill an index by itself within `lasts_ms`.
    Runs {
        per_second: u64,
        lasts_ms: i64,
    },
    History {
        through: Timestamp,
    },
    /// An index has put it off, and has its runs up to this time.
    PutOff {
        through: Timestamp,
    },
    /// So many have begun within an hour.
    Alerts {
        most: usize,
    },
    Logs {
        bytes: u64,
        through: Timestamp,
        quota: Option<u64>,
    },
    Waiting {
        job: JobKey,
        runs: u64,
    },
    Executors {
        online: usize,
    },
    Flood(Flood),
}

/// Messages that come far faster than any executor needs to send them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flood {
    StartRequests,
    Results,
    Heartbeats,
}

impl Excess {
    pub fn cause(&self, lang: Lang, app: &str) -> String {
        match self {
            Self::Jobs { jobs, quota } => {
                tr!(
                    lang,
                    "the app {app} has {jobs} jobs, and its quota is {quota}",
                    "应用 {app} 有 {jobs} 个任务，配额为 {quota}"
                )
            }
            Self::RunQuota { per_second } => tr!(
                lang,
                "the app {app} wants more than its quota of {per_second} runs a second, so its runs wait",
                "应用 {app} 的需求超过了每秒 {per_second} 次运行的配额，其运行需要等待"
            ),
            Self::Runs { per_second, lasts_ms } => {
                let lasts = span(*lasts_ms);
                tr!(
                    lang,
                    "the app {app} makes {per_second} runs a second, so its history will last only about {lasts}",
                    "应用 {app} 每秒产生 {per_second} 次运行，其历史只能保留约 {lasts}"
                )
            }
            Self::History { through } => tr!(
                lang,
                "the app {app} has the most history, so its runs from before {through} were removed to make room",
                "应用 {app} 的历史最多，为腾出空间，其 {through} 之前的运行已被删除"
            ),
            Self::PutOff { through } => tr!(
                lang,
                "the app {app} makes runs faster than an index can take them in, so its lists and alerts have reached only {through}",
                "应用 {app} 产生运行的速度超过了索引的处理能力，其列表和告警只更新到 {through}"
            ),
            Self::Alerts { most } => tr!(
                lang,
                "the app {app} has raised {most} alerts within an hour, so further jobs of it get no notice for now",
                "应用 {app} 一小时内已产生 {most} 个告警，其余任务暂时不再单独通知"
            ),
            Self::Logs { bytes, through, quota: None } => {
                let used = size(*bytes);
                tr!(
                    lang,
                    "the app {app} has the most logs, {used}, so its lines from before {through} were removed to make room",
                    "应用 {app} 的日志最多（{used}），为腾出空间，其 {through} 之前的日志已被删除"
                )
            }
            Self::Logs { through, quota: Some(quota), .. } => {
                let quota = size(*quota);
                tr!(
                    lang,
                    "the app {app} logs more than its quota of {quota}, so its lines from before {through} were removed",
                    "应用 {app} 的日志超过了 {quota} 的配额，其 {through} 之前的日志已被删除"
                )
            }
            Self::Waiting { job, runs } => {
                tr!(
                    lang,
                    "the app {app} has {runs} runs of {job} waiting",
                    "应用 {app} 的任务 {job} 有 {runs} 次运行在等待"
                )
            }
            Self::Executors { online } => {
                tr!(lang, "the app {app} has {online} executors online", "应用 {app} 有 {online} 个执行器在线")
            }
            Self::Flood(Flood::StartRequests) => tr!(
                lang,
                "the app {app} sends a flood of start requests that start nothing, so some of its requests are dropped",
                "应用 {app} 发送了大量无效的启动请求，其部分请求已被丢弃"
            ),
            Self::Flood(Flood::Results) => {
                tr!(
                    lang,
                    "the app {app} sends a flood of results that change nothing",
                    "应用 {app} 发送了大量无效的结果"
                )
            }
            Self::Flood(Flood::Heartbeats) => {
                tr!(lang, "the app {app} sends a flood of heartbeats", "应用 {app} 发送了过多的心跳")
            }
        }
    }

    /// The cause, to stand by itself.
    pub fn sentence(&self, lang: Lang, app: &str) -> String {
        let cause = self.cause(lang, app).replacen("the app", "The app", 1);
        tr!(lang, "{cause}.", "{cause}。")
    }

    pub fn cure(&self, lang: Lang, app: &str) -> String {
        match self {
            Self::Jobs { .. } => tr!(
                lang,
                "Delete jobs, or have an administrator raise the quota with `jetjob app quota {app} --jobs N`.",
                "请删除任务，或请管理员用 `jetjob app quota {app} --jobs N` 调高配额。"
            ),
            Self::RunQuota { .. } => tr!(
                lang,
                "Run its jobs less often, or have an administrator raise the quota with `jetjob app quota {app} --runs-per-second N`.",
                "请降低任务频率，或请管理员用 `jetjob app quota {app} --runs-per-second N` 调高配额。"
            ),
            Self::Runs { .. } | Self::History { .. } => tr!(
                lang,
                "Run its jobs less often, or raise --index-megabytes. If this rate is intended, an administrator allows it with `jetjob app quota {app} --runs-per-second N`.",
                "请降低任务频率，或调高 --index-megabytes。如属预期，管理员可用 `jetjob app quota {app} --runs-per-second N` 允许该速率。"
            ),
            Self::PutOff { .. } => tr!(
                lang,
                "They catch up once it is calmer. Find why so many of its runs fail or are skipped, or run its jobs less often.",
                "负载回落后会自动补齐。请查明大量运行失败或被跳过的原因，或降低任务频率。"
            ),
            Self::Alerts { .. } => tr!(
                lang,
                "`jetjob run list {app} --unresolved` has all of its failures.",
                "`jetjob run list {app} --unresolved` 会列出它的全部失败。"
            ),
            Self::Logs { quota: None, .. } => {
                tr!(
                    lang,
                    "Have its handlers log less, or raise --log-megabytes.",
                    "请减少处理器的日志，或调高 --log-megabytes。"
                )
            }
            Self::Logs { quota: Some(_), .. } => tr!(
                lang,
                "Have its handlers log less, or have an administrator raise the quota with `jetjob app quota {app} --log-megabytes N`.",
                "请减少处理器的日志，或请管理员用 `jetjob app quota {app} --log-megabytes N` 调高配额。"
            ),
            Self::Waiting { job, .. } => tr!(
                lang,
                "Add executors, or lower the job's max_waiting. `jetjob run kill --all --job {job} --status waiting` drops those runs.",
                "请增加执行器，或调低任务的 max_waiting。`jetjob run kill --all --job {job} --status waiting` 可丢弃这些运行。"
            ),
            Self::Executors { .. } => tr!(
                lang,
                "Fewer executors with more slots cost every admin less. If it needs them, say so with `jetjob app set {app} --min-executors N`.",
                "用更少的执行器、每个配更多槽位，可以减轻所有调度节点的负担。如确有需要，请用 `jetjob app set {app} --min-executors N` 声明。"
            ),
            Self::Flood(_) => tr!(
                lang,
                "One of its executors does not follow the protocol. Find it in NATS's list of connections, and stop it.",
                "它的某个执行器没有遵守协议。请在 NATS 的连接列表中找到并停止它。"
            ),
        }
    }
}
