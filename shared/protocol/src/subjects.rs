//! The names of the streams, buckets and subjects that executors use.

use crate::JobKey;

pub const META_BUCKET: &str = "jetjob_meta";

pub const TRIGGERS_STREAM: &str = "JETJOB_TRIGGERS";
pub const CALLBACKS_STREAM: &str = "JETJOB_CALLBACKS";
pub const HEARTBEATS_STREAM: &str = "JETJOB_HEARTBEATS";
pub const LOGS_STREAM: &str = "JETJOB_LOGS";

/// The key of [`ClusterInfo`](crate::ClusterInfo) in the meta bucket.
pub const CLUSTER_KEY: &str = "cluster";
/// A request here answers with that key's value, and needs no other rights.
pub const READ_CLUSTER: &str = "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster";

pub fn trigger(app: &str) -> String {
    format!("jetjob.trigger.{app}")
}

/// Where an executor pulls triggers. The app's consumer takes no acknowledgements.
pub fn pull(app: &str) -> String {
    format!("$JS.API.CONSUMER.MSG.NEXT.{TRIGGERS_STREAM}.{app}")
}

pub fn start(app: &str, partition: u16) -> String {
    format!("jetjob.start.{app}.{partition}")
}

/// For a [`Request`](crate::requests::Request). It is beside the start requests, so that it needs no further rights.
pub fn request(app: &str) -> String {
    format!("jetjob.start.{app}.admin")
}

pub fn executor(app: &str, instance: &str) -> String {
    format!("jetjob.executor.{app}.{instance}")
}

pub fn callback(app: &str, partition: u16) -> String {
    format!("jetjob.callback.{app}.{partition}")
}

pub fn heartbeat(app: &str, instance: &str) -> String {
    format!("jetjob.heartbeat.{app}.{instance}")
}

pub fn log(job: &JobKey) -> String {
    format!("jetjob.log.{}.{}", job.app(), job.name())
}

/// The prefix of an app's reply subjects. An owner answers start requests nowhere else.
pub fn inbox_prefix(app: &str) -> String {
    format!("jetjob.inbox.{app}")
}
