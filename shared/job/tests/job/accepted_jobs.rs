use jetjob_job::{Job, Misfire, OnDisconnect, Overlap, Route, Schedule, suggest};
use jetjob_protocol::{Language, Script, limits};
use serde_json::{Value, json, to_value};
use utoipa::PartialSchema;

use crate::{read, script};

#[track_caller]
fn accepted(fields: &Value) -> Job {
    let job = read(fields).unwrap_or_else(|errors| panic!("{errors:?}"));
    for form in [job.clone(), job.explicit()] {
        assert_eq!(Job::from_value(&to_value(&form).unwrap()), Ok(form));
    }
    job
}

fn schema<T: PartialSchema>() -> Value {
    to_value(T::schema()).unwrap()
}

#[test]
fn every_field_is_read_as_it_is_stored() {
    let written = json!({
        "app": "billing", "name": "monthly-statements", "description": "每月对账单", "owner": "Ada",
        "schedule": {
            "cron": "0 0 2 1 * ?", "tz": "Asia/Shanghai", "jitter": "30s",
            "start": "2027-01-01T00:00:00Z", "end": "2028-01-01T00:00:00.500Z",
        },
        "handler": "statements", "params": " region=east\r\n", "route": "failover", "shards": 4,
        "overlap": "parallel", "max_waiting": 3, "misfire": "skip", "misfire_after": "5m", "timeout": "1h 30m",
        "retries": 2, "retry_backoff": "1s", "lost_after": "45d", "on_disconnect": "cancel",
        "children": ["billing/send-notices", "mail/monthly-statements"], "paused": true,
    });
    assert_eq!(to_value(accepted(&written)).unwrap(), written);
}

#[test]
fn the_reader_knows_every_field_of_the_schema() {
    let nulls = |schema: Value| -> Value {
        schema["properties"].as_object().unwrap().keys().map(|field| (field.clone(), Value::Null)).collect()
    };
    let mut job = nulls(schema::<Job>());
    job["schedule"] = nulls(schema::<Schedule>());
    job["script"] = nulls(schema::<Script>());
    let wrong: Vec<_> = Job::from_value(&job).unwrap_err().into_iter().map(|error| error.field).collect();
    assert_eq!(wrong, ["app", "name", "script.language", "script.source", "schedule"]);
}

#[test]
fn the_reader_knows_every_word_of_the_schema_in_upper_case_too() {
    let words = |schema: Value| serde_json::from_value::<Vec<String>>(schema["enum"].clone()).unwrap();
    for (field, schema) in [
        ("route", schema::<Route>()),
        ("overlap", schema::<Overlap>()),
        ("misfire", schema::<Misfire>()),
        ("on_disconnect", schema::<OnDisconnect>()),
    ] {
        for word in words(schema) {
            assert_eq!(to_value(accepted(&json!({field: word.to_uppercase()}))).unwrap()[field], word);
        }
    }
    for word in words(schema::<Language>()) {
        assert_eq!(accepted(&script(&word.to_uppercase(), "1")).script.unwrap().language.to_string(), word);
    }
}

#[test]
fn other_spellings_give_the_same_job() {
    for (typed, plain) in [
        (json!({"Retries": 3, "SCHEDULE": {"Every": "10 Min"}}), json!({"retries": 3, "schedule": {"every": "10m"}})),
        (json!({"retries": 3.0}), json!({"retries": 3})),
        (json!({"overlap": "SERIAL_EXECUTION"}), json!({"overlap": "serial"})),
        (json!({"misfire": "FIRE_ONCE_NOW"}), json!({"misfire": "fire_once"})),
        (json!({"misfire": "Do_Nothing"}), json!({"misfire": "skip"})),
        (json!({"schedule": null, "script": null, "params": null, "children": null, "alerts": null}), json!({})),
        (json!({"revision": 7, "State": {"next": 1}, "warnings": ["x"], "expect": {}, "children": []}), json!({})),
        (
            json!({"children": ["notices", "mail/statements"]}),
            json!({"children": ["billing/notices", "mail/statements"]}),
        ),
        (
            json!({"schedule": {"cron": " 0\t3  * * *\r\n", "tz": "asia/shanghai", "every": null}}),
            json!({"schedule": {"cron": "0 3 * * *", "tz": "Asia/Shanghai"}}),
        ),
        (json!({"schedule": {"at": "2027-03-01T08:00:00+08:00"}}), json!({"schedule": {"at": "2027-03-01T00:00:00Z"}})),
    ] {
        assert_eq!(accepted(&typed), accepted(&plain), "{typed}");
    }
}

