use jetjob_api::Status;
use jetjob_engine::journal::{Entry, Position};
use jetjob_engine::{Claim, Now, Recovery, State, Verdict};
use jetjob_format::{DecodeError, STORAGE, Stored};
use jetjob_messages::Code;
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::{Bench, CONFIG, code};

#[test]
fn a_snapshot_and_the_tail_give_the_owners_state_whatever_else_is_in_the_journal() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "1s"}, "route": "least_recently_used"}));
    bench.advance(100_000);
    let (before, trimmed) = (bench.owner.engine.state().clone(), bench.owner.snapshot().unwrap().sequence);
    bench.journal[..trimmed as usize].fill(Vec::new());
    bench.journal.push(br#"{"stream":"JETJOB_CALLBACKS","seq":7}"#.to_vec());
    bench.outage(0);
    assert_eq!(*bench.owner.engine.state(), before);
}

#[test]
fn a_journal_that_moves_backwards_begins_a_generation_and_fires_no_old_tick() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}}));
    bench.advance(10_000);
    let kept = bench.journal.len();
    bench.advance(30_000);
    let highest_token = bench.runs()[3].attempts[0].fencing_token;
    // The entry that created the tick at 20 s survives, but not the one that started it.
    bench.journal.truncate(kept + 1);
    bench.outage(1000);
    bench.advance(10_000);

    assert_eq!(bench.owner.engine.state().generation, 1);
    assert_eq!((bench.ticks(), bench.skips()), (vec![10, 20, 50], vec![(Code::HistoryLost, 30, 40, 2)]));
    let runs = bench.runs();
    assert_eq!((runs[1].status, code(&runs[1]), runs[1].attempts.len()), (Status::Lost, Some(Code::HistoryLost), 0));
    assert!(runs[2].attempts[0].fencing_token > highest_token);
    bench.outage(0);
    assert_eq!(bench.owner.engine.state().generation, 1);
}

#[test]
fn a_child_that_may_have_run_in_the_lost_part_does_not_run_again() {
    let mut bench = Bench::manual();
    bench.save(json!({"name": "child"}));
    bench.save(json!({"children": ["child"]}));
    bench.run_now();
    let parent = bench.start_one();
    let kept = bench.journal.len();
    bench.report(&parent, Outcome::Succeeded);
    assert_eq!(bench.start_one().grant.job.name(), "child");
    // The parent's success survives, with the order for its child.
    bench.journal.truncate(kept + 1);
    bench.outage(1000);
    bench.advance(10_000);
    assert!(bench.start().is_empty());
    assert_eq!(Vec::from_iter(bench.history().iter().map(code)), [None, Some(Code::HistoryLost)]);
}

#[test]
fn a_hole_in_the_journal_begins_one_generation() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}}));
    bench.advance(10_000);
    let hole = bench.journal.len() - 2;
    bench.journal[hole].clear();
    for _ in 0..2 {
        bench.outage(1000);
        assert_eq!(bench.owner.engine.state().generation, 1);
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let newer = STORAGE + 1;
    let entry = json!({"journal": newer, "shape": "unknown"}).to_string();
    assert_eq!(Entry::decode(entry.as_bytes()), Err(DecodeError::Newer(newer)));
    let snapshot = json!({"snapshot": newer}).to_string();
    assert_eq!(State::load(snapshot.as_bytes(), &CONFIG), Err(DecodeError::Newer(newer)));

    let (mut recovery, _) =
        Recovery::begin(CONFIG, &"admin".into(), 1, &Claim::default(), (0, None), Now::default()).unwrap();
    let message = recovery.replay(entry.as_bytes()).unwrap_err().to_string();
    assert!(message.contains(&format!("written in format {newer}")) && message.contains("upgrade"), "{message}");
}

#[test]
fn the_last_message_tells_what_became_of_an_append() {
    let at = |epoch, batch| Some(Position { epoch, batch });
    let verdict = |last, entry| Verdict::of(Position { epoch: 2, batch: 5 }, 10, last, entry);
    assert_eq!(verdict(11, at(2, 5)), Verdict::Accepted(11));
    assert_eq!(verdict(10, at(2, 4)), Verdict::Repeat);
    assert_eq!(verdict(12, at(3, 0)), Verdict::Deposed);
    assert_eq!([verdict(12, None), verdict(7, at(2, 1))], [Verdict::InDoubt; 2]);
}

#[test]
fn an_entry_or_snapshot_of_ours_that_is_not_understood_stops_recovery() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}}));
    let entry = String::from_utf8(bench.journal.last().unwrap().clone()).unwrap();
    for (known, unknown, name) in [
        (r#""facts":["#, r#""facts":[{"step_paused":{"run":7}},"#, "step_paused"),
        (r#""handler":"work""#, r#""handler":"work","colour":"red""#, "colour"),
        (r#""every":"10s""#, r#""every":"10s","moon":"full""#, "moon"),
    ] {
        let (mut recovery, _) =
            Recovery::begin(CONFIG, &"admin".into(), 1, &Claim::default(), (0, None), Now::default()).unwrap();
        let message = recovery.replay(entry.replace(known, unknown).as_bytes()).unwrap_err().to_string();
        assert!(message.contains("does not understand") && message.contains(name), "{message}");
    }
    let snapshot = String::from_utf8(bench.owner.engine.state().encode()).unwrap();
    let unknown = snapshot.replace(r#""handler":"work""#, r#""handler":"work","colour":"red""#);
    assert!(matches!(State::load(unknown.as_bytes(), &CONFIG), Err(DecodeError::NotUnderstood(_))));
}

#[test]
fn a_snapshot_is_compressed_once_no_admin_of_format_1_may_read_it() {
    let mut bench = Bench::at_level(1, "2027-01-01T00:00:00Z");
    (0..100).for_each(|number| bench.save(json!({"name": format!("job-{number}"), "schedule": {"every": "1d"}})));
    let take = |bench: &mut Bench| {
        bench.owner.request_snapshot();
        bench.advance(1);
        let (_, stored) = bench.snapshots.last().unwrap();
        assert_eq!(State::load(stored, &CONFIG).unwrap().jobs, bench.owner.engine.state().jobs);
        stored.clone()
    };
    let plain = take(&mut bench);
    let job = &serde_json::from_slice::<serde_json::Value>(&plain).unwrap()["jobs"]["app/job-7"];
    assert_eq!(job["spec"], json!({"app": "app", "name": "job-7", "schedule": {"every": "1d"}, "handler": "work"}));
    bench.raise_level();
    let packed = take(&mut bench);
    assert!(packed.len() < plain.len() / 3, "{} of {}", packed.len(), plain.len());
    assert!(matches!(State::load(&packed[..packed.len() / 2], &CONFIG), Err(DecodeError::Foreign(_))));
}
