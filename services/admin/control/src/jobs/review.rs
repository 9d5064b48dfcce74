//! Findings about one job. Saving it returns them as warnings.

use std::sync::Arc;

use jetjob_admin_channels::Audiences;
use jetjob_admin_history::queries::Suspect;
use jetjob_admin_history::summary::{self, JobSummary};
use jetjob_admin_history::{Database, Record, Source, jobs};
use jetjob_api::Severity::{Error, Warning};
use jetjob_api::{Finding, Role, Status, phrases};
use jetjob_job::Job;
use jetjob_messages::{Code, Lang, some_of, span, tr};
use jetjob_protocol::{JobKey, Period};
use jetjob_schedule::Slip;
use rustc_hash::FxHashSet;

use crate::caller::Caller;
use crate::operations::Operations;

/// The runs from which a job's usual duration is taken.
pub const RECENT_RUNS: usize = 30;
/// Of the jobs of one request. `doctor` covers the rest.
pub const MOST_EXAMINED: usize = 500;
const DURATIONS: usize = 9;

pub struct Review {
    pub lang: Lang,
    caller: Arc<Caller>,
    retention: Period,
    /// `None` if NATS did not say.
    pub audiences: Option<Audiences>,
    /// Jobs that are being deleted or renamed, and so are nobody's duplicate.
    leaving: FxHashSet<JobKey>,
    /// Jobs that are being saved.
    arriving: FxHashSet<JobKey>,
}

pub fn is_worth_reading(job: &JobSummary, suspect: &Suspect) -> bool {
    let is_past_half = |limit: Option<Period>| limit.is_some_and(|limit| 2 * suspect.longest.0 > limit.0);
    suspect.ignored_shard || is_past_half(job.shortest) || is_past_half(job.timeout)
}

pub fn unknown_channel(name: &str, lang: Lang) -> Finding {
    let cause = tr!(
        lang,
        "There is no alert channel {name}, so nobody hears through it.",
        "告警渠道 {name} 不存在，不会有人通过它收到告警。"
    );
    let cure = tr!(
        lang,
        "Create it with `jetjob channel set {name} --kind KIND --channel-url URL`, or correct `alerts`.",
        "请用 `jetjob channel set {name} --kind KIND --channel-url URL` 创建它，或更正 `alerts`。"
    );
    Finding::new(Error, "unknown_channel", cause, cure)
}

fn cron_slip(key: &JobKey, slip: &Slip, lang: Lang) -> Finding {
    let Slip { written, times, is_hourly, likely, deliberate } = slip;
    let (cause, cure, unit) = (slip.cause(), slip.cure(), if *is_hourly { "小时" } else { "分钟" });
    let cause = tr!(lang, "In {key}, {cause}", "{key} 的 `{written}` 会在它指定的每个{unit}内触发 {times} 次。");
    let cure = tr!(lang, "{cure}", "如只想触发一次，请写 `{likely}`；如确是本意，请写 `{deliberate}`。");
    Finding::new(Warning, "cron_slip", cause, cure).of_job(key)
}

impl Review {
    pub async fn new(operations: &Operations, lang: Lang) -> Self {
        let audiences = operations.channels.audiences().await.ok();
        let retention = operations.cluster.retention;
        Self {
            lang,
            caller: operations.caller.clone(),
            retention,
            audiences,
            leaving: FxHashSet::default(),
            arriving: FxHashSet::default(),
        }
    }

    /// Its cure is a command for administrators, so anyone else is told to ask one.
    pub fn for_administrator(&self, finding: Finding) -> Finding {
        let ask = tr!(self.lang, "Ask an administrator to set up a channel for it.", "请联系管理员为它设置告警渠道。");
        if self.caller.need_cluster_admin().is_ok() { finding } else { Finding { cure: ask, ..finding } }
    }

    pub fn lacks_channel(&self, name: &str) -> bool {
        self.audiences.as_ref().is_some_and(|audiences| !audiences.carriers.contains(name))
    }

    /// Whether no channel hears of a job of this app that names these, or of the app itself.
    pub fn is_unheard(&self, app: &str, named: &str) -> bool {
        let is_app_unheard = |it: &Audiences| it.of(app, None).is_none_or(|channels| channels.is_empty());
        named.split_whitespace().all(|name| self.lacks_channel(name))
            && self.audiences.as_ref().is_some_and(is_app_unheard)
    }

