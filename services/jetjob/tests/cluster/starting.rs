//! Parts start in any order, and say what they lack.

use jetjob_messages::Code;
use jetjob_testkit::{NatsConfig, Process, Status, json};

use crate::ledger::{Tickers, entries_of, noting};
use crate::support::*;

#[tokio::test]
async fn an_executor_and_an_admin_wait_for_nats_and_say_so() {
    let cluster = empty_cluster().await;
    cluster.nats().stop().await;
    let (executor, admin) = (cluster.executor(APP, "one").start(), cluster.admin().spawn());
    for process in [&*executor, &*admin] {
        assert_has(&process.wait_for_output("waiting for NATS").await, &[&cluster.nats().port().to_string()]);
    }
    let open = admin.api().with_token(None);
    assert_eq!((open.get("/healthz").await.status, open.get("/readyz").await.status), (200, 503));
    assert_fails(&cluster.cli(&["job", "list"]).await, 6, &["NATS"]);

    cluster.nats().restart().await;
    admin.wait_until_ready().await;
    Tickers::scripts(&cluster, 1).await.keep_ticking().await;
}

#[tokio::test]
async fn an_executor_waits_for_the_first_admin_and_says_so() {
    let cluster = empty_cluster().await;
    cluster.executor(APP, "one").start().wait_for_output("waiting for an admin").await;
    cluster.admin().start().await;
    Tickers::scripts(&cluster, 1).await.keep_ticking().await;
}

#[tokio::test]
async fn a_run_waits_for_the_first_executor_and_says_so() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().clone();
    api.put_job(noting("early")).await;
    let id = api.run_now(&key("early")).await;
    api.wait_for_run(&id, |run| run.reason.as_ref().is_some_and(|reason| reason.code == Code::NoExecutor)).await;

    cluster.executor(APP, "one").start();
    api.wait_for_status(&id, Status::Succeeded).await;
    assert_eq!(entries_of(&cluster, "early").len(), 1);
}

#[tokio::test]
async fn sigterm_ends_parts_that_are_still_waiting() {
    let cluster = empty_cluster().await;
    cluster.nats().stop().await;
    let (executor, admin) = (cluster.executor(APP, "one").start(), cluster.admin().spawn());
    for process in [&*executor, &*admin] {
        process.wait_for_output("waiting for NATS").await;
        assert_eq!(process.stop().await.code(), Some(0));
    }
}

#[tokio::test]
async fn while_nats_is_away_writes_fail_openly_and_afterwards_every_tick_is_made_up() {
    let (cluster, api) = small_cluster().await;
    let tickers = Tickers::scripts(&cluster, 2).await;
    tickers.keep_ticking().await;

    cluster.nats().kill();
    jetjob_testkit::eventually("the admin to notice", async || (api.get("/readyz").await.status == 503).then_some(()))
        .await;
    let refused = api.put(&path("new"), noting("new")).await;
    assert_eq!((refused.status, &refused.body["status"]), (503, &json!(503)));

    cluster.nats().restart().await;
    tickers.keep_ticking().await;
    assert_eq!(api.get(&path("new")).await.status, 404);
}

/// Returns its one line of error.
pub async fn last_words(process: &Process) -> String {
    assert_eq!(process.wait_for_exit().await.code(), Some(1));
    let output = process.output();
    let complaints: Vec<_> = output.lines().filter(|line| !line.contains(" INFO ")).collect();
    assert!(matches!(complaints[..], [line] if line.starts_with("error: ")), "{output}");
    complaints[0].into()
}

#[tokio::test]
async fn a_server_without_jetstream_gives_one_line_and_an_exit() {
    let cluster = cluster_with(NatsConfig { jetstream: false, ..NatsConfig::default() }).await;
    let (executor, admin) = (cluster.executor(APP, "one").start(), cluster.admin().spawn());
    for process in [&*executor, &*admin] {
        assert_has(&last_words(process).await, &["has no JetStream", "-js"]);
    }
}

#[tokio::test]
async fn a_port_or_directory_in_use_is_named() {
    let cluster = empty_cluster().await;
    let (admin, executor) = (cluster.admin().start().await, cluster.executor(APP, "one").start());
    admin.api().wait_for_executors(APP, 1).await;
    let (nats, address) = (cluster.nats_url(), admin.url().trim_start_matches("http://"));
    let second = cluster.cli(&["admin", "--nats", &nats, "--listen", address]).await;
    assert_fails(&second, 1, &["cannot listen on", address, "--listen"]);

    let directory = executor.data_dir().to_str().unwrap();
    let second = ["executor", "--nats", &nats, "--app", APP, "--allow-scripts", "--data-dir", directory];
    assert_fails(&cluster.cli(&second).await, 1, &[directory]);
}
