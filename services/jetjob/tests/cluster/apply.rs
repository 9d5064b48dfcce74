//! Job files, good and bad, against a live admin.

use jetjob_api::{Applied, Change};
use jetjob_testkit::{Cluster, Status, json, run};
use serde_json::Value;

use crate::support::*;

const GOOD: &str = "\
app: billing
name: good
description: 每月对账单
params: 007
script:
  language: shell
  source: |
    echo \"$1\" >> ran
";

async fn admin_only() -> Cluster {
    let cluster = empty_cluster().await;
    cluster.admin().start().await;
    cluster
}

async fn saved_jobs(cluster: &Cluster) -> Value {
    cluster.api().get("/api/v1/jobs").await.success().body["items"].take()
}

#[tokio::test]
async fn a_directory_is_created_updated_and_left_unchanged() {
    let (cluster, api) = small_cluster().await;
    write(&cluster, "jobs/good.yaml", GOOD);
    write(&cluster, "jobs/more/two.json", json!([script("a", "true"), script("b", "true")]).to_string());
    write(&cluster, "jobs/README.md", "not a job");
    let created = cluster.cli(&["apply", "-f", "jobs"]).await.success();
    assert_eq!(created.stdout, "billing/good created\nbilling/a created\nbilling/b created\n");
    assert_eq!(created.stderr, "");

    write(&cluster, "jobs/good.yaml", GOOD.replace("007", "008"));
    let applied: Vec<Applied> = cluster.cli(&["apply", "-f", "jobs", "--json"]).await.success().json();
    let changes: Vec<_> = applied.iter().map(|applied| applied.change).collect();
    assert_eq!(changes, [Change::Updated, Change::Unchanged, Change::Unchanged]);
    api.wait_for_status(api.run_now("billing/good").await, Status::Succeeded).await;
    assert_eq!(cluster.lines("ran"), ["008"]);
}

#[tokio::test]
async fn a_file_saved_on_windows_or_piped_in_is_the_same_job() {
    let (cluster, api) = small_cluster().await;
    let windows = format!("\u{feff}\r\n{}\r\n", GOOD.replace('\n', "\r\n"));
    write(&cluster, "windows.yaml", &windows);
    write(&cluster, "wide.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write(&cluster, "good.yaml", GOOD);
    assert_eq!(cluster.cli(&["apply", "-f", "windows.yaml"]).await.success().stdout, "billing/good created\n");
    assert_eq!(cluster.cli(&["apply", "-f", "wide.yaml"]).await.success().stdout, "billing/good unchanged\n");
    let mut piped = cluster.command(&["apply", "-f", "-"]);
    piped.stdin(std::fs::File::open(cluster.path("good.yaml")).unwrap());
    assert_eq!(run(piped).await.success().stdout, "billing/good unchanged\n");

    api.wait_for_status(api.run_now("billing/good").await, Status::Succeeded).await;
    assert_eq!(cluster.lines("ran"), ["007"]);
}

#[tokio::test]
async fn a_mistake_is_named_with_its_line_and_nothing_is_applied() {
    let cluster = admin_only().await;
    write(&cluster, "jobs/a.yaml", GOOD);
    let long = format!("params: {}", "x".repeat(64 * 1024 + 1));
    let cases = [
        ("retires: 3", "4: retires: ", "did you mean `retries`?"),
        ("route: rondom", "4: route: ", "did you mean `random`?"),
        ("timeout: 30", "4: timeout: ", "needs a unit"),
        ("schedule:\n  cron: 0 0 25 * * ?", "5: schedule.cron: ", "hour `25`"),
        ("schedule:\n  cron: 0 0 0 30 2 ?", "5: schedule.cron: ", "never fire"),
        ("schedule:\n  cron: '@daily'\n  tz: Asia/Shangai", "6: schedule.tz: ", "`Asia/Shanghai`"),
        ("children:\n  - good\n  - a.b", "6: children[1]: ", "APP/NAME"),
        ("retries: 101", "4: retries: ", "100"),
        (&long, "4: params: ", "at most 65536 bytes"),
        ("handler: again", "4: ", "handler"),
        ("params: [unclosed", "", "["),
        ("pause: true", "4: pause: ", "did you mean `paused`?"),
        // Only the admin can see this.
        ("children: [other]\n---\n{app: billing, name: other, handler: h, children: [bad]}", "", "cycle"),
    ];
    for (lines, place, cause) in cases {
        write(&cluster, "jobs/b.yaml", format!("app: billing\nname: bad\nhandler: h\n{lines}\n"));
        let output = cluster.cli(&["apply", "-f", "jobs"]).await;
        assert_fails(&output, 2, &[&format!("jobs/b.yaml:{place}"), cause, "nothing was applied"]);
        assert_eq!(saved_jobs(&cluster).await, json!([]));
    }
}

#[tokio::test]
async fn all_mistakes_are_named_at_once_and_saved_jobs_stay_as_they_were() {
    let cluster = admin_only().await;
    write(&cluster, "jobs/a.yaml", GOOD);
    cluster.cli(&["apply", "-f", "jobs"]).await.success();
    let before = saved_jobs(&cluster).await;

    write(&cluster, "jobs/a.yaml", GOOD.replace("007", "008"));
    write(&cluster, "jobs/b.yaml", "app: billing\nname: with.dot\nhandler: h\ntimeout: soon\n");
    let output = cluster.cli(&["apply", "-f", "jobs", "--json"]).await;
    assert_eq!(output.code, Some(2));
    let errors = output.json::<Value>()["errors"].take();
    let places: Vec<_> =
        errors.as_array().unwrap().iter().map(|error| json!([error["line"], error["field"]])).collect();
    assert_eq!(places, [json!([2, "name"]), json!([4, "timeout"])]);

    assert_fails(&cluster.cli(&["apply", "-f", "jobs/a.yaml", "-f", "absent.yaml"]).await, 2, &["absent.yaml"]);
    write(&cluster, "copy.yaml", GOOD);
    assert_fails(
        &cluster.cli(&["apply", "-f", "jobs/a.yaml", "-f", "copy.yaml"]).await,
        2,
        &["copy.yaml", "jobs/a.yaml"],
    );
    assert_eq!(
        cluster.cli(&["apply", "--check", "-f", "jobs/a.yaml"]).await.success().stdout,
        "billing/good is valid\n"
    );
    assert_eq!(saved_jobs(&cluster).await, before);
}

#[tokio::test]
async fn a_misspelt_app_is_saved_with_a_warning() {
    let (cluster, _) = small_cluster().await;
    write(&cluster, "job.yaml", GOOD.replace("billing", "biling"));
    let output = cluster.cli(&["apply", "-f", "job.yaml"]).await.success();
    assert_eq!(output.stdout, "biling/good created\n");
    assert_has(&output.stderr, &["warning", "did you mean", "billing"]);
}
