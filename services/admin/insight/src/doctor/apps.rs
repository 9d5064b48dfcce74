//! Findings about each app: its executors, and a walk through its jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jetjob_admin_control::{Operations, RECENT_RUNS, Review, is_worth_reading, unknown_channel};
use jetjob_admin_history::queries::{self, Suspect};
use jetjob_admin_history::{Index, IndexError, Source, jobs, summary};
use jetjob_api::Severity::{Error, Warning};
use jetjob_api::{AppSettings, Finding};
use jetjob_engine::presence::Roster;
use jetjob_job::suggest;
use jetjob_messages::{Lang, quote, some_of, tr};
use jetjob_protocol::{JobKey, Language, SmolStr, WIRE};
use rustc_hash::{FxHashMap, FxHashSet};

use super::report::Report;
use super::{diamonds, runs};

const JOBS_PER_QUERY: usize = 5000;
/// Jobs whose runs are read, in all.
const MOST_EXAMINED: usize = 500;

/// For each handler, how many jobs that are not paused need it, and the first of them.
type Needs = BTreeMap<SmolStr, (usize, JobKey)>;

pub async fn suspects(index: Index, app: SmolStr) -> Result<FxHashMap<JobKey, Suspect>, IndexError> {
    index.ask(move |database| queries::suspects(database, &app)).await
}

struct Walk<'a> {
    operations: &'a Operations,
    context: Arc<Review>,
    report: &'a mut Report,
    shared_fingerprints: FxHashSet<i64>,
    examined: usize,
}

pub async fn check(
    operations: &Operations,
    only: Option<&str>,
    lang: Lang,
    report: &mut Report,
) -> Result<(), IndexError> {
    let (control, index) = (operations, &operations.index);
    index.catch_up(Source::Jobs).await?;
    index.catch_up(Source::Journal).await?;
    let (counts, shared_fingerprints) =
        index.ask(|it| Ok((jobs::counts(&it.sql)?, summary::shared_fingerprints(&it.sql)?))).await?;
    let (roster, settings) =
        (control.scheduler.heartbeats.roster(), control.channels.settings.values().await.unwrap_or_default());
    let is_wanted = |app: &str| operations.caller.sees(app) && only.is_none_or(|only| only == app);
    let apps = counts.keys().chain(settings.keys()).map(String::as_str).chain(roster.apps.keys().map(SmolStr::as_str));
    let context = Arc::new(Review::new(operations, lang).await);
    let mut walk = Walk { operations, context, report, shared_fingerprints, examined: 0 };
    for app in BTreeSet::from_iter(apps.filter(|app| is_wanted(app))) {
        let (mut needs, unheard) = walk.jobs(app).await?;
        needs.retain(|_, _| !control.scheduler.meta.is_paused(app));
        let settings = settings.get(app).cloned().unwrap_or_default();
        walk.executors(app, &roster, &needs, &settings);
        if unheard > 0 || settings.min_executors > 0 && walk.context.is_unheard(app, "") {
            walk.report.add(walk.context.for_administrator(nobody_hears(app, unheard, lang)));
        }
        for name in settings.alerts.iter().filter(|name| walk.context.lacks_channel(name)) {
            walk.report.add(walk.context.for_administrator(unknown_channel(name, lang).of_app(app)));
        }
    }
    diamonds::check(operations, &is_wanted, lang, walk.report).await?;
    let apps = only.map(|app| vec![app.to_owned()]).or(operations.caller.apps());
    runs::failures(operations, &walk.context, apps.clone(), walk.report).await?;
    runs::unheard(operations, &is_wanted, lang, walk.report).await?;
    runs::late(operations, apps, lang, walk.report).await
}

fn nobody_hears(app: &str, jobs: usize, lang: Lang) -> Finding {
    let cause = tr!(
        lang,
        "Alerts of {app} reach nobody. Jobs with no channel: {jobs}.",
        "{app} 的告警无人接收。{jobs} 个任务没有告警渠道。"
    );
    let cure = tr!(
        lang,
        "Make a default channel with `jetjob channel set NAME --default --kind KIND --channel-url URL`, or name one with `jetjob app set {app} --alerts NAME`.",
        "请用 `jetjob channel set NAME --default --kind KIND --channel-url URL` 设置默认渠道，或用 `jetjob app set {app} --alerts NAME` 指定渠道。",
    );
    Finding::new(Warning, "alerts_reach_nobody", cause, cure).of_app(app)
}

