use std::time::Duration;

use async_nats::jetstream::{self, Context, ErrorCode, context::DeleteStreamErrorKind, stream};

use crate::wait::until;
use crate::{Nats, NatsConfig, free_port};

const NODES: usize = 3;
const PROBE_STREAM: &str = "TESTKIT_PROBE";

/// Three clustered servers.
pub struct NatsCluster {
    pub nodes: Vec<Nats>,
}

impl NatsCluster {
    pub async fn start() -> Self {
        Self::start_with(NatsConfig::default()).await
    }

    pub async fn start_with(config: NatsConfig) -> Self {
        let route_ports = [(); NODES].map(|()| free_port());
        let routes = route_ports.map(|port| format!("nats://127.0.0.1:{port}"));
        let mut nodes = Vec::new();
        for (index, port) in route_ports.iter().enumerate() {
            let extra = format!(
                "server_name: {}\ncluster {{ name: test, listen: \"127.0.0.1:{port}\", routes: {routes:?} }}\n{}",
                node_name(index),
                config.extra
            );
            nodes.push(Nats::start_with(NatsConfig { extra, ..config.clone() }).await);
        }
        let cluster = Self { nodes };
        cluster.wait_until_ready().await;
        cluster
    }

    /// Every node's URL, with commas between, as `--nats` takes them.
    pub fn url(&self) -> String {
        self.nodes.iter().map(Nats::url).collect::<Vec<_>>().join(",")
    }

    /// Waits until JetStream has a leader that knows every live node, which a stream with a replica
    /// on each proves. A leader alone may still refuse such a stream for want of peers.
    pub async fn wait_until_ready(&self) {
        let jetstream = self.jetstream().await;
        let num_replicas = self.live_nodes().count();
        let probe = stream::Config { name: PROBE_STREAM.into(), num_replicas, ..Default::default() };
        until("JetStream to have a leader", || async { jetstream.create_stream(probe.clone()).await.ok() }).await;
        until("the probe stream to go", || async {
            match jetstream.delete_stream(PROBE_STREAM).await.map_err(|error| error.kind()) {
                Ok(_) => Some(()),
                Err(DeleteStreamErrorKind::JetStream(error)) if error.error_code() == ErrorCode::STREAM_NOT_FOUND => {
                    Some(())
                }
                Err(_) => None,
            }
        })
        .await;
    }

    /// Waits until a live node leads the stream, and returns that node.
    pub async fn leader_of(&self, stream: &str) -> &Nats {
        let jetstream = self.jetstream().await;
        until(&format!("a leader of {stream}"), || async {
            let leader = jetstream.get_stream(stream).await.ok()?.cached_info().cluster.clone()?.leader?;
            self.live_nodes().find(|(index, _)| node_name(*index) == leader).map(|(_, node)| node)
        })
        .await
    }

    fn live_nodes(&self) -> impl Iterator<Item = (usize, &Nats)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.process().is_running() && !node.process().is_frozen())
    }

    async fn jetstream(&self) -> Context {
        let (_, node) = self.live_nodes().next().expect("a node is running");
        let mut jetstream = jetstream::new(node.client().await);
        // A request made while there is no leader is never answered.
        jetstream.set_timeout(Duration::from_secs(1));
        jetstream
    }
}

fn node_name(index: usize) -> String {
    format!("node-{index}")
}
