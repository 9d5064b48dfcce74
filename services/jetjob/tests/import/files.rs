//! Importing into a directory that has been used.

use std::fs;

use jetjob_testkit::json;

use crate::schema::job;
use crate::support::{Desk, SHANGHAI, assert_fails, assert_has};

#[tokio::test]
async fn a_file_is_replaced_only_when_asked_and_its_job_keeps_its_name() {
    let desk = Desk::with(&[job(1, json!({"trigger_status": 1})), job(2, json!({})), job(3, json!({}))]).await;
    let before = desk.jobs().await;
    let changed = [job(1, json!({})), job(2, json!({"job_desc": "renamed"})), job(4, json!({"child_jobid": "2"}))];
    let output = desk.import(&changed, &SHANGHAI).await;
    assert_fails(&output, 4, "--overwrite");
    assert_has(&output.stderr, &["job 1 was running, and is stopped now", "job 2 differs", "job 3 is gone"]);
    let mut after = desk.jobs().await;
    assert_eq!(after.remove(&4).unwrap().children, [before[&2].key().unwrap()]);
    assert_eq!(after, before);
    assert_has(&desk.read("out/billing/job-1.yaml"), &["\npaused: true # XXL-JOB job 1 was running\n"]);

    fs::remove_file(desk.path("out/billing/job-3.yaml")).unwrap();
    let output = desk.import(&changed, &["--tz", "Asia/Shanghai", "--overwrite"]).await.success();
    assert_has(&output.stdout, &["2 written, 1 unchanged"]);
    let renamed = &desk.jobs().await[&2];
    assert_eq!((renamed.name.as_str(), renamed.description.as_str()), ("job-2", "renamed (XXL-JOB 2)"));
}

#[tokio::test]
async fn a_job_that_changed_groups_is_cut_over_with_its_new_app() {
    let desk = Desk::with(&[job(1, json!({}))]).await;
    let (moved, app) = ([job(1, json!({"job_group": 2}))], "order-service-c7d03f6f");
    assert_fails(&desk.import(&moved, &SHANGHAI).await, 4, "billing/job-1.yaml: XXL-JOB's job 1 differs");

    let output = desk.import(&moved, &["--tz", "Asia/Shanghai", "--overwrite"]).await.success();
    assert_has(&output.stderr, &[&format!("billing/job-1 is now {app}/job-1")]);
    assert_has(&desk.read(&format!("out/{app}/job-1.yaml")), &[&format!("app: {app}\n")]);
    assert!(!desk.path("out/billing/job-1.yaml").exists());
}

#[tokio::test]
async fn files_that_no_import_wrote_are_never_replaced() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("out/billing")).unwrap();
    for (name, code, cause) in [("out/billing/job-1.yaml", 4, "is in the way"), ("out/report.md", 1, "move it away")] {
        fs::write(desk.path(name), "mine").unwrap();
        assert_fails(&desk.import(&[job(1, json!({}))], &["--tz", "UTC", "--overwrite"]).await, code, cause);
        assert_eq!(desk.read(name), "mine");
    }
}
