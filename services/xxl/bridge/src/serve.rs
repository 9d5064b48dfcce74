//! Reads the registrations, and runs one task for each executor.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::StreamExt;
use jetjob_jetstream::subjects::XXL_STREAM;
use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use crate::bridge::Bridge;
use crate::executor::Executor;
use crate::jobs::{self, Jobs};
use crate::registry::{self, LOOK_EVERY, NEWS, Registration};
use crate::store::{Reader, Result};
use crate::{names, takeover};

struct Served<'a> {
    bridge: &'a Arc<Bridge>,
    registrations: Reader,
    tasks: JoinSet<()>,
    by_subject: HashMap<String, Id>,
    /// Each app's jobs are read for as long as it has an executor.
    jobs: HashMap<String, (watch::Sender<Option<Jobs>>, AbortOnDropHandle<()>)>,
}

/// Gives each registered executor a task, until the shutdown has ended them all.
pub async fn serve_executors(bridge: &Arc<Bridge>) {
    let registrations = Reader::new(XXL_STREAM, registry::subject("*", "*"));
    let mut served =
        Served { bridge, registrations, tasks: JoinSet::new(), by_subject: HashMap::new(), jobs: HashMap::new() };
    bridge.shutdown.run_until_cancelled(served.watch()).await;
    while served.tasks.join_next().await.is_some() {}
}

impl Served<'_> {
    async fn watch(&mut self) {
        let store = &self.bridge.store;
        let mut news = store.wakes(NEWS).await;
        loop {
            if let Err(cause) = self.read().await {
                store.complain("read the registrations", cause);
            }
            self.bridge.executors.store(self.by_subject.len(), Ordering::Relaxed);
            tokio::select! {
                Some(ended) = self.tasks.join_next_with_id() => {
                    let ended = ended.map_or_else(|panic| panic.id(), |(id, ())| id);
                    self.by_subject.retain(|_, id| *id != ended);
                    self.jobs.retain(|_, (sender, _)| !sender.is_closed());
                    // It may have registered again while its task was ending.
                    self.registrations.rewind();
                }
                Some(_) = news.next() => {}
                () = sleep(LOOK_EVERY) => {}
            }
        }
    }

    async fn read(&mut self) -> Result<()> {
        while let Some(entry) = self.registrations.next(&self.bridge.store).await? {
            if self.by_subject.contains_key(entry.subject.as_str()) {
                continue;
            }
            match crate::store::read(&entry)
                .map_err(anyhow::Error::from)
                .and_then(|registration| self.executor(&registration))
            {
                Ok(executor) => {
                    _ = self
                        .by_subject
                        .insert(entry.subject.to_string(), self.tasks.spawn(takeover::serve(executor)).id())
                }
                Err(cause) => warn!("cannot serve an executor: {cause:#}"),
            }
        }
        Ok(())
    }

    fn executor(&mut self, registration: &Registration) -> anyhow::Result<Arc<Executor>> {
        let (jobs, _) = self.jobs.entry(names::app_name(&registration.appname)).or_insert_with_key(|app| {
            let sender = watch::Sender::new(None);
            let reading = tokio::spawn(jobs::read(self.bridge.clone(), app.clone(), sender.clone()));
            (sender, AbortOnDropHandle::new(reading))
        });
        Executor::new(self.bridge.clone(), registration, jobs.subscribe()).map(Arc::new)
    }
}
