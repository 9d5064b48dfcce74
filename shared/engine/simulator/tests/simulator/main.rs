use std::collections::BTreeSet;
use std::process::Command;

use jetjob_engine::journal::Entry;
use jetjob_format::{DecodeError, Stored};
use jetjob_simulator::{Options, Rule, Sabotage, Tally, simulate};
use serde_json::Value;

const SEEDS: u64 = 120;

#[test]
fn the_promises_hold_for_a_fixed_set_of_seeds_that_reaches_the_rare_branches() {
    let mut tally = Tally::default();
    for seed in 0..SEEDS {
        let report = simulate(seed, Options::default());
        assert_eq!(report.violation, None, "seed {seed}");
        tally.merge(report.tally);
    }
    let rare = [
        ("admin", "deposed by the fence"),
        ("admin", "append in doubt"),
        ("admin", "append found stored"),
        ("admin", "append repeated"),
        ("admin", "ended: handed over"),
        ("admin", "ended: stalled"),
        ("admin", "foreign message skipped"),
        ("admin", "lost history found"),
        ("admin", "snapshot loaded"),
        ("attempt ended", "lost: executor_silent"),
        ("attempt ended", "lost: executor_replaced"),
        ("fact", "admitted"),
        ("fact", "clock_rewound"),
        ("fact", "corrected"),
        ("fact", "generation"),
        ("fact", "returned"),
        ("fault", "crash between two facts"),
        ("handler", "stopped as its lease ran out"),
        ("handler", "result found on disk"),
        ("need", "met"),
        ("pool", "filled"),
        ("fact", "permit_used"),
        ("skipped", "holiday"),
        ("skipped", "blackout"),
        ("skipped", "shadow"),
        ("run acted on", "approve"),
        ("run reopened", "resume"),
        ("run reopened", "mark_succeeded"),
        ("step", "has an empty list"),
        ("step ended", "skipped"),
        ("step ended", "cancelled"),
        ("operator", "move job"),
        ("handler", "ran beside a lost attempt"),
    ];
    rare.into_iter().for_each(|(group, name)| assert!(tally.get(group, name) > 0, "no seed has {group}: {name}"));
}

#[test]
fn a_seed_replays_exactly() {
    let reports = || (0..8).map(|seed| simulate(seed, Options::default())).collect::<Vec<_>>();
    let first = reports();
    assert_eq!(first, reports());
    assert_ne!(first[0].fingerprint, first[1].fingerprint);
}

#[test]
fn a_trace_is_the_same_in_another_process() {
    let trace = || {
        let output =
            Command::new(env!("CARGO_BIN_EXE_jetjob-simulator")).args(["--seed", "3", "--trace"]).output().unwrap();
        assert!(output.status.success());
        // The last line says how long it took.
        String::from_utf8(output.stdout).unwrap().trim_end().rsplit_once('\n').unwrap().0.to_owned()
    };
    let first = trace();
    assert!(first.contains("handler starts") && first.contains(r#""created":"#));
    assert!(first == trace());
}

fn assert_caught(sabotage: Sabotage, rule: Rule) {
    let options = Options { sabotage: Some(sabotage), ..Options::default() };
    let mut violations = (0..500).filter_map(|seed| simulate(seed, options).violation);
    assert!(violations.any(|violation| violation.rule == rule));
}

#[test]
fn without_the_fence_a_tick_runs_twice() {
    assert_caught(Sabotage::Fence, Rule::EveryTickOnce);
}

#[test]
fn without_the_grant_check_an_attempt_starts_twice() {
    assert_caught(Sabotage::GrantCheck, Rule::StartsOnce);
}

#[test]
fn without_result_dedup_a_result_counts_twice() {
    assert_caught(Sabotage::ResultDedup, Rule::ResultsOnce);
}

/// The path of each object in a value.
fn objects(value: &Value, path: String, found: &mut Vec<String>) {
    found.extend(value.is_object().then(|| path.clone()));
    value.as_object().into_iter().flatten().for_each(|(name, part)| objects(part, format!("{path}/{name}"), found));
    value.as_array().into_iter().flatten().zip(0..).for_each(|(part, at)| objects(part, format!("{path}/{at}"), found));
}

#[test]
fn an_unknown_field_is_refused_at_every_depth_of_a_journal_entry() {
    let mut tried = BTreeSet::new();
    for truth in (0..40).filter_map(|seed| simulate(seed, Options { truth: true, ..Options::default() }).truth) {
        for entry in truth.journal.iter().map(|(_, entry)| serde_json::to_value(entry).unwrap()) {
            let mut paths = Vec::new();
            objects(&entry, String::new(), &mut paths);
            for path in paths.into_iter().filter(|path| tried.insert(path.replace(char::is_numeric, ""))) {
                let mut later = entry.clone();
                later.pointer_mut(&path).unwrap()["of_a_later_version"] = 1.into();
                let read = Entry::decode(later.to_string().as_bytes());
                assert!(matches!(read, Err(DecodeError::NotUnderstood(_))), "in {path}: {read:?}");
            }
        }
    }
    assert!(tried.len() > 60, "{tried:#?}");
}