    pub fn by_definition(&self, job: &JobSummary) -> Vec<Finding> {
        let (lang, key, retention) = (self.lang, &job.key, self.retention);
        let unknown = job.alerts.split_whitespace().filter(|name| self.lacks_channel(name));
        let mut found =
            Vec::from_iter(unknown.map(|name| self.for_administrator(unknown_channel(name, lang).of_job(key))));
        found.extend(job.slip.as_deref().and_then(Slip::find).map(|slip| cron_slip(key, &slip, lang)));
        if let Some(period) = job.longest.filter(|period| *period > retention) {
            let cause = tr!(
                lang,
                "Up to {period} pass between runs of {key}, and history is kept for {retention}. The last run's log will be gone before the next.",
                "{key} 两次运行最长相隔 {period}，而历史只保留 {retention}。下次运行之前，上次的日志就会被清除。",
            );
            let cure = tr!(
                lang,
                "Start the admins with --retention above {period}. Otherwise only its last three outcomes stay.",
                "请以大于 {period} 的 --retention 启动调度节点。否则只保留最近三次的结果。",
            );
            found.push(Finding::new(Warning, "retention_too_short", cause, cure).of_job(key));
        }
        found
    }

    /// What takes other jobs to see.
    pub fn by_others(&self, database: &Database, job: &JobSummary) -> anyhow::Result<Option<Finding>> {
        let mut duplicates = summary::duplicates(&database.sql, job)?;
        duplicates.retain(|other| !self.leaving.contains(other));
        Ok(self.duplicate(&job.key, &duplicates).map(|finding| finding.of_job(&job.key)))
    }

    /// The jobs that it needs, and whose ticks it would wait for in vain.
    fn by_needs(&self, database: &Database, key: &JobKey, job: &Job) -> anyhow::Result<Vec<Finding>> {
        let (lang, mut found) = (self.lang, Vec::new());
        for needed in job.needs.iter().filter(|needed| self.caller.sees(needed.app())) {
            let (cause, cure) = match jobs::get(database, needed)?.job {
                Some(other) if other.schedule.as_ref().is_some_and(|it| it.delay.is_none()) => continue,
                Some(_) => (
                    tr!(lang, "{key} needs {needed}, which has no ticks.", "{key} 依赖 {needed}，而它没有触发时间。"),
                    tr!(
                        lang,
                        "Only a success after the run's due time counts then.",
                        "这时只有计划时间之后的成功才算数。"
                    ),
                ),
                None if self.arriving.contains(needed) => continue,
                None => (
                    tr!(lang, "{key} needs {needed}, which does not exist.", "{key} 依赖 {needed}，而它不存在。"),
                    tr!(lang, "Its runs wait until it does.", "在它存在之前，运行会一直等待。"),
                ),
            };
            found.push(Finding::new(Warning, "needs", cause, cure).of_job(key));
        }
        Ok(found)
    }

    fn duplicate(&self, key: &JobKey, duplicates: &[JobKey]) -> Option<Finding> {
        let (lang, others) = (self.lang, name_duplicates(self.lang, &self.caller, duplicates)?);
        let cause = tr!(
            lang,
            "{key} has the same handler, params and schedule as {others}, so the work is probably done twice.",
            "{key} 与 {others} 的处理器、参数和调度计划都相同，同一项工作很可能做了两遍。",
        );
        let cure = tr!(
            lang,
            "If one is left over from a move, pause or delete it. `renamed_from` moves a job with its history.",
            "如果其中之一是迁移遗留的，请暂停或删除它。`renamed_from` 可以连同历史一起迁移任务。"
        );
        Some(Finding::new(Warning, "duplicate", cause, cure))
    }

