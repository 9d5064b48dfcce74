//! What passes between an owner and an executor may be lost, late or repeated.

use std::time::Duration;

use futures_util::StreamExt;
use jetjob_messages::Code;
use jetjob_testkit::{Api, Cluster, Executor, Messages, Proxy, Run, Status, json};

use crate::ledger::{NOTE, entries_of, noting};
use crate::support::*;

const CALLBACKS: &str = "jetjob.callback.";

/// The job `once` has retries, and its executor is behind the proxy.
async fn behind_a_proxy() -> (Cluster, Api, Proxy, Executor) {
    let cluster = empty_cluster().await;
    let proxy = Proxy::start(cluster.nats()).await;
    let executor = cluster.executor(APP, "one").through(&proxy).start();
    let api = cluster.admin().start().await.api().clone();
    api.put_job(with(script("once", &format!("{NOTE}; echo done")), json!({"retries": 3, "retry_backoff": "100ms"})))
        .await;
    api.wait_for_executors(APP, 1).await;
    (cluster, api, proxy, executor)
}

/// Runs are serial, so whatever was going to happen to the earlier ones has happened once one more has ended.
async fn assert_each_ran_once(cluster: &Cluster, api: &Api, mut ids: Vec<String>) {
    ids.push(api.run_now(&key("once")).await);
    api.wait_for_status(ids.last().unwrap(), Status::Succeeded).await;
    assert_eq!(entries_of(cluster, "once").into_iter().map(|entry| entry.run).collect::<Vec<_>>(), ids);
    let runs = api.runs(&key("once")).await;
    assert_eq!(runs.len(), ids.len());
    runs.iter().for_each(|run| assert_one_clean_attempt(run, "done"));
}

#[track_caller]
fn assert_one_clean_attempt(run: &Run, message: &str) {
    let [attempt] = &run.attempts[..] else { panic!("{run:#?}") };
    let seen = (run.status, attempt.number, attempt.lost_at, attempt.message.as_str());
    assert_eq!(seen, (Status::Succeeded, 1, None, message), "{run:#?}");
}

#[tokio::test]
async fn a_callback_that_is_dropped_delayed_or_doubled_gives_one_attempt() {
    let (cluster, api, proxy, _) = behind_a_proxy().await;
    let faults: [&dyn Fn() -> _; 4] = [
        &|| proxy.drop_messages(Messages::to_server(CALLBACKS).first(2)),
        &|| proxy.delay_messages(Messages::to_server(CALLBACKS), Duration::from_secs(3)),
        &|| proxy.double_messages(Messages::to_server(CALLBACKS)),
        &|| proxy.drop_messages(Messages::replies_to(CALLBACKS).first(2)),
    ];
    let mut ids = Vec::new();
    for fault in faults {
        let (fault, id) = (fault(), api.run_now(&key("once")).await);
        api.wait_for_status(&id, Status::Succeeded).await;
        fault.wait_for_hits(1).await;
        fault.lift();
        ids.push(id);
    }
    assert_each_ran_once(&cluster, &api, ids).await;
}

#[tokio::test]
async fn a_lost_trigger_request_or_grant_spends_no_retry() {
    let (cluster, api, proxy, _) = behind_a_proxy().await;
    let faults: [&dyn Fn() -> _; 5] = [
        &|| proxy.drop_messages(Messages::to_client("jetjob.trigger.").first(1)),
        &|| proxy.double_messages(Messages::to_client("jetjob.trigger.")),
        // For long enough that the run is offered again.
        &|| proxy.drop_messages(Messages::to_server("jetjob.start.").first(8)),
        &|| proxy.drop_messages(Messages::replies_to("jetjob.start.").first(8)),
        &|| proxy.double_messages(Messages::replies_to("jetjob.start.")),
    ];
    let mut ids = Vec::new();
    for fault in faults {
        let (fault, id) = (fault(), api.run_now(&key("once")).await);
        api.wait_for_status(&id, Status::Succeeded).await;
        assert!(fault.hits() > 0);
        fault.lift();
        ids.push(id);
    }
    assert_each_ran_once(&cluster, &api, ids).await;
}

#[tokio::test]
async fn messages_replayed_without_their_dedup_ids_change_nothing() {
    let (cluster, api, _proxy, _) = behind_a_proxy().await;
    let client = cluster.nats().client().await;
    let mut triggers = client.subscribe("jetjob.trigger.*").await.unwrap();
    let mut callbacks = client.subscribe("jetjob.callback.>").await.unwrap();
    client.flush().await.unwrap();
    let id = api.run_now(&key("once")).await;
    api.wait_for_status(&id, Status::Succeeded).await;

    let (trigger, callback) = (triggers.next().await.unwrap(), callbacks.next().await.unwrap());
    let failure = String::from_utf8_lossy(&callback.payload).replace("succeeded", "failed");
    client.request(trigger.subject, trigger.payload).await.unwrap();
    client.request(callback.subject.clone(), callback.payload).await.unwrap();
    client.request(callback.subject, failure.into()).await.unwrap();
    assert_each_ran_once(&cluster, &api, vec![id]).await;
}

#[tokio::test]
async fn a_run_far_longer_than_any_lease_starts_once_and_succeeds() {
    let (cluster, api) = small_cluster().await;
    cluster.executor(APP, "two").start();
    api.wait_for_executors(APP, 2).await;
    let settings = json!({"lost_after": "6s", "retries": 2, "retry_backoff": "100ms"});
    api.put_job(with(script("long", &format!("{NOTE}; sleep $1; echo slept")), settings)).await;

    for seconds in ["30", "0"] {
        let id = api.run_now_with(&key("long"), json!({"params": seconds})).await;
        assert_one_clean_attempt(&api.wait_for_status(&id, Status::Succeeded).await, "slept");
    }
    assert_eq!(entries_of(&cluster, "long").len(), 2);
}

#[tokio::test]
async fn an_executor_that_can_only_dial_out_gets_runs_and_kills() {
    let (cluster, api, proxy, executor) = behind_a_proxy().await;
    api.put_job(with(noting("directed"), json!({"route": "first"}))).await;
    api.put_job(script("held", &format!("echo started >> held; {HOLD}"))).await;
    for name in ["once", "directed"] {
        api.wait_for_status(api.run_now(&key(name)).await, Status::Succeeded).await;
        assert_eq!(entries_of(&cluster, name).len(), 1);
    }
    let id = api.run_now(&key("held")).await;
    cluster.wait_for_lines("held", 1).await;
    api.wait_for_status(&id, Status::Running).await;
    api.post(&format!("/api/v1/runs/{id}/kill"), json!({})).await.success();
    assert_eq!(api.wait_for_status(&id, Status::Cancelled).await.reason.unwrap().code, Code::Killed);

    assert!(proxy.connections() > 0);
    if cfg!(target_os = "linux") {
        assert!(listens(cluster.nats().process().pid()));
        assert!(!listens(executor.pid()));
    }
}

fn listens(pid: u32) -> bool {
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let open: Vec<_> = open.filter_map(|file| file.ok()?.path().read_link().ok()).collect();
    let sockets = ["tcp", "tcp6"].map(|kind| std::fs::read_to_string(format!("/proc/net/{kind}")).unwrap_or_default());
    sockets.concat().lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).any(|columns| {
        let (state, inode) = (columns[3], columns[9]);
        state == "0A" && open.contains(&format!("socket:[{inode}]").into())
    })
}
