//! An app's jobs. XXL-JOB executors do not list their handlers, so the bridge offers those that jobs name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jetjob_jetstream::subjects::{JOBS_BUCKET, bucket_stream, bucket_subject};
use jetjob_job::StoredJob;
use jetjob_protocol::{Period, SmolStr};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::bridge::Bridge;
use crate::store::{Reader, Result, Store};

const READ_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq)]
pub struct Summary {
    pub handler: SmolStr,
    pub lost_after: Period,
}

/// By name.
pub type Jobs = BTreeMap<SmolStr, Summary>;

/// Keeps `sender` up to date with the app's jobs. It sends the first list only when that is complete.
pub async fn read(bridge: Arc<Bridge>, app: String, sender: watch::Sender<Option<Jobs>>) {
    let mut edits = Reader::new(&bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, &format!("{app}.*")));
    let mut jobs = Jobs::new();
    loop {
        match catch_up(&bridge.store, &mut edits, &mut jobs).await {
            Ok(()) if sender.borrow().as_ref() == Some(&jobs) => {}
            Ok(()) => _ = sender.send_replace(Some(jobs.clone())),
            Err(cause) => bridge.store.complain("read the jobs", cause),
        }
        sleep(READ_EVERY).await;
    }
}

async fn catch_up(store: &Store, edits: &mut Reader, jobs: &mut Jobs) -> Result<()> {
    while let Some(entry) = edits.next(store).await? {
        let name = entry.subject.rsplit('.').next().unwrap_or_default();
        if entry.payload.is_empty() {
            jobs.remove(name);
        } else if let Ok(StoredJob { job, .. }) = serde_json::from_slice(&entry.payload) {
            // Two fields are all that the bridge needs, so it reads a job of any format.
            let summary = Summary { handler: job.handler_name(), lost_after: job.lost_after_at_least_offline() };
            jobs.insert(name.into(), summary);
        }
    }
    Ok(())
}
