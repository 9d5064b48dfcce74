//! Ticks without a run, in more stretches than a job's owner remembers.

use std::collections::BTreeSet;

use jetjob_api::{Backfilled, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, json};
use tokio::time::{Duration, sleep};

use crate::shop::{Shop, dues, sorted};

const PERIOD: i64 = 100;

#[tokio::test]
async fn a_backfill_finds_every_tick_of_fifty_pauses_and_an_old_failure_can_be_run_again() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let settings = json!({"schedule": {"every": "100ms"}, "overlap": "parallel", "max_waiting": 1000});
    shop.save_script("work", "mark ran; ! mkdir failed-once", settings).await;
    let (api, path) = (shop.api(), Api::job_path("shop/work"));
    let failed = shop.runs("work", |runs| runs.iter().any(|run| run.status == Status::Failed)).await;
    let failed = failed.iter().find(|run| run.status == Status::Failed).unwrap().scheduled_at.unwrap();
    for round in 0..50 {
        let target = if round % 2 == 0 { &path[..] } else { "/api/v1/apps/shop" };
        // The time itself is what is needed: a tick in each pause, and one between them.
        for action in ["pause", "resume"] {
            api.post(&format!("{target}/{action}"), json!({})).await.success();
            sleep(Duration::from_millis(PERIOD as u64 + 20)).await;
        }
    }
    api.post(&format!("{path}/pause"), json!({})).await.success();
    shop.idle("work").await;
    let before = sorted(dues(&shop.marks("work")));
    assert!(before.windows(2).filter(|pair| pair[1] - pair[0] > PERIOD).count() >= 50);

    // Another admin, with an index of its own, and another owner.
    shop.admin().start().await;
    shop.admin.kill();
    shop.state("work").await;
    let (from, to) = (before[0], *before.last().unwrap());
    let all = BTreeSet::from_iter((from.0..=to.0).step_by(PERIOD as usize).map(Timestamp));
    let backfill = async || shop.api().post(&format!("{path}/backfill"), json!({"from": from, "to": to})).await;
    let (one, other) = tokio::join!(backfill(), backfill());
    let answers = [one, other].map(|answer| answer.success().parse::<Backfilled>());
    assert_eq!(sorted(answers.iter().map(|it| it.queued)), [0, (all.len() - before.len()) as u64]);
    assert_eq!(answers.map(|it| it.unknown), [None, None]);
    shop.idle("work").await;
    assert_eq!(sorted(dues(&shop.marks("work"))), Vec::from_iter(all));

    let command = format!("job run shop/work --scheduled-at {failed} --wait");
    shop.jetjob(&command).await.success();
    assert_eq!(shop.jetjob(&command).await.code, Some(4));
}
