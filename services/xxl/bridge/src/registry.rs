//! Which executors there are. Any bridge stores a registration, and every bridge reads them all.

use std::sync::atomic::Ordering;
use std::time::Duration;

use jetjob_jetstream::subjects::XXL_STREAM;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::bridge::Bridge;
use crate::names;
use crate::store::{Result, Store, versioned};

/// A live executor registers at least once every 30 s.
pub const LAPSES_AFTER: Duration = Duration::from_secs(90);
const RENEW_FIXED_EVERY: Duration = Duration::from_secs(30);
pub const LOOK_EVERY: Duration = Duration::from_secs(1);
const MOST_EXECUTORS: usize = 2000;
const APPNAME_BYTES: usize = 255;
pub const NEWS: &str = "registry";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registration {
    /// The app's name in XXL-JOB, which may not be a valid name in jetjob.
    pub appname: String,
    pub address: String,
    /// In version 3.5 the call `run` is named `trigger`.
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

/// Stores a registration. The inner error is a refusal, with a message for the executor.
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

/// Registers the executors of `--fixed-address`. Once no bridge names one, its registration expires like any other.
pub async fn register_fixed(store: &Store, fixed: &[Registration]) {
    loop {
        let mut pause = RENEW_FIXED_EVERY;
        for registration in fixed {
            if let Err(cause) = registration.store(store).await {
                // A missing stream needs no warning here: `cluster::keep_to` makes it, and warns if it cannot.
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
    pub fn new(app: &str, instance: &str) -> Self {
        Self { subject: subject(app, instance), sequence: None, has_left: false, changed_at: Instant::now() }
    }

    /// Time in which NATS does not answer does not count towards expiry, since the executor could not register.
    pub async fn refresh(&mut self, store: &Store) -> Result<()> {
        let entry = store.last(XXL_STREAM, &self.subject).await.inspect_err(|_| self.changed_at = Instant::now())?;
        self.has_left =
            entry.as_ref().map_or(Ok(true), |entry| crate::store::read(entry).map(|it: Registration| it.has_left))?;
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
