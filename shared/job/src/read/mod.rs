//! Reads a job that a person wrote, strictly.

mod alerts;
mod fields;
mod placement;
mod rules;
mod schedule;
mod secrets;
mod shadow;
mod steps;
mod tags;
mod values;
mod words;
mod work;

use jetjob_protocol::{JobKey, Period, check_name, limits};
use serde_json::Value;

use self::alerts::{EXPECT, alerts, expect};
use self::fields::{Fields, Shape};
pub use self::placement::check_pool_key;
use self::placement::{CANARY, check_placement};
use self::schedule::{SCHEDULE, schedule};
use self::shadow::shadow;
use self::steps::{STEP, steps};
use self::tags::tags;
use self::values::{Checked, at_most, boolean, choice, period, text, whole_number, wrong_kind};
use self::words::{MISFIRES, OVERLAPS};
use self::work::{SCRIPT, name, work};
use crate::{FieldError, Job, Steps};

const JOB: Shape = Shape {
    path: "",
    fields: &[
        "app",
        "name",
        "renamed_from",
        "description",
        "tags",
        "schedule",
        "needs",
        "handler",
        "script",
        "params",
        "secrets",
        "route",
        "shards",
        "labels",
        "canary",
        "pool",
        "pool_key",
        "priority",
        "overlap",
        "max_waiting",
        "misfire",
        "misfire_after",
        "timeout",
        "retries",
        "retry_backoff",
        "lost_after",
        "on_disconnect",
        "exit_codes",
        "make_up_within",
        "children",
        "alerts",
        "expect",
        "owner",
        "shadow",
        "paused",
        "steps",
    ],
    // The API adds these, and what it answers can be sent back.
    ignored: &["revision", "pause", "managed_by", "state", "warnings"],
    synonyms: &[
        ("retry", "retries"),
        ("args", "params"),
        ("parameters", "params"),
        ("command", "script"),
        ("node_selector", "labels"),
        ("author", "owner"),
        ("tasks", "steps"),
        ("depends_on", "needs"),
    ],
    nested: &[&SCHEDULE, &SCRIPT, &EXPECT, &STEP, &CANARY],
    example: "{app: billing, name: statements, handler: statements}",
};

impl Job {
    /// Reads a job from a file or a request, or says everything that is wrong with it.
    ///
    /// The paths in errors spell known fields in lower case, however they were written.
    pub fn from_value(value: &Value) -> Result<Job, Vec<FieldError>> {
        let mut errors = Vec::new();
        match job(value, &mut errors) {
            Some(job) if errors.is_empty() => Ok(job),
            _ => Err(errors),
        }
    }
}

