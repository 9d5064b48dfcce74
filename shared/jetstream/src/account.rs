//! The limits of the NATS account, and what to tell its owner when one is too low for the streams.

use std::collections::BTreeMap;

use async_nats::jetstream::stream::Config;
use jetjob_messages::size;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::connection::Store;
use crate::error::{StoreError, code};

/// The limits that hold for streams with one number of copies. `None` is no limit.
#[derive(Clone, Debug, Default)]
pub struct Account {
    pub replicas: u8,
    pub stored_bytes: u64,
    pub max_bytes: Option<u64>,
    pub max_stream_bytes: Option<u64>,
    /// On each stream.
    pub max_consumers: Option<u64>,
    pub requires_sizes: bool,
    max_streams: Option<u64>,
    streams: u64,
    /// By one copy of each stream.
    reserved_bytes: u64,
    /// Such as `R3`. An account without any counts every copy against its storage.
    tiers: Vec<String>,
}

#[derive(Deserialize)]
struct Info {
    #[serde(flatten)]
    whole: Tier,
    #[serde(default)]
    tiers: BTreeMap<String, Tier>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tier {
    storage: u64,
    reserved_storage: u64,
    streams: u64,
    limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Limits {
    max_storage: i64,
    max_streams: i64,
    max_consumers: i64,
    storage_max_stream_bytes: i64,
    max_bytes_required: bool,
}

impl Store {
    /// With no `replicas`, streams get 3 on a NATS cluster and else 1, or what the account's tiers allow.
    pub async fn account(&self, replicas: Option<u8>) -> Result<Account, StoreError> {
        let Info { whole, mut tiers } = self.api("INFO", &json!({})).await?;
        let replicas = match replicas {
            Some(given) => given,
            None if self.is_clustered().await? => {
                [3, 5, 4, 2, 1].into_iter().find(|count| tiers.contains_key(&format!("R{count}"))).unwrap_or(3)
            }
            None => 1,
        };
        let names = tiers.keys().cloned().collect();
        let Tier { storage, reserved_storage, streams, limits } =
            tiers.remove(&format!("R{replicas}")).unwrap_or(whole);
        let limit = |value: i64| u64::try_from(value).ok().filter(|value| *value > 0);
        Ok(Account {
            replicas,
            stored_bytes: storage,
            max_bytes: limit(limits.max_storage),
            max_stream_bytes: limit(limits.storage_max_stream_bytes),
            max_consumers: limit(limits.max_consumers),
            requires_sizes: limits.max_bytes_required,
            max_streams: limit(limits.max_streams),
            streams,
            reserved_bytes: reserved_storage,
            tiers: names,
        })
    }

    /// Whether JetStream runs on several servers.
    pub async fn is_clustered(&self) -> Result<bool, StoreError> {
        let server = self.server_info();
        if server.domain.is_none() && self.link().domain().is_none() {
            return Ok(server.cluster.is_some());
        }
        // A leaf node always names a cluster, and not the hub's. The way that this is refused tells the truth.
        match self.api::<IgnoredAny>("STREAM.LEADER.STEPDOWN.JETJOB_NO_SUCH_STREAM", &json!({})).await {
            Err(error) if error.has_code(code::ONLY_IN_CLUSTER) => Ok(false),
            Err(error) if !error.has_code(code::NO_STREAM) => Err(error),
            _ => Ok(true),
        }
    }
}

/// What NATS sets aside for one copy of each.
pub(crate) fn reserved_by(streams: &[Config]) -> u64 {
    streams.iter().map(|config| config.max_bytes.max(0) as u64).sum()
}

impl Account {
    /// Counts only others' streams from now on.
    pub(crate) async fn leave_out(&mut self, store: &Store, ours: &[Config]) -> Result<(), StoreError> {
        for config in ours.iter().filter(|_| self.max_bytes.or(self.max_streams).is_some()) {
            if let Some(found) = store.config(&config.name).await? {
                self.streams = self.streams.saturating_sub(1);
                self.reserved_bytes = self.reserved_bytes.saturating_sub(reserved_by(&[found]));
            }
        }
        Ok(())
    }

    /// The storage that the account must have, for `bytes` more in each copy.
    fn needed_for(&self, bytes: u64) -> u64 {
        (self.reserved_bytes + bytes) * if self.tiers.is_empty() { self.replicas.into() } else { 1 }
    }

    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        self.max_bytes.is_none_or(|most| self.needed_for(bytes) <= most)
    }

    /// Which limit has refused the stream `name` of these, and what it must be. `None` if waiting may help.
    pub(crate) fn explain(&self, error: &StoreError, name: &str, streams: &[Config]) -> Option<String> {
        const LOWER: &str = "or lower --journal-megabytes and --log-megabytes";
        let StoreError::Refused { code, description } = error else { return None };
        let (reserved, count) = (reserved_by(streams), streams.len() as u64);
        let mebibytes = |bytes: u64| format!("{} MiB", bytes.div_ceil(1 << 20));
        Some(match *code {
            code::NOT_CLUSTERED => {
                "--stream-replicas above 1 needs a NATS cluster, and this is a single server: set it to 1".into()
            }
            code::NO_TIER => format!(
                "the NATS account has no tier R{}: set --stream-replicas to one that it has ({})",
                self.replicas,
                self.tiers.join(", ")
            ),
            code::TOO_MANY_STREAMS => format!(
                "the NATS account's max_streams is {}, and must be at least {}: jetjob has {count} streams, and one \
                 more with the XXL-JOB bridge",
                self.max_streams?,
                self.streams + count
            ),
            code::NO_STORAGE | code::ACCOUNT_FULL if !self.has_room_for(reserved) => format!(
                "the NATS account's max_file is {}, and must be at least {}: raise it, {LOWER}",
                mebibytes(self.max_bytes?),
                mebibytes(self.needed_for(reserved))
            ),
            code::NO_STORAGE => format!(
                "NATS has too little storage for the streams, which reserve {} on each server: raise its \
                 max_file_store, {LOWER}",
                mebibytes(reserved)
            ),
            code::STREAM_TOO_LARGE => format!(
                "the NATS account's disk_max_stream_bytes is {}, and must be at least {}: raise it, {LOWER}",
                size(self.max_stream_bytes?),
                mebibytes(streams.iter().map(|config| config.max_bytes).max()? as u64)
            ),
            code::SIZE_REQUIRED => format!(
                "the NATS account has max_bytes_required, and the older stream {name} has no size: give it one \
                 above what it holds, with `nats stream edit {name} --max-bytes SIZE`"
            ),
            code::BAD_STREAM_CONFIG if description.contains("duplicates window") => format!(
                "the duplicate_window in NATS's JetStream limits must be at least {}s ({description})",
                streams.iter().map(|config| config.duplicate_window).max()?.as_secs()
            ),
            _ => return None,
        })
    }
}
