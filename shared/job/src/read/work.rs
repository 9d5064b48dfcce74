//! Reads the fields that a job and a step both have.

use jetjob_protocol::{Period, Script, check_name, limits};
use serde_json::Value;
use smol_str::SmolStr;

use super::fields::{Fields, Shape};
use super::placement::{canary, check_pool_key, labels};
use super::secrets::secrets;
use super::values::{Checked, at_most, choice, not_blank, period, text, whole_number, without_nul};
use super::words::{EXIT_CODES, LANGUAGES, ON_DISCONNECTS, ROUTES};
use crate::{FieldError, Step};

pub const SCRIPT: Shape = Shape {
    path: "script",
    fields: &["language", "source"],
    ignored: &[],
    synonyms: &[("code", "source"), ("type", "language")],
    nested: &[],
    example: r#"{language: shell, source: "echo hello"}"#,
};

/// The other fields of the step are left empty.
pub fn work(fields: &mut Fields) -> Step {
    let free_text = |value| at_most(limits::TEXT_BYTES, text(value)?);
    Step {
        description: fields.optional("description", free_text).unwrap_or_default().into(),
        handler: fields.optional("handler", handler),
        script: fields.get("script").and_then(|value| script(value, fields.errors)),
        params: fields.optional("params", params).map(String::from),
        secrets: fields.optional("secrets", secrets),
        route: fields.optional("route", |value| choice(value, ROUTES)),
        shards: fields.optional("shards", |value| whole_number(value, 1..=limits::SHARDS)),
        labels: fields.optional("labels", labels),
        canary: fields.get("canary").and_then(|value| canary(value, fields.errors)),
        pool: fields.optional("pool", name).map(SmolStr::from),
        pool_key: fields.optional("pool_key", |value| check_pool_key(text(value)?)).map(SmolStr::from),
        priority: fields.optional("priority", |value| whole_number(value, -limits::PRIORITY..=limits::PRIORITY)),
        timeout: fields.optional("timeout", timeout),
        retries: fields.optional("retries", |value| whole_number(value, 0..=limits::RETRIES)),
        retry_backoff: fields.optional("retry_backoff", |value| period(value, Period(0))),
        lost_after: fields.optional("lost_after", |value| period(value, Period::seconds(1))),
        on_disconnect: fields.optional("on_disconnect", |value| choice(value, ON_DISCONNECTS)),
        exit_codes: fields.optional("exit_codes", |value| choice(value, EXIT_CODES)),
        ..Step::default()
    }
}

pub fn name(value: &Value) -> Checked<&str> {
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
