//! Where a job's versions are stored. The jobs bucket holds the last 32 writes, and a pause is a write. So before one,
//! the edits are copied to a bucket that holds nothing else.

use jetjob_admin_history::jobs;
use jetjob_api::Version;
use jetjob_format::Stored;
use jetjob_jetstream::subjects::{JOBS_BUCKET, VERSIONS_BUCKET};
use jetjob_jetstream::{StoreError, to_json};
use jetjob_job::{Job, StoredJob};
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::operations::Control;

/// A value of the versions bucket.
#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    /// In the jobs bucket.
    revision: u64,
    at: Timestamp,
    /// `None` where the job was deleted.
    kept: Option<StoredJob>,
}

impl Stored for Kept {
    const MARK: &str = "kept";

    fn format(&self) -> u32 {
        self.format
    }
}

impl Kept {
    fn definition(&self) -> Option<Job> {
        Some(Job { paused: false, ..self.kept.as_ref()?.job.clone() })
    }
}

impl Control {
    /// Those in the jobs bucket, oldest first and with no differences.
    pub(crate) async fn read_versions(&self, id: &JobKey) -> Result<Vec<Version>, StoreError> {
        Ok(self.writes_after(id, 0).await?.into_iter().map(|kept| self.version(kept)).collect())
    }

    pub(super) async fn kept_edits(&self, id: &JobKey) -> Result<Vec<Version>, StoreError> {
        let messages = self.store.versions(VERSIONS_BUCKET, &id.dotted(), 0).await?;
        let kept = messages.iter().filter_map(|message| message.decode().transpose());
        kept.map(|kept| Ok(self.version(kept?))).collect()
    }

    /// A pause may be urgent, so it goes ahead also if this fails.
    pub(super) async fn keep_edits(&self, id: &JobKey) {
        let copied = async {
            let newest = self.store.get(VERSIONS_BUCKET, &id.dotted()).await?;
            let last: Option<Kept> = newest.as_ref().map(|newest| newest.decode()).transpose()?.flatten();
            let (mut expected, mut known) =
                (newest.map_or(0, |it| it.sequence), last.as_ref().and_then(Kept::definition));
            for write in self.writes_after(id, last.map_or(0, |last| last.revision)).await? {
                if std::mem::replace(&mut known, write.definition()) != known {
                    expected =
                        self.store.put(VERSIONS_BUCKET, &id.dotted(), Some(to_json(&write)), Some(expected)).await?;
                }
            }
            Ok(())
        };
        match copied.await {
            Ok(()) | Err(StoreError::Conflict) => {}
            Err(cause) => warn!("the edits of {id} could not be copied, so pauses may push them out: {cause}"),
        }
    }

    async fn writes_after(&self, id: &JobKey, revision: u64) -> Result<Vec<Kept>, StoreError> {
        let writes = self.store.versions(JOBS_BUCKET, &id.dotted(), revision).await?.into_iter().filter_map(|write| {
            let (at, kept) = (self.clock.time_of(write.stored_at), jobs::parse(id, &write.payload).ok()?);
            Some(Kept { format: 2, revision: write.sequence, at, kept })
        });
        Ok(writes.collect())
    }

    fn version(&self, Kept { revision, at, kept, .. }: Kept) -> Version {
        let (mut job, by, pause) = kept.map(|it| (Some(it.job), it.by, it.pause)).unwrap_or_default();
        job.iter_mut().flat_map(Job::links_mut).for_each(|link| *link = self.index.names().name_of(link));
        Version { revision, at, by: by.map(String::from), job, pause, differences: Vec::new() }
    }
}
