//! The steps that run on another app than their job's. Any job may have one, so a bridge reads all jobs, once for
//! all its apps.

use std::collections::BTreeMap;

use jetjob_jetstream::subjects::{JOBS_BUCKET, bucket_stream, bucket_subject};
use jetjob_job::StoredJob;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::store::{Reader, Result, Store};
use crate::work::{self, READ_JOBS_EVERY, Work, WorkId};

/// By the subject of their job.
#[derive(Default)]
pub struct GuestSteps(Mutex<BTreeMap<String, Vec<(WorkId, Work)>>>);

impl GuestSteps {
    pub fn on(&self, app: &str) -> Vec<(WorkId, Work)> {
        self.0.lock().values().flatten().filter(|(_, work)| work.app == app).cloned().collect()
    }

    pub async fn read(&self, store: &Store) {
        let mut jobs = Reader::new(&bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, "*.*"));
        loop {
            if let Err(cause) = self.catch_up(store, &mut jobs).await {
                store.complain("read the jobs", cause);
            }
            sleep(READ_JOBS_EVERY).await;
        }
    }

    async fn catch_up(&self, store: &Store, jobs: &mut Reader) -> Result<()> {
        while let Some(entry) = jobs.next(store).await? {
            let of_job = |StoredJob { job, .. }| work::of(&job).filter(|(_, work)| work.app != job.app).collect();
            let steps: Vec<_> = serde_json::from_slice(&entry.payload).map(of_job).unwrap_or_default();
            if steps.is_empty() {
                self.0.lock().remove(&*entry.subject);
            } else {
                self.0.lock().insert(entry.subject.to_string(), steps);
            }
        }
        Ok(())
    }
}
