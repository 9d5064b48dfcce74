use serde_json::json;

use super::*;

fn note(step: Step, second: i64) -> Note {
    let due = Timestamp(second * 1000);
    let (at, run) = (due + if step == Step::Started { 10 } else { 20 }, Uuid::from_u128(second as u128));
    Note {
        step,
        at,
        job: "work".into(),
        due: Some(due),
        run,
        of: None,
        shard: 0,
        attempt: 1,
        token: 7,
        executor: "one".into(),
    }
}

fn run(second: i64) -> Run {
    let due = Timestamp(second * 1000);
    let attempt = json!({
        "number": 1, "shard": 0, "status": "succeeded", "message": "", "executor": "one", "instance": "1",
        "routing": {"route": "queue", "why": "", "considered": []}, "fencing_token": 7, "revision": 1, "started_at": due,
    });
    let run = json!({
        "id": Uuid::from_u128(second as u128), "app": "chaos", "job": "work", "status": "succeeded",
        "cause": "schedule", "scheduled_at": due, "created_at": due, "shards": 1, "attempts": [attempt],
    });
    serde_json::from_value(run).unwrap()
}

/// Doubled, unexplained, overlaps and results lost, after a change to two flawless ticks.
fn counts(strikes: &[Strike], change: impl FnOnce(&mut Vec<Note>, &mut Vec<Run>)) -> [u64; 4] {
    let mut notes = [1, 2].map(|second| [note(Step::Started, second), note(Step::Succeeded, second)]).concat();
    let mut history = vec![run(1), run(2)];
    change(&mut notes, &mut history);
    let jobs = &[Job::new("work", Role::Exclusive, 1000, json!({}))];
    let due = (Timestamp(0), Timestamp(2000));
    let audit = Evidence { jobs, due, notes: &notes, history: &history, strikes, tasks: &Answers::new() }.audit();
    [audit.doubled, audit.unexplained, audit.overlaps, audit.results_lost]
}

#[test]
fn each_broken_promise_is_found() {
    assert_eq!(counts(&[], |_, _| {}), [0; 4]);
    assert_eq!(counts(&[], |notes, _| notes.push(notes[0].clone())), [1, 0, 0, 0]);
    assert_eq!(counts(&[], |_, history| history.push(history[0].clone())), [1, 0, 0, 0]);
    assert_eq!(counts(&[], |notes, _| notes.truncate(2)), [0, 1, 0, 0]);
    assert_eq!(counts(&[], |notes, _| notes[1].at = Timestamp(2015)), [0, 0, 1, 0]);
    assert_eq!(counts(&[], |_, history| history[1].status = Status::Waiting), [0, 1, 0, 0]);
    assert_eq!(counts(&[], |_, history| history[0].attempts[0].status = Status::Lost), [0, 0, 0, 1]);
    let vanish = |notes: &mut Vec<Note>, history: &mut Vec<Run>| {
        notes.truncate(2);
        history.truncate(1);
    };
    assert_eq!(counts(&[], vanish), [0, 1, 0, 0]);
}

#[test]
fn a_pool_over_its_limit_is_found() {
    for (first_ends, overlaps) in [(3010, 0), (3011, 1)] {
        let starts = [1, 2, 3].map(|second| note(Step::Started, second));
        let ends = [(1, first_ends), (2, 4000), (3, 4000)];
        let notes = [starts, ends.map(|(second, at)| Note { at: Timestamp(at), ..note(Step::Succeeded, second) })];
        let (jobs, due) = (&[Job::new("work", Role::Pooled, 1000, json!({}))], (Timestamp(0), Timestamp(3000)));
        let evidence = Evidence {
            jobs,
            due,
            notes: &notes.concat(),
            history: &[1, 2, 3].map(run),
            strikes: &[],
            tasks: &Answers::new(),
        };
        assert_eq!(evidence.audit().overlaps, overlaps);
    }
}

#[test]
fn a_task_that_ran_otherwise_than_its_caller_was_told_is_found() {
    let (notes, history) =
        ([note(Step::Started, 1), note(Step::Succeeded, 1)], [Run { task: Some("a".into()), ..run(1) }]);
    for (key, told, is_clean) in [
        ("a", Told::WillRun, true),
        ("a", Told::WillNotRun, false),
        ("b", Told::WillRun, false),
        ("b", Told::Nothing, true),
    ] {
        let (tasks, due) = (&Answers::from([(key.into(), told)]), Default::default());
        let evidence = Evidence { jobs: &[], due, notes: &notes, history: &history, strikes: &[], tasks };
        assert_eq!(evidence.audit().is_clean(), is_clean);
    }
}

#[test]
fn a_step_that_starts_before_its_parent_has_succeeded_is_found() {
    for (parent_ends, overlaps) in [(1005, 0), (1015, 1)] {
        let as_steps = |notes: &mut Vec<Note>, history: &mut Vec<Run>| {
            let attempts = std::mem::take(&mut history[0].attempts);
            for (name, after) in [("a", json!([])), ("b", json!(["a"]))] {
                let step = json!({
                    "name": name, "status": "succeeded", "output": null, "attempts": attempts, "after": after,
                    "when": "succeeded", "optional": false, "approval": false,
                });
                history[0].steps.push(serde_json::from_value(step).unwrap());
            }
            let of_parent =
                |step, at| Note { of: Some("a".into()), at: Timestamp(at), job: "".into(), ..note(step, 1) };
            notes[..2].iter_mut().for_each(|note| note.of = Some("b".into()));
            notes.extend([of_parent(Step::Started, 1000), of_parent(Step::Succeeded, parent_ends)]);
        };
        assert_eq!(counts(&[], as_steps), [0, 0, overlaps, 0]);
    }
}

#[test]
fn only_a_kill_of_that_executor_at_that_moment_excuses_a_missing_result() {
    for (executor, at, lost) in [("one", 1030, 0), ("one", 5000, 1), ("one", 1000, 1), ("other", 1030, 1)] {
        let kill = Strike { began: Timestamp(at), ..Strike::new(Kind::ExecutorKill, executor.into()) };
        assert_eq!(counts(&[kill], |_, history| history[0].attempts[0].status = Status::Lost), [0, 0, 0, lost]);
    }
}
