//! An app's jobs. XXL-JOB executors do not list their handlers, so the bridge offers those that jobs name.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_jetstream::subjects::{JOBS_BUCKET, bucket_stream, bucket_subject};
use jetjob_job::{Alias, StoredJob};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::bridge::Bridge;
use crate::store::{Reader, Result};
use crate::work::{self, READ_JOBS_EVERY, Work, WorkId};

/// All that runs on one app.
pub type Jobs = BTreeMap<WorkId, Work>;

/// Keeps `sender` up to date with the app's jobs. It sends the first list only when that is complete.
pub async fn read(bridge: Arc<Bridge>, app: String, sender: watch::Sender<Option<Jobs>>) {
    let mut keys = Keys { readers: BTreeMap::new(), jobs: BTreeMap::new() };
    keys.follow(&format!("{app}.*"));
    loop {
        match keys.catch_up(&bridge, &app).await {
            Ok(jobs) if sender.borrow().as_ref() == Some(&jobs) => {}
            Ok(jobs) => _ = sender.send_replace(Some(jobs)),
            Err(cause) => bridge.store.complain("read the jobs", cause),
        }
        sleep(READ_JOBS_EVERY).await;
    }
}

/// The app's keys in the bucket, and those of the jobs that have moved to it.
struct Keys {
    readers: BTreeMap<String, Reader>,
    /// By subject.
    jobs: BTreeMap<String, Vec<(WorkId, Work)>>,
}

impl Keys {
    fn follow(&mut self, key: &str) {
        let read = || Reader::new(&bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, key));
        self.readers.entry(key.into()).or_insert_with(read);
    }

    async fn catch_up(&mut self, bridge: &Bridge, app: &str) -> Result<Jobs> {
        let store = &bridge.store;
        let mut unread = Vec::from_iter(self.readers.keys().cloned());
        while let Some(key) = unread.last().cloned() {
            let Some(entry) = self.readers.get_mut(&key).expect("it is followed").next(store).await? else {
                unread.pop();
                continue;
            };
            if let Some(id) = Alias::read(&entry.payload).filter(|id| id.app() != app) {
                self.follow(&id.dotted());
                unread.push(id.dotted());
            } else if entry.payload.is_empty() {
                self.jobs.remove(&*entry.subject);
            } else if let Ok(StoredJob { job, .. }) = serde_json::from_slice(&entry.payload) {
                // A few fields are all that the bridge needs, so it reads a job of any format.
                let own = work::of(&job).filter(|(_, work)| job.app == app && work.app == app);
                self.jobs.insert(entry.subject.to_string(), own.collect());
            }
        }
        Ok(self.jobs.values().flatten().cloned().chain(bridge.guest_steps.on(app)).collect())
    }
}
