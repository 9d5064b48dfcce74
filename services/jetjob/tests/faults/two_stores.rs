//! Two servers that are not one cluster, in one `--nats`.

use async_nats::jetstream;
use futures_util::TryStreamExt;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, Cluster, Nats, Proxy, json};

use crate::site::{FEW_PARTITIONS, JETJOB, Site, script, wait_until_unready};

/// Fails over to `other`, checks that it is refused for holding `found`, and comes back.
async fn fail_over_to(other: &Nats, found: &str) {
    let site = Site(Cluster::new(JETJOB).await);
    let second = Proxy::start(other).await;
    second.cut();
    let both = format!("{},{}", site.nats_url(), second.url());
    let admin = site.admin().args(&FEW_PARTITIONS).nats(&both).start().await;
    let executor = site.executor("site", "one").nats(&both).start();
    site.start_ticking().await;

    second.heal();
    site.nats().kill();
    for refusal in [admin.wait_for_output("refusing this NATS").await, executor.wait_for_output("refusing").await] {
        assert!(refusal.contains(found) && refusal.contains("one NATS cluster"), "{refusal}");
    }
    wait_until_unready(&admin, found).await;
    let saving = admin.api().put(&Api::job_path("site/astray"), script("astray", "true", json!({}))).await;
    assert_eq!(saving.status, 503, "{}", saving.text);

    site.nats().restart().await;
    site.wait_for_tick(Timestamp::now()).await;
    admin.wait_until_ready().await;
    site.assert_every_tick_counts_once().await;
}

#[tokio::test]
async fn an_empty_second_store_is_refused_and_stays_empty() {
    let other = Nats::start().await;
    fail_over_to(&other, "no jetjob cluster").await;
    let streams: Vec<String> = jetstream::new(other.client().await).stream_names().try_collect().await.unwrap();
    assert_eq!(streams, [""; 0]);
}

#[tokio::test]
async fn a_second_store_with_a_cluster_of_its_own_is_refused_and_not_written_to() {
    let other = Cluster::new(JETJOB).await;
    other.admin().args(&FEW_PARTITIONS).start().await.stop().await;
    let jetstream = jetstream::new(other.nats().client().await);
    let last_sequences = async || {
        let streams: Vec<_> = jetstream.streams().try_collect().await.unwrap();
        Vec::from_iter(streams.into_iter().map(|stream| (stream.config.name, stream.state.last_sequence)))
    };
    let before = last_sequences().await;
    fail_over_to(other.nats(), "another").await;
    assert_eq!(last_sequences().await, before);
}
