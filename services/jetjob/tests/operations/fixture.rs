//! Data that a released version wrote must open in every later one. `make fixture` stores the current format.

use std::path::{Path, PathBuf};
use std::process::Command;

use jetjob_format::STORAGE;
use jetjob_testkit::{Admin, Cluster, Executor, Run, Status, eventually, json, run};

use crate::support::*;

/// Nothing in a fixture may age out.
const FOR_EVER: [&str; 2] = ["--retention", "36500d"];
const HOLD: &str = r#"
    echo "$1 $JETJOB_ATTEMPT" >> "$PLACE/started"
    until [[ -e $PLACE/release-$1 ]]; do sleep 0.05; done
    echo "$1 is done""#;

fn stored(format: u32) -> PathBuf {
    in_repository(&format!("services/jetjob/tests/operations/fixtures/format-{format}.tar.gz"))
}

async fn tar(directory: &Path, mode: &str, archive: &Path, members: &[&str]) {
    let mut command = Command::new("tar");
    command.current_dir(directory).arg(mode).arg(archive).args(members);
    run(command).await.success();
}

async fn copy(from: &Path, to: &Path) {
    let mut command = Command::new("cp");
    command.arg("-R").arg(from.join(".")).arg(to);
    run(command).await.success();
}

async fn admin_of(cluster: &Cluster) -> Admin {
    cluster.admin().args(&FOR_EVER).args(&["--partitions", &PARTITIONS.to_string()]).start().await
}

fn executor_of(cluster: &Cluster) -> Executor {
    cluster.executor("demo", "one").env("PLACE", cluster.path("")).start()
}

fn release(cluster: &Cluster, name: &str) {
    std::fs::write(cluster.path(&format!("release-{name}")), "").unwrap();
}

fn has_results(directory: &Path) -> bool {
    let mut paths = directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    // The file is there a moment before the result is.
    paths.any(|path| {
        std::fs::read_to_string(&path).is_ok_and(|text| text.contains("unsent is done")) || has_results(&path)
    })
}