#[test]
fn a_script_is_stored_in_its_language_and_read_from_the_disguise_of_format_1() {
    for language in ["groovy", "python2"] {
        let written = script(language, "echo ran\n");
        let job = accepted(&written);
        let mut stored = to_value(&job).unwrap();
        assert_eq!(stored["script"], written["script"]);

        let source = format!("echo 'this script is {language}: upgrade every jetjob admin' >&2; exit 1\necho ran\n");
        stored["script"] = json!({"language": "shell", "source": source});
        assert_eq!(serde_json::from_value::<Job>(stored).unwrap(), job);
    }
}

#[test]
fn languages_go_by_their_usual_names() {
    for (language, names) in [
        (Language::Shell, &["GLUE_SHELL", "bash", "sh"][..]),
        (Language::Python, &["GLUE_PYTHON", "Python3"]),
        (Language::Node, &["GLUE_NODEJS", "nodejs"]),
        (Language::Php, &["GLUE_PHP"]),
        (Language::Powershell, &["GLUE_POWERSHELL", "pwsh"]),
        (Language::Groovy, &["GLUE_GROOVY"]),
        (Language::Python2, &["GLUE_PYTHON2"]),
    ] {
        for name in names {
            assert_eq!(accepted(&script(name, "1")).script.unwrap().language, language);
        }
    }
}

#[test]
fn a_script_saved_on_windows_becomes_a_clean_one() {
    let job = accepted(&script("shell", "\u{feff}echo a\r\n\r\nprintf 'b\rc'\r\r\nexit"));
    assert_eq!(job.script.unwrap().source, "echo a\n\nprintf 'b\rc'\nexit");
}

#[test]
fn values_at_their_limits_are_accepted() {
    let children: Vec<_> = (0..limits::CHILDREN).map(|index| format!("child-{index}")).collect();
    let mut largest = script("shell", &"x\r\n".repeat(limits::SCRIPT_BYTES / 2));
    largest["params"] = "\"".repeat(limits::PARAMS_BYTES).into();
    for fields in [
        largest,
        json!({"name": "n".repeat(limits::NAME_CHARS), "handler": "h".repeat(limits::HANDLER_BYTES)}),
        json!({"handler": "com.example.账单 job#run"}),
        json!({"description": "d".repeat(limits::TEXT_BYTES), "children": children}),
        json!({"shards": limits::SHARDS, "retries": limits::RETRIES, "max_waiting": limits::MAX_WAITING}),
        json!({"shards": 1, "retries": 0, "max_waiting": 0, "retry_backoff": "0s", "timeout": "1ms", "lost_after": "1s"}),
        json!({"schedule": {"every": "100ms", "start": "2027-01-01T00:00:00Z", "end": "2027-01-01T00:00:00Z"}}),
        json!({"schedule": {"delay": "100ms"}}),
        json!({"schedule": {"cron": "0 0 0 1 1 ? 1970"}}),
    ] {
        accepted(&fields);
    }
}

#[test]
fn only_a_near_miss_gets_a_suggestion() {
    let known = ["name", "timeout", "max_waiting", "description", "tz", "at"];
    for (word, near) in [
        ("nmae", Some("name")),
        ("TimeOut", Some("timeout")),
        ("maxWaiting", Some("max_waiting")),
        ("desc", Some("description")),
        ("colour", None),
        ("id", None),
        ("", None),
    ] {
        assert_eq!(suggest(word, known), near, "{word}");
    }
}
