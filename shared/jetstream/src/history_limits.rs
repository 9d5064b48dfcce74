//! How much history the cluster keeps. It is stored with the logs' stream, so that an admin which is started
//! without these options does not throw away what the others were told to keep.

use jetjob_protocol::Period;

use crate::connection::Store;
use crate::error::StoreError;
use crate::subjects::LOGS_STREAM;

/// The key in that stream's metadata.
pub const JOURNAL_MEGABYTES: &str = "jetjob_journal_megabytes";

#[derive(Clone, Copy)]
pub struct GivenLimits {
    pub retention: Option<Period>,
    pub journal_megabytes: Option<u64>,
    pub log_megabytes: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct HistoryLimits {
    pub retention: Period,
    pub journal_megabytes: u64,
    pub log_megabytes: u64,
}

impl HistoryLimits {
    /// What is given, or else what the cluster has, or else the default.
    pub async fn settle(store: &Store, given: GivenLimits) -> Result<Self, StoreError> {
        let config = store.config(LOGS_STREAM).await?.unwrap_or_default();
        let retention = Some(Period(config.max_age.as_millis() as i64)).filter(|age| age.0 > 0);
        let logs = u64::try_from(config.max_bytes >> 20).ok().filter(|megabytes| *megabytes > 0);
        let journal = config.metadata.get(JOURNAL_MEGABYTES).and_then(|text| text.parse().ok());
        Ok(Self {
            retention: given.retention.or(retention).unwrap_or(Period::seconds(45 * 86_400)),
            journal_megabytes: given.journal_megabytes.or(journal).unwrap_or(8192),
            log_megabytes: given.log_megabytes.or(logs).unwrap_or(1024),
        })
    }
}
