//! How reasons are stored at each level, and how they show.

use jetjob_api::Run;
use jetjob_engine::journal::Entry;
use jetjob_format::{DecodeError, STORAGE, Stored};
use jetjob_messages::Lang;
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::Bench;

/// A run of two shards that both fail on `a`, while `b` lacks the handler.
fn failed_run(level: u32) -> Bench {
    let mut bench = Bench::at_level(level, "2027-01-01T00:00:00Z");
    bench.outcome = Some(Outcome::Failed);
    bench.executors.insert("b".into(), bench.executors["a"].clone());
    bench.executors.entry("b".into()).and_modify(|beat| (beat.name, beat.handlers) = ("b".into(), Vec::new()));
    bench.advance(1000);
    bench.save(json!({"route": "first", "shards": 2}));
    bench.run_now();
    bench
}

fn journal(bench: &Bench) -> String {
    String::from_utf8(bench.journal.concat()).unwrap()
}

fn snapshot(bench: &Bench) -> String {
    String::from_utf8(bench.owner.engine.state().encode()).unwrap()
}

fn texts(mut run: Run, lang: Lang) -> [String; 3] {
    run.localise(lang);
    let routing = &run.attempts[0].routing;
    [run.reason.unwrap().message, routing.why.clone(), routing.passed_over.concat()]
}

const ENGLISH: [&str; 3] = ["shard 0: from a", "first by name", "b: lacks the handler"];

#[test]
fn level_2_stores_no_prose_and_shows_both_languages() {
    let bench = failed_run(STORAGE);
    for stored in [journal(&bench), snapshot(&bench)] {
        assert!(stored.contains(r#"{"code":"handler_failed","why":{"in_shard":{"shard":0,"#), "{stored}");
        assert!(ENGLISH.iter().all(|text| !stored.contains(text)), "{stored}");
    }
    assert_eq!(texts(bench.runs().remove(0), Lang::En), ENGLISH);
    assert_eq!(
        texts(bench.runs().remove(0), Lang::Zh),
        ["分片 0：处理器报告失败：from a", "按名称排第一", "b：没有该处理器"]
    );
}

#[test]
fn level_1_stores_the_prose_of_format_1_which_still_shows_at_level_2() {
    let mut bench = failed_run(1);
    let routing =
        r#"{"route":"first","why":"first by name","considered":["a"],"passed_over":["b: lacks the handler"]}"#;
    assert!(journal(&bench).contains(routing));
    for stored in [journal(&bench), snapshot(&bench)] {
        assert!(stored.contains(r#"{"code":"handler_failed","message":"shard 0: from a"}"#), "{stored}");
        assert!(!stored.contains(r#""why":{"#) && !stored.contains("selection"), "{stored}");
    }
    bench.raise_level();
    bench.outage(1000);
    assert_eq!(texts(bench.runs().remove(0), Lang::En), ENGLISH);
    assert_eq!(texts(bench.runs().remove(0), Lang::Zh)[0], "处理器报告失败（shard 0: from a）");
}

#[test]
fn a_stored_reason_is_read_whole_or_not_at_all() {
    let decode = |reason| {
        let facts = json!([{"stopping": {"run": 1, "reason": reason}}]);
        let entry = json!({"journal": STORAGE, "epoch": 1, "batch": 0, "at": "2027-01-01T00:00:00Z", "facts": facts});
        Entry::decode(entry.to_string().as_bytes())
    };
    decode(json!({"code": "killed", "why": {"killed": {"by": "ann"}}})).unwrap();
    for reason in [
        json!({"code": "killed", "why": {"killed": {"by": "ann", "new": 1}}}),
        json!({"code": "killed", "why": "new"}),
        json!({"code": "killed", "why": "job_deleted"}),
        json!({"code": "killed", "message": "killed by ann", "new": 1}),
        json!({"code": "killed"}),
    ] {
        assert!(matches!(decode(reason.clone()), Err(DecodeError::NotUnderstood(_))), "{reason}");
    }
}

#[test]
fn why_a_run_waits_reaches_another_admin_with_its_arguments() {
    let mut bench = Bench::new();
    bench.save(json!({"handler": "wrok"}));
    bench.run_now();
    let sent = serde_json::to_value(bench.owner.engine.job_state(&crate::bench::key())).unwrap();
    let mut state: jetjob_api::JobState = serde_json::from_value(sent).unwrap();
    state.localise(Lang::Zh);
    assert!(state.waiting_reason.unwrap().message.starts_with("应用 app 的在线执行器都没有处理器 wrok"));
}
