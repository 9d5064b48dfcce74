use jetjob_api::{Backfilled, ByHand, Cause, Status};
use jetjob_engine::command::{Answer, Command, Evidence};
use jetjob_engine::state::Gap;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::Outcome;
use serde_json::json;
use uuid::Uuid;

use crate::bench::{Bench, key, refusal};

fn name(bench: &mut Bench, second: i64, force: bool) -> Option<Code> {
    refusal(bench.run_by_hand(Some(bench.origin + second * 1000), ByHand { force, ..ByHand::default() }))
}

fn backfill(bench: &mut Bench, from: i64, to: i64) -> Answer {
    let (from, to) = (bench.origin + from * 1000, bench.origin + to * 1000);
    bench.command(Command::Backfill {
        job: key(),
        from,
        to,
        by: "ann".into(),
        evidence: None,
        since_created: false,
        dry_run: false,
    })
}

/// The tick at 10 s succeeded, 20 s failed, and 30 s to 60 s were missed.
fn with_a_past() -> Bench {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}, "misfire": "skip", "misfire_after": "5s"}));
    bench.advance(10_000);
    bench.outcome = Some(Outcome::Failed);
    bench.advance(10_000);
    bench.outcome = Some(Outcome::Succeeded);
    bench.outage(45_000);
    bench
}

#[test]
fn a_named_tick_runs_once_if_it_failed_was_skipped_or_came_before_the_job() {
    let mut bench = with_a_past();
    for second in [20, 40, -30] {
        assert_eq!([name(&mut bench, second, false), name(&mut bench, second, false)], [None, Some(Code::AlreadyRan)]);
    }
    assert_eq!(bench.ticks(), [10, 20, 20, 40, -30]);
}

#[test]
fn any_other_needs_force() {
    let mut bench = with_a_past();
    for (second, code) in [(10, Code::AlreadyRan), (35, Code::NotATick), (70, Code::NotDueYet)] {
        assert_eq!([name(&mut bench, second, false), name(&mut bench, second, true)], [Some(code), None]);
    }
}

#[test]
fn a_rerun_has_the_ticks_idempotency_key_unless_it_is_forced() {
    let mut bench = with_a_past();
    bench.outcome = None;
    let [rerun, forced] = [false, true].map(|force| {
        name(&mut bench, 20, force);
        let held = bench.start_one();
        bench.report(&held, Outcome::Succeeded);
        held.grant
    });
    assert_eq!(rerun.idempotency_key, "app/job/2027-01-01T00:00:20Z/0");
    assert_eq!(forced.idempotency_key, format!("{}/0", forced.run_id));
}

#[test]
fn a_backfill_runs_the_ticks_that_have_no_run_in_order_and_once() {
    let mut bench = with_a_past();
    name(&mut bench, 40, false);
    for (queued, succeeded) in [(4, 2), (0, 6)] {
        let counts = Backfilled { queued, left_out: 7 - queued, succeeded, failed: 1, ..Backfilled::default() };
        assert_eq!(backfill(&mut bench, 0, 600), Answer::Backfilled(counts));
    }
    assert_eq!(bench.ticks(), [10, 20, 40, 0, 30, 50, 60]);
    assert_eq!(bench.runs()[6].cause, Cause::Backfill);
}

#[test]
fn a_backfill_past_the_limit_is_refused_whole() {
    let mut bench = with_a_past();
    assert_eq!(refusal(backfill(&mut bench, -200_000, 60)), Some(Code::TooManyTicks));
    assert_eq!(bench.ticks(), [10, 20]);
}

#[test]
fn a_command_that_is_read_twice_makes_one_run_with_its_params() {
    let mut bench = Bench::manual();
    bench.save(json!({"params": "usual"}));
    let by_hand = ByHand { params: Some("special".into()), ..ByHand::default() };
    let run = Command::Run {
        id: Uuid::max(),
        job: key(),
        scheduled_at: None,
        by_hand,
        answer_by: Timestamp::MAX,
        evidence: None,
        traceparent: None,
    };
    for _ in 0..2 {
        assert_eq!(bench.command(run.clone()), Answer::Done);
        bench.outage(0);
    }
    assert_eq!(bench.start_one().grant.params, "special");
    assert_eq!(bench.statuses(), [Status::Running]);
}

