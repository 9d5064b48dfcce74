//! Reads a job that a person wrote, strictly.

mod alerts;
mod fields;
mod schedule;
mod tags;
mod values;
mod words;

use jetjob_protocol::{JobKey, Period, Script, check_name, limits};
use serde_json::Value;
use smol_str::SmolStr;

use self::alerts::{EXPECT, alerts, expect};
use self::fields::{Fields, Shape};
use self::schedule::{SCHEDULE, schedule};
use self::tags::tags;
use self::values::{Checked, at_most, boolean, choice, not_blank, period, text, whole_number, without_nul, wrong_kind};
use self::words::{EXIT_CODES, LANGUAGES, MISFIRES, ON_DISCONNECTS, OVERLAPS, ROUTES};
use crate::{FieldError, Job};

const JOB: Shape = Shape {
    path: "",
    fields: &[
        "app",
        "name",
        "renamed_from",
        "description",
        "tags",
        "schedule",
        "handler",
        "script",
        "params",
        "route",
        "shards",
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
        "paused",
    ],
    // The API adds these, and what it answers can be sent back.
    ignored: &["revision", "pause", "state", "warnings"],
    synonyms: &[
        ("retry", "retries"),
        ("args", "params"),
        ("parameters", "params"),
        ("command", "script"),
        ("labels", "tags"),
        ("author", "owner"),
    ],
    nested: &[&SCHEDULE, &SCRIPT, &EXPECT],
    example: "{app: billing, name: statements, handler: statements}",
};

const SCRIPT: Shape = Shape {
    path: "script",
    fields: &["language", "source"],
    ignored: &[],
    synonyms: &[("code", "source"), ("type", "language")],
    nested: &[],
    example: r#"{language: shell, source: "echo hello"}"#,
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
    let free_text = |value| at_most(limits::TEXT_BYTES, text(value)?);
    let mut job = Job {
        app: app.unwrap_or_default().into(),
        name: name.unwrap_or_default().into(),
        renamed_from: fields.optional("renamed_from", |value| other_job(value, app)).flatten(),
        description: fields.optional("description", free_text).unwrap_or_default().into(),
        tags: fields.optional("tags", tags).unwrap_or_default(),
        schedule: fields.get("schedule").and_then(|value| schedule(value, fields.errors)),
        handler: fields.optional("handler", handler),
        script: fields.get("script").and_then(|value| script(value, fields.errors)),
        params: fields.optional("params", params).unwrap_or_default().into(),
        route: fields.optional("route", |value| choice(value, ROUTES)),
        shards: fields.optional("shards", |value| whole_number(value, 1..=limits::SHARDS)),
        overlap: fields.optional("overlap", |value| choice(value, OVERLAPS)),
        max_waiting: fields.optional("max_waiting", |value| whole_number(value, 0..=limits::MAX_WAITING)),
        misfire: fields.optional("misfire", |value| choice(value, MISFIRES)),
        misfire_after: fields.optional("misfire_after", |value| period(value, Period(0))),
        timeout: fields.optional("timeout", timeout),
        retries: fields.optional("retries", |value| whole_number(value, 0..=limits::RETRIES)),
        retry_backoff: fields.optional("retry_backoff", |value| period(value, Period(0))),
        lost_after: fields.optional("lost_after", |value| period(value, Period::seconds(1))),
        on_disconnect: fields.optional("on_disconnect", |value| choice(value, ON_DISCONNECTS)),
        exit_codes: fields.optional("exit_codes", |value| choice(value, EXIT_CODES)).unwrap_or_default(),
        make_up_within: fields.optional("make_up_within", |value| period(value, Period(0))),
        children: children(&mut fields, app, name),
        alerts: fields.optional("alerts", alerts),
        expect: fields.get("expect").and_then(|value| expect(value, fields.errors)),
        owner: fields.optional("owner", free_text).unwrap_or_default().into(),
        paused: fields.optional("paused", boolean).unwrap_or_default(),
    };
    match (fields.has("handler"), fields.has("script")) {
        (false, false) => fields.refuse("handler", "is missing: a job needs either `handler` or `script`"),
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
        fields.refuse("script.source", cause);
    }
    Some(job)
}

fn name(value: &Value) -> Checked<&str> {
    let name = text(value)?;
    check_name(name).map(|()| name).map_err(|cause| cause.to_string())
}

fn handler(value: &Value) -> Checked<SmolStr> {
    let handler = not_blank(at_most(limits::HANDLER_BYTES, text(value)?)?)?;
    if let Some(control) = without_nul(handler)?.chars().find(|c| c.is_control()) {
        Err(format!("must not hold control characters, and this has {control:?}"))
    } else if handler.starts_with("script:") {
        Err("names that start with `script:` are reserved; to run a script, use the field `script`".into())
    } else {
        Ok(handler.into())
    }
}

fn params(value: &Value) -> Checked<&str> {
    without_nul(at_most(limits::PARAMS_BYTES, text(value)?)?)
}

fn timeout(value: &Value) -> Checked<Period> {
    // In XXL-JOB, 0 means no timeout.
    if *value == 0 || *value == "0" || period(value, Period(0))? == Period(0) {
        return Err("must be longer than zero; leave it out for no timeout".into());
    }
    period(value, Period(1))
}

fn script(value: &Value, errors: &mut Vec<FieldError>) -> Option<Box<Script>> {
    let mut fields = Fields::new(value, &SCRIPT, errors)?;
    let language = fields.required("language", |value| choice(value, LANGUAGES));
    let source = fields.required("source", source);
    Some(Box::new(Script { language: language?, source: source? }))
}

/// A shell takes a byte order mark, or a carriage return before a line feed, as part of a command.
fn source(value: &Value) -> Checked<String> {
    let mut source = String::new();
    for line in text(value)?.trim_start_matches('\u{feff}').split_inclusive('\n') {
        match line.strip_suffix('\n') {
            Some(line) => source.extend([line.trim_end_matches('\r'), "\n"]),
            None => source.push_str(line),
        }
    }
    not_blank(without_nul(at_most(limits::SCRIPT_BYTES, &source)?)?)?;
    source.shrink_to_fit();
    Ok(source)
}

fn children(fields: &mut Fields, app: Option<&str>, name: Option<&str>) -> Vec<JobKey> {
    let list = fields.optional("children", |value| match value.as_array() {
        Some(list) if list.len() <= limits::CHILDREN => Ok(list),
        Some(list) => Err(format!("a job has at most {} children, and this one has {}", limits::CHILDREN, list.len())),
        None => Err(wrong_kind("a list of jobs such as [billing/send-notices]", value)),
    });
    let mut children: Vec<JobKey> = Vec::new();
    for (index, value) in list.into_iter().flatten().enumerate() {
        let cause = match other_job(value, app) {
            Ok(None) => continue,
            Ok(Some(child)) if (app, name) == (Some(child.app()), Some(child.name())) => {
                "a job cannot be its own child".into()
            }
            Ok(Some(child)) if children.contains(&child) => format!("{child} is listed twice"),
            Ok(Some(child)) => {
                children.push(child);
                continue;
            }
            Err(cause) => cause,
        };
        fields.refuse(&format!("children[{index}]"), cause);
    }
    children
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
    if 6 * texts < limits::ENCODED_JOB_BYTES / 2 {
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
