use jetjob_api::Status;
use jetjob_engine::command::{Answer, Command};
use jetjob_engine::fact::Checkpoint;
use jetjob_engine::task::{Numbered, Task};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_protocol::requests::TaskStatus;
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::{Bench, Held, code, key, refusal};

fn fire(bench: &mut Bench, number: u64, at: Timestamp) {
    let (status, by) = (TaskStatus::Fired, "me".into());
    let task = Task { key: format!("k{number}").into(), status, at, since: at, by, params: None, pool_key: None };
    bench.owner.engine.handle_fired(vec![Numbered { number, job: key(), task }], bench.now);
    bench.advance(1);
}

fn save(bench: &mut Bench, held: &Held, number: u64, text: &str) -> Answer {
    let (attempt, executor) = (held.grant.attempt, held.executor.as_str().into());
    let checkpoint = Checkpoint { serial: attempt.serial, number, text: text.into() };
    bench.command(Command::Checkpoint { app: "app".into(), executor, attempt, checkpoint })
}

#[test]
fn a_firing_that_comes_again_or_was_in_lost_history_runs_nothing() {
    let mut bench = Bench::new();
    bench.save(json!({}));
    let origin = bench.origin;
    fire(&mut bench, 1, origin);
    let kept = bench.journal.len();
    fire(&mut bench, 2, origin);
    bench.journal.truncate(kept);
    bench.outage(1000);
    bench.advance(5000);
    for (number, at) in [(1, origin), (2, origin), (3, bench.now.wall)] {
        fire(&mut bench, number, at);
    }
    let tasks = bench.history().into_iter().filter_map(|run| Some((run.task.clone()?, code(&run), run.attempts.len())));
    let wanted = [("k1".into(), None, 1), ("k2".into(), Some(Code::HistoryLost), 0), ("k3".into(), None, 1)];
    assert_eq!(Vec::from_iter(tasks), wanted);
}

#[test]
fn the_next_attempt_gets_the_latest_checkpoint_and_a_lost_one_cannot_overwrite_it() {
    let mut bench = Bench::manual();
    bench.save(json!({"retries": 2, "retry_backoff": "1s", "lost_after": "10s"}));
    bench.run_now();
    let first = bench.start_one();
    assert_eq!(first.grant.checkpoint, None);
    assert_eq!(
        [save(&mut bench, &first, 8, "row 8"), save(&mut bench, &first, 7, "row 7")],
        [Answer::Done, Answer::Done]
    );
    bench.outage(0);
    bench.executors.remove("a");
    bench.join(&["b"]);
    bench.advance(15_000);
    let second = bench.start_one();
    assert_eq!(second.grant.checkpoint.as_deref(), Some("row 8"));
    assert_eq!(save(&mut bench, &second, 1, "row 9"), Answer::Done);
    assert_eq!(refusal(save(&mut bench, &first, 9, "stale")), Some(Code::AlreadyEnded));
    bench.report(&second, Outcome::Failed);
    bench.advance(5000);
    assert_eq!(bench.start_one().grant.checkpoint.as_deref(), Some("row 9"));
    assert_eq!(bench.statuses(), [Status::Running]);
}
