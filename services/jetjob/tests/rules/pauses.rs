use jetjob_api::{JobView, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_says, shell};

/// Pauses `target` while a job of another app shows that time goes on, and checks each of `jobs`.
async fn pause_and_resume(kind: &str, target: &str, jobs: &[&str]) {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.executor("tower", "a").start();
    let schedule = json!({"every": "500ms"});
    shop.api()
        .put_job(json!({"app": "tower", "name": "clock", "schedule": schedule, "script": shell("mark ran")}))
        .await;
    for name in jobs {
        let settings = json!({"schedule": schedule, "misfire": "fire_all", "misfire_after": "0s"});
        shop.save_script(name, "mark ran", settings).await;
        shop.wait_for_marks(name, 1).await;
    }

    assert_says(&shop.jetjob(&format!("{kind} pause {target}")).await.success().stdout, &["paused"]);
    let paused = Timestamp::now();
    assert_says(&shop.jetjob("job list --app shop").await.success().stdout, &["paused"]);
    shop.admin.restart().await;
    for name in jobs {
        assert_eq!(shop.state(name).await.next_at, None);
        shop.run_until(name, Status::Succeeded).await;
    }
    shop.wait_for_tick_after("clock", paused + 2000).await;

    let resuming = Timestamp::now();
    shop.jetjob(&format!("{kind} resume {target}")).await.success();
    for name in jobs {
        let marks = shop.wait_for_tick_after(name, resuming).await;
        let dues: Vec<_> = marks.iter().filter_map(|mark| mark.due).collect();
        assert!(dues.iter().all(|due| !(paused..resuming).contains(due)), "{paused} to {resuming}: {dues:?}");
        assert!(dues.iter().all(|due| (*due - dues[0]) % 500 == 0), "the phase moved: {dues:?}");
        assert_eq!(marks.len() - dues.len(), 1, "one run was by hand");
    }
}

#[tokio::test]
async fn a_paused_job_runs_only_by_hand_and_resumes_without_catching_up() {
    pause_and_resume("job", "shop/work", &["work"]).await;
}

#[tokio::test]
async fn a_paused_app_holds_all_of_its_jobs_and_no_others() {
    pause_and_resume("app", "shop", &["north", "south", "east"]).await;
}

const FILE: &str = "{app: shop, name: work, handler: mark, schedule: {every: 1h}, retries: 1}";

#[tokio::test]
async fn a_pause_by_hand_outlasts_every_apply_save_and_restore_and_a_files_own_still_works() {
    let shop = Shop::open().await;
    let apply = async |file: String| {
        std::fs::write(shop.path("job.yaml"), file).unwrap();
        shop.jetjob("apply -f job.yaml").await.success()
    };
    let is_paused = async || shop.state("work").await.next_at.is_none();
    apply(FILE.into()).await;
    shop.jetjob("job pause shop/work --note ledger-is-wrong").await.success();

    let planned = shop.jetjob("plan -f job.yaml --exit-code").await.success().stdout;
    assert_says(&planned, &["shop/work stays paused by root", "ledger-is-wrong", "1 unchanged"]);
    let shown = shop.api().get("/api/v1/apps/shop/jobs/work").await.body;
    assert_eq!(shop.api().put_job(shown.clone()).await.body["revision"], shown["revision"]);
    let exported = shop.jetjob("export").await.success();
    assert!(!exported.stdout.contains("paused") && exported.stderr.contains("ledger-is-wrong"), "{exported:?}");
    for file in [FILE.into(), FILE.replace("retries: 1", "paused: true"), FILE.replace("retries: 1", "paused: false")] {
        assert_says(&apply(file).await.stderr, &["stays paused by root", "jetjob job resume shop/work"]);
        assert!(is_paused().await);
    }
    shop.save("work", json!({"handler": "mark", "schedule": {"every": "2h"}})).await;
    shop.jetjob("job restore shop/work 1").await.success();
    assert!(is_paused().await);

    shop.jetjob("job resume shop/work").await.success();
    assert!(!is_paused().await);
    apply(FILE.replace("retries: 1", "paused: true")).await;
    assert!(is_paused().await);
    apply(FILE.into()).await;
    assert!(!is_paused().await);
}

#[tokio::test]
async fn a_paused_job_that_is_deleted_and_restored_is_paused() {
    let shop = Shop::open().await;
    for name in ["by-hand", "by-file"] {
        let mut settings = json!({"handler": "mark", "schedule": {"every": "1h"}});
        let active = shop.save(name, settings.clone()).await.revision;
        settings["paused"] = json!(true);
        match name {
            "by-hand" => drop(shop.jetjob("job pause shop/by-hand").await.success()),
            _ => drop(shop.save(name, settings).await),
        }
        shop.jetjob(&format!("job delete shop/{name}")).await.success();
        let restored = shop.jetjob(&format!("job restore shop/{name} {active} --json")).await.success();
        let view: JobView = restored.json();
        assert_eq!((view.job.paused, view.pause.is_some()), (true, name == "by-hand"));
        assert_eq!(shop.state(name).await.next_at, None);
    }
}
