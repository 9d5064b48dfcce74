//! The table of streams, and how a NATS is brought in line with it. Several processes may do that at once.

use std::time::Duration;

use async_nats::jetstream::stream::{Config, DiscardPolicy};
use jetjob_protocol::Period;
use serde::de::IgnoredAny;
use tracing::info;

use crate::account::Account;
use crate::calls::INCARNATION;
use crate::connection::Store;
use crate::error::{StoreError, code};
use crate::history_limits::{HistoryLimits, JOURNAL_MEGABYTES};
use crate::subjects::{self, SNAPSHOTS_BUCKET, bucket_stream, bucket_subject, snapshots_stream};

pub const JOB_VERSIONS: u32 = 32;
pub const SESSION_LASTS: Period = Period::seconds(7 * DAY as i64);
/// How long a wrong password counts against a name.
pub const FORGIVE_AFTER: Period = Period::seconds(3600);
const MIB: i64 = 1 << 20;
const DAY: u64 = 86_400;

/// The admins' streams, the meta bucket first. With `has_batches`, many jobs can be saved with one sync to disk.
pub(crate) fn of_admins(limits: HistoryLimits, account: &Account, has_batches: bool) -> Vec<Config> {
    let fit = |config: Config| {
        let is_sized = config.max_bytes > 0 || !account.requires_sizes;
        let bytes =
            if is_sized { config.max_bytes } else { size_for(&config.name, limits.journal_megabytes as i64 * MIB) };
        // Admins count on the room that the options give these two.
        let is_set = [subjects::JOURNAL_STREAM, subjects::LOGS_STREAM].contains(&&*config.name);
        let most = account.max_stream_bytes.filter(|_| !is_set).map_or(i64::MAX, |most| most as i64);
        Config { max_bytes: bytes.min(most), num_replicas: account.replicas.into(), ..config }
    };
    table(limits, has_batches).into_iter().map(fit).collect()
}

/// For a stream that needs no size, in an account that requires one. Admins trim the journal and the archive before that.
fn size_for(name: &str, journal_bytes: i64) -> i64 {
    let share = match name {
        subjects::JOURNAL_STREAM => journal_bytes / 2 * 3,
        subjects::HISTORY_STREAM => journal_bytes / 8 * 5,
        subjects::TASKS_STREAM => journal_bytes / 4,
        _ if name == snapshots_stream() || name == bucket_stream(subjects::JOBS_BUCKET) => journal_bytes / 8,
        _ => journal_bytes / 64,
    };
    share + 32 * MIB
}

fn table(limits: HistoryLimits, has_batches: bool) -> Vec<Config> {
    let (seconds, retention) = (Duration::from_secs, Duration::from(limits.retention));
    let objects = ["C", "M"].map(|kind| format!("$O.{SNAPSHOTS_BUCKET}.{kind}.>"));
    let log_bytes = limits.log_megabytes as i64 * MIB;
    vec![
        bucket(subjects::META_BUCKET, 1),
        Config { allow_atomic_publish: has_batches, ..bucket(subjects::JOBS_BUCKET, JOB_VERSIONS) },
        bucket(subjects::VERSIONS_BUCKET, JOB_VERSIONS),
        bucket(subjects::TICKS_BUCKET, 1),
        Config { allow_rollup: true, allow_direct: true, ..stream(&snapshots_stream(), &[&objects[0], &objects[1]]) },
        // No limit of the server's may remove a subject's last entry, so an admin trims these three.
        stream(subjects::JOURNAL_STREAM, &["jetjob.journal.*"]),
        stream(subjects::TASKS_STREAM, &["jetjob.task.*"]),
        Config {
            max_bytes: 512 * MIB,
            duplicate_window: seconds(30),
            ..stream(subjects::CALLBACKS_STREAM, &["jetjob.callback.*.*", "jetjob.command.*"])
        },
        expiring(seconds(60), 128 * MIB, stream(subjects::TRIGGERS_STREAM, &["jetjob.trigger.*"])),
        Config {
            max_messages_per_subject: 1,
            duplicate_window: seconds(10),
            ..expiring(seconds(600), 128 * MIB, stream(subjects::HEARTBEATS_STREAM, &["jetjob.heartbeat.*.*"]))
        },
        Config {
            duplicate_window: seconds(30).min(retention),
            metadata: [(JOURNAL_MEGABYTES.into(), limits.journal_megabytes.to_string())].into(),
            // The oldest may be a quiet app's. So an admin makes room, and until then writers wait.
            discard: DiscardPolicy::New,
            ..expiring(retention, log_bytes, stream(subjects::LOGS_STREAM, &["jetjob.log.*.*", "jetjob.kept.*.*.*"]))
        },
        expiring(retention, -1, stream(subjects::HISTORY_STREAM, &["jetjob.history.*"])),
        expiring(SESSION_LASTS.into(), 16 * MIB, bucket(subjects::SESSIONS_BUCKET, 1)),
        expiring(FORGIVE_AFTER.into(), 16 * MIB, bucket(subjects::TRIES_BUCKET, 1)),
        expiring(seconds(45 * DAY), 112 * MIB, bucket(subjects::ALERTS_BUCKET, 16)),
        Config {
            duplicate_window: seconds(30),
            ..expiring(seconds(400 * DAY), 128 * MIB, stream(subjects::AUDIT_STREAM, &[subjects::AUDIT]))
        },
    ]
}

