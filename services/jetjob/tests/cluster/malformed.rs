//! A message that cannot be read is counted and skipped, on whichever subject it comes.

use jetjob_jetstream::subjects::{self, JOBS_BUCKET, META_BUCKET, TICKS_BUCKET};
use jetjob_testkit::{Status, eventually};

use crate::ledger::{Tickers, noting};
use crate::support::*;

const RUBBISH: [&[u8]; 5] = [b"not json", b"\xff\xfe\0", b"[1, 2]", b"{\"format\": \"one\", \"jobs\": 7", b"null"];

async fn send_rubbish(client: &async_nats::Client, subject: &str) {
    for payload in RUBBISH {
        client.publish(subject.to_owned(), payload.into()).await.unwrap();
    }
    client.flush().await.unwrap();
}

#[tokio::test]
async fn an_admin_counts_rubbish_on_each_of_its_subjects_and_goes_on() {
    let cluster = empty_cluster().await;
    cluster.executor(APP, "one").start();
    let admin = cluster.admin().start().await;
    let (api, client) = (admin.api(), cluster.nats().client().await);
    let tickers = Tickers::scripts(&cluster, 2).await;
    tickers.keep_ticking().await;
    assert_eq!(overview(api).await.malformed_messages, 0);

    let partition = partition_of(api, "tick-0").await;
    for subject in [
        subjects::callback(APP, partition),
        subjects::command(partition),
        subjects::start(APP, partition),
        subjects::owner(partition),
        subjects::heartbeat(APP, "stranger"),
        subjects::heartbeat(subjects::ADMIN_APP, "stranger"),
        format!("$KV.{JOBS_BUCKET}.{APP}.stranger"),
        format!("$KV.{JOBS_BUCKET}.not.a.job"),
        format!("$KV.{META_BUCKET}.app.{APP}"),
        format!("$KV.{TICKS_BUCKET}.{partition}"),
        subjects::journal(partition),
    ] {
        let before = overview(api).await.malformed_messages;
        send_rubbish(&client, &subject).await;
        let is_counted = async || (overview(api).await.malformed_messages > before).then_some(());
        eventually(&format!("rubbish on {subject} to be counted"), is_counted).await;
        tickers.keep_ticking().await;
    }
    assert_has(&admin.output(), &["skipped a malformed message"]);
    let listed = cluster.cli(&["job", "list"]).await.success();
    assert_eq!(listed.stdout.lines().count(), 3, "{listed:?}");

    // What was stored is met again by the next owner, and by a new index.
    send_rubbish(&client, &subjects::journal(partition)).await;
    admin.wipe();
    admin.restart().await;
    tickers.keep_ticking().await;
    tickers.assert_history(api).await;
}

#[tokio::test]
async fn a_job_overwritten_with_rubbish_keeps_running_and_can_be_saved_again() {
    let (cluster, api) = small_cluster().await;
    let tickers = Tickers::scripts(&cluster, 1).await;
    let job = api.get(&path("tick-0")).await.success().body;
    send_rubbish(&cluster.nats().client().await, &format!("$KV.{JOBS_BUCKET}.{APP}.tick-0")).await;
    eventually("it to be counted", async || (overview(&api).await.malformed_messages > 0).then_some(())).await;
    tickers.keep_ticking().await;

    api.put_job(job).await;
    assert_eq!(api.get(&path("tick-0")).await.status, 200);
    tickers.keep_ticking().await;
}

#[tokio::test]
async fn an_executor_counts_rubbish_on_each_of_its_subjects_and_goes_on() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().clone();
    let client = cluster.nats().client().await;
    for (app, is_directed) in [("queued", false), ("directed", true)] {
        let executor = cluster.executor(app, "one").start();
        api.wait_for_executors(app, 1).await;
        api.put_job(with(noting("job"), jetjob_testkit::json!({"app": app}))).await;
        api.wait_for_status(api.run_now(&format!("{app}/job")).await, Status::Succeeded).await;

        let instance = api.executors().await.into_iter().find(|executor| executor.app == app).unwrap().instance;
        let subject = if is_directed { subjects::executor(app, &instance) } else { subjects::trigger(app) };
        send_rubbish(&client, &subject).await;
        assert_has(&executor.wait_for_output("skipped a malformed message").await, &["1 so far", &subject]);
        api.wait_for_status(api.run_now(&format!("{app}/job")).await, Status::Succeeded).await;
    }
    assert_eq!(crate::ledger::entries(&cluster).len(), 4);
}

#[tokio::test]
async fn rubbish_among_the_logs_hides_no_line() {
    let (cluster, api) = small_cluster().await;
    api.put_job(script("talks", &format!("echo before; echo started >> held; {HOLD}; echo after"))).await;
    let id = api.run_now(&key("talks")).await;
    cluster.wait_for_lines("held", 1).await;
    send_rubbish(&cluster.nats().client().await, &subjects::log(&key("talks").parse().unwrap())).await;
    release(&cluster);
    api.wait_for_status(&id, Status::Succeeded).await;
    assert_eq!(cluster.cli(&["run", "logs", &id]).await.success().stdout, "before\nafter\n");
}
