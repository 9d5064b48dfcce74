//! Ticks that pass while every admin is down.

use std::time::Duration;

use jetjob_api::{Cause, Run, SkippedTicks};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::CATCH_UP_TICKS;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_every_tick_is_on_record, assert_refused, code, dues, serve, sorted};

const PERIOD: i64 = 100;

fn misfires(runs: &[Run]) -> Vec<SkippedTicks> {
    runs.iter().filter(|run| code(run) == Some(Code::Misfire)).map(|run| run.skipped.unwrap()).collect()
}

fn catch_ups(runs: &[Run]) -> Vec<Timestamp> {
    runs.iter().filter(|run| run.cause == Cause::CatchUp).map(|run| run.scheduled_at.unwrap()).collect()
}

/// Saves a job for each policy, lets them fire, and kills the only admin for that many ticks.
async fn outage(shop: &Shop, jobs: &[(&str, i64)], ticks: usize) -> Timestamp {
    shop.online(1).await;
    for (policy, period) in jobs {
        let settings = json!({
            "handler": "mark", "schedule": {"every": format!("{period}ms")}, "misfire": policy, "misfire_after": "10s",
            "max_waiting": 10_000, "overlap": if *policy == "fire_all" { "serial" } else { "parallel" },
        });
        shop.save(policy, settings).await;
        shop.wait_for_marks(policy, 1).await;
    }
    shop.admin.kill();
    tokio::time::sleep(Duration::from_millis(ticks as u64 * PERIOD as u64)).await;
    shop.admin.restart().await;
    Timestamp::now()
}

#[tokio::test]
async fn each_misfire_policy_accounts_for_the_gap_and_keeps_the_phase() {
    let shop = Shop::open().await;
    let _executor = serve(shop.embedded("a"));
    let jobs = [("fire_all", 1000), ("skip", PERIOD), ("fire_once", PERIOD)];
    // Longer than any dedup window of the streams.
    let back = outage(&shop, &jobs, 310).await;
    let mut records = Vec::new();
    for (policy, period) in jobs {
        shop.wait_for_tick_after(policy, back + 3000).await;
        shop.jetjob(&format!("job pause shop/{policy}")).await.success();
        shop.idle(policy).await;
        let ran = sorted(dues(&shop.marks(policy)));
        let runs = shop.runs(policy, |runs| runs.iter().any(|run| run.scheduled_at == ran.last().copied())).await;
        assert_every_tick_is_on_record(&runs, period);
        assert_eq!(ran, sorted(runs.iter().filter(|run| run.skipped.is_none()).map(|run| run.scheduled_at.unwrap())));
        records.push(runs);
    }
    let [all, skip, once] = &records[..] else { unreachable!() };

    assert_eq!(misfires(all), []);
    assert!(catch_ups(all).len() >= 30 && dues(&shop.marks("fire_all")).is_sorted());

    let [skipped] = misfires(skip)[..] else { panic!("{:?}", misfires(skip)) };
    assert!(skipped.count >= 300);
    assert_eq!(catch_ups(skip), []);

    let [gap] = misfires(once)[..] else { panic!("{:?}", misfires(once)) };
    assert!(gap.count >= 300);
    let made_up = gap.through + PERIOD;
    assert_eq!(catch_ups(once), [made_up]);

    // By hand, a tick of the gap may run, and the one that was made up for may not.
    shop.jetjob(&format!("job run shop/fire_once --scheduled-at {} --wait", gap.through)).await.success();
    assert_eq!(shop.marks("fire_once").pop().unwrap().key, format!("shop/fire_once/{}/0", gap.through));
    let again = shop.jetjob(&format!("job run shop/fire_once --scheduled-at {made_up}")).await;
    assert_refused(&again, 4, &["already has a run"]);
}

#[tokio::test]
async fn fire_all_makes_up_for_the_latest_ticks_only_and_records_the_rest() {
    let shop = Shop::open().await;
    let _executor = serve(shop.embedded("a"));
    let back = outage(&shop, &[("fire_all", PERIOD)], CATCH_UP_TICKS + 20).await;
    let runs = shop.runs("fire_all", |runs| catch_ups(runs).len() >= 22).await;
    let [gap] = misfires(&runs)[..] else { panic!("{:?}", misfires(&runs)) };
    assert!(gap.count >= 20);
    assert!(gap.through + CATCH_UP_TICKS as i64 * PERIOD > back - 10_000, "older ticks were made up for");

    // Pausing puts what is left of the backlog on record.
    shop.jetjob("job pause shop/fire_all").await.success();
    shop.idle("fire_all").await;
    let runs = shop.runs("fire_all", |runs| runs.iter().any(|run| code(run) == Some(Code::Paused))).await;
    assert_every_tick_is_on_record(&runs, PERIOD);
    let ran: Vec<_> = dues(&shop.marks("fire_all")).into_iter().filter(|due| *due >= gap.from).collect();
    assert!(ran.len() >= 22);
    assert_eq!(ran, (1..=ran.len() as i64).map(|tick| gap.through + tick * PERIOD).collect::<Vec<_>>());
}
