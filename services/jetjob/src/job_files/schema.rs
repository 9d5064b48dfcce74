//! The JSON Schema of job files: the API's schema of a job, with what only files have.

use jetjob_job::{Blackout, Calendar, Job, Pool};
use jetjob_protocol::limits;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::tree::is_text_field;

/// Where editors look for a JSON file's schema.
pub const SCHEMA_KEY: &str = "$schema";
const VARIABLE: &str = r"\$\{";

pub fn schema() -> Value {
    let mut parts = Vec::new();
    add_type::<Job>(&mut parts);
    add_type::<Calendar>(&mut parts);
    add_type::<Pool>(&mut parts);
    add_type::<Blackout>(&mut parts);
    let mut types = Value::from_iter(parts.into_iter().map(|(name, part)| (name, json!(part))));
    types["Script"]["properties"]["file"] =
        json!({"type": "string", "description": "A file that holds the source, relative to the job file."});
    types["Script"]["required"] = json!([]);
    types["JobKey"]["description"] = "A job, as `APP/NAME` or as a `NAME` in the same app.".into();
    types["Period"]["description"] = "A duration such as `90s` or `1h 30m`.".into();
    types["Timestamp"]["description"] = "An RFC 3339 time such as `2027-03-01T02:00:00+08:00`.".into();
    types["Labels"]["additionalProperties"]["type"] = json!(["string", "number", "boolean"]);
    complete_job(&mut types["Job"]);
    complete_step(&mut types["StepDefinition"]);
    for part in types.as_object_mut().into_iter().flat_map(|types| types.values_mut()) {
        close(part);
        allow_variables(part);
    }
    point_to_definitions(&mut types);

    // Under `defaults`, and beside them, any field may be left to the other.
    let part = json!({"$ref": "#/definitions/Job"});
    let if_given = |rules: Value| json!({"if": {"type": "object"}, "then": rules});
    types["WholeJob"] = json!({
        "allOf": [part],
        "required": ["app", "name"],
        "not": {"allOf": exactly_one(&["handler", "script"])},
        "anyOf": exactly_one(&["handler", "script", "steps"]),
        "properties": {
            "app": {"not": {"type": "null"}},
            "name": {"not": {"type": "null"}},
            "schedule": if_given(json!({"oneOf": exactly_one(&["cron", "every", "delay", "at"])})),
            "script": if_given(json!({"required": ["language"], "oneOf": exactly_one(&["source", "file"])})),
        },
    });
    let job = json!({"$ref": "#/definitions/WholeJob"});
    let list_of = |job: &Value| json!({"type": "array", "items": {"allOf": [job], "required": ["name"], "properties": {"variables": false}}});
    let list = list_of(&job);
    let named =
        |rule: &str| json!({"type": "object", "additionalProperties": {"$ref": format!("#/definitions/{rule}")}});
    let under_jobs = json!({
        "type": "object",
        "anyOf": exactly_one(&["jobs", "calendars", "pools", "blackouts"]),
        "properties": {
            "calendars": named("Calendar"),
            "pools": named("Pool"),
            "blackouts": named("Blackout"),
            "jobs": list_of(&part),
            "defaults": {
                "description": "Fields for the jobs that do not set them.",
                "anyOf": [part, {"type": "null"}],
                "properties": {"name": false, "variables": false},
            },
            "variables": {"$ref": "#/definitions/Job/properties/variables"},
            SCHEMA_KEY: {"type": "string"},
        },
        "additionalProperties": false,
        "if": {"required": ["defaults"], "properties": {"defaults": {"type": "object"}}},
        "else": {"properties": {"jobs": list}},
    });
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "jetjob job file",
        "anyOf": [job, list, under_jobs, {"type": "null"}],
        "definitions": types,
    })
}

fn add_type<T: ToSchema>(parts: &mut Vec<(String, RefOr<Schema>)>) {
    parts.push((T::name().into(), T::schema()));
    T::schemas(parts);
}

