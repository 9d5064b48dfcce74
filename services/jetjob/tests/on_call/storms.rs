//! An app whose ticks are all skipped gives way in the index and in alerts.

use std::time::Duration;

use jetjob_api::{AlertKind, Notice, Stage, Status};
use jetjob_testkit::{eventually, json};
use serde_json::Value;
use tokio::time::sleep;

use crate::receiver::Receiver;
use crate::shop::*;

const JOBS: usize = 1500;

/// Its first tick waits for ever, and the others are skipped.
fn skipping(name: &str) -> Value {
    json!({"app": "loud", "name": name, "handler": "none", "overlap": "discard_later", "schedule": {"every": "1s"}})
}

async fn begin_storm(shop: &Shop) {
    let jobs = Vec::from_iter((0..JOBS).map(|number| skipping(&format!("job-{number}"))));
    shop.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();
}

#[tokio::test]
async fn an_index_that_cannot_keep_up_puts_off_the_loud_app_alone_and_loses_none_of_its_runs() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let (api, slow) = (shop.api(), shop.admin().start().await);
    shop.save_script("quiet", "exit 1", json!({"schedule": {"every": "1s"}})).await;
    slow.api().wait_for_runs("shop/quiet", |runs| !runs.is_empty()).await;
    begin_storm(&shop).await;
    // So it is too slow on any machine.
    eventually("the loud app to be put off", async || {
        slow.freeze();
        sleep(Duration::from_secs(3)).await;
        slow.thaw();
        slow.output().contains("the app loud makes more than the index can take in").then_some(())
    })
    .await;
    for app in ["loud", "shop"] {
        api.post(&format!("/api/v1/apps/{app}/pause"), json!({})).await.success();
    }
    slow.wait_for_output("the index has caught up with every app").await;

    assert!(!slow.output().contains("the app shop"));
    let jobs = (0..JOBS).step_by(JOBS / 20).map(|number| format!("loud/job-{number}"));
    for job in jobs.chain(["shop/quiet".into()]) {
        eventually(&format!("the same runs of {job}"), async || {
            let outline =
                |runs: Vec<jetjob_api::Run>| Vec::from_iter(runs.into_iter().map(|it| (it.id, it.status, it.skipped)));
            let (its, expected) = (outline(slow.api().runs(&job).await), outline(api.runs(&job).await));
            (its.len() > 1 && its == expected).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn a_storm_of_alerts_is_cut_short_for_the_channels_that_have_heard_of_it() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    let finance = Receiver::channel(&api, "finance").await;
    for app in ["shop", "loud"] {
        api.put(&format!("/api/v1/apps/{app}/settings"), json!({"alerts": ["on-call"]})).await.success();
    }
    begin_storm(&shop).await;
    let notice = receiver.until("", 1, Stage::First).await.remove(0);
    assert_eq!((notice.kind, &*notice.app), (AlertKind::OverShare, "loud"));
    let firsts = || {
        let lists = receiver.received().into_iter().map(|it| serde_json::from_value(it.body["notices"].clone()));
        let notices = lists.flat_map(|list: Result<Vec<Notice>, _>| list.unwrap());
        notices.filter(|it| it.app == "loud" && it.job.is_some() && it.stage == Stage::First).count()
    };
    eventually("the storm's notices", async || (firsts() >= 1000).then_some(())).await;

    let mut own = skipping("statement");
    own["alerts"] = json!(["finance"]);
    api.put_job(own).await;
    finance.until("statement", 1, Stage::First).await;
    shop.save_script("monthly", "exit 1", json!({})).await;
    let failed = shop.run_until("monthly", Status::Failed).await;
    assert_eq!(receiver.until("monthly", 1, Stage::First).await[0].run_id, Some(failed.id));
    assert_eq!(firsts(), 1000);
}
