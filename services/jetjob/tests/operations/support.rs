use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_nats::jetstream::{self, Context};
use async_nats::{Client, ConnectOptions};
use jetjob_jetstream::subjects::{self, JOURNAL_STREAM};
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_testkit::{
    Admin, Auth, Cluster, Nats, NatsCluster, NatsConfig, Output, PATIENCE, eventually, free_port, json,
};
use serde_json::Value;

pub const JETJOB: &str = env!("CARGO_BIN_EXE_jetjob");
/// Fewer than the default, to start quickly.
pub const PARTITIONS: u16 = 2;

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn key_file(name: &str) -> String {
    in_repository("shared/connect/tests/connect/fixtures").join(name).to_str().unwrap().into()
}

/// `nats/cluster.conf`, but for its clients' address and its directory. Each server gets one of the `additions`.
pub async fn shipped_cluster(additions: [&str; 3]) -> NatsCluster {
    let shipped = std::fs::read_to_string(in_repository("nats/cluster.conf")).unwrap();
    let lines = shipped.lines().filter(|line| !line.starts_with("listen:") && !line.starts_with("store_dir:"));
    let shipped = lines.collect::<Vec<_>>().join("\n");
    let addresses = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    let routes = addresses.each_ref().map(|address| format!("nats://route:between@{address}"));
    let mut nodes = Vec::new();
    for (index, (address, addition)) in addresses.iter().zip(additions).enumerate() {
        let extra = format!(
            "authorization {{}}\nNATS_NAME: node-{index}\nNATS_ROUTES: {routes:?}\nNATS_CLUSTER_LISTEN: {address:?}\n\
             NATS_MONITOR: \"127.0.0.1:{}\"\nNATS_ADMIN_PASSWORD: secret\nNATS_SYSTEM_PASSWORD: systems\n\
             NATS_ROUTE_PASSWORD: between\n{shipped}\n{addition}",
            free_port()
        );
        let auth = Auth::Password { user: "admin".into(), password: "secret".into() };
        nodes.push(Nats::start_with(NatsConfig { auth, extra, ..NatsConfig::default() }).await);
    }
    let cluster = NatsCluster { nodes };
    cluster.wait_until_ready().await;
    cluster
}

/// Runs a job that prints a line, and reads that back.
pub async fn assert_runs(cluster: &Cluster, job: &str) -> String {
    let api = cluster.api();
    api.put_job(script_job(job, "echo it ran")).await;
    let id = api.run_now(job).await;
    api.wait_for_status(&id, jetjob_testkit::Status::Succeeded).await;
    assert_eq!(api.logs(&id).await[0].text, "it ran");
    id
}

pub async fn start_admin(cluster: &Cluster) -> Admin {
    cluster.admin().args(&["--partitions", &PARTITIONS.to_string()]).start().await
}

pub fn script_job(key: &str, source: &str) -> Value {
    let (app, name) = key.split_once('/').unwrap();
    json!({"app": app, "name": name, "script": {"language": "shell", "source": source}})
}

/// Fires every second and catches up on every tick, each of which it notes in the file `ticks`.
pub fn ticking_job(cluster: &Cluster) -> Value {
    let source = format!("echo $JETJOB_SCHEDULED_AT $JETJOB_FENCING_TOKEN >> '{}'", cluster.path("ticks").display());
    let mut job = script_job("demo/tick", &source);
    job["schedule"] = json!({"cron": "* * * * * ?"});
    (job["misfire"], job["max_waiting"], job["lost_after"]) = (json!("fire_all"), json!(1000), json!("10m"));
    job
}

/// The due time and fencing token of each start of the [`ticking_job`].
pub fn ticks(cluster: &Cluster) -> Vec<(Timestamp, u64)> {
    let read = |line: String| line.split_once(' ').map(|(due, token)| (due.parse().unwrap(), token.parse().unwrap()));
    cluster.lines("ticks").into_iter().filter_map(read).collect()
}

pub fn now() -> Timestamp {
    Timestamp(std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64)
}

pub async fn wait_for_a_new_tick(cluster: &Cluster) {
    let now = now();
    eventually("a new tick to run", async || ticks(cluster).iter().any(|(due, _)| *due > now).then_some(())).await;
}

pub fn assert_none_twice(cluster: &Cluster) -> BTreeSet<Timestamp> {
    let ticks = ticks(cluster);
    let distinct: BTreeSet<_> = ticks.iter().map(|(due, _)| *due).collect();
    assert_eq!(distinct.len(), ticks.len(), "a tick ran twice: {ticks:?}");
    distinct
}

pub fn assert_each_tick_ran_once(cluster: &Cluster) {
    let due = assert_none_twice(cluster);
    let seconds = (*due.last().unwrap() - *due.first().unwrap()) / 1000 + 1;
    assert_eq!(due.len() as i64, seconds, "a tick is missing: {due:?}");
}

/// `jetjob backup` or `jetjob restore`, on the cluster's own NATS.
pub async fn with_file(cluster: &Cluster, command: &str, file: &Path) -> Output {
    cluster.cli(&[command, file.to_str().unwrap(), "--nats", &cluster.nats_url()]).await
}

pub async fn log_in(nats: &Nats, user: &str, password: &str) -> Client {
    let options = ConnectOptions::with_user_and_password(user.into(), password.into());
    let options = options.custom_inbox_prefix(subjects::inbox_prefix(user)).connection_timeout(PATIENCE);
    options.connect(nats.url()).await.unwrap()
}

pub fn jetstream(client: &Client) -> Context {
    let mut jetstream = jetstream::new(client.clone());
    jetstream.set_timeout(std::time::Duration::from_secs(20));
    jetstream
}

pub fn partition_of(job: &str) -> u16 {
    job.parse::<JobKey>().unwrap().partition(PARTITIONS)
}

pub async fn ask_for_snapshot(client: &Client, partition: u16) {
    let question = json!({"snapshot": {"from": u64::MAX}}).to_string();
    client.publish(subjects::owner(partition), question.into()).await.unwrap();
}

/// Returns once the journal of each partition names a snapshot.
pub async fn take_snapshots(client: &Client) {
    let journal = jetstream(client).get_stream(JOURNAL_STREAM).await.unwrap();
    for partition in 0..PARTITIONS {
        eventually("a snapshot", async || {
            let last = journal.get_last_raw_message_by_subject(&subjects::journal(partition)).await.ok()?;
            let is_named = serde_json::from_slice::<Value>(&last.payload).unwrap()["snapshot"].is_object();
            if !is_named {
                ask_for_snapshot(client, partition).await;
            }
            is_named.then_some(())
        })
        .await;
    }
}