fn complete_job(job: &mut Value) {
    job["description"] = "A job.".into();
    let fields = &mut job["properties"];
    fields[SCHEMA_KEY] = json!({"type": "string"});
    fields["variables"] = json!({
        "description": "The names that `${NAME}` stands for in this document. Their values come from --var and --var-file.",
        "type": "array",
        "items": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
    });
    for name in ["revision", "pause", "state", "warnings"] {
        fields[name] = json!({"description": "The API adds this, and `apply` ignores it."});
    }
    allow_any_text(fields, &["app", "name", "description", "handler", "params", "owner", "pool", "pool_key"]);
    fields["steps"]["maxProperties"] = limits::STEPS.into();
    fields["steps"]["minProperties"] = 1.into();
    fields["steps"]["propertyNames"] = json!({"pattern": format!("^[A-Za-z0-9_-]{{1,{}}}$", limits::NAME_CHARS)});
    fields["steps"]["additionalProperties"] =
        json!({"anyOf": [fields["steps"]["additionalProperties"], {"type": "null"}]});
    for name in ["app", "name"] {
        fields[name]["pattern"] = format!("^[A-Za-z0-9_-]{{1,{}}}$|{VARIABLE}", limits::NAME_CHARS).into();
    }
    fields["secrets"]["maxItems"] = limits::SECRETS.into();
    fields["tags"]["maxItems"] = limits::TAGS.into();
    fields["tags"]["items"]["type"] = json!(["string", "number", "boolean"]);
    fields["shards"]["minimum"] = 1.into();
    fields["shards"]["maximum"] = limits::SHARDS.into();
    fields["retries"]["maximum"] = limits::RETRIES.into();
    fields["max_waiting"]["maximum"] = limits::MAX_WAITING.into();
    let defaults = json!(Job::default().explicit());
    for (name, field) in fields.as_object_mut().into_iter().flatten() {
        if let Some(field) = field.as_object_mut() {
            field.retain(|key, _| key != "default" && key != "format");
            field
                .extend(defaults.get(name).filter(|value| *value != "").map(|value| ("default".into(), value.clone())));
        }
    }
}

fn complete_step(step: &mut Value) {
    let fields = &mut step["properties"];
    allow_any_text(fields, &["description", "app", "handler", "params", "for_each", "pool", "pool_key"]);
    fields["secrets"]["maxItems"] = limits::SECRETS.into();
    fields["after"]["type"] = json!(["array", "string", "number"]);
    fields["after"]["items"]["type"] = json!(["string", "number"]);
    for (name, least, most) in
        [("shards", 1, limits::SHARDS), ("max_parallel", 1, limits::ITEMS), ("retries", 0, limits::RETRIES)]
    {
        (fields[name]["minimum"], fields[name]["maximum"]) = (least.into(), most.into());
    }
    for field in fields.as_object_mut().into_iter().flatten().filter_map(|(_, field)| field.as_object_mut()) {
        field.retain(|key, _| key != "default" && key != "format");
    }
}

/// `params: 007` is text to jetjob, and a number to an editor.
fn allow_any_text(fields: &mut Value, names: &[&str]) {
    names.iter().for_each(|name| fields[name]["type"] = json!(["string", "number", "boolean"]));
}

fn exactly_one(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"required": [name], "properties": {*name: {"not": {"type": "null"}}}})).collect()
}

/// Lets a text with a variable stand for a word, a time, a number or a switch.
fn allow_variables(schema: &mut Value) {
    if schema.get("enum").or(schema.get("format")).is_some() {
        *schema = json!({"anyOf": [schema.take(), {"type": "string", "pattern": VARIABLE}]});
    }
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, field) in fields.filter(|(name, _)| !is_text_field(name)) {
        if let Some(kinds) = field.get_mut("type").and_then(Value::as_array_mut) {
            kinds.push("string".into());
            field["pattern"] = VARIABLE.into();
        }
    }
}

/// Refuses the fields that a type does not have, and lets the others be empty.
fn close(schema: &mut Value) {
    let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    for field in fields.values_mut() {
        match field.get_mut("type") {
            Some(Value::Array(kinds)) if !kinds.contains(&json!("null")) => kinds.push("null".into()),
            Some(kind @ Value::String(_)) => *kind = json!([kind, "null"]),
            _ => {}
        }
    }
    schema["additionalProperties"] = false.into();
}

