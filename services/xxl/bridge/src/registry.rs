//! Which executors there are. Any bridge stores a registration, and every bridge reads them all.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use jetjob_jetstream::subjects::XXL_STREAM;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::{Id, JoinSet};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use tracing::warn;

use crate::executor::{self, Executor};
use crate::jobs::{self, Jobs};
use crate::store::{Reader, Result, Store, versioned};
use crate::{Bridge, names};

/// Executors register every 30 s at the most.
pub const LAPSES_AFTER: Duration = Duration::from_secs(90);
const RENEW_FIXED_EVERY: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const MOST_EXECUTORS: usize = 2000;
const APPNAME_BYTES: usize = 255;
const NEWS: &str = "registry";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    /// As XXL-JOB has it.
    pub appname: String,
    pub address: String,
    /// Version 3.5 calls `run` by this name.
    pub uses_trigger: bool,
    pub has_left: bool,
}

/// Either part may be `*`.
pub fn subject(app: &str, instance: &str) -> String {
    format!("jetjob.xxl.executor.{app}.{instance}")
}

impl Registration {
    pub fn new(appname: &str, address: &str) -> Result<Self, String> {
        let appname = appname.trim();
        if appname.is_empty() || appname.len() > APPNAME_BYTES || appname.contains(char::is_control) {
            return Err(format!("the app's name must have 1 to {APPNAME_BYTES} bytes, and no control character"));
        }
        Ok(Self { appname: appname.into(), address: names::address(address)?, uses_trigger: false, has_left: false })
    }

    fn subject(&self) -> String {
        subject(&names::app_name(&self.appname), &names::instance(&self.address))
    }

    async fn store(&self, store: &Store) -> Result<()> {
        store.write(&self.subject(), None, versioned(self)).await.map(drop)
    }
}

/// The inner error is a refusal, in words for the executor.
pub async fn admit(bridge: &Bridge, registration: &Registration) -> Result<Result<(), String>> {
    let store = &bridge.store;
    let known = store.last(XXL_STREAM, &registration.subject()).await?;
    if known.is_none() && registration.has_left {
        return Ok(Ok(()));
    } else if known.is_none() && bridge.executors.load(Ordering::Relaxed) >= MOST_EXECUTORS {
        return Ok(Err(format!("the bridge serves {MOST_EXECUTORS} executors already")));
    }
    registration.store(store).await?;
    store.wake(&if known.is_some() { names::instance(&registration.address) } else { NEWS.into() }).await;
    Ok(Ok(()))
}

/// Registers in the name of executors that do not. Once no bridge has the flag, they lapse like any other.
pub async fn register_fixed(store: &Store, fixed: &[Registration]) {
    loop {
        let mut pause = RENEW_FIXED_EVERY;
        for registration in fixed {
            if let Err(cause) = registration.store(store).await {
                // The stream may be in the making, and its maker reports on that.
                if !store.lacks_stream.load(Ordering::Relaxed) {
                    store.complain("register a fixed address", cause);
                }
                pause = LOOK_EVERY / 4;
            }
        }
        sleep(pause).await;
    }
}

/// One executor's registration, as this bridge has seen it change.
pub struct Listing {
    subject: String,
    /// None once it has been deleted.
    pub sequence: Option<u64>,
    pub has_left: bool,
    changed_at: Instant,
}

impl Listing {
    pub fn new(executor: &Executor) -> Self {
        let subject = subject(&executor.app, &executor.instance);
        Self { subject, sequence: None, has_left: false, changed_at: Instant::now() }
    }

    /// Time in which NATS does not answer is not held against the executor.
    pub async fn refresh(&mut self, store: &Store) -> Result<()> {
        let entry = store.last(XXL_STREAM, &self.subject).await.inspect_err(|_| self.changed_at = Instant::now())?;
        self.has_left =
            entry.as_ref().map_or(Ok(true), |entry| crate::store::read(&entry).map(|it: Registration| it.has_left))?;
        let sequence = entry.map(|entry| entry.sequence);
        if std::mem::replace(&mut self.sequence, sequence) != sequence {
            self.changed_at = Instant::now();
        }
        Ok(())
    }

    pub fn has_lapsed(&self) -> bool {
        self.changed_at.elapsed() > LAPSES_AFTER
    }
}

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
    let registrations = Reader::new(XXL_STREAM, subject("*", "*"));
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
                        .insert(entry.subject.to_string(), self.tasks.spawn(executor::serve(executor)).id())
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
