use std::collections::BTreeMap;

use jetjob_api::{ByHand, Status};
use jetjob_messages::Code;
use jetjob_protocol::wire::{ExecutorState, Outcome};
use serde_json::json;

use crate::bench::{Bench, key};

fn with_three(route: &str) -> Bench {
    let mut bench = Bench::new();
    bench.join(&["b", "c"]);
    bench.save(json!({"route": route, "overlap": "parallel", "retries": 1, "retry_backoff": "1s", "lost_after": "6s"}));
    bench
}

fn run(bench: &mut Bench, times: usize) -> String {
    (0..times).for_each(|_| bench.run_now());
    bench.places()
}

#[test]
fn first_last_and_failover_go_by_name_and_move_on_when_that_executor_is_offline() {
    for (route, gone, places) in [("first", "a", "aabb"), ("last", "c", "ccbb"), ("failover", "a", "aabb")] {
        let mut bench = with_three(route);
        run(&mut bench, 2);
        bench.executors.remove(gone);
        bench.advance(6000);
        assert_eq!(run(&mut bench, 2), places, "{route}");
    }
}

#[test]
fn no_route_picks_an_executor_that_is_offline_draining_or_without_the_handler() {
    let routes = "queue first last round random consistent_hash least_frequently_used least_recently_used \
                  failover busyover sharding_broadcast";
    for route in routes.split_whitespace() {
        let mut bench = with_three(route);
        bench.join(&["d"]);
        bench.executors.get_mut("a").unwrap().handlers.clear();
        bench.executors.get_mut("b").unwrap().state = ExecutorState::Draining;
        bench.executors.remove("d");
        bench.advance(6000);
        assert_eq!(run(&mut bench, 4), "cccc", "{route}");
        let routing = &bench.runs()[0].attempts[0].routing;
        assert_eq!(routing.considered, ["c"], "{route}");
        assert_eq!(routing.passed_over, ["a: lacks the handler", "b: draining", "d: offline"], "{route}");
    }
}

#[test]
fn the_routes_that_take_turns_keep_their_place_over_a_change_of_owner() {
    for route in ["round", "least_frequently_used", "least_recently_used"] {
        let mut bench = with_three(route);
        for index in 0..9 {
            bench.run_now();
            if index % 2 == 0 {
                bench.owner.request_snapshot();
                bench.advance(1);
            }
            bench.outage(0);
        }
        let places = bench.places();
        assert!("abcabcabcab".contains(&places) && places.len() == 9, "{route}: {places}");
    }
}

#[test]
fn a_newcomer_to_least_frequently_used_is_not_given_every_run() {
    let mut bench = with_three("least_frequently_used");
    run(&mut bench, 30);
    bench.join(&["d"]);
    assert_eq!(&run(&mut bench, 9)[30..], "dabcdabcd");
}

#[test]
fn random_uses_every_executor() {
    let places = run(&mut with_three("random"), 300);
    assert!(["a", "b", "c"].iter().all(|name| (70..130).contains(&places.matches(name).count())), "{places}");
}

#[test]
fn hashed_jobs_split_evenly_and_only_a_newcomers_share_moves() {
    let mut bench = Bench::new();
    bench.join(&["b"]);
    for index in 0..1000 {
        bench.save(json!({"name": format!("j{index}"), "route": "consistent_hash", "schedule": {"every": "10s"}}));
    }
    bench.advance(10_000);
    bench.join(&["c"]);
    bench.outage(10_000);
    let mut places: BTreeMap<String, String> = BTreeMap::new();
    bench.runs().into_iter().for_each(|run| *places.entry(run.job).or_default() += &run.attempts[0].executor);
    let count = |moves: &[&str]| places.values().filter(|places| moves.contains(&places.as_str())).count();
    assert!((450..550).contains(&count(&["aa", "ac"])));
    assert!((280..390).contains(&count(&["ac", "bc"])));
    assert_eq!(count(&["aa", "bb", "ac", "bc"]), 1000);
}

