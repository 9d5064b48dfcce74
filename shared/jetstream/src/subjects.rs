//! The names that only admins use, beside those that executors know.

use jetjob_protocol::JobKey;

pub use jetjob_protocol::subjects::*;

pub const JOBS_BUCKET: &str = "jetjob_jobs";
/// Copies of the edits that pauses and resumes would push out of the jobs bucket.
pub const VERSIONS_BUCKET: &str = "jetjob_versions";
pub const TICKS_BUCKET: &str = "jetjob_ticks";
pub const SESSIONS_BUCKET: &str = "jetjob_sessions";
/// Apart from the sessions, which a flood of made-up names would push out.
pub const TRIES_BUCKET: &str = "jetjob_tries";
pub const ALERTS_BUCKET: &str = "jetjob_alerts";
pub const SNAPSHOTS_BUCKET: &str = "jetjob_snapshots";
pub const JOURNAL_STREAM: &str = "JETJOB_JOURNAL";
/// Runs from the part of the journal that was trimmed for its size.
pub const HISTORY_STREAM: &str = "JETJOB_HISTORY";
pub const TASKS_STREAM: &str = "JETJOB_TASKS";
pub const AUDIT_STREAM: &str = "JETJOB_AUDIT";
pub const XXL_STREAM: &str = "JETJOB_XXL";

/// Stands where the app would in an admin's heartbeat. No app can have this name.
pub const ADMIN_APP: &str = "@admin";
pub const AUDIT: &str = "jetjob.audit";

/// The app in `jetjob.<kind>.<app>`, whatever follows.
pub fn app_of(subject: &str) -> &str {
    subject.split('.').nth(2).unwrap_or_default()
}

pub fn journal(partition: u16) -> String {
    format!("jetjob.journal.{partition}")
}

pub fn task_log(partition: u16) -> String {
    format!("jetjob.task.{partition}")
}

/// Where admins ask a partition's owner to change tasks.
pub fn keeper(partition: u16) -> String {
    format!("jetjob.keeper.{partition}")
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

/// An admin answers here for as long as it is connected.
pub fn admin(id: &str) -> String {
    format!("jetjob.admin.{id}")
}

/// Where admins put questions to those that keep a slice of the index, such as `2/3`.
pub fn index(slice: impl std::fmt::Display, question: &str) -> String {
    format!("jetjob.index.{slice}.{question}")
}

pub fn history(app: &str) -> String {
    format!("jetjob.history.{app}")
}

/// A copy of one run's log, made before its app's older logs were removed.
pub fn kept_log(job: &JobKey, run: impl std::fmt::Display) -> String {
    format!("jetjob.kept.{}.{}.{run}", job.app(), job.name())
}

pub fn event(job: &JobKey, status: impl std::fmt::Display) -> String {
    format!("jetjob.event.{}.{}.{status}", job.app(), job.name())
}

pub fn bucket_stream(bucket: &str) -> String {
    format!("KV_{bucket}")
}

pub fn bucket_subject(bucket: &str, key: &str) -> String {
    format!("$KV.{bucket}.{key}")
}

pub fn snapshots_stream() -> String {
    format!("OBJ_{SNAPSHOTS_BUCKET}")
}
