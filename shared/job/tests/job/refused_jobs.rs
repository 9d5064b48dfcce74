use jetjob_job::Job;
use jetjob_protocol::limits;
use serde_json::{Value, json};

use crate::{read, script};

/// Each case has one mistake: the fields, the path of the error, and part of its message.
#[track_caller]
fn assert_refused<const N: usize>(cases: [(Value, &str, &str); N]) {
    for (fields, path, cause) in cases {
        let errors = read(&fields).err().unwrap_or_default();
        let as_expected = matches!(&errors[..], [only] if only.field == path && only.message.contains(cause));
        assert!(as_expected, "wanted {path}: {cause}, and got {errors:?}");
    }
}

#[test]
fn secrets_are_names_and_a_value_in_their_place_is_not_quoted() {
    let many = Vec::from_iter((0..=limits::SECRETS).map(|number| format!("S{number}")));
    assert_refused([
        (json!({"secrets": ["A", "A"]}), "secrets", "A is listed twice"),
        (json!({"secrets": ["A", "../B"]}), "secrets", "entry 2"),
        (json!({"secrets": ["1A"]}), "secrets", "starts with no digit"),
        (json!({"secrets": many}), "secrets", "at most 50"),
        (json!({"steps": {"a": {"secrets": [""]}}}), "steps.a.secrets", "entry 1"),
    ]);
    for secrets in [json!("hush"), json!({"A": "hush"}), json!(["A=hush"]), json!([{"A": "hush"}])] {
        let errors = read(&json!({"secrets": secrets})).unwrap_err();
        assert!(!format!("{errors:?}").contains("hush"), "{errors:?}");
    }
    assert_eq!(read(&json!({"secrets": ["A"]})).unwrap().format(), 2, "an older admin would drop the field");
}

#[test]
fn unknown_fields_and_words_get_advice() {
    assert_refused([
        (json!({"retires": 3}), "retires", "did you mean `retries`?"),
        (json!({"retry": 3}), "retry", "did you mean `retries`?"),
        (json!({"maxWaiting": 3}), "maxWaiting", "did you mean `max_waiting`?"),
        (json!({"colour": null}), "colour", "the fields are app, name,"),
        (json!({"cron": "* * * * *"}), "cron", "belongs under `schedule`"),
        (json!({"schedule": {"cron": "@daily", "timezone": "UTC"}}), "schedule.timezone", "did you mean `tz`?"),
        (json!({"route": "rondom"}), "route", "did you mean `random`?"),
        (json!({"overlap": "SERIAL_EXECUTON"}), "overlap", "did you mean `serial`?"),
        (json!({"misfire": "sometimes"}), "misfire", "not one of fire_once, skip, fire_all"),
        (script("GLUE_RUBY", "1"), "script.language", "not one of shell, python"),
        (json!({"Name": "x", "NAME": "y"}), "name", "more than once"),
        (json!({"schedule": {"every": "1s", "Every": "2s"}}), "schedule.every", "more than once"),
        (json!({"alerts": ["ops@example.com"]}), "alerts", "not the name of a channel"),
        (json!({"alerts": ["pager", "pager"]}), "alerts", "listed twice"),
        (json!({"alerts": "pager"}), "alerts", "a list of channels"),
        (json!({"finish_within": "5m"}), "finish_within", "belongs under `expect`"),
        (json!({"expect": {"success_every": 26}}), "expect.success_every", "needs a unit"),
    ]);
}

#[test]
fn a_value_of_the_wrong_kind_gets_a_hint() {
    assert_refused([
        (json!({"params": 7}), "params", "a number; put it in quotes"),
        (json!({"params": {"a": 1}}), "params", "a mapping; put it in quotes"),
        (json!({"name": true}), "name", "a boolean; put it in quotes"),
        (json!({"timeout": 30}), "timeout", "needs a unit, as in `30s`"),
        (json!({"schedule": {"every": "10"}}), "schedule.every", "needs a unit, as in `10s`"),
        (json!({"timeout": "soon"}), "timeout", "not a duration"),
        (json!({"timeout": "10M"}), "timeout", "minutes or months"),
        (json!({"retries": "3"}), "retries", "without quotes"),
        (json!({"retries": 1.5}), "retries", "whole number"),
        (json!({"paused": "yes"}), "paused", "true or false"),
        (json!({"route": 1}), "route", "one of queue, first"),
        (json!({"schedule": "0 3 * * *"}), "schedule", "a mapping such as {cron:"),
        (json!({"handler": null, "script": "echo"}), "script", "a mapping such as {language:"),
        (json!({"children": "notices"}), "children", "a list"),
    ]);
    assert_eq!(Job::from_value(&json!([])).unwrap_err()[0].field, "job");
}

#[test]
fn a_job_needs_a_name_and_one_thing_to_run() {
    assert_refused([
        (json!({"app": null, "children": ["notices"]}), "app", "missing"),
        (json!({"name": "a.b"}), "name", "'.'"),
        (json!({"handler": null}), "handler", "either `handler` or `script`"),
        (json!({"script": {"language": "sh", "source": "1"}}), "script", "both"),
        (json!({"handler": " "}), "handler", "empty"),
        (json!({"handler": "script:shell"}), "handler", "reserved"),
        (json!({"handler": "a\nb"}), "handler", "control characters"),
        (json!({"handler": "a\0"}), "handler", "NUL"),
        (json!({"params": "a\0"}), "params", "NUL"),
        (script("sh", "a\0"), "script.source", "NUL"),
        (script("sh", "\r\n"), "script.source", "empty"),
        (json!({"handler": null, "script": {"source": "1"}}), "script.language", "missing"),
    ]);
}