    pub fn by_runs(&self, job: &JobSummary, runs: &[Record]) -> Vec<Finding> {
        let runs = Vec::from_iter(runs.iter().map(Record::view));
        let (lang, key, mut found) = (self.lang, &job.key, Vec::new());
        let attempts = runs.iter().flat_map(|run| &run.attempts);
        let complete = attempts.filter(|attempt| matches!(attempt.status, Status::Succeeded | Status::TimedOut));
        let mut durations =
            Vec::from_iter(complete.filter_map(|it| Some(it.ended_at? - it.started_at)).take(DURATIONS));
        durations.sort_unstable();
        let median = durations.get(durations.len() / 2).copied().unwrap_or(0);
        let usual = span(median);
        if let Some(period) = job.shortest.filter(|period| 2 * median > period.0) {
            let cause = tr!(
                lang,
                "{key} usually takes {usual}, which leaves little or nothing of its period of {period}.",
                "{key} 通常耗时 {usual}，而它的周期只有 {period}。",
            );
            let cure = tr!(
                lang,
                "Lengthen the period, use `delay`, or shard the work. Once a run outlasts the period, ticks wait or are skipped.",
                "请延长周期、改用 `delay` 或分片。一旦运行时间超过周期，之后的触发就会等待或被跳过。",
            );
            found.push(Finding::new(Warning, "slow_for_its_period", cause, cure));
        }
        // An attempt that was stopped at the timeout is measured a little shorter or longer than it.
        if let Some(timeout) = job.timeout.filter(|timeout| 10 * median >= 9 * timeout.0) {
            let cause = tr!(
                lang,
                "The timeout of {key} is {timeout}, and its attempts usually take {usual} or are stopped then.",
                "{key} 的超时时间是 {timeout}，而它的尝试通常耗时 {usual} 或在那时被终止。",
            );
            let cure =
                tr!(lang, "Raise `timeout`, or find out why it is slow.", "请调高 `timeout`，或查明它变慢的原因。");
            found.push(Finding::new(Warning, "timeout_too_short", cause, cure));
        }
        let latest = runs.iter().find(|run| !run.attempts.is_empty());
        if let Some(run) = latest.filter(|run| run.warnings.iter().any(|warning| warning.code == Code::ShardIgnored)) {
            let shards = run.shards;
            let cause = tr!(
                lang,
                "{key} ran as {shards} shards, and its handler never read its shard, so each may have done all of the work.",
                "{key} 以 {shards} 个分片运行，但处理器从未读取分片序号，每个分片都可能做了全部工作。",
            );
            let cure = tr!(
                lang,
                "Divide the work by the shard index and total, or use one shard and a route that is no broadcast.",
                "请按分片序号和总数划分工作，或改用单个分片和非广播的路由。",
            );
            found.push(Finding::new(Warning, "shard_ignored", cause, cure).of_run(key, run.id));
        }
        found.into_iter().map(|finding| finding.of_job(key)).collect()
    }

    /// Of a job with so many open failures.
    pub fn unresolved(&self, count: u64, newest: &Record) -> Finding {
        let (lang, key, run) = (self.lang, newest.head().job, newest.view());
        let outcome = phrases::outcome(lang, &run);
        let cause = tr!(
            lang,
            "Unresolved failures of {key}: {count}. The last one {outcome}.",
            "{key} 有 {count} 个未解决的失败。最近一个{outcome}。"
        );
        let mut cure = tr!(
            lang,
            "See them: `jetjob run list {key} --unresolved`.",
            "查看：`jetjob run list {key} --unresolved`。"
        );
        if self.caller.may(key.app(), Role::Operator) {
            cure += &tr!(
                lang,
                " Once the cause is gone, mend them: `jetjob run rerun --unresolved --job {key}`.",
                "排除原因后重跑：`jetjob run rerun --unresolved --job {key}`。"
            );
        }
        let code = if run.status == Status::Skipped { "skipping" } else { "failing" };
        Finding::new(Warning, code, cause, cure).of_run(key, run.id)
    }
}

impl Operations {
    /// What `doctor` would find about each of these jobs. Warnings are not worth a failure, so an error gives none.
    pub(super) async fn findings_on(&self, jobs: Vec<(JobKey, Job)>, leaving: FxHashSet<JobKey>) -> Vec<Vec<String>> {
        let (context, _) = tokio::join!(Review::new(self, Lang::En), self.index.catch_up(Source::Jobs));
        let context = Review { leaving, arriving: jobs.iter().map(|(key, _)| key.clone()).collect(), ..context };
        let (context, keys) = (Arc::new(context), Vec::from_iter(jobs.iter().map(|(key, _)| key.clone())));
        let review = context.clone();
        let found = self.index.ask(move |database| {
            let examine = |(key, job): &(JobKey, Job)| {
                let summary = database.summariser.summarise(key, job);
                let mut findings = review.by_definition(&summary);
                findings.extend(review.by_others(database, &summary)?);
                findings.extend(review.by_needs(database, key, job)?);
                Ok((summary, findings))
            };
            jobs.iter().map(examine).collect::<anyhow::Result<Vec<_>>>()
        });
        let (found, runs) = tokio::join!(found, self.index.latest_runs(&keys, RECENT_RUNS, false));
        let runs = runs.unwrap_or_default().into_iter().chain(std::iter::repeat(Vec::new()));
        let tell = |((summary, findings), runs): ((JobSummary, Vec<Finding>), Vec<Record>)| {
            let findings = findings.into_iter().chain(context.by_runs(&summary, &runs));
            findings.map(|Finding { cause, cure, .. }| format!("{cause} {cure}")).collect()
        };
        found.unwrap_or_default().into_iter().zip(runs).map(tell).collect()
    }
}

/// Only those that the caller sees, since a match would confirm a guess at another app's params.
pub fn name_duplicates(lang: Lang, caller: &Caller, duplicates: &[JobKey]) -> Option<String> {
    let names =
        Vec::from_iter(duplicates.iter().filter(|fingerprint| caller.sees(fingerprint.app())).map(JobKey::as_str));
    (!names.is_empty()).then(|| some_of(lang, &names))
}
