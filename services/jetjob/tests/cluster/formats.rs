//! What is ours and not understood stops an admin. It is never skipped, and never taken for lost history.

use jetjob_jetstream::subjects::{self, JOURNAL_STREAM};
use jetjob_testkit::json;
use serde_json::Value;

use crate::support::*;

/// Stores the message beside a running admin, and returns what that and the next one said as they stopped.
async fn last_words(message: impl FnOnce(u16, Value) -> (String, Value)) -> [String; 2] {
    let cluster = empty_cluster().await;
    let admin = cluster.admin().args(&["--partitions", "2"]).start().await;
    admin.api().put_job(script("job", "true")).await;
    let partition = partition_of(admin.api(), "job").await;
    let jetstream = async_nats::jetstream::new(cluster.nats().client().await);
    let journal = jetstream.get_stream(JOURNAL_STREAM).await.unwrap();
    let last = journal.get_last_raw_message_by_subject(&subjects::journal(partition)).await.unwrap();
    let (subject, value) = message(partition, serde_json::from_slice(&last.payload).unwrap());
    jetstream.publish(subject, value.to_string().into()).await.unwrap().await.unwrap();

    assert!(!admin.wait_for_exit().await.success());
    let next = cluster.admin().spawn();
    assert!(!next.wait_for_exit().await.success());
    let words = [admin.output(), next.output()];
    assert!(words.iter().all(|words| !words.contains("lost writes") && !words.contains("malformed")), "{words:#?}");
    words
}

#[tokio::test]
async fn an_unknown_fact_stops_every_admin_by_name() {
    let entry = |partition, mut entry: Value| {
        (entry["batch"], entry["facts"]) = (json!(entry["batch"].as_u64().unwrap() + 1), json!([{"step_paused": 7}]));
        (subjects::journal(partition), entry)
    };
    last_words(entry).await.iter().for_each(|words| assert_has(words, &["does not understand", "step_paused"]));
}

#[tokio::test]
async fn an_unknown_field_of_a_job_stops_every_admin_by_name() {
    let stored = json!({"format": 1, "job": with(script("job", "true"), json!({"colour": "red"}))});
    let words = last_words(|_, _| (format!("$KV.jetjob_jobs.{APP}.job"), stored)).await;
    words.iter().for_each(|words| assert_has(words, &["does not understand", "job.colour"]));
}

#[tokio::test]
async fn an_unknown_command_stops_every_admin_by_name() {
    let words = last_words(|partition, _| (subjects::command(partition), json!({"command": {"approve": 7}}))).await;
    words.iter().for_each(|words| assert_has(words, &["does not understand", "approve"]));
}

#[tokio::test]
async fn an_admin_does_not_join_a_cluster_of_a_higher_level() {
    let cluster = empty_cluster().await;
    let admin = cluster.admin().args(&["--partitions", "2"]).start().await;
    assert_eq!((overview(admin.api()).await.level, overview(admin.api()).await.info.format), (2, 1));
    admin.stop().await;
    let level = json!({"format": 99, "migrated": 99}).to_string();
    cluster.nats().client().await.request("$KV.jetjob_meta.level", level.into()).await.unwrap();
    admin.respawn();
    assert!(!admin.wait_for_exit().await.success());
    assert_has(&admin.output(), &["format 99", "upgrade it"]);
}