#[test]
fn busyover_takes_the_first_idle_executor_and_waits_while_there_is_none() {
    let mut bench = with_three("busyover");
    bench.outcome = None;
    let mut held = Vec::new();
    for _ in 0..4 {
        bench.run_now();
        held.extend(bench.start());
    }
    assert_eq!(bench.places(), "abc");
    assert_eq!(bench.owner.engine.job_state(&key()).unwrap().waiting_reason.unwrap().code, Code::ExecutorsBusy);
    bench.report(&held[1], Outcome::Succeeded);
    assert_eq!(bench.start_one().executor, "b");
}

#[test]
fn busyover_is_not_blocked_by_a_run_that_an_edit_has_put_behind() {
    let mut bench = Bench::manual();
    bench.save(json!({"route": "busyover", "overlap": "parallel", "retries": 1, "retry_backoff": "1s"}));
    bench.run_now();
    let first = bench.start_one();
    bench.report(&first, Outcome::Failed);
    bench.run_now();
    bench.save(json!({"route": "busyover", "overlap": "serial", "retries": 1}));
    bench.advance(1000);
    let retry = bench.start_one();
    assert_eq!((retry.grant.run_id, retry.grant.number), (first.grant.run_id, 2));
}

#[test]
fn what_an_executor_had_not_started_is_routed_again_when_it_goes_offline() {
    let mut bench = with_three("first");
    bench.executors.remove("a");
    bench.run_now();
    bench.advance(5000);
    assert_eq!(bench.places(), "");
    bench.advance(1000);
    assert_eq!(bench.places(), "b");
}

#[test]
fn a_lost_shard_moves_with_its_index_and_the_others_are_not_repeated() {
    let mut bench = with_three("sharding_broadcast");
    bench.outcome = None;
    bench.run_now();
    let held = bench.start();
    let shards: Vec<_> =
        held.iter().map(|held| (&*held.executor, held.grant.shard_index, held.grant.shard_total)).collect();
    assert_eq!(shards, [("a", 0, 3), ("b", 1, 3), ("c", 2, 3)]);
    bench.report(&held[0], Outcome::Succeeded);
    bench.report(&held[2], Outcome::Succeeded);
    bench.executors.remove("b");
    bench.advance(8000);
    let again = bench.start_one();
    assert_eq!((again.grant.shard_index, again.grant.shard_total, again.grant.number), (1, 3, 2));
    assert_eq!(again.grant.idempotency_key, held[1].grant.idempotency_key);
    assert_eq!(bench.statuses(), [Status::Running]);
    bench.report(&again, Outcome::Succeeded);
    assert_eq!(bench.statuses(), [Status::Succeeded]);
}

#[test]
fn a_broadcast_that_finds_nobody_waits_and_then_counts_who_is_there() {
    let mut bench = with_three("sharding_broadcast");
    bench.executors.clear();
    bench.advance(6000);
    assert_eq!(run(&mut bench, 1), "");
    bench.join(&["d", "e"]);
    assert_eq!((bench.places().as_str(), bench.statuses()), ("de", vec![Status::Succeeded]));
}

#[test]
fn an_executor_chosen_by_hand_overrides_the_route() {
    let mut bench = with_three("first");
    bench.run_by_hand(None, ByHand { executor: Some("b".into()), ..ByHand::default() });
    assert_eq!(bench.places(), "b");
}

#[test]
fn many_runs_that_wait_for_busy_executors_start_oldest_first_and_one_to_an_executor() {
    let mut bench = Bench::manual();
    bench.join(&["b"]);
    bench.save(json!({"route": "busyover", "overlap": "parallel", "max_waiting": 10_000}));
    (0..2000).for_each(|_| bench.run_now());
    let (mut held, mut started) = (std::collections::VecDeque::from(bench.start()), Vec::new());
    while let Some(first) = held.pop_front() {
        assert!(held.len() <= 1 && held.iter().all(|other| other.executor != first.executor));
        started.push(first.grant.attempt.run);
        if started.len() == 500 {
            bench.outage(1000);
        }
        bench.report(&first, Outcome::Succeeded);
        held.extend(bench.start());
    }
    assert!(started.len() == 2000 && started.is_sorted());
}
