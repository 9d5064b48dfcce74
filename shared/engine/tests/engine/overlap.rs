use jetjob_api::ByHand;
use jetjob_api::Status::*;
use jetjob_engine::command::Command;
use jetjob_messages::Code;
use jetjob_protocol::wire::Outcome;
use serde_json::json;

use crate::bench::{Bench, Held, code, key, refusal};

/// The first tick runs, and three more have come.
fn busy(policy: &str) -> (Bench, Held) {
    let mut bench = Bench::manual();
    bench.save(json!({"schedule": {"every": "1s"}, "overlap": policy, "max_waiting": 2, "retries": 1}));
    bench.advance(1000);
    let first = bench.start_one();
    bench.advance(3000);
    (bench, first)
}

#[test]
fn serial_keeps_order_and_bounds_what_waits() {
    let (mut bench, first) = busy("serial");
    assert!(bench.start().is_empty());
    assert_eq!(bench.statuses(), [Running, Waiting, Waiting, Skipped]);
    assert_eq!(bench.skips(), [(Code::TooManyWaiting, 4, 4, 1)]);
    assert_eq!(refusal(bench.run_by_hand(None, ByHand::default())), Some(Code::TooManyWaiting));
    bench.report(&first, Outcome::Succeeded);
    assert_eq!(bench.start_one().grant.scheduled_at, Some(bench.origin + 2000));
}

#[test]
fn discard_later_records_skips() {
    let (mut bench, first) = busy("discard_later");
    bench.report(&first, Outcome::Succeeded);
    bench.advance(1000);
    assert_eq!(bench.statuses(), [Succeeded, Skipped, Skipped, Skipped, Waiting]);
    assert!(bench.skips().iter().all(|skip| skip.0 == Code::StillRunning));
}

#[test]
fn cover_early_starts_the_latest_only_once_the_old_run_has_stopped() {
    let (mut bench, first) = busy("cover_early");
    assert!(bench.cancelled.contains(&first.grant.attempt) && bench.start().is_empty());
    assert_eq!(bench.statuses(), [Running, Cancelled, Cancelled, Waiting]);
    bench.report(&first, Outcome::Cancelled);
    assert_eq!(bench.start_one().grant.scheduled_at, Some(bench.origin + 4000));
    assert_eq!(code(&bench.history()[0]), Some(Code::Covered));
}

#[test]
fn parallel_runs_side_by_side() {
    let (mut bench, _) = busy("parallel");
    assert_eq!(bench.start().len(), 2);
    assert_eq!(bench.statuses(), [Running, Running, Running, Skipped]);
}

#[test]
fn a_kill_touches_only_the_run_it_names_and_is_not_retried() {
    let (mut bench, first) = busy("serial");
    let open = bench.owner.engine.state().jobs[&key()].open.clone();
    for run in [open[1], open[0]] {
        bench.command(Command::Kill { run, force: false, by: "ann".into() });
    }
    assert_eq!(bench.statuses(), [Running, Cancelled, Waiting, Skipped]);
    bench.report(&first, Outcome::Failed);
    assert_eq!(bench.start_one().grant.scheduled_at, Some(bench.origin + 3000));
    assert_eq!(bench.statuses(), [Failed, Cancelled, Running, Skipped]);
}

#[test]
fn a_job_with_no_executor_keeps_few_records_and_says_why_it_waits() {
    let mut bench = Bench::new();
    bench.executors.clear();
    bench.save(json!({"schedule": {"every": "1s"}}));
    bench.advance(600_000);
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().waiting_reason.unwrap().code, Code::NoExecutor);
    assert_eq!((bench.runs().len(), bench.skips().len()), (10, 11));
    assert_eq!(bench.skips().iter().map(|skip| skip.3).sum::<u64>(), 590);
}