fn point_to_definitions(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace("#/components/schemas/", "#/definitions/"),
        Value::Array(items) => items.iter_mut().for_each(point_to_definitions),
        Value::Object(fields) => fields.values_mut().for_each(point_to_definitions),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::super::Batch;
    use super::*;

    const PUBLISHED: &str = include_str!("../../../../docs/job.schema.json");
    const FULL: &str =
        "{app: a, name: b, description: 账, tags: [账, 2024], handler: h, params: x, route: round, shards: 2, \
        schedule: {cron: '0 2 * * *', tz: UTC, start: 2027-01-01T00:00:00Z, end: 2028-01-01T00:00:00Z, jitter: 1m}, \
        overlap: parallel, max_waiting: 0, misfire: skip, misfire_after: 1m, timeout: 1h, retries: 100, \
        retry_backoff: 1s, lost_after: 1m, on_disconnect: cancel, children: [c, d/e], alerts: [on-call], \
        expect: {start_within: 1m, finish_within: 1h, success_every: 1d}, owner: me, paused: true,
        shadow: {from: 2027-01-01T00:00:00Z, until: 2027-02-01T00:00:00Z}}";

    #[test]
    fn the_published_schema_is_current() {
        let is_current = serde_json::from_str::<Value>(PUBLISHED).is_ok_and(|published| published == schema());
        assert!(is_current, "run `jetjob schema > docs/job.schema.json`");
    }

    #[test]
    fn the_schema_and_the_reader_agree() {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler.add_resource("urn:jetjob:job", schema()).unwrap();
        let index = compiler.compile("urn:jetjob:job", &mut schemas).unwrap();
        let check = |text: &str, is_good| {
            let mut batch = Batch::default();
            batch.add_file(concat!(env!("CARGO_MANIFEST_DIR"), "/f"), Ok(text.as_bytes()));
            assert_eq!(batch.mistakes.is_empty(), is_good, "{text}: {:?}", batch.mistakes);
            let document: Value = serde_saphyr::from_str(text).unwrap();
            let verdict = schemas.validate(&document, index);
            assert_eq!(verdict.is_ok(), is_good, "{text}: {verdict:#?}");
        };
        for form in ["JOB", "[JOB]", "jobs: [JOB]", "{$schema: s.json, jobs: [JOB]}"] {
            check(&form.replace("JOB", FULL), true);
            check(&form.replace("JOB", &FULL.replace("retries", "retires")), false);
        }
        check(&format!("{{jobs: [{FULL}], other: 1}}"), false);
        check("{pools: {bank: {limit: 3, rate: 100/1m, apps: ['*']}}}", true);
        check("{pools: {bank: {limt: 3}}, jobs: []}", false);
        check("{calendars: {cn: {from: 2027-01-01, through: 2027-12-31, 'off': [2027-01-01]}}}", true);
        check("{calendars: {cn: {from: 2027-01-01}}}", false);
        check("{blackouts: {a: {from: 2027-01-01T00:00:00Z, to: 2027-01-02T00:00:00Z, reason: r, apps: [a]}}}", true);
        check("{app: a.b, name: b, handler: h}", false);
        check("{name: b, handler: h}", false);
        check("{defaults: {app: a, script: {language: shell}}, jobs: [{name: b, script: {source: date}}]}", true);
        check("{defaults: {schedule: {tz: UTC}}, jobs: [{app: a, name: b, handler: h}]}", true);
        check("{defaults: {app: a, handler: h, retires: 1}, jobs: [{name: b}]}", false);
        check("{defaults: {app: a, handler: h, name: b}, jobs: [{name: b}]}", false);
        check("{defaults: {app: a, handler: h}, jobs: [{owner: b}]}", false);
        check("{defaults: null, jobs: [{name: b}]}", false);
        check("{variables: [A], jobs: [{app: '${A:-a}', name: b, handler: h}]}", true);
        check("{variables: [a-b], jobs: [{app: a, name: b, handler: h}]}", false);
        check("[{variables: [A], app: a, name: b, handler: h}]", false);
        let good = [
            "script: {language: shell, source: date}",
            "script: {language: shell, file: Dockerfile}, handler: null",
            "handler: 1.10, params: 7, owner: true, $schema: s.json",
            "handler: h, params: null, paused: null, children: null, schedule: null, route: null, alerts: []",
            "variables: [A], handler: h, retries: '${A:-1}', paused: '${A:-true}', route: '${A:-round}'",
            "variables: [A], script: {language: '${A:-shell}', source: date}, schedule: {at: '${A:-2080-01-01T00:00:00Z}'}",
            "needs: [c, d/e], steps: {a: {handler: h, params: 7}, b: {after: a, for_each: a, max_parallel: 2, handler: h}}",
            "handler: h, steps: {1: null, b: {after: [1], when: always, optional: true, approval: true, timeout: 2d}}",
            "steps: {a: {app: mail, script: {language: shell, file: Dockerfile}}}",
            "handler: h, labels: {limit: 2, gpu: true}, canary: {labels: {v: 2}, percent: 5}, pool: p, pool_key: 7, priority: -3",
            "handler: h, schedule: {cron: '0 9 * * *', calendar: cn, business_day: -1}",
            "handler: h, revision: 3, state: {running: 0}, warnings: [w]",
        ];
        let bad = [
            "params: x",
            "handler: h, script: {language: shell, source: date}",
            "script: {language: shell}",
            "script: {language: shell, source: date, file: Dockerfile}",
            "script: {language: shell, source: date, other: 1}",
            "handler: h, schedule: {every: 1m, cron: '* * * * *'}",
            "handler: h, schedule: {every: 1m, other: 1}",
            "handler: h, expect: {other: 1m}",
            "handler: h, route: rondom",
            "handler: h, timeout: 30",
            "handler: h, retries: 101",
            "handler: h, shards: 0",
            "handler: h, shards: two",
            "steps: {}",
            "steps: [{handler: h}]",
            "steps: {a.b: {handler: h}}",
            "steps: {a: {handler: h, when: sometimes}}",
            "steps: {a: {handler: h, overlap: parallel}}",
        ];
        for (cases, is_good) in [(&good[..], true), (&bad[..], false)] {
            cases.iter().for_each(|fields| check(&format!("{{app: a, name: 2024, {fields}}}"), is_good));
        }
    }
}
