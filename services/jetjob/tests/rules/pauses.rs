use jetjob_protocol::Timestamp;
use jetjob_protocol::run::Status;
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
