//! Prints a scenario's figures, with the verdict on all of its ticks.

use std::io::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::harness::{Harness, System};

/// The fields of both objects.
pub fn merged(mut first: Value, second: impl serde::Serialize) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), json!(second)) {
        fields.extend(more);
    }
    first
}

pub fn print(harness: &Harness, scenario: &str, figures: Value) -> ExitCode {
    let counts = harness.counts.get();
    for (count, what) in [
        (counts.missed, "ticks were missed"),
        (counts.doubled, "ticks were doubled"),
        (counts.results_missing, "results are not on record"),
        (counts.unplanned, "handlers started for a time at which their job was not due"),
    ] {
        harness.expect(count == 0, format!("{count} {what}"));
    }
    let problems = harness.problems.take();
    let heading = json!({"scenario": scenario, "setup": setup(harness), "problems": problems});
    write(merged(merged(figures, counts), heading), harness.options.json);
    problems.iter().for_each(|problem| eprintln!("failed: {problem}"));
    ExitCode::from(u8::from(!problems.is_empty()))
}

pub fn write(mut report: Value, json: bool) {
    round(&mut report);
    let text = if json { format!("{report:#}\n") } else { lines(&report, 0) };
    // A reader that has gone must not keep the jobs from being cleaned up.
    let _ = std::io::stdout().write_all(text.as_bytes());
}

fn setup(harness: &Harness) -> Value {
    let system = match (&harness.system, harness.own()) {
        (System::Peer(peer), _) => json!({"system": peer.kind.name()}),
        (_, Ok(own)) => json!({
            "system": "jetjob",
            "admins": own.admins.len(),
            "nodes": own.cluster.nats_cluster().nodes.len(),
            "sync": harness.options.own.sync,
        }),
        _ => json!({"system": "jetjob", "given": true}),
    };
    let system = merged(system, harness.options.program.as_ref().map(|command| json!({"program": command})));
    let cores = std::thread::available_parallelism().ok();
    let (executors, debug) = (harness.executors.len() + harness.programs.len(), cfg!(debug_assertions));
    merged(system, json!({"cores": cores, "executors": executors, "slots": harness.slots, "debug_build": debug}))
}

fn round(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(round),
        Value::Object(fields) => fields.values_mut().for_each(round),
        Value::Number(number) if number.is_f64() => *value = json!(number.as_f64().map(|it| (it * 1e3).round() / 1e3)),
        _ => {}
    }
}

/// One line for each field, or for each group of plain fields.
fn lines(value: &Value, indent: usize) -> String {
    let line = |(name, value): (String, &Value)| {
        let inner = fields(value);
        let is_nested = inner.iter().any(|(_, value)| value.is_object() || value.is_array());
        let text = match value {
            _ if is_nested => return format!("{:indent$}{name}\n{}", "", lines(value, indent + 2)),
            Value::Object(_) => {
                inner.iter().map(|(name, value)| format!("{name} {}", plain(value))).collect::<Vec<_>>().join(", ")
            }
            _ => plain(value),
        };
        format!("{:indent$}{name:width$} {text}\n", "", width = 28_usize.saturating_sub(indent))
    };
    fields(value).into_iter().map(line).collect()
}

fn fields(value: &Value) -> Vec<(String, &Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (name.clone(), value)).collect(),
        Value::Array(items) => items.iter().zip(1_u32..).map(|(item, number)| (number.to_string(), item)).collect(),
        _ => Vec::new(),
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
