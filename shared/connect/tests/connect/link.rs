use std::sync::Arc;

use async_nats::jetstream::{self, kv};
use jetjob_connect::{NatsOptions, ReadClusterError};
use jetjob_protocol::subjects::{CLUSTER_KEY, META_BUCKET};
use jetjob_testkit::{Auth, Nats, NatsConfig, Proxy, eventually, free_port, json};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tracing::subscriber::{DefaultGuard, set_default};

use crate::{assert_refused, connect, nats_with};

/// What this crate logs on the test's thread, which is where its tasks run too.
struct Log {
    file: NamedTempFile,
    _guard: DefaultGuard,
}

impl Log {
    fn capture() -> Self {
        // With a single subscriber, tracing would remember that another test's thread has none.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry());
        let file = NamedTempFile::new().unwrap();
        let subscriber = tracing_subscriber::fmt().with_env_filter("jetjob_connect=trace");
        Self { _guard: set_default(subscriber.with_writer(Arc::new(file.reopen().unwrap())).finish()), file }
    }

    fn count(&self, text: &str) -> usize {
        std::fs::read_to_string(&self.file).unwrap().matches(text).count()
    }

    async fn wait_for(&self, text: &str) {
        eventually(text, async || (self.count(text) > 0).then_some(())).await;
    }
}

/// Speaks just enough of the protocol to be connected to.
async fn pretend_server(version: &str) -> NatsOptions {
    let address = format!("127.0.0.1:{}", free_port());
    let listener = TcpListener::bind(&address).await.unwrap();
    let info = json!({"version": version, "jetstream": true, "max_payload": 1024});
    tokio::spawn(async move {
        let (input, mut output) = listener.accept().await?.0.into_split();
        output.write_all(format!("INFO {info}\r\n").as_bytes()).await?;
        let mut lines = BufReader::new(input).lines();
        while let Some(line) = lines.next_line().await? {
            if line == "PING" {
                output.write_all(b"PONG\r\n").await?;
            }
        }
        std::io::Result::Ok(())
    });
    NatsOptions::at(&address)
}

#[tokio::test]
async fn servers_before_2_10_23_are_refused() {
    for version in ["2.9.25", "2.10.22"] {
        assert_refused(&pretend_server(version).await, &[version, "upgrade to 2.10.23"]).await;
    }
    for version in ["2.10.23", "2.11.0-RC.1", "3.0.0"] {
        assert!(connect(&pretend_server(version).await).await.is_connected());
    }
}

#[tokio::test]
async fn a_server_without_jetstream_is_refused() {
    let nats = Nats::start_with(NatsConfig { jetstream: false, ..NatsConfig::default() }).await;
    assert_refused(&NatsOptions::at(&nats.url()), &["no JetStream", "-js"]).await;
}

#[tokio::test]
async fn one_live_server_of_a_list_is_enough() {
    let nats = Nats::start().await;
    let options = NatsOptions::at(&format!("127.0.0.1:{}, {}/", free_port(), nats.url()));
    let link = options.connect("test", Some("jetjob.inbox.billing")).await.unwrap();
    assert!(link.client.new_inbox().starts_with("jetjob.inbox.billing."));
}

#[tokio::test]
async fn it_waits_for_nats_and_says_so_once_without_the_password() {
    let log = Log::capture();
    let auth = Auth::Password { user: "ann".into(), password: "s3cret".into() };
    let nats = Nats::start_with(NatsConfig { auth, ..NatsConfig::default() }).await;
    let proxy = Proxy::start(&nats).await;
    proxy.cut();

    let options = NatsOptions::at(&proxy.url().replace("//", "//ann:s3cret@"));
    let connecting = tokio::spawn(async move { connect(&options).await });
    eventually("several tries", async || (proxy.refused() >= 4).then_some(())).await;
    proxy.heal();

    assert_eq!(connecting.await.unwrap().connection(), 1);
    assert_eq!(log.count(&format!("waiting for NATS at {}", proxy.url())), 1);
    assert_eq!(log.count("s3cret"), 0);
}