impl Walk<'_> {
    /// Also counts the jobs that no channel hears of.
    async fn jobs(&mut self, app: &str) -> Result<(Needs, usize), IndexError> {
        let index = &self.operations.index;
        let suspects = FxHashMap::from_iter(index.try_each(suspects, app.into()).await.into_iter().flatten().flatten());
        let (mut needs, mut unheard, mut after) = (Needs::new(), 0, None);
        loop {
            let name = SmolStr::from(app);
            let page = index.jobs(move |sql| summary::page(sql, &name, after.as_ref(), JOBS_PER_QUERY)).await?;
            after = page.get(JOBS_PER_QUERY - 1).map(|last| last.key.clone());
            let mut wanted = Vec::new();
            for mut job in page.into_iter().filter(|job| !job.paused) {
                for handler in job.handlers.lines() {
                    needs.entry(handler.into()).or_insert_with(|| (0, job.key.clone())).0 += 1;
                }
                unheard += usize::from(self.context.is_unheard(app, &job.alerts));
                self.context.by_definition(&job).into_iter().for_each(|finding| self.report.add(finding));
                // One finding names all the jobs of a group.
                job.fingerprint = job.fingerprint.filter(|fingerprint| {
                    self.shared_fingerprints.remove(fingerprint) && self.report.has_room("duplicate")
                });
                let is_suspect = suspects.get(&job.key).is_some_and(|suspect| is_worth_reading(&job, suspect));
                self.examined += usize::from(is_suspect);
                if is_suspect && self.examined > MOST_EXAMINED {
                    self.report.incomplete.insert("slow_for_its_period".into());
                } else if is_suspect || job.fingerprint.is_some() && wanted.len() < MOST_EXAMINED {
                    wanted.push(job);
                }
            }
            let (context, keys) = (self.context.clone(), Vec::from_iter(wanted.iter().map(|job| job.key.clone())));
            let examine = index.ask(move |database| {
                wanted
                    .into_iter()
                    .map(|job| Ok((context.by_others(database, &job)?, job)))
                    .collect::<Result<Vec<_>, _>>()
            });
            for ((duplicate, job), runs) in
                examine.await?.into_iter().zip(index.latest_runs(&keys, RECENT_RUNS, false).await?)
            {
                duplicate
                    .into_iter()
                    .chain(self.context.by_runs(&job, &runs))
                    .for_each(|finding| self.report.add(finding));
            }
            if after.is_none() {
                return Ok((needs, unheard));
            }
        }
    }

    fn executors(&mut self, app: &str, roster: &Roster, needs: &Needs, settings: &AppSettings) {
        let (lang, members) = (self.context.lang, roster.members(app));
        let online = Vec::from_iter(roster.online(app));
        let mut add =
            |severity, code, cause, cure| self.report.add(Finding::new(severity, code, cause, cure).of_app(app));
        for (member, problem) in members.iter().filter_map(|member| Some((member, member.problem()?))) {
            let (name, problem) = (quote(&member.beat.name), quote(problem));
            let cause = tr!(
                lang,
                "Executor {name} of {app} gets no work: {problem}",
                "{app} 的执行器 {name} 无法接收任务：{problem}"
            );
            add(
                Error,
                "executor_unusable",
                cause,
                tr!(lang, "Once that is mended, it gets work by itself.", "修复后它会自动恢复接收任务。"),
            );
        }
        let (count, expected) = (online.len(), settings.min_executors);
        if count < expected as usize {
            let cause = tr!(
                lang,
                "Executors of {app} online: {count}. It expects at least {expected}.",
                "{app} 有 {count} 个执行器在线，预期至少 {expected} 个。",
            );
            let cure = tr!(
                lang,
                "`jetjob executor list --app {app}` shows which have gone. Start them, or lower min_executors.",
                "`jetjob executor list --app {app}` 可查看哪些已离线。请启动它们，或调低 min_executors。",
            );
            add(Error, "too_few_executors", cause, cure);
        }
        if online.is_empty() && !needs.is_empty() {
            let jobs: usize = needs.values().map(|(jobs, _)| jobs).sum();
            let cause = tr!(
                lang,
                "No executor of {app} is online, so runs of its jobs wait. Jobs affected: {jobs}.",
                "{app} 没有在线的执行器，其 {jobs} 个任务的运行都会等待。",
            );
            let others = roster.apps.keys().map(SmolStr::as_str).filter(|other| self.operations.caller.sees(other));
            let cure = match suggest(app, others).filter(|_| members.is_empty()) {
                Some(near) => tr!(
                    lang,
                    "Did you mean {near}, which has executors? If so, correct the jobs' app; if not, start an executor.",
                    "是否应为 {near}（它有执行器）？若是，请更正任务的 app；否则请启动执行器。",
                ),
                None => tr!(
                    lang,
                    "Start or undrain an executor with the app {app}.",
                    "请为应用 {app} 启动执行器，或取消其排空。"
                ),
            };
            add(Error, "no_executor", cause, cure);
        }
        let older = Vec::from_iter(online.iter().filter(|it| it.beat.format < WIRE).map(|it| quote(&it.beat.name)));
        if !older.is_empty() {
            let names = some_of(lang, &older);
            let cause = tr!(
                lang,
                "These executors of {app} speak a protocol older than version {WIRE}: {names}.",
                "{app} 的这些执行器使用的协议早于版本 {WIRE}：{names}。",
            );
            add(Warning, "old_protocol", cause, tr!(lang, "Upgrade their SDK.", "请升级它们的 SDK。"));
        }
        if let Some(sets) = jetjob_admin_control::handler_sets(lang, &online) {
            let cause = tr!(
                lang,
                "The executors of {app} have differing handlers: {sets}.",
                "{app} 的执行器提供的处理器不一致：{sets}。"
            );
            let cure = tr!(
                lang,
                "Each run goes to one that has its handler. Unless a deployment is under way, give each service an app of its own.",
                "每次运行只会交给具备其处理器的执行器。若不是正在发布，请为每个服务使用单独的应用名。",
            );
            add(Warning, "differing_handlers", cause, cure);
        }
        let is_offered = |handler: &str| online.is_empty() || online.iter().any(|member| member.offers(handler));
        for (handler, (jobs, first)) in needs.iter().filter(|(handler, _)| !is_offered(handler)) {
            let cause = tr!(
                lang,
                "No online executor of {app} has the handler {handler}, so runs of {first} wait. Jobs affected: {jobs}.",
                "{app} 的在线执行器都没有处理器 {handler}，{first} 的运行会等待。共影响 {jobs} 个任务。",
            );
            let offered = online.iter().flat_map(|member| &member.beat.handlers).map(SmolStr::as_str);
            let cure = match suggest(handler, offered.filter(|name| !name.starts_with("script:"))).map(quote) {
                _ if Language::ALL.iter().any(|language| language.handler_name() == handler) => {
                    tr!(
                        lang,
                        "Start an executor with --allow-scripts and that language.",
                        "请以 --allow-scripts 启动装有该语言的执行器。"
                    )
                }
                _ if handler.starts_with("script:") => tr!(
                    lang,
                    "Only XXL-JOB executors run that language. Connect one through `jetjob xxl-bridge`, or rewrite the script.",
                    "只有 XXL-JOB 执行器能运行该语言。请通过 `jetjob xxl-bridge` 接入，或改写脚本。"
                ),
                Some(near) => tr!(
                    lang,
                    "Did you mean {near}? Correct the job, or deploy the handler.",
                    "是否应为 {near}？请更正任务，或发布该处理器。"
                ),
                None => tr!(lang, "Deploy the handler, or correct the job.", "请发布该处理器，或更正任务。"),
            };
            self.report.add(Finding::new(Error, "no_handler", cause, cure).of_job(first));
        }
    }
}