#[test]
fn a_tick_whose_lost_run_succeeds_during_a_rerun_stays_done_when_the_rerun_fails() {
    let mut bench = Bench::manual();
    bench.save(json!({"schedule": {"every": "10s"}}));
    bench.advance(10_000);
    let lost = bench.start_one();
    bench.command(Command::Kill { run: lost.grant.attempt.run, force: true, by: "ann".into() });
    assert_eq!(name(&mut bench, 10, false), None);
    let rerun = bench.start_one();
    bench.report(&lost, Outcome::Succeeded);
    bench.report(&rerun, Outcome::Failed);
    assert_eq!(name(&mut bench, 10, false), Some(Code::AlreadyRan));
}

fn request(id: u128, scheduled_at: Option<Timestamp>, evidence: Option<Evidence>) -> Command {
    let (id, evidence) = (Uuid::from_u128(id), evidence.map(Box::new));
    Command::Run {
        id,
        job: key(),
        scheduled_at,
        by_hand: ByHand::default(),
        answer_by: Timestamp::MAX,
        evidence,
        traceparent: None,
    }
}

#[test]
fn a_repeated_id_never_runs_twice_however_far_its_senders_index_lags() {
    let mut bench = Bench::new();
    bench.save(json!({"overlap": "parallel"}));
    let seen = |id: u128| Some(Evidence { last_command: Some(Uuid::from_u128(id)), ..Evidence::default() });
    let send = |bench: &mut Bench, ids: std::ops::Range<u128>| {
        ids.for_each(|id| assert_eq!(bench.command(request(id, None, None)), Answer::Done));
        bench.outage(0);
    };
    send(&mut bench, 1..4500);
    assert_eq!(bench.command(request(2, None, seen(1))), Answer::Done);
    send(&mut bench, 4500..33_000);
    for evidence in [seen(1), Some(Evidence::default())] {
        assert_eq!(refusal(bench.command(request(2, None, evidence))), Some(Code::IndexBehind));
    }
    assert_eq!(bench.command(request(33_000, None, seen(30_000))), Answer::Done);
    assert_eq!(bench.runs().len(), 33_000);
}

#[test]
fn a_gap_that_only_the_index_knows_is_used_once() {
    let mut bench = with_a_past();
    // The owner has no such gap, as if it had forgotten it.
    let due = bench.origin + 10_000;
    let gaps = vec![Gap { after: due - 1, through: due, ran: true }];
    let evidence = Some(Evidence { gaps, ..Evidence::default() });
    assert_eq!(bench.command(request(1, Some(due), evidence.clone())), Answer::Done);
    bench.outage(0);
    assert_eq!(refusal(bench.command(request(2, Some(due), evidence))), Some(Code::IndexBehind));
}

#[test]
fn a_backfill_names_the_ticks_that_nobody_knows_about() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "10s"}, "misfire": "skip", "misfire_after": "1s"}));
    // The odd ticks run and the even ones are skipped, which makes more gaps than the owner keeps.
    for _ in 0..40 {
        bench.advance(bench.origin + 10_000 * (2 * bench.ticks().len() as i64 + 1) - bench.now.wall);
        bench.outage(15_000);
    }
    let Answer::Backfilled(Backfilled { queued, left_out, unknown, .. }) = backfill(&mut bench, 1, 800) else {
        panic!()
    };
    let unknown = unknown.map(|ticks| (ticks.from - bench.origin, ticks.through - bench.origin, ticks.count));
    assert_eq!((queued, left_out, unknown), (31, 49, Some((10_000, 180_000, 18))));
}
