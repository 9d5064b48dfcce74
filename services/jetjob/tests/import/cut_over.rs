//! From the files to a cluster, and back.

use std::fs;

use jetjob_api::JobView;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Cluster, Nats, NatsConfig, json};
use serde_json::Value;

use crate::schema::job;
use crate::support::{BINARY, Desk, SHANGHAI, assert_fails, assert_has};

#[tokio::test]
async fn one_app_is_cut_over_and_rolled_back_and_applying_again_undoes_neither() {
    let cluster = Cluster::on(BINARY, Nats::start_with(NatsConfig { sync: false, ..NatsConfig::default() }).await);
    cluster.executor("billing", "one").start();
    let admin = cluster.admin().start().await;
    let script = |id: i64, group: i64, running: u8| {
        let fields = json!({
            "job_group": group, "trigger_status": running, "schedule_conf": "* * * * * ?", "glue_type": "GLUE_SHELL",
            "glue_source": format!("echo \"$1\" >> '{}'", cluster.path("ran").display()),
            "executor_param": format!("任务 {id}"),
        });
        job(id, fields)
    };
    let mut jobs = [script(1, 1, 1), script(2, 1, 0), script(3, 2, 1), script(4, 1, 1)];
    // Its phase starts in the past, which must not count as a misfire.
    let daily = json!({
        "schedule_type": "FIX_RATE", "schedule_conf": "86400", "misfire_strategy": "FIRE_ONCE_NOW",
        "trigger_next_time": Timestamp::now().0 + 3_600_000,
    });
    jobs[3].as_object_mut().unwrap().extend(daily.as_object().unwrap().clone());
    let desk = Desk::with(&jobs).await;
    let [all, billing] = ["out", "out/billing"].map(|name| desk.path(name).display().to_string());
    let apply = async || cluster.cli(&["apply", "-f", &all]).await.success().stdout;
    let import = async |action| cluster.cli(&["import", action, &billing]).await;
    let scheduled = async || {
        let jobs: Vec<JobView> = cluster.cli(&["job", "list", "--json"]).await.success().json();
        Vec::from_iter(jobs.into_iter().filter(|view| !view.job.paused).map(|view| view.job.name))
    };
    let edited = format!("\u{feff}{}lost_after: 2m\n", desk.read("out/billing/job-1.yaml")).replace('\n', "\r\n");
    fs::write(desk.path("out/billing/job-1.yaml"), &edited).unwrap();

    assert_fails(&import("resume").await, 3, "apply the files first");
    apply().await;
    assert!(scheduled().await.is_empty());
    assert_eq!(import("resume").await.success().stdout, "billing/job-1 resumed\nbilling/job-4 resumed\n");
    assert_eq!(cluster.wait_for_lines("ran", 2).await[..2], ["任务 1"; 2]);
    assert_eq!(apply().await.matches("unchanged").count(), 4);
    assert_eq!(scheduled().await, ["job-1", "job-4"]);

    // By now they are stopped in XXL-JOB.
    [0, 3].into_iter().for_each(|index| jobs[index]["trigger_status"] = 0.into());
    let again = desk.import(&jobs, &[&SHANGHAI[..], &["--overwrite"]].concat()).await.success();
    assert_has(&again.stdout, &["0 written, 2 unchanged, 2 resumed"]);
    cluster.cli(&["job", "pause", "billing/job-4"]).await.success();
    assert_has(&import("resume").await.success().stdout, &["job-1 already resumed", "job-4 paused since"]);
    assert_eq!(scheduled().await, ["job-1"]);

    assert_has(&import("pause").await.success().stderr, &["start in XXL-JOB: 1,4\n"]);
    let again = cluster.cli(&["import", "pause", "--json", &format!("{billing}/job-4.yaml")]).await.success();
    assert_eq!(again.json::<Value>(), json!({"job": "billing/job-4", "xxl_job_id": 4, "paused": true}));
    assert_has(&apply().await, &["job-1 updated", "job-4 updated"]);
    assert!(scheduled().await.is_empty());
    assert_eq!(desk.read("out/billing/job-1.yaml"), edited);
    assert!(cluster.lines("ran").iter().all(|line| line == "任务 1"));

    admin.kill();
    assert_fails(&cluster.cli(&["import", "resume", &billing, "--url", admin.url()]).await, 6, "no admin answers");
    assert!(desk.jobs().await.values().all(|job| job.paused));
}
