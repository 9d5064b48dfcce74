//! Finds calendars that are about to end.

use jetjob_admin_control::{Operations, Result};
use jetjob_api::Finding;
use jetjob_api::Severity::{Error, Warning};
use jetjob_job::{Date, RuleKind};
use jetjob_messages::{Lang, some_of, tr};

use super::report::Report;

pub async fn check(operations: &Operations, only: Option<&str>, lang: Lang, report: &mut Report) -> Result<()> {
    let (rules, today) =
        (operations.scheduler.meta.rules(), Date::of(operations.clock.now().wall, operations.cluster.zone));
    for (name, (calendar, _)) in rules.calendars.iter().filter(|(_, (calendar, _))| calendar.ends_soon(today)) {
        let mut users = operations.rule(RuleKind::Calendar, name).await?.used_by;
        users.retain(|job| only.is_none_or(|only| only == job.app()));
        let Some(first) = users.first() else { continue };
        let (jobs, through) = (some_of(lang, &Vec::from_iter(users.iter().map(|job| job.as_str()))), calendar.through);
        let cause = tr!(
            lang,
            "The calendar {name} covers only days through {through}, so later ticks of {jobs} get no run.",
            "日历 {name} 只覆盖至 {through}，{jobs} 之后的触发不会运行。",
        );
        let cure = tr!(
            lang,
            "Extend it: `jetjob calendar import {name} FILE`.",
            "请延长它：`jetjob calendar import {name} FILE`。"
        );
        report.add(
            Finding::new(if through < today { Error } else { Warning }, "calendar_ending", cause, cure).of_job(first),
        );
    }
    Ok(())
}
