//! The table of streams.

use jetjob_testkit::Cluster;

#[tokio::test]
async fn a_starting_admin_brings_a_streams_settings_in_line_and_leaves_added_room() {
    let cluster = Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await;
    let admin = cluster.admin().start().await;
    let jetstream = async_nats::jetstream::new(cluster.nats().client().await);
    let config = async |name| jetstream.get_stream(name).await.unwrap().cached_info().config.clone();
    let (jobs, audit) = (config("KV_jetjob_jobs").await, config("JETJOB_AUDIT").await);

    let (mut old_jobs, mut larger_audit) = (jobs.clone(), audit.clone());
    (old_jobs.allow_atomic_publish, old_jobs.max_messages_per_subject) = (false, 5);
    (larger_audit.max_bytes, larger_audit.max_age) = (2 * audit.max_bytes, audit.max_age / 2);
    jetstream.update_stream(old_jobs).await.unwrap();
    jetstream.update_stream(larger_audit).await.unwrap();
    admin.restart().await;

    assert_eq!(config("KV_jetjob_jobs").await, jobs);
    let found = config("JETJOB_AUDIT").await;
    assert_eq!((found.max_bytes, found.max_age), (2 * audit.max_bytes, audit.max_age));
    assert_eq!(admin.output().matches("updated the stream").count(), 2);

    admin.restart().await;
    assert!(!admin.output().contains("updated the stream"));
}
