use jetjob_api::{ByHand, Status};
use jetjob_engine::command::Command;
use jetjob_job::RuleKind::Pool;
use jetjob_protocol::wire::Outcome;
use jetjob_protocol::{JobKey, Timestamp};
use serde_json::json;

use crate::bench::{Bench, key};

fn join(bench: &mut Bench, name: &str, labels: &str, reserved: bool) {
    let like = bench.executors["a"].clone();
    let beat =
        jetjob_protocol::wire::Heartbeat { name: name.into(), labels: labels.parse().unwrap(), reserved, ..like };
    bench.executors.insert(name.into(), beat);
    bench.advance(1);
}

fn why(bench: &Bench) -> String {
    bench.owner.engine.job_state(&key()).unwrap().waiting_reason.unwrap().message
}

#[test]
fn labels_hold_with_every_route_and_a_wait_names_the_closest() {
    let routes = "queue first last round random consistent_hash least_frequently_used least_recently_used failover \
                  busyover sharding_broadcast";
    for route in routes.split_whitespace() {
        let mut bench = Bench::new();
        join(&mut bench, "b", "region=east", false);
        bench.save(json!({"route": route, "labels": {"region": "east", "gpu": "yes"}}));
        bench.run_now();
        assert!(why(&bench).ends_with("b comes closest, and lacks gpu=yes"), "{}", why(&bench));
        join(&mut bench, "c", "region=east,gpu=yes,disk=ssd", false);
        (0..3).for_each(|_| bench.run_now());
        assert_eq!(bench.places(), "cccc", "{route}");
    }
}

#[test]
fn work_that_gains_secrets_while_on_offer_is_granted_only_to_an_executor_that_reads_them() {
    for route in ["queue", "first"] {
        let mut bench = Bench::manual();
        bench.save(json!({"route": route}));
        bench.run_now();
        bench.save(json!({"route": route, "secrets": ["KEY"]}));
        assert!(bench.start().is_empty(), "{route}");
        assert!(why(&bench).contains("`secrets`"), "{}", why(&bench));
        bench.join(&["b"]);
        bench.executors.get_mut("b").unwrap().secrets = true;
        bench.advance(1);
        let held = bench.start_one();
        assert_eq!((held.executor.as_str(), held.grant.secrets), ("b", vec!["KEY".into()]), "{route}");
    }
}

#[test]
fn a_reserved_executor_takes_only_work_that_names_its_labels() {
    let mut bench = Bench::new();
    join(&mut bench, "b", "gpu=yes", true);
    bench.save(json!({"route": "last"}));
    bench.run_now();
    bench.save(json!({"labels": {"gpu": "yes"}}));
    bench.run_now();
    assert_eq!(bench.places(), "ab");
}

#[test]
fn a_dead_executor_delays_labelled_work_by_no_more_than_a_moment() {
    let mut bench = Bench::new();
    ["b", "c"].into_iter().for_each(|name| join(&mut bench, name, "gpu=yes", false));
    bench.save(json!({"labels": {"gpu": "yes"}, "overlap": "parallel"}));
    bench.executors.remove("b");
    (0..20).for_each(|_| bench.run_now());
    bench.advance(120);
    assert_eq!(bench.places(), "c".repeat(20));
}

#[test]
fn a_canary_gets_its_share_while_it_is_online() {
    let mut bench = Bench::new();
    bench.save(json!({"schedule": {"every": "1s"}, "canary": {"labels": {"version": "v2"}, "percent": 20}}));
    bench.advance(20_500);
    assert_eq!(bench.places(), "a".repeat(20));
    join(&mut bench, "b", "version=v2", false);
    bench.advance(300_000);
    assert!((40..80).contains(&bench.places().matches('b').count()), "{}", bench.places());
    assert!(bench.runs().iter().flat_map(|run| &run.attempts).all(|it| it.routing.canary == (it.executor == "b")));
}

fn pooled(pool: serde_json::Value) -> Bench {
    let mut bench = Bench::manual();
    bench.set_rule(Pool, "bank", pool);
    bench.save(json!({"pool": "bank", "overlap": "parallel"}));
    bench
}