pub fn of_bridges() -> Config {
    let records = ["jetjob.xxl.executor.*.*", "jetjob.xxl.attempt.*.*.*", "jetjob.xxl.ids"];
    Config { max_messages_per_subject: 1, max_bytes: 64 * MIB, ..stream(subjects::XXL_STREAM, &records) }
}

/// When it is full it refuses writes.
fn stream(name: &str, subjects: &[&str]) -> Config {
    Config {
        name: name.into(),
        subjects: subjects.iter().map(ToString::to_string).collect(),
        discard: DiscardPolicy::New,
        duplicate_window: Duration::from_secs(1),
        max_bytes: -1,
        max_messages: -1,
        max_messages_per_subject: -1,
        max_message_size: -1,
        max_consumers: -1,
        ..Config::default()
    }
}

fn bucket(name: &str, versions: u32) -> Config {
    Config {
        max_messages_per_subject: versions.into(),
        allow_rollup: true,
        deny_delete: true,
        allow_direct: true,
        ..stream(&bucket_stream(name), &[&bucket_subject(name, ">")])
    }
}

fn expiring(age: Duration, max_bytes: i64, config: Config) -> Config {
    // NATS counts the age in nanoseconds, in 63 bits.
    Config { max_age: age.min(Duration::from_nanos(i64::MAX as u64)), max_bytes, discard: DiscardPolicy::Old, ..config }
}

pub fn new_incarnation() -> String {
    fastrand::u64(1..1 << 53).to_string()
}

impl Store {
    /// Returns the configuration of a stream that was there already.
    pub async fn find_or_create(&self, wanted: &Config) -> Result<Option<Config>, StoreError> {
        if let Some(found) = self.config(&wanted.name).await? {
            return Ok(Some(found));
        }
        let mut config = wanted.clone();
        config.metadata.insert(INCARNATION.into(), new_incarnation());
        match self.create_stream(&config).await {
            Err(error) if error.has_code(code::STREAM_EXISTS) => Ok(None),
            made => made.map(|()| None),
        }
    }

    /// Gives back the room of a stream that was never written to, such as one from a start that NATS refused.
    pub(crate) async fn shrink_unused(&self, wanted: &Config) -> Result<(), StoreError> {
        let Some(found) = self.config(&wanted.name).await? else { return Ok(()) };
        if (1..found.max_bytes).contains(&wanted.max_bytes) && self.extent(&wanted.name).await?.last == 0 {
            let config = Config { max_bytes: wanted.max_bytes, ..found };
            self.api::<IgnoredAny>(&format!("STREAM.UPDATE.{}", config.name), &config).await?;
        }
        Ok(())
    }

    pub async fn create_or_update(&self, wanted: &Config) -> Result<(), StoreError> {
        let Some(found) = self.find_or_create(wanted).await? else { return Ok(()) };
        let config = in_line(&found, wanted.clone());
        if config != found {
            self.api::<IgnoredAny>(&format!("STREAM.UPDATE.{}", config.name), &config).await?;
            info!("updated the stream {} to this process's settings", config.name);
        }
        Ok(())
    }
}

/// Copies and room that an operator has added stay, since taking them away could lose data. Options set the limits
/// of logs and history.
fn in_line(found: &Config, wanted: Config) -> Config {
    // Zero and less stand for no limit.
    fn wider<T: Ord + Default>(found: T, wanted: T) -> T {
        std::cmp::max_by(found, wanted, |a, b| (*a <= T::default(), a).cmp(&(*b <= T::default(), b)))
    }
    let room = if [subjects::LOGS_STREAM, subjects::HISTORY_STREAM].contains(&&*wanted.name) { &wanted } else { found };
    Config {
        num_replicas: found.num_replicas.max(wanted.num_replicas),
        max_age: wider(room.max_age, wanted.max_age),
        max_bytes: wider(room.max_bytes, wanted.max_bytes),
        max_messages: wanted.max_messages,
        max_messages_per_subject: wanted.max_messages_per_subject,
        max_message_size: wanted.max_message_size,
        subjects: wanted.subjects,
        discard: wanted.discard,
        duplicate_window: wanted.duplicate_window,
        allow_rollup: wanted.allow_rollup,
        allow_direct: wanted.allow_direct,
        allow_atomic_publish: found.allow_atomic_publish || wanted.allow_atomic_publish,
        metadata: found.metadata.clone().into_iter().chain(wanted.metadata).collect(),
        ..found.clone()
    }
}
