use jetjob_job::{Job, When};
use serde_json::{Map, Value, json};

use crate::read;

fn chain(length: usize) -> Value {
    let after = |place: usize| json!({"after": Vec::from_iter(place.checked_sub(1).map(|it| format!("s{it}")))});
    Map::from_iter((0..length).map(|place| (format!("s{place}"), after(place)))).into()
}

#[test]
fn a_bad_graph_is_refused_and_the_step_named() {
    let cases = [
        (json!({"a": {"after": ["b"]}, "b": {"after": ["c"]}, "c": {"after": ["b"]}}), "steps.b.after", "b -> c -> b"),
        (json!({"a": {"after": ["a"]}}), "steps.a.after", "cycle"),
        (json!({"load": {}, "b": {"after": ["laod"]}}), "steps.b.after", "did you mean `load`"),
        (json!({"a": {}, "b": {}, "c": {"after": "a, b"}}), "steps.c.after", "as a list"),
        (json!({"a": {}, "b": {"for_each": "a"}}), "steps.b.for_each", "not before this step"),
        (json!({"a": {"approval": true}, "b": {"after": "a", "for_each": "a"}}), "steps.b.for_each", "no list"),
        (json!({"a": {"approval": true, "handler": "x"}}), "steps.a.handler", "runs nothing"),
        (json!({"a": {"max_parallel": 2}}), "steps.a.max_parallel", "for_each"),
        (json!({"a": {"when": "failed"}}), "steps.a.when", "never run"),
        (json!({"a": {"depends_on": []}}), "steps.a.depends_on", "after"),
        (json!({"a b": {}}), "steps.a b", ""),
        (json!([{"name": "a"}]), "steps", "a mapping"),
        (chain(1001), "steps", "at most 1000"),
    ];
    for (steps, field, cause) in cases {
        let errors = read(&json!({"steps": steps})).unwrap_err();
        assert!(errors[0].field == field && errors[0].message.contains(cause), "{field}: {errors:?}");
    }
    let errors = read(&json!({"handler": null, "steps": {"a": {}}})).unwrap_err();
    assert_eq!(errors[0].field, "steps.a.handler");
}

#[test]
fn a_step_has_the_jobs_settings_but_for_its_own_and_is_written_as_it_is_read() {
    let steps = json!({"a": null, "b": {"after": "a", "when": "ALWAYS", "retries": 0}, "c": {"approval": true}});
    let job = read(&json!({"retries": 3, "timeout": "1m", "steps": steps})).unwrap();
    let settings = |name: &str| job.settings(job.steps.get(name));
    assert_eq!((settings("a").retries(), settings("b").retries(), job.steps["b"].when), (3, 0, When::Always));
    assert_eq!((settings("a").timeout(), settings("c").timeout()), (job.timeout, None));
    assert_eq!(Job::from_value(&json!(job)).unwrap(), job);
    assert_eq!(read(&json!({"steps": chain(1000)})).unwrap().steps.len(), 1000);
}