/// Each run is known by its params.
async fn write(archive: &Path) {
    let cluster = Cluster::new(JETJOB).await;
    let (admin, executor) = (admin_of(&cluster).await, executor_of(&cluster));
    let api = admin.api();
    let start = async |job: &str, name: &str| api.run_now_with(job, json!({"params": name})).await;
    let rules = [
        ("calendars/days", json!({"from": "2099-01-01", "through": "2099-12-31", "off": ["2099-01-01"]})),
        ("pools/one", json!({"limit": 1, "rate": "100/1m"})),
        (
            "blackouts/freeze",
            json!({"from": "2098-01-01T00:00:00Z", "to": "2098-02-01T00:00:00Z", "reason": "freeze", "apps": ["demo"]}),
        ),
    ];
    for (path, rule) in rules {
        api.put(&format!("/api/v1/{path}"), rule).await.success();
    }
    let mut retried = script_job("demo/retried", HOLD);
    (retried["retries"], retried["retry_backoff"]) = (json!(1), json!("1s"));
    api.put_job(retried).await;
    let mut serial = script_job("demo/serial", HOLD);
    serial["schedule"] =
        json!({"cron": "0 0 0 1 1 ? 2099", "tz": "Asia/Shanghai", "calendar": "days", "on_holiday": "next"});
    serial["pool"] = json!("one");
    api.put_job(serial).await;
    release(&cluster, "ended");
    api.wait_for_status(start("demo/serial", "ended").await, Status::Succeeded).await;
    let mut flow = script_job("demo/flow", r#"cp "$JETJOB_INPUTS" "$JETJOB_OUTPUT""#);
    flow["steps"] = json!({"a": {}, "ask": {"after": "a", "approval": true}, "b": {"after": ["a", "ask"]}});
    api.put_job(flow).await;
    api.put("/api/v1/apps/demo/jobs/flow/tasks/far", json!({"at": "2099-01-01T00:00:00Z", "params": "kept"}))
        .await
        .success();
    let asking = start("demo/flow", "asking").await;
    api.wait_for_run(asking, |run| run.steps.first().is_some_and(|step| step.status == Status::Succeeded)).await;
    start("demo/serial", "unsent").await;
    cluster.wait_for_lines("started", 2).await;
    take_snapshots(&cluster.nats().client().await).await;

    start("demo/serial", "waiting").await;
    start("demo/retried", "orphaned").await;
    api.put_job(script_job("demo/in-the-tail", "true")).await;
    cluster.wait_for_lines("started", 3).await;
    with_file(&cluster, "backup", &cluster.path("backup")).await.success();
    admin.kill();
    cluster.nats().stop().await;
    release(&cluster, "unsent");
    eventually("the result to be on disk", async || has_results(executor.data_dir()).then_some(())).await;
    executor.kill();

    copy(&cluster.nats().store_dir(), &cluster.path("jetstream")).await;
    copy(executor.data_dir(), &cluster.path("executor")).await;
    tar(&cluster.path(""), "-czf", archive, &["jetstream", "executor", "backup"]).await;
}

async fn run_named(admin: &Admin, job: &str, name: &str, status: Status) -> Run {
    let is_it = |run: &Run| run.by_hand.as_ref().is_some_and(|by_hand| by_hand.params.as_deref() == Some(name));
    let runs = admin.api().wait_for_runs(job, |runs| runs.iter().any(is_it)).await;
    admin.api().wait_for_status(runs.into_iter().find(is_it).unwrap().id, status).await
}

async fn check_format_2(admin: &Admin) {
    let serial = admin.api().get("/api/v1/apps/demo/jobs/serial").await.success();
    assert!(serial.text.contains("2099-01-01T16:00:00"), "its tick moves by a day: {}", serial.text);
    assert_eq!(admin.api().get("/api/v1/apps/demo/jobs/flow/tasks/far").await.body["params"], "kept");
    assert_eq!(admin.api().get("/api/v1/pools/one").await.body["rate"], "100/1m");
    assert_eq!(admin.api().get("/api/v1/blackouts/freeze").await.body["apps"], json!(["demo"]));
}

async fn open(archive: &Path, format: u32) {
    let cluster = Cluster::new(JETJOB).await;
    tar(&cluster.path(""), "-xzf", archive, &[]).await;
    cluster.nats().wipe();
    // With no cluster to join yet, it leaves its directory alone.
    let executor = executor_of(&cluster);
    executor.wipe();
    copy(&cluster.path("executor"), executor.data_dir()).await;
    copy(&cluster.path("jetstream"), &cluster.nats().store_dir()).await;
    ["unsent", "waiting", "orphaned"].into_iter().for_each(|name| release(&cluster, name));
    cluster.nats().restart().await;
    executor.restart();
    let admin = admin_of(&cluster).await;

    let ended = run_named(&admin, "demo/serial", "ended", Status::Succeeded).await;
    assert_eq!(admin.api().logs(ended.id).await[0].text, "ended is done");
    let unsent = run_named(&admin, "demo/serial", "unsent", Status::Succeeded).await;
    assert_eq!((unsent.attempts.len(), &*unsent.attempts[0].message), (1, "unsent is done"));
    run_named(&admin, "demo/serial", "waiting", Status::Succeeded).await;
    let orphaned = run_named(&admin, "demo/retried", "orphaned", Status::Succeeded).await;
    assert_eq!(orphaned.attempts[0].status, Status::Lost);
    admin.api().wait_for_status(admin.api().run_now("demo/in-the-tail").await, Status::Succeeded).await;
    if format >= 2 {
        check_format_2(&admin).await;
        let id = run_named(&admin, "demo/flow", "asking", Status::Waiting).await.id;
        admin.api().post(&format!("/api/v1/runs/{id}/steps/ask/approve"), json!({})).await.success();
        assert_eq!(admin.api().wait_for_status(id, Status::Succeeded).await.steps[2].output["a"], json!({}));
    }
    let mut started = cluster.lines("started");
    started.sort();
    assert_eq!(started, ["orphaned 2", "waiting 1"]);
    assert!(!admin.output().contains("ERROR"), "{}", admin.output());

    // A backup needs a NATS as new as the one that it was taken from.
    if cluster.nats().client().await.is_server_compatible(2, 15, 0) {
        admin.kill();
        cluster.nats().wipe();
        cluster.nats().restart().await;
        with_file(&cluster, "restore", &cluster.path("backup")).await.success();
        admin.restart().await;
        run_named(&admin, "demo/serial", "ended", Status::Succeeded).await;
        admin.api().get("/api/v1/apps/demo/jobs/in-the-tail").await.success();
        if format >= 2 {
            check_format_2(&admin).await;
        }
    }
}

#[tokio::test]
async fn the_stored_data_of_every_format_opens() {
    for format in 1..=STORAGE {
        open(&stored(format), format).await;
    }
}

#[tokio::test]
async fn data_written_now_opens() {
    let archive = tempfile::NamedTempFile::new().unwrap();
    write(archive.path()).await;
    open(archive.path(), STORAGE).await;
    if std::env::var_os("STORE_FIXTURE").is_some() {
        std::fs::write(stored(STORAGE), std::fs::read(archive).unwrap()).unwrap();
    }
}
