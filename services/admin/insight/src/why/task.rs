//! Explains a task that has no run.

use jetjob_api::{JobView, Sentence, Why};
use jetjob_engine::task::Task;
use jetjob_messages::{Lang, tr};
use jetjob_protocol::requests::TaskStatus;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;

pub fn explain_unfired(view: JobView, job: JobKey, task: &Task, (now, zone): (Timestamp, Tz), lang: Lang) -> Why {
    let zone = view.job.zone().unwrap_or(zone);
    let (key, by, at, state) = (&task.key, &task.by, task.at.to_local(zone), view.state.as_ref());
    let (mut story, mut advice) = (Vec::new(), Vec::new());
    let hindrance = match state {
        _ if view.job.paused => {
            advice.push(tr!(lang, "Resume the job: `jetjob job resume {job}`", "恢复任务：`jetjob job resume {job}`"));
            Some(tr!(lang, "the job is paused", "任务已暂停"))
        }
        Some(state) if state.app_paused => {
            let app = job.app();
            advice.push(tr!(lang, "Resume the app: `jetjob app resume {app}`", "恢复应用：`jetjob app resume {app}`"));
            Some(tr!(lang, "its app is paused", "所属应用已暂停"))
        }
        _ if task.at > now => None,
        None => Some(tr!(lang, "no admin owns the job just now", "目前没有调度节点负责该任务")),
        Some(state) => state.waiting_reason.as_ref().map(|reason| {
            let (count, why) = (state.waiting, &reason.message);
            tr!(
                lang,
                "{count} earlier runs of the job wait, the first because {why}",
                "该任务有 {count} 个更早的运行在等待，第一个的原因：{why}"
            )
        }),
    };
    let summary = match hindrance {
        _ if task.status == TaskStatus::Cancelled => {
            advice.clear();
            tr!(
                lang,
                "The task {key} was cancelled, and will not run. It was set for {at}.",
                "延时任务 {key} 已取消，不会运行。原定时间为 {at}。"
            )
        }
        Some(why) => tr!(
            lang,
            "The task {key} is set for {at}, and waits: {why}.",
            "延时任务 {key} 定于 {at}，目前在等待：{why}。"
        ),
        None => tr!(lang, "The task {key} is pending, and fires at {at}.", "延时任务 {key} 待触发，时间为 {at}。"),
    };
    if task.status == TaskStatus::Pending {
        story.push(Sentence {
            at: Some(task.since),
            text: tr!(lang, "{by} set it for {at}.", "{by} 将它定于 {at}。"),
            run_id: None,
        });
    }
    Why { job, zone: zone.name().into(), due: Some(task.at), summary, story, advice }
}