#[test]
fn a_schedule_must_make_sense() {
    let schedule = |schedule: Value| json!({"schedule": schedule});
    assert_refused([
        (schedule(json!({"tz": "UTC"})), "schedule", "needs one of"),
        (schedule(json!({"cron": "@daily", "delay": "1s"})), "schedule", "has cron and delay"),
        (schedule(json!({"every": "1h", "tz": "UTC"})), "schedule.tz", "only to `cron`"),
        (schedule(json!({"cron": "0 0 25 * * ?"})), "schedule.cron", "hour `25`"),
        (schedule(json!({"cron": "0 0 0 30 2 ?"})), "schedule.cron", "never fire"),
        (schedule(json!({"cron": "0 0 0 29 2 ? 2027"})), "schedule.cron", "never fire"),
        (schedule(json!({"cron": "@daily", "tz": "Asia/Shangai"})), "schedule.tz", "`Asia/Shanghai`"),
        (schedule(json!({"every": "99ms"})), "schedule.every", "at least 100ms"),
        (schedule(json!({"delay": "0s"})), "schedule.delay", "at least 100ms"),
        (schedule(json!({"at": "2027-03-01 02:00"})), "schedule.at", "RFC 3339"),
        (
            schedule(json!({"every": "1h", "start": "2028-01-01T00:00:00Z", "end": "2027-01-01T00:00:00Z"})),
            "schedule.end",
            "before the start",
        ),
    ]);
}

#[test]
fn children_are_other_jobs_named_once() {
    assert_refused([
        (json!({"children": ["a", "b.c"]}), "children[1]", "APP/NAME"),
        (json!({"children": ["a/b/c"]}), "children[0]", "'/'"),
        (json!({"children": ["a", null]}), "children[1]", "must be text"),
        (json!({"children": [12]}), "children[0]", "quotes"),
        (json!({"children": ["a", "b", "billing/a"]}), "children[2]", "billing/a is listed twice"),
        (json!({"children": ["statements"]}), "children[0]", "its own child"),
        (json!({"children": ["billing/statements"]}), "children[0]", "its own child"),
    ]);
}

#[test]
fn values_past_their_limits_are_refused() {
    let over = |limit: usize| "x".repeat(limit + 1);
    assert_refused([
        (json!({"app": over(limits::NAME_CHARS)}), "app", "at most 64 characters"),
        (json!({"handler": over(limits::HANDLER_BYTES)}), "handler", "at most 255 bytes"),
        (json!({"description": over(limits::TEXT_BYTES)}), "description", "at most 4096 bytes"),
        (json!({"owner": over(limits::TEXT_BYTES)}), "owner", "at most 4096 bytes"),
        (json!({"params": over(limits::PARAMS_BYTES)}), "params", "at most 65536 bytes"),
        (script("sh", &over(limits::SCRIPT_BYTES)), "script.source", "at most 262144 bytes"),
        (script("sh", &"\u{1}".repeat(limits::ENCODED_JOB_BYTES / 6)), "script.source", "as JSON"),
        (json!({"children": vec!["a"; limits::CHILDREN + 1]}), "children", "at most 100 children"),
        (json!({"shards": 0}), "shards", "from 1 to 1000"),
        (json!({"shards": limits::SHARDS + 1}), "shards", "from 1 to 1000"),
        (json!({"retries": -1}), "retries", "from 0 to 100"),
        (json!({"retries": 65_536}), "retries", "from 0 to 100"),
        (json!({"max_waiting": u64::MAX}), "max_waiting", "from 0 to 10000"),
        (json!({"timeout": "0s"}), "timeout", "leave it out"),
        (json!({"timeout": 0}), "timeout", "leave it out"),
        (json!({"timeout": "18446744073709551615s 1000ms"}), "timeout", "at most 10 digits"),
        (json!({"timeout": "9999999999y".repeat(9)}), "timeout", "100 years or less"),
        (json!({"timeout": "9999999999y".repeat(59)}), "timeout", "at most 100 bytes"),
        (json!({"lost_after": "999ms"}), "lost_after", "at least 1s"),
    ]);
}

#[test]
fn all_mistakes_are_reported_at_once() {
    let job = json!({
        "nmae": "x", "app": "a b", "schedule": {"cron": "x", "tz": "y"}, "script": {"language": "cobol"},
        "retries": 101, "children": ["fine", "", "?"],
    });
    let fields: Vec<_> = Job::from_value(&job).unwrap_err().into_iter().map(|error| error.field).collect();
    assert_eq!(
        fields.join(" "),
        "nmae app name script.language script.source retries schedule.cron schedule.tz children[1] children[2]"
    );
}

#[test]
fn errors_stay_few_short_and_printable_whatever_the_input() {
    let noise = "\u{1b}[2J\n".repeat(10_000);
    let mut job: Value = (0..10_000).map(|index| (format!("field{index}"), Value::Null)).collect();
    for field in [noise.as_str(), "name", "route", "timeout", "handler"] {
        job[field] = noise.as_str().into();
    }
    job["lost_after"] = "1\u{1b}".into();
    job["schedule"] = json!({"cron": noise, "tz": noise, "start": noise});
    let errors = read(&job).unwrap_err();
    assert!(errors.len() < 100);
    assert!(errors.iter().any(|error| error.to_string() == "job: has 9951 more unknown fields"));
    for error in errors.iter().map(ToString::to_string) {
        assert!(error.len() < 600 && !error.contains(char::is_control), "{error:?}");
    }
}
