//! `defaults` and `variables`.

use serde_json::{Value, json};

use super::Batch;

fn read(text: &str, values: &[(&str, &str)]) -> Batch {
    let values: Vec<_> = values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let mut batch = Batch::with_variables(&[], &values);
    batch.add_file("f", Ok(text.as_bytes()));
    batch
}

fn jobs(text: &str, values: &[(&str, &str)]) -> Value {
    let batch = read(text, values);
    assert!(batch.mistakes.is_empty(), "{:?}", batch.mistakes);
    batch.jobs.iter().map(|entry| json!(entry.job)).collect()
}

#[track_caller]
fn assert_mistakes(text: &str, values: &[(&str, &str)], starts: &[&str]) {
    let found: Vec<_> = read(text, values).mistakes.iter().map(ToString::to_string).collect();
    let are_expected = found.len() == starts.len() && found.iter().zip(starts).all(|(it, start)| it.starts_with(start));
    assert!(are_expected, "{text}\n{found:#?}");
}

#[test]
fn a_job_takes_the_defaults_that_fit_it() {
    let shared = "\
defaults:
  app: x
  handler: h
  params: 007
  alerts: [a, b]
  schedule: {tz: Asia/Shanghai, jitter: 1s}
  script: {language: shell}
  expect: {start_within: 1m}
jobs:
- {name: by-hand}
- {name: cron, Schedule: {cron: '0 3 * * *'}, alerts: [c], expect: {finish_within: 1h}}
- {name: every, schedule: {every: 1m}, script: {source: date}, PARAMS: null, expect: null}
---
defaults: {app: y, schedule: {cron: '0 3 * * *', tz: UTC}, script: {language: shell, source: date}}
jobs:
- {name: same}
- {name: other, schedule: {delay: 1m}, handler: h}
- {name: later, schedule: {jitter: 1s}, script: {language: python}}
";
    let each = "\
- {app: x, name: by-hand, handler: h, params: 007, alerts: [a, b], expect: {start_within: 1m}}
- {app: x, name: cron, handler: h, params: 007, alerts: [c], expect: {start_within: 1m, finish_within: 1h},
   schedule: {cron: '0 3 * * *', tz: Asia/Shanghai, jitter: 1s}}
- {app: x, name: every, script: {language: shell, source: date}, alerts: [a, b], schedule: {every: 1m, jitter: 1s}}
- {app: y, name: same, schedule: {cron: '0 3 * * *', tz: UTC}, script: {language: shell, source: date}}
- {app: y, name: other, schedule: {delay: 1m}, handler: h}
- {app: y, name: later, schedule: {cron: '0 3 * * *', tz: UTC, jitter: 1s}, script: {language: python, source: date}}
";
    assert_eq!(jobs(shared, &[]), jobs(each, &[]));
}

#[test]
fn a_wrong_default_is_named_once_on_its_own_line() {
    let text = "jobs:\n- {name: a, schedule: {cron: '0 3 * * *'}}\n- {name: b, schedule: {cron: '0 4 * * *'}, shards: 0}\n\
                defaults:\n  app: x\n  handler: h\n  retires: 1\n  schedule:\n    tz: Mars\n";
    assert_mistakes(text, &[], &["f:3: shards: ", "f:7: retires: ", "f:9: schedule.tz: "]);
    let job = "jobs: [{app: x, name: a, handler: h}]";
    for (text, start) in [
        (format!("{job}\ndefault: {{}}"), "f:2: default: only `defaults`, `variables`, "),
        (format!("{job}\ndefaults: [a]"), "f:2: defaults: must be a mapping"),
        (format!("{job}\ndefaults:\n  name: b"), "f:3: name: cannot have a default"),
        (format!("{job}\nvariables: {{A: 1}}"), "f:2: variables: must be a list"),
        (format!("{job}\nvariables:\n- A\n- a-b"), "f:4: variables: a variable's name"),
        (format!("defaults: {{retries: 1}}\n---\n{job}"), "f:1: defaults: needs a list `jobs`"),
        ("jobs:\n  a: {}".into(), "f:1: jobs: must be a list"),
    ] {
        assert_mistakes(&text, &[], &[start]);
    }
}