#[test]
fn a_limit_holds_through_a_takeover_and_lowering_it_stops_nothing() {
    let mut bench = pooled(json!({"limit": 2}));
    (0..4).for_each(|_| bench.run_now());
    let held = bench.start();
    assert_eq!(held.len(), 2);
    assert!(why(&bench).contains("pool bank"));
    bench.outage(0);
    bench.set_rule(Pool, "bank", json!({"limit": 1}));
    bench.report(&held[0], Outcome::Succeeded);
    bench.advance(3000);
    assert!(bench.start().is_empty() && bench.cancelled.is_empty());
    bench.report(&held[1], Outcome::Failed);
    bench.start_one();
}

#[test]
fn each_key_has_the_limit() {
    let mut bench = pooled(json!({"limit": 1}));
    for key in ["x", "y", "x", "z"] {
        bench.run_by_hand(None, ByHand { pool_key: Some(key.into()), ..ByHand::default() });
    }
    assert_eq!(bench.start().len(), 3);
}

#[test]
fn a_rate_holds_in_every_window() {
    let mut bench = Bench::new();
    bench.set_rule(Pool, "bank", json!({"rate": "3/10s"}));
    bench.save(json!({"pool": "bank", "overlap": "parallel"}));
    (0..2).for_each(|_| bench.run_now());
    bench.advance(9000);
    (0..6).for_each(|_| bench.run_now());
    bench.outage(0);
    bench.advance(15_000);
    let starts = bench.runs().into_iter().map(|run| (run.attempts[0].started_at - bench.origin) / 1000);
    assert_eq!(Vec::from_iter(starts), [0, 0, 9, 10, 10, 19, 20, 20]);
}

#[test]
fn a_workflow_and_its_steps_share_one_permit_without_a_deadlock() {
    let mut bench = Bench::new();
    bench.set_rule(Pool, "bank", json!({"limit": 1}));
    bench.save(json!({"pool": "bank", "steps": {"a": {}, "b": {"after": "a"}, "c": {"after": "a", "shards": 3}}}));
    bench.run_now();
    assert_eq!(bench.statuses(), [Status::Succeeded]);
}

#[test]
fn work_that_cannot_start_or_is_killed_keeps_no_permit() {
    let mut bench = pooled(json!({"limit": 1}));
    bench.save(json!({"pool": "bank", "labels": {"gpu": "yes"}}));
    bench.run_now();
    assert_eq!(bench.owner.engine.pool_state(&"bank".into(), 9).holding, 0);
    bench.save(json!({"pool": "bank"}));
    assert_eq!(bench.owner.engine.pool_state(&"bank".into(), 9).holding, 1);
    bench.command(Command::Kill { run: bench.last_run().number, force: false, by: "someone".into() });
    assert_eq!(bench.owner.engine.pool_state(&"bank".into(), 9).holding, 0);
}

#[test]
fn priority_goes_first_and_waiting_catches_up_with_it() {
    let mut bench = pooled(json!({"limit": 0}));
    let mut counter = 0;
    let mut run = |bench: &mut Bench, name: &str, priority: i8| {
        bench.save(json!({"name": name, "pool": "bank", "priority": priority}));
        counter += 1;
        let (id, job) = (uuid::Uuid::from_u128(counter), JobKey::new("app", name).unwrap());
        let (by_hand, answer_by) = (ByHand::default(), Timestamp::MAX);
        bench.command(Command::Run {
            id,
            job,
            scheduled_at: None,
            by_hand,
            answer_by,
            evidence: None,
            traceparent: None,
        });
    };
    run(&mut bench, "old", -1);
    bench.advance(150_000);
    [("plain", 0), ("urgent", 50), ("higher", 1)]
        .into_iter()
        .for_each(|(name, priority)| run(&mut bench, name, priority));
    bench.set_rule(Pool, "bank", json!({"limit": 1}));
    let next = |_| {
        let held = bench.start_one();
        bench.report(&held, Outcome::Succeeded);
        held.grant.job.name().to_string()
    };
    assert_eq!(Vec::from_iter((0..4).map(next)), ["urgent", "old", "higher", "plain"]);
}
