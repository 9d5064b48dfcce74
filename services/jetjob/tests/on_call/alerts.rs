//! When alerts speak, judged by what a webhook received.

use jetjob_admin::documents::{AlertKind, Notice, Stage};
use jetjob_protocol::Timestamp;
use jetjob_protocol::run::Status;
use jetjob_testkit::{Api, Cluster, eventually, json};

use crate::receiver::Receiver;
use crate::shop::*;

const FAILS_UNTIL_MENDED: &str = "mark ran; [ -e mended.gate ] || { echo 'the ledger is locked' >&2; exit 3; }";

fn course(notices: &[Notice]) -> Vec<(AlertKind, Stage)> {
    notices.iter().map(|notice| (notice.kind, notice.stage)).collect()
}

fn once(kind: AlertKind) -> [(AlertKind, Stage); 2] {
    [(kind, Stage::First), (kind, Stage::AllClear)]
}

async fn wait_until_recorded(api: &Api, channel: &str) {
    let path = format!("/api/v1/channels/{channel}");
    eventually("the delivery to be on record", async || api.get(&path).await.body["delivered_at"].as_str().map(drop))
        .await;
}

#[tokio::test]
async fn three_admins_give_one_notice_spaced_reminders_and_one_all_clear() {
    let cluster = Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await;
    let flags = ["--partitions", "3", "--remind-after", "2s", "--public-url", "https://jobs.example/cron/"];
    for admin in [(); 3].map(|()| cluster.admin().args(&flags).spawn()) {
        admin.wait_until_ready().await;
    }
    cluster.executor("shop", "one").start();
    let api = cluster.api();
    let receiver = Receiver::channel(&api, "on-call").await;
    api.put("/api/v1/apps/shop/settings", json!({"alerts": ["on-call"]})).await.success();
    let retried = json!({"script": shell("[ $JETJOB_ATTEMPT = 2 ]"), "retries": 1, "retry_backoff": "3s"});
    api.put_job(job("retried", retried)).await;
    api.put_job(job("muted", json!({"script": shell("exit 1"), "alerts": []}))).await;
    let others = [api.run_now("shop/retried").await, api.run_now("shop/muted").await];
    let broken = json!({"script": shell(FAILS_UNTIL_MENDED), "schedule": {"every": "1s"}, "max_waiting": 1000});
    api.put_job(job("broken", broken)).await;

    receiver.until("broken", 2, Stage::Reminder).await;
    assert_eq!(api.get("/api/v1/alerts").await.body["items"][0]["job"], "broken");
    std::fs::write(cluster.path("mended.gate"), "").unwrap();
    let notices = receiver.until("broken", 1, Stage::AllClear).await;

    let [first, reminders @ .., clear] = &notices[..] else { panic!("{notices:#?}") };
    assert_eq!((first.stage, clear.stage), (Stage::First, Stage::AllClear));
    assert!(reminders.iter().all(|notice| notice.stage == Stage::Reminder), "{notices:#?}");
    for (pair, doubling) in notices[..notices.len() - 1].windows(2).zip(0..) {
        assert!(pair[1].at - pair[0].at >= 2000 << doubling && pair[1].count >= pair[0].count, "{pair:#?}");
    }
    let failed = api.runs("shop/broken").await.into_iter().filter(|run| run.status == Status::Failed).count();
    assert_eq!(clear.count, failed as u64);
    assert_says(&first.why, &["failed", "code 3", "on one"]);
    assert_eq!(first.link, format!("https://jobs.example/cron/#/runs/{}", first.run_id.unwrap()));
    assert_eq!(api.run(first.run_id.unwrap()).await.unwrap().status, Status::Failed);

    api.wait_for_status(&others[0], Status::Succeeded).await;
    api.wait_for_status(&others[1], Status::Failed).await;
    assert_eq!((receiver.notices("retried"), receiver.notices("muted")), (vec![], vec![]));
    assert_eq!(api.get("/api/v1/alerts").await.body["items"], json!([]));
}

#[tokio::test]
async fn a_restart_repeats_no_notice_and_the_ticks_that_it_missed_get_one() {
    let (shop, _) = Shop::with(["one"]).await;
    let receiver = Receiver::channel(&shop.api(), "on-call").await;
    shop.save_script("broken", FAILS_UNTIL_MENDED, json!({"alerts": ["on-call"]})).await;
    shop.run_until("broken", Status::Failed).await;
    receiver.until("broken", 1, Stage::First).await;
    wait_until_recorded(&shop.api(), "on-call").await;
    let settings = json!({"schedule": {"every": "1s"}, "misfire": "skip", "misfire_after": "3s", "max_waiting": 1000, "alerts": ["on-call"]});
    shop.save_script("ticking", "mark ran", settings).await;

    shop.admin.wipe();
    let down_at = Timestamp::now();
    eventually("ticks to be missed", async || (Timestamp::now() - down_at > 5000).then_some(())).await;
    shop.admin.restart().await;
    let missed = receiver.until("ticking", 1, Stage::AllClear).await;
    assert_eq!(course(&missed)[..2], once(AlertKind::Skipped));
    assert!(missed[0].count >= 4, "{missed:#?}");
    assert_says(&missed[0].why, &["missed by", "misfire"]);

    shop.run_until("broken", Status::Failed).await;
    shop.open_gate("mended");
    shop.run_until("broken", Status::Succeeded).await;
    let notices = receiver.until("broken", 1, Stage::AllClear).await;
    assert_eq!((course(&notices), notices[1].count), (once(AlertKind::Failed).into(), 2));
}