#[test]
fn a_value_stays_text_whatever_it_holds() {
    let text = "variables: [V]\napp: x\nname: a\nhandler: h\nparams: ${V}";
    for value in ["007", "null", "~", "true", "a\npaused: true", "{a: 1}", "'", "*a", " # b", "${V}", "$${V}"] {
        assert_eq!(jobs(text, &[("V", value)]), json!([{"app": "x", "name": "a", "handler": "h", "params": value}]));
    }
}

#[test]
fn variables_fill_any_field_but_a_scripts_source() {
    let text = "\
variables: [S, N, OFF, EMPTY, UNSET]
defaults: {app: 'x-${S}', retries: '${N}'}
jobs:
- name: a
  paused: ${OFF}
  children: ['b-${S}']
  schedule:
    every: ${N}m
  params: $S $$ $${S} ${UNSET:-a b} ${EMPTY:-c}${EMPTY}${UNSET:-} ${S:-d}
  script: {language: shell, source: 'echo ${HOME} ${S} $${x}'}
";
    let values = [("S", "test"), ("N", "3"), ("OFF", "True"), ("EMPTY", "")];
    let expected = json!([{
        "app": "x-test", "name": "a", "retries": 3, "paused": true, "children": ["x-test/b-test"],
        "schedule": {"every": "3m"}, "params": "$S $$ ${S} a b c test",
        "script": {"language": "shell", "source": "echo ${HOME} ${S} $${x}"},
    }]);
    assert_eq!(jobs(text, &values), expected);
    assert!(read(text, &values).warnings[0].to_string().starts_with("f:10: script: ${S} stays as written"));
}

#[test]
fn a_document_that_lists_no_variables_is_left_as_it_is() {
    let text =
        "{variables: [A], app: x, name: a, handler: '${A}'}\n---\napp: x\nname: b\nhandler: h\nparams: ${A} $${B} ${";
    assert_eq!(jobs(text, &[("A", "h")])[1]["params"], "${A} $${B} ${");
    assert!(read(text, &[("A", "h")]).warnings[0].to_string().starts_with("f:6: params: ${A} stays as written"));
    let found = read("app: ${A}\nname: a\nhandler: h", &[]).mistakes.remove(0);
    assert!(found.message.ends_with("list it under `variables`"), "{found}");
}

#[test]
fn a_variable_that_cannot_be_filled_is_one_mistake_on_its_line() {
    for (field, start) in [
        ("timeout: ${PATH}", "f:5: timeout: PATH has no value"),
        ("params: |\n  one\n  two ${PATH}\n  three", "f:7: params: PATH has no value"),
        ("children:\n- a\n- ${PATH}", "f:7: children[1]: PATH has no value"),
        ("schedule:\n  cron: ${PATH}", "f:6: schedule.cron: PATH has no value"),
        ("params: ${HOME:-x}", "f:5: params: HOME is not listed"),
        ("params: ${PATH", "f:5: params: `${` has no `}`"),
        ("params: ${N-x}", "f:5: params: a variable is written"),
        ("params: ${PATH:-${N}}", "f:5: params: a variable is written"),
        ("retries: ${N}", "f:5: retries: must be a whole number"),
    ] {
        assert_mistakes(
            &format!("variables: [PATH, N]\napp: x\nname: b\nhandler: h\n{field}\n"),
            &[("N", "x")],
            &[start],
        );
    }
    for field in ["schedule: {every: ${N}}", "children: [${N}]"] {
        let found = read(&format!("variables: [N]\napp: x\nname: a\nhandler: h\n{field}\n"), &[]).mistakes;
        assert!(matches!(&found[..], [only] if only.message.contains("needs quotes")), "{found:?}");
    }
}

#[test]
fn what_is_shared_counts_towards_the_size_of_one_apply() {
    let large = "x".repeat(60_000);
    let names: String = (0..300).map(|n| format!("- name: j{n}\n")).collect();
    let repeated = format!("defaults: {{app: x, handler: h, params: {large}}}\njobs:\n{names}");
    let filled = format!("variables: [V]\napp: x\nname: a\nhandler: h\nparams: {}", "${V}".repeat(300));
    for text in [repeated, filled] {
        let found = read(&text, &[("V", &large)]).mistakes;
        assert!(matches!(&found[..], [only] if only.message.contains("16 MiB")), "{found:?}");
    }
}
