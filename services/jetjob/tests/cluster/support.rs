//! What tests of every topic need.

use std::time::Duration;

use jetjob_api::JobView;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_testkit::{Admin, Api, Cluster, Nats, NatsConfig, Output, eventually, json};
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_jetjob");
pub const APP: &str = "billing";
/// Enough time to save a job and set a scene before its tick.
const SOON_MS: i64 = 5000;

/// Its NATS does not sync each write. That matters only when the power fails, and tests side by side
/// would queue for the disk.
pub async fn empty_cluster() -> Cluster {
    cluster_with(NatsConfig::default()).await
}

pub async fn cluster_with(config: NatsConfig) -> Cluster {
    Cluster::on(BINARY, Nats::start_with(NatsConfig { sync: false, ..config }).await)
}

/// One admin, and the executor `one` of [`APP`].
pub async fn small_cluster() -> (Cluster, Api) {
    let cluster = empty_cluster().await;
    cluster.executor(APP, "one").start();
    let api = cluster.admin().start().await.api().clone();
    api.wait_for_executors(APP, 1).await;
    (cluster, api)
}

pub fn key(name: &str) -> String {
    format!("{APP}/{name}")
}

pub fn path(name: &str) -> String {
    Api::job_path(&key(name))
}

/// A shell job. Executors start it in the test's directory.
pub fn script(name: &str, source: &str) -> Value {
    json!({"app": APP, "name": name, "script": {"language": "shell", "source": source}})
}

pub fn with(mut job: Value, fields: Value) -> Value {
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    job
}

/// Shell that waits for [`release`], or for the end of the test.
pub const HOLD: &str = "until [ -e released ]; do sleep 0.1; done";

pub fn release(cluster: &Cluster) {
    write(cluster, "released", "");
}

pub fn write(cluster: &Cluster, name: &str, content: impl AsRef<[u8]>) {
    let path = cluster.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn next_second() -> Timestamp {
    Timestamp(Timestamp::now().0 / 1000 * 1000 + 1000)
}

pub fn soon() -> Timestamp {
    next_second() + SOON_MS
}

pub async fn sleep_until(instant: Timestamp) {
    tokio::time::sleep(Duration::from_millis((instant - Timestamp::now()).max(0) as u64)).await;
}

/// A cron expression from a pattern such as `%S %M %H * * ?`.
pub fn cron_at(instant: Timestamp, pattern: &str) -> Value {
    json!({"schedule": {"cron": instant.to_utc().format(pattern).to_string()}})
}

/// Waits for an owner to answer for the job.
pub async fn next_at(api: &Api, name: &str) -> Option<Timestamp> {
    let state = async || api.get(&path(name)).await.success().parse::<JobView>().state;
    eventually("the job's state", state).await.next_at
}

pub async fn overview(api: &Api) -> jetjob_api::Cluster {
    api.get("/api/v1/cluster").await.success().parse()
}

/// Waits until each admin sees that these admins own all partitions in even shares.
pub async fn wait_for_even_shares(admins: &[Admin]) {
    eventually("even shares of the partitions", async || {
        let mut views = Vec::new();
        for admin in admins {
            views.push(overview(admin.api()).await);
        }
        let owners = &views[0].owners;
        let share = |view: &jetjob_api::Cluster| owners.iter().flatten().filter(|owner| **owner == view.admin).count();
        let shares: Vec<_> = views.iter().map(share).collect();
        let is_even = shares.iter().max()? - shares.iter().min()? <= 1 && shares.iter().sum::<usize>() == owners.len();
        (is_even && views.iter().all(|view| view.owners == *owners)).then_some(())
    })
    .await;
}

pub async fn partition_of(api: &Api, name: &str) -> u16 {
    JobKey::new(APP, name).unwrap().partition(overview(api).await.info.partitions)
}

pub async fn owner_of<'a>(admins: &'a [Admin], name: &str) -> &'a Admin {
    eventually("the job's owner", async || {
        for admin in admins.iter().filter(|admin| admin.is_running()) {
            let (view, partition) = (overview(admin.api()).await, partition_of(admin.api(), name).await);
            if view.owners[usize::from(partition)] == Some(view.admin) {
                return Some(admin);
            }
        }
        None
    })
    .await
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The command ended with this code, printed no result, and named the cause.
#[track_caller]
pub fn assert_fails(output: &Output, code: i32, causes: &[&str]) {
    assert_eq!((output.code, output.stdout.as_str()), (Some(code), ""), "{output:#?}");
    assert_has(&output.stderr, causes);
}