#[tokio::test]
async fn an_outage_is_logged_once_and_changes_the_connection_number() {
    let log = Log::capture();
    let nats = Nats::start().await;
    let proxy = Proxy::start(&nats).await;
    let link = connect(&NatsOptions::at(&proxy.url())).await;

    proxy.cut();
    eventually("several tries", async || (proxy.refused() >= 4).then_some(())).await;
    assert!(!link.is_connected());
    assert_eq!(link.connection(), 1);
    proxy.heal();

    log.wait_for("connected to NATS again").await;
    assert!(link.is_connected());
    assert_eq!(link.clone().connection(), 2);
    assert_eq!((log.count("lost the connection"), log.count("WARN")), (1, 1));
}

#[tokio::test]
async fn a_silent_link_is_noticed_and_is_not_taken_for_an_empty_store() {
    let nats = Nats::start().await;
    let proxy = Proxy::start(&nats).await;
    let link = connect(&NatsOptions::at(&proxy.url())).await;

    proxy.black_hole();
    assert!(matches!(link.read_cluster().await, Err(ReadClusterError::NoAnswer(_))));
    eventually("the silence to be noticed", async || (!link.is_connected()).then_some(())).await;
    proxy.heal();
    eventually("a new connection", async || (link.connection() == 2).then_some(())).await;
}

#[tokio::test]
async fn credentials_refused_on_reconnecting_are_logged_once_and_tried_on() {
    let log = Log::capture();
    let (open, locked) = (Nats::start().await, nats_with("authorization { token: other }").await);
    let proxy = Proxy::start(&open).await;
    let link = connect(&NatsOptions::at(&proxy.url())).await;

    proxy.redirect(&locked);
    eventually("several tries", async || (proxy.connections() >= 5).then_some(())).await;
    assert_eq!(log.count("connecting fails (authorization violation)"), 1);
    proxy.redirect(&open);
    eventually("a new connection", async || link.is_connected().then_some(())).await;
}

#[tokio::test]
async fn each_missing_permission_and_a_slow_consumer_are_logged_once() {
    let log = Log::capture();
    let nats = nats_with("authorization { users: [{user: ann, password: x, permissions: {publish: allowed}}] }").await;
    let link = connect(&NatsOptions::at(&nats.url().replace("//", "//ann:x@"))).await;

    let _unread = link.client.subscribe("allowed").await.unwrap();
    for _ in 0..65_536 + 10 {
        link.client.publish("allowed", "".into()).await.unwrap();
    }
    for subject in ["forbidden", "forbidden", "forbidden", "the.last"] {
        link.client.publish(subject, "".into()).await.unwrap();
    }
    log.wait_for("the.last").await;
    assert_eq!((log.count("lacks a permission"), log.count("forbidden")), (2, 1));
    assert_eq!(log.count("some were dropped"), 1);
}

#[tokio::test]
async fn the_cluster_is_read_from_the_meta_bucket() {
    let nats = Nats::start().await;
    let link = connect(&NatsOptions::at(&nats.url())).await;
    assert_eq!(link.read_cluster().await.unwrap(), None);

    let config = kv::Config { bucket: META_BUCKET.into(), ..Default::default() };
    let meta = jetstream::new(link.client.clone()).create_key_value(config).await.unwrap();
    assert_eq!(link.read_cluster().await.unwrap(), None);

    let stored = json!({"format": 1, "id": "67e55044-10b1-426f-9247-bb680e5fe0c8", "partitions": 16, "zone": "UTC"});
    meta.put(CLUSTER_KEY, stored.to_string().into()).await.unwrap();
    assert_eq!(json!(link.read_cluster().await.unwrap()), stored);

    meta.put(CLUSTER_KEY, "nonsense".into()).await.unwrap();
    assert!(matches!(link.read_cluster().await, Err(ReadClusterError::Unreadable(_))));

    meta.delete(CLUSTER_KEY).await.unwrap();
    assert_eq!(link.read_cluster().await.unwrap(), None);
}
