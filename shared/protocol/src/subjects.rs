//! The names of streams, buckets and subjects.

use crate::JobKey;

pub const JOBS_BUCKET: &str = "jetjob_jobs";
pub const TICKS_BUCKET: &str = "jetjob_ticks";
pub const META_BUCKET: &str = "jetjob_meta";
pub const SESSIONS_BUCKET: &str = "jetjob_sessions";
pub const ALERTS_BUCKET: &str = "jetjob_alerts";
pub const SNAPSHOTS_BUCKET: &str = "jetjob_snapshots";

pub const JOURNAL_STREAM: &str = "JETJOB_JOURNAL";
pub const TRIGGERS_STREAM: &str = "JETJOB_TRIGGERS";
pub const CALLBACKS_STREAM: &str = "JETJOB_CALLBACKS";
pub const HEARTBEATS_STREAM: &str = "JETJOB_HEARTBEATS";
pub const LOGS_STREAM: &str = "JETJOB_LOGS";
pub const AUDIT_STREAM: &str = "JETJOB_AUDIT";

/// The key of [`ClusterInfo`](crate::ClusterInfo) in the meta bucket.
pub const CLUSTER_KEY: &str = "cluster";
/// A request here answers with that key's value, and needs no other rights.
pub const READ_CLUSTER: &str = "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster";

/// Stands where the app would in an admin's heartbeat. No app can have this name.
pub const ADMIN_APP: &str = "@admin";

pub const AUDIT: &str = "jetjob.audit";

pub fn journal(partition: u16) -> String {
    format!("jetjob.journal.{partition}")
}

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

pub fn executor(app: &str, instance: &str) -> String {
    format!("jetjob.executor.{app}.{instance}")
}

pub fn callback(app: &str, partition: u16) -> String {
    format!("jetjob.callback.{app}.{partition}")
}

pub fn command(partition: u16) -> String {
    format!("jetjob.command.{partition}")
}

/// Where admins put questions to a partition's owner.
pub fn owner(partition: u16) -> String {
    format!("jetjob.owner.{partition}")
}

/// Where an owner says that it has let go, so that nobody waits for the next look at its claim.
pub fn released(partition: u16) -> String {
    format!("jetjob.released.{partition}")
}

pub fn heartbeat(app: &str, instance: &str) -> String {
    format!("jetjob.heartbeat.{app}.{instance}")
}

pub fn log(job: &JobKey) -> String {
    format!("jetjob.log.{}.{}", job.app(), job.name())
}

pub fn event(job: &JobKey, status: impl std::fmt::Display) -> String {
    format!("jetjob.event.{}.{}.{status}", job.app(), job.name())
}

/// The prefix of an app's reply subjects. An owner answers start requests nowhere else.
pub fn inbox_prefix(app: &str) -> String {
    format!("jetjob.inbox.{app}")
}
