//! How much history the cluster keeps. It is stored with the logs' stream, so that an admin which is started
//! without these options does not throw away what the others were told to keep.

use jetjob_protocol::Period;

use crate::connection::Store;
use crate::error::StoreError;
use crate::subjects::LOGS_STREAM;

/// The key in that stream's metadata.
pub const JOURNAL_MEGABYTES: &str = "jetjob_journal_megabytes";
const MOST_HALVINGS: u32 = 7;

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
    pub const USUAL: Self =
        Self { retention: Period::seconds(45 * 86_400), journal_megabytes: 8192, log_megabytes: 1024 };

    /// What is given, or else what the cluster has, or else the default. A new cluster halves that until it `fits`.
    pub async fn settle(store: &Store, given: GivenLimits, fits: impl Fn(Self) -> bool) -> Result<Self, StoreError> {
        let config = store.config(LOGS_STREAM).await?;
        let is_new = config.is_none();
        let config = config.unwrap_or_default();
        let retention = Some(Period(config.max_age.as_millis() as i64)).filter(|age| age.0 > 0);
        let logs = u64::try_from(config.max_bytes >> 20).ok().filter(|megabytes| *megabytes > 0);
        let journal = config.metadata.get(JOURNAL_MEGABYTES).and_then(|text| text.parse().ok());
        let halved = |times: u32| Self {
            retention: given.retention.or(retention).unwrap_or(Self::USUAL.retention),
            journal_megabytes: given.journal_megabytes.or(journal).unwrap_or(Self::USUAL.journal_megabytes >> times),
            log_megabytes: given.log_megabytes.or(logs).unwrap_or(Self::USUAL.log_megabytes >> times),
        };
        Ok((0..MOST_HALVINGS).map(halved).find(|limits| !is_new || fits(*limits)).unwrap_or(halved(MOST_HALVINGS)))
    }
}
