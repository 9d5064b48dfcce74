//! How much history the cluster keeps. It is stored with the logs' stream, so that an admin which is started
//! without these options does not throw away what the others were told to keep.

use jetjob_protocol::Period;
use jetjob_protocol::subjects::LOGS_STREAM;
use serde_json::{Value, json};

use super::{Store, StoreError, code};
use crate::Options;

/// The key in that stream's metadata.
pub const JOURNAL_MEGABYTES: &str = "jetjob_journal_megabytes";

#[derive(Clone, Copy)]
pub struct Keeping {
    pub retention: Period,
    pub journal_megabytes: u64,
    pub log_megabytes: u64,
}

impl Keeping {
    /// What the options say, or else the cluster, or else the default.
    pub async fn settle(store: &Store, options: &Options) -> Result<Self, StoreError> {
        let config = match store.api::<Value>(&format!("STREAM.INFO.{LOGS_STREAM}"), &json!({})).await {
            Err(error) if error.has_code(code::NO_STREAM) => Value::Null,
            found => found?["config"].take(),
        };
        let limit = |name: &str, unit: u64| config[name].as_u64().map(|limit| limit / unit).filter(|limit| *limit > 0);
        let retention = limit("max_age", 1_000_000).map(|millis| Period(millis as i64));
        let journal = config["metadata"][JOURNAL_MEGABYTES].as_str().and_then(|text| text.parse().ok());
        Ok(Self {
            retention: options.retention.or(retention).unwrap_or(Period::seconds(45 * 86_400)),
            journal_megabytes: options.journal_megabytes.or(journal).unwrap_or(8192),
            log_megabytes: options.log_megabytes.or(limit("max_bytes", 1 << 20)).unwrap_or(1024),
        })
    }
}
