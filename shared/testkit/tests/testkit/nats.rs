use async_nats::jetstream::{self, stream};
use futures_util::TryStreamExt;
use jetjob_testkit::{Api, Nats, NatsCluster, NatsConfig, Proxy, eventually, free_port};

async fn create_stream(nats: &Nats, num_replicas: usize) {
    let config = stream::Config { name: "KEPT".into(), num_replicas, ..Default::default() };
    jetstream::new(nats.client().await).create_stream(config).await.unwrap();
}

async fn streams(nats: &Nats) -> Vec<String> {
    jetstream::new(nats.client().await).stream_names().try_collect().await.unwrap()
}

#[tokio::test]
async fn data_lasts_through_restarts_until_it_is_wiped() {
    let nats = Nats::start().await;
    create_stream(&nats, 1).await;

    nats.restart().await;
    assert_eq!(streams(&nats).await, ["KEPT"]);
    nats.stop().await;
    assert!(async_nats::connect(nats.url()).await.is_err());
    nats.restart().await;
    assert_eq!(streams(&nats).await, ["KEPT"]);

    nats.wipe();
    nats.restart().await;
    assert_eq!(streams(&nats).await, [""; 0]);
}

#[tokio::test]
async fn every_write_is_synced_unless_that_is_turned_off() {
    for (config, synced) in [(NatsConfig::default(), true), (NatsConfig { sync: false, ..Default::default() }, false)] {
        let monitor = format!("127.0.0.1:{}", free_port());
        let _nats = Nats::start_with(NatsConfig { extra: format!("http: {monitor:?}"), ..config }).await;
        let report = Api::new(&format!("http://{monitor}"), None).get("/jsz").await.success().body;
        assert!(report["config"]["store_dir"].is_string(), "{report}");
        assert_eq!(report["config"]["sync_always"] == true, synced, "{report}");
    }
}

#[tokio::test]
async fn three_nodes_outlive_a_leader_and_a_proxy_hides_the_other_two() {
    let cluster = NatsCluster::start().await;
    create_stream(&cluster.nodes[0], 3).await;
    assert_eq!(streams(&cluster.nodes[2]).await, ["KEPT"]);

    let proxy = Proxy::start(&cluster.nodes[0]).await;
    let (direct, proxied) = (cluster.nodes[0].client().await, async_nats::connect(proxy.url()).await.unwrap());
    eventually("the other nodes to be known", async || (direct.server_pool().await.ok()?.len() == 3).then_some(()))
        .await;
    assert_eq!(proxied.server_pool().await.unwrap().len(), 1);

    let first = cluster.leader_of("KEPT").await;
    first.stop().await;
    assert_ne!(cluster.leader_of("KEPT").await.port(), first.port());
}
