//! Jobs whose schedule has run out.

use std::fs;

use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, json};

use crate::shop::{Shop, assert_refused, assert_says, job, shell};

#[tokio::test]
async fn an_export_with_a_one_shot_that_has_fired_applies_to_an_empty_cluster() {
    let shop = Shop::open().await;
    fs::write(shop.path("jobs.yaml"), include_str!("fixtures/expired-one-shot.yaml")).unwrap();
    let applied = shop.jetjob("apply -f jobs.yaml").await.success();
    assert_eq!(applied.stdout, "billing/launch-day created\nbilling/settle created\n");
    assert_says(&applied.stderr, &["billing/launch-day", "saved as finished", "2026-03-02T01:00:00Z is in the past"]);
}

#[tokio::test]
async fn a_schedule_that_has_run_out_is_refused_alone_and_in_a_set_never_fires() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let timed = |name: &str, schedule| job(name, json!({"script": shell("mark ran"), "schedule": schedule}));
    let just_now = timed("just-now", json!({"at": Timestamp::now() - 1}));
    assert_eq!(shop.api().put(&Api::job_path("shop/just-now"), just_now.clone()).await.status, 422);
    fs::write(shop.path("job.json"), just_now.to_string()).unwrap();
    assert_refused(&shop.jetjob("apply -f job.json").await, 2, &["schedule.at", "is in the past"]);

    let jobs = [
        timed("just-now", json!({"at": Timestamp::now() - 1})),
        timed("ended", json!({"every": "1s", "end": Timestamp::now() - 1})),
        timed("last-year", json!({"cron": "* * * * * ? 2025"})),
        timed("clock", json!({"every": "500ms"})),
    ];
    shop.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();
    shop.wait_for_marks("clock", 2).await;
    for name in ["just-now", "ended", "last-year"] {
        assert_eq!((shop.state(name).await.next_at, shop.marks(name)), (None, vec![]), "{name}");
        assert_eq!(shop.runs(name, |_| true).await, []);
    }
}