#[tokio::test]
async fn each_expectation_raises_its_alert_and_clears_it() {
    let shop = Shop::open().await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    api.put("/api/v1/apps/shop/settings", json!({"alerts": ["on-call"], "min_executors": 1})).await.success();
    shop.save_script("stuck", "true", json!({"expect": {"start_within": "1s"}})).await;
    shop.save_script("piling", "true", json!({"schedule": {"every": "500ms"}, "max_waiting": 1})).await;
    shop.save_script("long", "hold done", json!({"expect": {"finish_within": "1s"}})).await;
    shop.save_script("forgotten", "true", json!({"paused": true, "expect": {"success_every": "2s"}})).await;
    let stuck = shop.run("stuck").await;

    let waiting = receiver.until("stuck", 1, Stage::First).await.remove(0);
    assert_eq!(waiting.run_id.unwrap().to_string(), stuck);
    assert_says(&waiting.why, &["has waited", "no executor of app shop is online"]);
    assert_says(&receiver.until("piling", 1, Stage::First).await[0].why, &["skipped", "no executor"]);
    assert_says(&receiver.until("forgotten", 1, Stage::First).await[0].why, &["every 2s", "none on record", "paused"]);
    assert_says(&receiver.until("", 1, Stage::First).await[0].why, &["online: 0", "at least 1"]);

    shop.executor("shop", "one").start();
    shop.run("long").await;
    assert_says(&receiver.until("long", 1, Stage::First).await[0].why, &["should finish within 1s"]);
    shop.open_gate("done");
    shop.run_until("forgotten", Status::Succeeded).await;
    shop.save_script("forgotten", "true", json!({"expect": {"success_every": "1h"}})).await;
    for (job, kind) in [
        ("stuck", AlertKind::Waiting),
        ("piling", AlertKind::Waiting),
        ("long", AlertKind::RunningLong),
        ("forgotten", AlertKind::NoSuccess),
        ("", AlertKind::TooFewExecutors),
    ] {
        assert_eq!(course(&receiver.until(job, 1, Stage::AllClear).await)[..2], once(kind), "{job}");
    }
}

#[tokio::test]
async fn a_lost_attempt_and_a_huge_message_alert_as_any_failure_does() {
    let (shop, [executor]) = Shop::with(["one"]).await;
    let receiver = Receiver::channel(&shop.api(), "on-call").await;
    let fail = async |_| Err::<(), _>(jetjob_sdk::Failure::new("账".repeat(2 << 20)));
    let _served = serve(shop.embedded("two").handler("fail", fail));
    shop.save("wordy", json!({"handler": "fail", "alerts": ["on-call"]})).await;
    shop.save_script("held", "mark ran; hold never", json!({"alerts": ["on-call"]})).await;
    shop.run("wordy").await;
    shop.run("held").await;
    shop.wait_for_marks("held", 1).await;
    executor.restart();

    assert_says(&receiver.until("held", 1, Stage::First).await[0].why, &["was lost"]);
    let why = receiver.until("wordy", 1, Stage::First).await.remove(0).why;
    assert!(why.len() < 1000 && why.contains("账账") && why.contains("[cut from"), "{why}");
    shop.jetjob("job delete shop/wordy").await.success();
    assert_says(&receiver.until("wordy", 1, Stage::AllClear).await[1].why, &["no longer watched"]);
}

#[tokio::test]
async fn an_alert_outlasts_its_runs_record_and_ends_without_its_channel() {
    let cluster = Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await;
    let admin = cluster.admin().args(&["--partitions", "1", "--retention", "8s", "--remind-after", "4s"]).start().await;
    cluster.executor("shop", "one").start();
    let (api, receiver) = (admin.api(), Receiver::channel(admin.api(), "on-call").await);
    api.put_job(job("broken", json!({"script": shell("exit 1"), "alerts": ["on-call"]}))).await;
    api.run_now("shop/broken").await;
    let notices = receiver.until("broken", 2, Stage::Reminder).await;
    assert!(notices.iter().all(|notice| notice.stage != Stage::AllClear && notice.count == 1), "{notices:#?}");

    api.delete("/api/v1/channels/on-call").await.success();
    api.delete(&Api::job_path("shop/broken")).await.success();
    let is_over = async || (api.get("/api/v1/alerts").await.body["items"] == json!([])).then_some(());
    eventually("the alert to end", is_over).await;
}
