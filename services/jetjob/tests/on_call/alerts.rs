//! When alerts speak, judged by what a webhook received.

use jetjob_api::{AlertKind, Notice, Stage, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, Cluster, eventually, json};

use crate::doctor::{codes, finding};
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
    let notices = receiver.until("wordy", 1, Stage::Closed).await;
    assert_says(&format!("{} {}", notices[1].title, notices[1].why), &["not mended", "no longer watched"]);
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

/// Waits until the list's one alert says this.
async fn listed(api: &Api, part: &str) {
    let says = async || api.get("/api/v1/alerts").await.body["items"][0]["why"].as_str()?.contains(part).then_some(());
    eventually(&format!("the open alert to say {part:?}"), says).await;
}

#[tokio::test]
async fn a_new_channel_is_told_of_an_open_alert_and_only_a_success_gives_the_all_clear() {
    let (shop, _) = Shop::with(["one"]).await;
    let api = shop.api();
    let (early, late) = (Receiver::channel(&api, "early").await, Receiver::channel(&api, "late").await);
    shop.jetjob("app set shop --alerts early").await.success();
    shop.save_script("broken", FAILS_UNTIL_MENDED, json!({})).await;
    shop.run_until("broken", Status::Failed).await;
    early.until("broken", 1, Stage::First).await;
    shop.run_until("broken", Status::Failed).await;
    listed(&api, ": 2.").await;
    shop.jetjob("job pause shop/broken").await.success();
    listed(&api, "The job is paused").await;

    shop.jetjob("app set shop --alerts late").await.success();
    assert_eq!(late.until("broken", 1, Stage::First).await[0].count, 2);
    shop.open_gate("mended");
    let success = shop.run_until("broken", Status::Succeeded).await;
    for receiver in [&early, &late] {
        let notices = receiver.until("broken", 1, Stage::AllClear).await;
        assert_eq!((course(&notices), notices[1].run_id), (once(AlertKind::Failed).into(), Some(success.id)));
    }

    shop.save_script("long", "hold never", json!({"expect": {"finish_within": "1s"}})).await;
    let run = shop.run("long").await;
    late.until("long", 1, Stage::First).await;
    shop.jetjob(&format!("run kill {run}")).await.success();
    assert_says(&late.until("long", 1, Stage::Closed).await[1].why, &["no run has succeeded"]);
}

#[tokio::test]
async fn doctor_names_the_apps_that_nobody_hears_of_until_there_is_a_default_channel() {
    let (shop, _) = Shop::with(["one"]).await;
    let api = shop.api();
    let (all, own) = (Receiver::channel(&api, "all").await, Receiver::channel(&api, "own").await);
    shop.save_script("named", "exit 1", json!({"alerts": ["own"]})).await;
    assert!(!codes(&api).await.contains(&"alerts_reach_nobody".into()));
    let jobs = [("muted", json!([])), ("plain", json!(null)), ("misspelt", json!(["onw"]))];
    for (name, alerts) in &jobs {
        shop.save_script(name, "exit 1", json!({"alerts": alerts})).await;
    }
    assert_eq!(finding(&api, "alerts_reach_nobody", &["no channel: 3", "--default"]).await.app.unwrap(), "shop");

    shop.jetjob("channel set all --default").await.success();
    assert_says(&shop.jetjob("channel set all --lang en").await.success().stdout, &["default"]);
    assert!(!codes(&api).await.contains(&"alerts_reach_nobody".into()));
    for name in ["muted", "named", "plain", "misspelt"] {
        shop.run_until(name, Status::Failed).await;
    }
    for (receiver, name) in [(&own, "named"), (&all, "plain"), (&all, "misspelt")] {
        receiver.until(name, 1, Stage::First).await;
    }
    assert_eq!((all.notices("muted"), all.notices("named")), (vec![], vec![]));
    shop.jetjob("channel set all --default=false").await.success();
    finding(&api, "alerts_reach_nobody", &["shop"]).await;
}

#[tokio::test]
async fn the_hold_on_a_flapping_shortage_hides_no_worse_one() {
    let (shop, executors) = Shop::with(["one", "two"]).await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    for round in 1..=3 {
        shop.jetjob("app set shop --alerts on-call --min-executors 3").await.success();
        receiver.until("", round, Stage::First).await;
        shop.jetjob("app set shop --min-executors 2").await.success();
        receiver.until("", round.min(2), Stage::AllClear).await;
    }
    listed(&api, "online: 2. Expected: at least 2.").await;

    executors.iter().for_each(|executor| executor.kill());
    let notices = receiver.until("", 1, Stage::Reminder).await;
    assert_eq!(notices.len(), 6, "{notices:#?}");
    assert_says(&notices[5].why, &["online: 0"]);
    shop.executor("shop", "three").start();
    listed(&api, "online: 1").await;
}

#[tokio::test]
async fn a_deploy_that_takes_longer_than_noticing_a_death_pages_nobody() {
    let (shop, [deployed]) = Shop::with(["one"]).await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    let dying = shop.executor("mail", "one").start();
    shop.executor("mail", "spare").start();
    api.wait_for_executors("mail", 2).await;
    // It looks like a deploy for ever, and must not excuse the other's death.
    shop.jetjob("executor drain mail/spare").await.success();
    for app in ["shop", "mail"] {
        shop.jetjob(&format!("app set {app} --alerts on-call --min-executors 1")).await.success();
    }
    deployed.stop().await;
    dying.kill();
    receiver.until("", 1, Stage::First).await;
    deployed.restart();
    dying.restart();
    let notices = receiver.until("", 1, Stage::AllClear).await;
    assert!(notices.iter().all(|notice| notice.app == "mail"), "{notices:#?}");
}
