use std::collections::BTreeSet;

use jetjob_api::ByHand;
use jetjob_protocol::wire::{Grant, Outcome};
use serde_json::json;

use crate::bench::{Bench, time};

/// Lets every attempt succeed, and returns the grants of `last`.
fn finish(bench: &mut Bench) -> Vec<Grant> {
    let mut grants = Vec::new();
    while let held @ [_, ..] = &bench.start()[..] {
        held.iter().for_each(|held| bench.report(held, Outcome::Succeeded));
        grants.extend(held.iter().map(|held| held.grant.clone()).filter(|grant| grant.job.name() == "last"));
    }
    grants
}

#[test]
fn children_have_the_due_time_and_zone_of_the_first_tick_and_a_key_for_each_way_to_them() {
    let mut bench = Bench::starting("2026-11-30T17:00:00Z");
    bench.outcome = None;
    bench.save(json!({"name": "last"}));
    bench.save(json!({"name": "join", "children": ["last"]}));
    ["left", "right"].into_iter().for_each(|name| bench.save(json!({"name": name, "children": ["join"]})));
    bench.save(json!({"schedule": {"cron": "0 0 2 1 * ?", "tz": "Asia/Shanghai"}, "children": ["left", "right"]}));
    bench.outage(2 * 86_400_000);
    let (late, due) = (finish(&mut bench), time("2026-11-30T18:00:00Z"));
    bench.run_by_hand(Some(due), ByHand { force: true, ..ByHand::default() });
    let again = finish(&mut bench);

    for grant in late.iter().chain(&again) {
        assert_eq!(grant.scheduled_at, Some(due));
        assert_eq!(grant.scheduled_local.as_deref(), Some("2026-12-01T02:00:00+08:00"));
        assert_eq!(grant.tz.as_deref(), Some("Asia/Shanghai"));
        assert!(grant.idempotency_key.starts_with("app/last/2026-11-30T18:00:00Z/0/"), "{grant:?}");
    }
    let keys = |grants: &[Grant]| BTreeSet::from_iter(grants.iter().map(|grant| grant.idempotency_key.clone()));
    assert_eq!((keys(&late).len(), keys(&late)), (2, keys(&again)));

    bench.run_now();
    assert_eq!(Vec::from_iter(finish(&mut bench).iter().map(|grant| grant.scheduled_at)), [None, None]);
}
