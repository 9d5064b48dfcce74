//! An app's jobs. XXL-JOB executors do not list their handlers, so the bridge offers those that jobs name.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jetjob_jetstream::subjects::{JOBS_BUCKET, bucket_stream, bucket_subject};
use jetjob_job::{Alias, StoredJob};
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
    let mut keys = Keys { readers: BTreeMap::new(), jobs: BTreeMap::new() };
    keys.follow(&format!("{app}.*"));
    loop {
        match keys.catch_up(&bridge.store, &app).await {
            Ok(jobs) if sender.borrow().as_ref() == Some(&jobs) => {}
            Ok(jobs) => _ = sender.send_replace(Some(jobs)),
            Err(cause) => bridge.store.complain("read the jobs", cause),
        }
        sleep(READ_EVERY).await;
    }
}

/// The app's keys in the bucket, and those of the jobs that have moved to it.
struct Keys {
    readers: BTreeMap<String, Reader>,
    /// By subject, each with its name.
    jobs: BTreeMap<String, (SmolStr, Summary)>,
}

impl Keys {
    fn follow(&mut self, key: &str) {
        let read = || Reader::new(&bucket_stream(JOBS_BUCKET), bucket_subject(JOBS_BUCKET, key));
        self.readers.entry(key.into()).or_insert_with(read);
    }

    async fn catch_up(&mut self, store: &Store, app: &str) -> Result<Jobs> {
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
                let summary = Summary { handler: job.handler_name(), lost_after: job.lost_after_at_least_offline() };
                self.jobs.remove(&*entry.subject);
                self.jobs.extend((job.app == app).then(|| (entry.subject.to_string(), (job.name, summary))));
            }
        }
        Ok(self.jobs.values().cloned().collect())
    }
}
