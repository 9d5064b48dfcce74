//! A job's fields as XXL-JOB's admin takes and gives them.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use jetjob_api::JobView;
use jetjob_job::{Job, Misfire, Overlap, Schedule};
use jetjob_schedule::Tz;
use jetjob_xxl_import::{Row, convert_whole, id_and_title};
use serde_json::{Value, json};

use super::request::Params;
use crate::remote::glue_type;

/// Each parameter with its column.
const COLUMNS: [(&str, &str); 14] = [
    ("jobDesc", "job_desc"),
    ("name", "name"),
    ("author", "author"),
    ("jobCron", "job_cron"),
    ("scheduleType", "schedule_type"),
    ("scheduleConf", "schedule_conf"),
    ("misfireStrategy", "misfire_strategy"),
    ("executorRouteStrategy", "executor_route_strategy"),
    ("executorBlockStrategy", "executor_block_strategy"),
    ("executorHandler", "executor_handler"),
    ("executorParam", "executor_param"),
    ("executorTimeout", "executor_timeout"),
    ("executorFailRetryCount", "executor_fail_retry_count"),
    ("glueSource", "glue_source"),
];

/// The job that an import would make of these fields. An edit keeps the kind of job that `old` is, and its script.
pub fn read((app, id): (&str, i64), params: &Params, zone: Tz, old: Option<&Job>) -> Result<Job> {
    let given = COLUMNS.iter().filter_map(|(name, column)| Some((column.to_string(), params.get(name)?.into())));
    let mut row: BTreeMap<String, String> = given.collect();
    for name in ["executorTimeout", "executorFailRetryCount"] {
        params.optional_number(name)?;
    }
    let kind = match old.map(|old| old.script.as_deref()) {
        Some(Some(script)) => {
            row.insert("glue_source".into(), script.source.clone());
            glue_type(script.language)
        }
        Some(None) => "BEAN",
        None => params.get("glueType").unwrap_or("BEAN"),
    };
    row.extend([("id".into(), id.to_string()), ("glue_type".into(), kind.into())]);
    let row = Row(row);
    ensure!(!row.title().is_empty(), "jobDesc is missing");
    ensure!(row.has("schedule_type") || row.has("job_cron"), "scheduleType is missing");
    convert_whole(app, &row, old.and_then(Job::zone).unwrap_or(zone)).map_err(|cause| anyhow!(cause))
}

/// `old` with the fields that XXL-JOB has. What only jetjob has stays, such as a calendar or a shadow.
pub fn laid_over(new: Job, old: Job) -> Job {
    let schedule = match (new.schedule, old.schedule) {
        (Some(new), Some(old)) if new.cron.is_some() && old.cron.is_some() => Some(Schedule { cron: new.cron, ..old }),
        (Some(new), Some(old)) if new.every.is_some() && new.every == old.every => Some(old),
        (new, _) => new,
    };
    let Job { description, owner, handler, params, misfire, timeout, retries, children, .. } = new;
    let (route, overlap) = (new.route.or(old.route), new.overlap.or(old.overlap));
    Job { description, owner, schedule, handler, params, route, overlap, misfire, timeout, retries, children, ..old }
}

/// `None` for a job that has no ID.
pub fn write(JobView { job, state, .. }: &JobView, group: i64, children: &[i64]) -> Option<Value> {
    let (id, title) = id_and_title(&job.description)?;
    let (kind, setting) = match &job.schedule {
        Some(Schedule { cron: Some(cron), .. }) => ("CRON", cron.to_string()),
        Some(Schedule { every: Some(every), .. }) => ("FIX_RATE", (every.0 / 1000).to_string()),
        _ => ("NONE", String::new()),
    };
    let overlap = match job.overlap() {
        Overlap::Serial => "SERIAL_EXECUTION".into(),
        other => other.to_string().to_uppercase(),
    };
    let next = state.as_ref().and_then(|state| state.next_at).map_or(0, |at| at.0);
    Some(json!({
        "id": id, "jobGroup": group, "jobDesc": title, "name": title, "author": job.owner, "alarmEmail": "",
        "scheduleType": kind, "scheduleConf": setting, "jobCron": setting,
        "misfireStrategy": if job.misfire() == Misfire::Skip { "DO_NOTHING" } else { "FIRE_ONCE_NOW" },
        "executorRouteStrategy": job.route().to_string().to_uppercase(), "executorBlockStrategy": overlap,
        "executorHandler": job.handler.as_deref().unwrap_or_default(), "executorParam": job.params,
        "executorTimeout": job.timeout.map_or(0, |timeout| (timeout.0 + 999) / 1000),
        "executorFailRetryCount": job.retries(),
        "glueType": job.script.as_ref().map_or("BEAN", |script| glue_type(script.language)),
        "glueSource": job.script.as_ref().map_or("", |script| &script.source), "glueRemark": "",
        "childJobId": Vec::from_iter(children.iter().map(i64::to_string)).join(","),
        "triggerStatus": u8::from(!job.paused), "triggerLastTime": 0, "triggerNextTime": next,
    }))
}
