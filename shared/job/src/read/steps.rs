//! Reads a workflow's `steps`, and checks that they form a graph that can run.

use std::collections::BTreeSet;

use jetjob_protocol::check_name;
use jetjob_protocol::limits::{ENCODED_STEP_BYTES, ITEMS, STEPS};
use serde_json::{Map, Value, json};
use smol_str::SmolStr;

use super::fields::{Fields, Shape};
use super::placement::{CANARY, check_placement};
use super::values::{Checked, boolean, choice, shown, text, whole_number, wrong_kind};
use super::words::WHENS;
use super::work::{SCRIPT, name, work};
use crate::{FieldError, Job, Route, Step, Steps, When, in_order, suggest};

/// The steps that are named of one cycle, and the mistakes that are named of all steps.
const MOST_SHOWN: usize = 50;
/// All that an approval can have.
const OF_APPROVALS: [&str; 6] = ["description", "after", "when", "optional", "approval", "timeout"];

pub const STEP: Shape = Shape {
    path: "steps",
    fields: &[
        "description",
        "after",
        "when",
        "optional",
        "for_each",
        "max_parallel",
        "approval",
        "app",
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
        "timeout",
        "retries",
        "retry_backoff",
        "lost_after",
        "on_disconnect",
        "exit_codes",
    ],
    ignored: &[],
    synonyms: &[
        ("needs", "after"),
        ("depends_on", "after"),
        ("dependencies", "after"),
        ("if", "when"),
        ("trigger_rule", "when"),
        ("continue_on_error", "optional"),
        ("allow_failure", "optional"),
        ("with_items", "for_each"),
        ("parallelism", "max_parallel"),
        ("concurrency", "max_parallel"),
        ("retry", "retries"),
        ("args", "params"),
        ("command", "script"),
        ("run", "script"),
    ],
    nested: &[&SCRIPT, &CANARY],
    example: "{after: [extract], handler: statement}",
};

/// `job` has the settings that its steps inherit.
pub fn steps(fields: &mut Fields, job: &Job) -> Steps {
    let listed = fields.optional("steps", |value| match value.as_object() {
        Some(steps) if steps.is_empty() => Err("must have a step; leave it out for a job that is no workflow".into()),
        Some(steps) if steps.len() <= STEPS => Ok(steps),
        Some(steps) => Err(format!("a workflow has at most {STEPS} steps, and this one has {}", steps.len())),
        None => Err(wrong_kind("a mapping from names to steps, such as {extract: {}}", value)),
    });
    let Some(listed) = listed else { return Steps::new() };
    let (mut steps, mut mistakes) = (Steps::new(), Vec::new());
    let (is_inherited, nothing) = (fields.has("handler") || fields.has("script"), Value::Object(Map::new()));
    for (name, value) in listed.iter() {
        let mut errors = Vec::from_iter(check_name(name).err().map(|cause| wrong("", cause)));
        let value = if value.is_null() { &nothing } else { value };
        if let Some(mut fields) = Fields::new(value, &STEP, &mut errors) {
            let step = step(&mut fields, listed);
            check_step(&mut fields, &step, job, is_inherited);
            steps.insert(name.into(), step);
        }
        mistakes.extend(errors.into_iter().map(|error| within(name, error)));
        if mistakes.len() >= MOST_SHOWN {
            break;
        }
    }
    if mistakes.is_empty() {
        mistakes = check_graph(&steps);
    }
    fields.errors.extend(mistakes.into_iter().take(MOST_SHOWN));
    steps
}

fn wrong(field: &str, cause: impl ToString) -> FieldError {
    FieldError { field: field.into(), message: cause.to_string() }
}

fn within(step: &str, FieldError { field, message }: FieldError) -> FieldError {
    let own = field.strip_prefix(STEP.path).unwrap_or(&field).trim_start_matches('.');
    FieldError { field: format!("steps.{}.{own}", shown(step)).trim_end_matches('.').into(), message }
}

fn step(fields: &mut Fields, listed: &Map<String, Value>) -> Step {
    let other = |value: &Value| other_step(value, listed);
    let after = fields.optional("after", |value| {
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(other);
        let (mut seen, mut names) = (BTreeSet::new(), names.collect::<Checked<Vec<_>>>()?);
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    });
    Step {
        after: after.unwrap_or_default(),
        when: fields.optional("when", |value| choice(value, WHENS)).unwrap_or_default(),
        optional: fields.optional("optional", boolean).unwrap_or_default(),
        for_each: fields.optional("for_each", other),
        max_parallel: fields.optional("max_parallel", |value| whole_number(value, 1..=ITEMS)),
        approval: fields.optional("approval", boolean).unwrap_or_default(),
        app: fields.optional("app", name).map(SmolStr::from),
        ..work(fields)
    }
}

