//! Finds jobs that are not as their executors' code declares them.

use jetjob_admin_control::{Declared, Operations, Result, declarations};
use jetjob_admin_history::uses;
use jetjob_api::Finding;
use jetjob_api::Severity::{Error, Warning};
use jetjob_messages::{Lang, tr};
use jetjob_protocol::JobKey;

use super::report::Report;

pub async fn check(operations: &Operations, only: Option<&str>, lang: Lang, report: &mut Report) -> Result<()> {
    let is_shown = |app: &str| only.is_none_or(|only| only == app) && operations.caller.sees(app);
    let roster = operations.scheduler.heartbeats.roster();
    for (app, members) in roster.apps.iter().filter(|(app, _)| is_shown(app)) {
        for (name, declared) in declarations(app, members) {
            let refusal = match declared {
                Declared::Wrong(cause) => Some(cause),
                Declared::Agreed(job) => match operations.as_executors(app).check_declared(&job).await {
                    Err(failure) if failure.is_in_doubt() => return Err(failure),
                    checked => checked.map_or_else(|failure| Some(failure.detail), |checked| checked.err()),
                },
                Declared::Differing(one, other) => {
                    let cause = tr!(
                        lang,
                        "The executors {one} and {other} declare {app}/{name} differently, so it stays as it is.",
                        "执行器 {one} 和 {other} 对 {app}/{name} 的声明不同，因此它保持不变。"
                    );
                    let cure =
                        tr!(lang, "Finish the deploy, or stop the older one.", "请完成发布，或停止较旧的执行器。");
                    report.add(Finding::new(Warning, "declarations_differ", cause, cure).of_app(app));
                    None
                }
            };
            if let Some(why) = refusal {
                let cause = tr!(
                    lang,
                    "The job {name:?} is not saved as it is declared: {why}.",
                    "任务 {name:?} 未按声明保存：{why}。"
                );
                let cure = tr!(lang, "Mend that, and it is saved within seconds.", "解决后，几秒内即会保存。");
                report.add(Finding::new(Error, "declaration_refused", cause, cure).of_app(app));
            }
        }
    }
    let withdrawn: Vec<JobKey> = operations.index.jobs(|sql| uses::marked(sql, uses::WITHDRAWN)).await?;
    for job in withdrawn.iter().filter(|job| is_shown(job.app())) {
        let cause = tr!(
            lang,
            "No executor declares {job} any more, so it is paused.",
            "已没有执行器声明 {job}，因此它已暂停。"
        );
        let cure = tr!(
            lang,
            "Declare it again, or `jetjob job delete {job}`.",
            "请重新声明，或运行 `jetjob job delete {job}`。"
        );
        report.add(Finding::new(Warning, "withdrawn", cause, cure).of_job(job));
    }
    Ok(())
}
