//! How much of the logs each app has, and what it has lost of them.

use jetjob_jetstream::StoreError;
use jetjob_jetstream::subjects::LOGS_STREAM;
use jetjob_messages::Why;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};

use crate::index::Index;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogUse {
    pub bytes: u64,
    /// The latest.
    pub cut: Option<LogCut>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogCut {
    pub at: Timestamp,
    /// The app's logs that were stored up to this time have gone.
    pub through: Timestamp,
    /// If that was the cause.
    pub quota: Option<u64>,
}

impl Index {
    /// Why lines that a job with these names wrote at this time would be gone.
    pub(crate) async fn why_gone(&self, names: &[JobKey], at: Timestamp) -> Result<Option<Why>, StoreError> {
        if at < self.clock.now().wall - self.cluster.retention.0 {
            return Ok(Some(Why::LogPastRetention { retention: self.cluster.retention }));
        }
        let all = self.log_use.all().await?;
        let cut_of = |app: &str| all.get(app)?.value?.cut.filter(|cut| at <= cut.through);
        if let Some((app, cut)) = names.iter().find_map(|name| Some((name.app(), cut_of(name.app())?))) {
            return Ok(Some(Why::LogCut { app: app.into(), through: cut.through, quota: cut.quota }));
        }
        // NATS drops the oldest itself at level 1, and when --log-megabytes is lowered.
        let extent = self.store.extent(LOGS_STREAM).await?;
        if extent.first <= 1
            || extent.bytes < self.cluster.log_bytes / 4 * 3
            || all.keys().any(|app| cut_of(app).is_some())
        {
            return Ok(None);
        }
        let first = self.store.next(LOGS_STREAM, ">", 1).await?.map(|first| self.clock.time_of(first.stored_at));
        Ok(first.filter(|through| at < *through).map(|through| Why::LogDropped { through }))
    }
}