fn other_step(value: &Value, listed: &Map<String, Value>) -> Checked<SmolStr> {
    if value.is_array() {
        return Err(wrong_kind("the name of one step", value));
    }
    let name = text(value)?;
    if listed.contains_key(name) {
        return Ok(name.into());
    }
    let advice = match suggest(name, listed.keys().map(String::as_str)) {
        _ if name.contains(',') => "; write several as a list, such as [a, b]".into(),
        Some(near) => format!("; did you mean `{}`?", shown(near)),
        None => String::new(),
    };
    Err(format!("there is no step `{}`{advice}", shown(name)))
}

/// With `is_inherited`, the job has a handler or a script.
fn check_step(fields: &mut Fields, step: &Step, job: &Job, is_inherited: bool) {
    if step.when == When::Failed && step.after.is_empty() && fields.errors.is_empty() {
        fields.refuse("when", "is `failed`, and with no step in `after` it would never run");
    }
    if step.approval {
        let others = STEP.fields.iter().filter(|field| !OF_APPROVALS.contains(field) && fields.has(field));
        for field in Vec::from_iter(others) {
            fields.refuse(field, "does not go with `approval`, which runs nothing; give the work a step after it");
        }
        return;
    }
    match (fields.has("handler"), fields.has("script")) {
        (false, false) if !is_inherited => {
            fields.refuse("handler", "is missing: a step needs `handler`, `script` or `approval`");
        }
        (true, true) => fields.refuse("script", "a step has either `handler` or `script`, and this one has both"),
        _ => {}
    }
    let settings = job.settings(Some(step));
    check_placement(fields, settings);
    if fields.has("max_parallel") && !fields.has("for_each") {
        fields.refuse("max_parallel", "applies only to `for_each`");
    }
    if step.for_each.is_some() && (settings.shards() > Some(1) || settings.route() == Route::ShardingBroadcast) {
        fields.refuse("for_each", "divides the work already, so it goes neither with `shards` nor with a broadcast");
    }
    let (source, params) = (settings.script().map_or("", |script| &script.source), settings.params(None));
    // JSON spends at most six bytes on one.
    if 6 * (source.len() + params.len()) > ENCODED_STEP_BYTES
        && let size = json!([source, params]).to_string().len()
        && size > ENCODED_STEP_BYTES
    {
        let cause = format!("with its params it is at most {ENCODED_STEP_BYTES} bytes as JSON, and this is {size}");
        fields.refuse("script", cause);
    }
}

/// Every name in them is that of a step.
fn check_graph(steps: &Steps) -> Vec<FieldError> {
    let reached = BTreeSet::from_iter(in_order(steps).into_iter().map(|(name, _)| name));
    if let Some(start) = steps.keys().find(|name| !reached.contains(name)) {
        // Each step that is not reached waits for another such, so this walk comes round.
        let mut path = vec![start];
        while let Some(next) = steps[path[path.len() - 1]].after.iter().find(|name| !reached.contains(name)) {
            if let Some(first) = path.iter().position(|name| *name == next) {
                let mut names = Vec::from_iter(path[first..].iter().take(MOST_SHOWN).map(|name| name.as_str()));
                names.extend((path.len() - first > MOST_SHOWN).then_some("...").into_iter().chain([next.as_str()]));
                let cause = format!("these steps wait for each other in a cycle: {}", names.join(" -> "));
                return vec![within(next, wrong("after", cause))];
            }
            path.push(next);
        }
    }
    let check = |(name, step): (&SmolStr, &Step)| {
        let source = step.for_each.as_ref()?;
        let cause = match steps[source].approval {
            true => format!("`{source}` is an approval, which gives no list"),
            false if comes_after(steps, step, source) => return None,
            false => format!("`{source}` is not before this step; add it to `after`"),
        };
        Some(within(name, wrong("for_each", cause)))
    };
    steps.iter().filter_map(check).take(MOST_SHOWN).collect()
}

fn comes_after(steps: &Steps, step: &Step, earlier: &SmolStr) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![step]);
    while let Some(step) = next.pop() {
        if step.after.contains(earlier) {
            return true;
        }
        next.extend(step.after.iter().filter(|name| seen.insert(*name)).map(|name| &steps[name]));
    }
    false
}