fn job(value: &Value, errors: &mut Vec<FieldError>) -> Option<Job> {
    let mut fields = Fields::new(value, &JOB, errors)?;
    let app = fields.required("app", name);
    let name = fields.required("name", name);
    let own = work(&mut fields);
    let mut job = Job {
        app: app.unwrap_or_default().into(),
        name: name.unwrap_or_default().into(),
        renamed_from: fields.optional("renamed_from", |value| other_job(value, app)).flatten(),
        description: own.description,
        tags: fields.optional("tags", tags).unwrap_or_default(),
        schedule: fields.get("schedule").and_then(|value| schedule(value, fields.errors)),
        needs: other_jobs(&mut fields, ("needs", limits::NEEDS, "a job cannot need itself"), app, name),
        handler: own.handler,
        script: own.script,
        params: own.params.unwrap_or_default(),
        secrets: own.secrets.unwrap_or_default(),
        route: own.route,
        shards: own.shards,
        labels: own.labels.filter(|labels| !labels.is_empty()),
        canary: own.canary,
        pool: own.pool,
        pool_key: own.pool_key,
        priority: own.priority.unwrap_or_default(),
        overlap: fields.optional("overlap", |value| choice(value, OVERLAPS)),
        max_waiting: fields.optional("max_waiting", |value| whole_number(value, 0..=limits::MAX_WAITING)),
        misfire: fields.optional("misfire", |value| choice(value, MISFIRES)),
        misfire_after: fields.optional("misfire_after", |value| period(value, Period(0))),
        timeout: own.timeout,
        retries: own.retries,
        retry_backoff: own.retry_backoff,
        lost_after: own.lost_after,
        on_disconnect: own.on_disconnect,
        exit_codes: own.exit_codes.unwrap_or_default(),
        make_up_within: fields.optional("make_up_within", |value| period(value, Period(0))),
        children: other_jobs(&mut fields, ("children", limits::CHILDREN, "a job cannot be its own child"), app, name),
        alerts: fields.optional("alerts", alerts),
        expect: fields.get("expect").and_then(|value| expect(value, fields.errors)),
        owner: fields.optional("owner", |value| at_most(limits::TEXT_BYTES, text(value)?)).unwrap_or_default().into(),
        shadow: shadow(&mut fields),
        paused: fields.optional("paused", boolean).unwrap_or_default(),
        steps: Steps::new(),
    };
    check_placement(&mut fields, job.settings(None));
    job.steps = steps(&mut fields, &job);
    match (fields.has("handler"), fields.has("script")) {
        (false, false) if !fields.has("steps") => {
            fields.refuse("handler", "is missing: a job needs either `handler` or `script`");
        }
        (true, true) => fields.refuse("script", "a job has either `handler` or `script`, and this one has both"),
        _ => {}
    }
    match value.as_object().into_iter().flatten().find(|(name, _)| name.eq_ignore_ascii_case("pause")) {
        // The API shows a pause by hand as `paused` too. Sending that back must not make it part of the definition.
        Some((_, Value::Object(pause))) => job.paused &= pause.get("also_in_definition") == Some(&Value::Bool(true)),
        Some(_) => fields.refuse("pause", "unknown field; did you mean `paused`?"),
        None => {}
    }
    if let Err(cause) = check_encoded_size(&job) {
        fields.refuse(if job.steps.is_empty() { "script.source" } else { "steps" }, cause);
    }
    Some(job)
}

fn other_jobs(
    fields: &mut Fields,
    (field, most, if_itself): (&str, usize, &str),
    app: Option<&str>,
    name: Option<&str>,
) -> Vec<JobKey> {
    let list = fields.optional(field, |value| match value.as_array() {
        Some(list) if list.len() <= most => Ok(list),
        Some(list) => Err(format!("a job has at most {most} {field}, and this one has {}", list.len())),
        None => Err(wrong_kind("a list of jobs such as [billing/send-notices]", value)),
    });
    let mut jobs: Vec<JobKey> = Vec::new();
    for (index, value) in list.into_iter().flatten().enumerate() {
        let cause = match other_job(value, app) {
            Ok(None) => continue,
            Ok(Some(other)) if (app, name) == (Some(other.app()), Some(other.name())) => if_itself.into(),
            Ok(Some(other)) if jobs.contains(&other) => format!("{other} is listed twice"),
            Ok(Some(other)) => {
                jobs.push(other);
                continue;
            }
            Err(cause) => cause,
        };
        fields.refuse(&format!("{field}[{index}]"), cause);
    }
    jobs
}

/// `None` for a good bare name in a job whose own app is wrong.
fn other_job(value: &Value, own_app: Option<&str>) -> Checked<Option<JobKey>> {
    let written = text(value)?;
    let job = match own_app {
        _ if written.contains('/') => written.parse().map(Some),
        Some(app) => JobKey::new(app, written).map(Some),
        None => check_name(written).map(|()| None),
    };
    job.map_err(|cause| format!("must be APP/NAME, or the NAME of a job of the same app: {cause}"))
}

/// Measured with the defaults written out, so that the job is also accepted in that form.
fn check_encoded_size(job: &Job) -> Checked<()> {
    // JSON spends at most six bytes on one, and the other fields together stay far below half the limit.
    let texts = job.params.len() + job.script.as_ref().map_or(0, |script| script.source.len());
    if job.steps.is_empty() && 6 * texts < limits::ENCODED_JOB_BYTES / 2 {
        return Ok(());
    }
    match serde_json::to_vec(&job.explicit()).map_err(|cause| cause.to_string())?.len() {
        size if size > limits::ENCODED_JOB_BYTES => Err(format!(
            "a job is at most {} bytes as JSON, and with its quotes and control characters escaped this one is {size}",
            limits::ENCODED_JOB_BYTES
        )),
        _ => Ok(()),
    }
}
