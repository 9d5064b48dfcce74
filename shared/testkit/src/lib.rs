//! Real servers and processes for end-to-end tests, the load test and fault runs.
//!
//! Everything listens on loopback, panics with an explanation when it cannot do as asked, and is
//! killed when dropped. A process prints its output if it is dropped by a panic.
//!
//! ```no_run
//! # use jetjob_testkit::{Cluster, Status, json};
//! # async fn example(binary: &str) {
//! let cluster = Cluster::new(binary).await;
//! let first = cluster.admin().start().await;
//! cluster.admin().start().await;
//! cluster.executor("billing", "one").start();
//!
//! let source = format!("echo $JETJOB_RUN_ID >> '{}'", cluster.path("ran").display());
//! let job = json!({"app": "billing", "name": "send", "script": {"language": "shell", "source": source}});
//! cluster.api().put_job(job).await;
//! first.kill();
//!
//! let id = cluster.api().run_now("billing/send").await;
//! cluster.api().wait_for_status(&id, Status::Succeeded).await;
//! assert_eq!(cluster.lines("ran"), [id]);
//! # }
//! ```

mod cluster;
mod nats;
mod nats_cluster;
mod ports;
mod process;
mod proxy;
mod wait;

pub use jetjob_api::{Run, Status};
pub use reqwest::Method;
pub use serde_json::json;

pub use cluster::{Admin, AdminBuilder, Api, Cluster, Executor, ExecutorBuilder, Response};
pub use nats::{Auth, Nats, NatsConfig};
pub use nats_cluster::NatsCluster;
pub use ports::free_port;
pub use process::{Output, Process, run};
pub use proxy::{Direction, Fault, Messages, Proxy, Recorded};
pub use wait::{PATIENCE, eventually, eventually_within};
