use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use jetjob_jetstream::subjects::{self, JOURNAL_STREAM, LOGS_STREAM};
use jetjob_messages::Code;
use jetjob_testkit::{Cluster, Nats, NatsCluster, NatsConfig, Output, Status, json};

use crate::support::*;

#[track_caller]
fn assert_refused(output: &Output, code: i32, text: &str) {
    assert!(output.code == Some(code) && output.stderr.contains(text), "{output:#?}");
}

async fn stream_count(cluster: &Cluster) -> usize {
    jetstream(&cluster.nats().client().await).query_account().await.unwrap().streams
}

/// A cluster that has run `demo/once`, that run's ID, and a backup.
async fn backed_up() -> (Cluster, String, PathBuf) {
    let cluster = Cluster::new(JETJOB).await;
    start_admin(&cluster).await;
    cluster.executor("demo", "one").start();
    cluster.api().put_job(script_job("demo/once", "echo from before")).await;
    let run = cluster.api().run_now("demo/once").await;
    cluster.api().wait_for_status(&run, Status::Succeeded).await;
    let file = cluster.path("backup");
    with_file(&cluster, "backup", &file).await.success();
    (cluster, run, file)
}

#[tokio::test]
async fn a_restored_cluster_goes_on_and_fires_nothing_that_was_due_before() {
    let cluster = Cluster::new(JETJOB).await;
    let (admin, client) = (start_admin(&cluster).await, cluster.nats().client().await);
    let api = admin.api();
    cluster.executor("demo", "one").start();
    api.put_job(ticking_job(&cluster)).await;
    api.put_job(script_job("resting/job", "true")).await;
    api.post("/api/v1/apps/resting/pause", json!({})).await.success();
    wait_for_a_new_tick(&cluster).await;
    let early = api.wait_for_runs("demo/tick", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;
    // From here on only snapshots know the beginning.
    take_snapshots(&client).await;

    let file = cluster.path("backup");
    let replace_snapshots = async {
        for partition in (0..PARTITIONS).cycle() {
            ask_for_snapshot(&client, partition).await;
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    let backup = tokio::select! {
        backup = with_file(&cluster, "backup", &file) => backup.success(),
        () = replace_snapshots => unreachable!(),
    };
    assert!(backup.stderr.contains("JETJOB_JOURNAL: 0.0 MiB written"), "{backup:#?}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // What the backup does not know.
    wait_for_a_new_tick(&cluster).await;
    api.put_job(script_job("demo/later", "true")).await;
    cluster.nats().wipe();
    cluster.nats().restart().await;
    admin.wait_for_output("refusing this NATS").await;
    assert_refused(&with_file(&cluster, "restore", &file).await, 4, "an admin");
    admin.kill();
    let restored_at = now();
    with_file(&cluster, "restore", &file).await.success();
    let before = ticks(&cluster);

    // The admin keeps its run index, and the executor is not restarted.
    admin.restart().await;
    wait_for_a_new_tick(&cluster).await;
    assert_none_twice(&cluster);
    let highest = before.iter().map(|(_, token)| *token).max().unwrap();
    for (due, token) in &ticks(&cluster)[before.len()..] {
        assert!(*due > restored_at && *token > highest, "{due} ran with {token}");
    }
    assert!(!admin.output().contains("replaying what the journal still has"), "a snapshot was missing");
    let is_on_record = |run: &jetjob_testkit::Run| {
        run.skipped.is_some() && run.reason.as_ref().is_some_and(|reason| reason.code == Code::HistoryLost)
    };
    api.wait_for_runs("demo/tick", |runs| runs.iter().any(is_on_record)).await;
    api.wait_for_status(early.last().unwrap().id, Status::Succeeded).await;
    assert_eq!(api.get("/api/v1/apps/demo/jobs/later").await.status, 404);
    let apps = api.get("/api/v1/apps").await.success();
    assert!(apps.body["items"].as_array().unwrap().iter().any(|app| app["paused"] == true), "{}", apps.text);
}

#[tokio::test]
async fn a_backup_of_one_server_restores_into_three_with_its_sequences() {
    let (source, run, file) = backed_up().await;
    let (client, journal) = (source.nats().client().await, subjects::journal(partition_of("demo/once")));
    // A trimmed journal, with a foreign message at its end, and logs of many chunks.
    take_snapshots(&client).await;
    let stream = jetstream(&client).get_stream(JOURNAL_STREAM).await.unwrap();
    stream.purge().sequence(2).await.unwrap();
    let foreign = jetstream(&client).publish(journal, "foreign".into()).await.unwrap().await.unwrap().sequence;
    for _ in 0..24 {
        let noise: Vec<u8> = (0..32_000).flat_map(|_| uuid::Uuid::new_v4().into_bytes()).collect();
        jetstream(&client).publish("jetjob.log.other.job", noise.into()).await.unwrap().await.unwrap();
    }
    // Text that compresses in every way, from short repeats to very long ones.
    for count in [3, 40, 700, 90_000] {
        let lines: String = (0..300).map(|number| format!("line {}\n", number * count)).collect();
        let text = lines + &"again".repeat(count);
        jetstream(&client).publish("jetjob.log.other.job", text.into()).await.unwrap().await.unwrap();
    }
    with_file(&source, "backup", &file).await.success();
    assert!(file.metadata().unwrap().len() > 10 << 20);
    let logged = jetstream(&client).get_stream(LOGS_STREAM).await.unwrap().cached_info().state.bytes;
    let target = Cluster::on_nats_cluster(JETJOB, NatsCluster::start().await);
    with_file(&target, "restore", &file).await.success();

    target.nats_cluster().leader_of(JOURNAL_STREAM).await.kill();
    let client = target.nats_cluster().leader_of(JOURNAL_STREAM).await.client().await;
    let stream = jetstream(&client).get_stream(JOURNAL_STREAM).await.unwrap();
    assert_eq!((stream.cached_info().config.num_replicas, stream.cached_info().state.first_sequence), (3, 2));
    assert_eq!(stream.get_raw_message(foreign).await.unwrap().payload, "foreign");
    target.nats_cluster().leader_of(LOGS_STREAM).await;
    assert_eq!(jetstream(&client).get_stream(LOGS_STREAM).await.unwrap().cached_info().state.bytes, logged);
    for node in target.nats_cluster().nodes.iter().filter(|node| !node.process().is_running()) {
        node.restart().await;
    }
    let admin = target.admin().start().await;
    admin.api().wait_for_status(&run, Status::Succeeded).await;
    assert_eq!(admin.api().logs(&run).await[0].text, "from before");
}

#[tokio::test]
async fn bad_files_and_wrong_stores_are_refused_before_anything_is_written() {
    let (source, run, file) = backed_up().await;
    assert_refused(&with_file(&source, "restore", &file).await, 4, "holds a jetjob cluster already");
    assert_refused(&with_file(&source, "backup", &source.path("no/such")).await, 2, "cannot write");
    source.api().wait_for_status(&run, Status::Succeeded).await;

    let (empty, whole) = (Cluster::new(JETJOB).await, std::fs::read(&file).unwrap());
    assert_refused(&with_file(&empty, "backup", &file).await, 4, "holds no jetjob cluster");
    assert_eq!(std::fs::read(&file).unwrap(), whole);
    let mut changed = whole.clone();
    changed[whole.len() - 60] ^= 1;
    let cases: [(&[u8], &str); 5] = [
        (&whole[..whole.len() - 1], "is cut short"),
        (&changed, "damaged"),
        (b"", "is not a jetjob backup"),
        (b"app: demo\n", "is not a jetjob backup"),
        (b"jetjob backup 99\n", "upgrade it"),
    ];
    for (bytes, cause) in cases {
        std::fs::write(empty.path("bad"), bytes).unwrap();
        assert_refused(&with_file(&empty, "restore", &empty.path("bad")).await, 2, cause);
    }
    assert_eq!(stream_count(&empty).await, 0);
}

#[tokio::test]
async fn a_restore_that_broke_off_keeps_admins_waiting_and_can_be_repeated() {
    let (_source, run, file) = backed_up().await;
    // Room for the journal and the inbox, but not for the logs.
    let small = NatsConfig { extra: "jetstream { max_file_store: 700MB }".into(), ..NatsConfig::default() };
    let target = Cluster::on(JETJOB, Nats::start_with(small).await);
    assert_refused(&with_file(&target, "restore", &file).await, 1, "can be run again");
    assert!(stream_count(&target).await > 3);
    target.nats().stop().await;

    let roomy = Cluster::new(JETJOB).await;
    roomy.nats().wipe();
    std::fs::rename(target.nats().store_dir(), roomy.nats().store_dir()).unwrap();
    roomy.nats().restart().await;
    let admin = roomy.admin().spawn();
    admin.wait_for_output("a restore has not finished").await;
    with_file(&roomy, "restore", &file).await.success();
    admin.wait_until_ready().await;
    roomy.executor("demo", "two").start();
    admin.api().wait_for_status(&run, Status::Succeeded).await;
    let is_listening = async || {
        let answer = admin.api().post("/api/v1/apps/demo/jobs/once/runs", json!({})).await;
        answer.body["id"].as_str().map(String::from)
    };
    let again = jetjob_testkit::eventually("a run to be accepted", is_listening).await;
    admin.api().wait_for_status(&again, Status::Succeeded).await;
}
