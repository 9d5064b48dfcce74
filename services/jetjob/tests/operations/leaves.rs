use jetjob_testkit::{Cluster, Nats, NatsConfig, Status, free_port};

use crate::support::*;

async fn nats(jetstream: bool, extra: String) -> Nats {
    Nats::start_with(NatsConfig { jetstream, extra, ..NatsConfig::default() }).await
}

/// With the setting that makes another server its leaf node.
async fn hub() -> (Cluster, String) {
    let port = free_port();
    let hub = nats(true, format!("jetstream {{ domain: hub }}\nleafnodes {{ listen: \"127.0.0.1:{port}\" }}")).await;
    (Cluster::on(JETJOB, hub), format!("leafnodes {{ remotes: [{{url: \"nats://127.0.0.1:{port}\"}}] }}"))
}

#[tokio::test]
async fn every_command_works_through_a_leaf_node_that_begins_with_tls_and_wants_an_nkey() {
    let ((cluster, to_hub), [cert, key, ca, seed]) =
        (hub().await, ["peer.pem", "peer.key", "ca.pem", "user.nk"].map(key_file));
    let tls = format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, handshake_first: true, timeout: 60 }}");
    let users = std::fs::read_to_string(key_file("nkey.conf")).unwrap();
    let leaf = nats(false, format!("{to_hub}\n{tls}\n{users}")).await;
    let (url, flags) =
        (leaf.url(), ["--nats-tls-ca", &ca, "--nats-nkey", &seed, "--nats-tls-first", "--nats-domain", "hub"]);
    let admin = cluster.admin().nats(&url).args(&flags).args(&["--partitions", "2"]).start().await;
    cluster.executor("demo", "one").nats(&url).args(&flags).start();
    let id = assert_runs(&cluster, "demo/job").await;
    take_snapshots(&cluster.nats().client().await).await;

    let jetjob =
        async |command: &str, flags: &[&str]| cluster.cli(&[&[command, "file", "--nats", &url], flags].concat()).await;
    let refused = jetjob("backup", &flags[..5]).await;
    assert!(refused.stderr.contains("if it is a leaf node, set --nats-domain"), "{refused:#?}");
    jetjob("backup", &flags).await.success();
    admin.wipe();
    cluster.nats().wipe();
    cluster.nats().restart().await;
    jetjob("restore", &flags).await.success();
    admin.restart().await;
    admin.api().wait_for_status(&id, Status::Succeeded).await;
    cluster.api().wait_for_executors("demo", 1).await;
}

#[tokio::test]
async fn an_admin_does_not_found_a_second_cluster_in_a_leaf_nodes_own_domain() {
    let (cluster, to_hub) = hub().await;
    let leaf = nats(true, format!("jetstream {{ domain: edge }}\n{to_hub}")).await;
    start_admin(&cluster).await;
    cluster.executor("demo", "one").nats(&leaf.url()).args(&["--nats-domain", "hub"]).start();
    assert_runs(&cluster, "demo/job").await;

    let astray = cluster.admin().nats(&leaf.url()).spawn();
    assert!(!astray.wait_for_exit().await.success());
    astray.wait_for_output("a jetjob cluster in another JetStream domain: set --nats-domain").await;
    assert_eq!(jetstream(&leaf.client().await).query_account().await.unwrap().streams, 0);
}
