//! Shares the copy within an admin, and keeps it current.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jetjob_admin_sqlite::{is_damage, set_aside};
use jetjob_engine::task::Record;
use jetjob_jetstream::subjects::{self, TASKS_STREAM};
use jetjob_jetstream::{Item, Start, Store, StoreError};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::time::{Instant, interval, sleep, timeout_at};
use tracing::error;
use uuid::Uuid;

use crate::copy::{Copy, SCHEMA};
use crate::known::Known;

const COMMIT_EVERY: Duration = Duration::from_secs(1);
const CATCH_UP_WITHIN: Duration = Duration::from_secs(2);

pub struct Tasks {
    /// `None` after an error, which may have left half of a record in it. It is then opened again.
    copy: Arc<tokio::sync::Mutex<Option<Copy>>>,
    known: Arc<Mutex<Known>>,
    place: Arc<(PathBuf, Uuid)>,
    store: Store,
    advanced: Notify,
}

impl Tasks {
    pub fn new(store: Store, data_dir: &Path, cluster: Uuid) -> Self {
        let place = Arc::new((data_dir.join("tasks.sqlite"), cluster));
        Self { copy: Arc::default(), known: Arc::default(), place, store, advanced: Notify::new() }
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Copy) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut slot, place, known) = (self.copy.clone().lock_owned().await, self.place.clone(), self.known.clone());
        tokio::task::spawn_blocking(move || {
            let (path, cluster) = &*place;
            let mut copy = slot.take().map_or_else(|| Copy::open(path, *cluster, known), Ok)?;
            let outcome = work(&mut copy);
            *slot = outcome.is_ok().then_some(copy);
            if let Some(cause) = outcome.as_ref().err().filter(|cause| is_damage(cause)) {
                set_aside(path, &SCHEMA, cause)?;
            }
            outcome
        })
        .await?
    }

    /// Waits until the copy has all that the partition's log has now, and returns the sequence of that.
    pub async fn catch_up(&self, partition: u16) -> Result<u64> {
        let before = self.known().end(partition).0;
        let last = self.store.last(TASKS_STREAM, &subjects::task_log(partition)).await?.map_or(0, |last| last.sequence);
        if before > last {
            error!(
                "partition {partition}: the task log has moved backwards, so NATS has lost writes; reading it again"
            );
            self.with(Copy::clear).await?;
        }
        let deadline = Instant::now() + CATCH_UP_WITHIN;
        loop {
            let advanced = self.advanced.notified();
            if self.known().end(partition).0 >= last {
                return Ok(last);
            }
            ensure!(timeout_at(deadline, advanced).await.is_ok(), "this admin is still reading the tasks");
        }
    }

    /// Ends only at a record that this version cannot read.
    pub async fn follow(&self) -> StoreError {
        loop {
            match self.read_on().await.map_err(anyhow::Error::downcast) {
                Err(Ok(unreadable)) => return unreadable,
                Err(Err(cause)) => {
                    error!("the copy of the tasks cannot be kept, so this admin fires none for now: {cause:#}");
                    sleep(10 * COMMIT_EVERY).await;
                }
                Ok(()) => {}
            }
        }
    }

    /// Returns once the copy has gone back.
    async fn read_on(&self) -> Result<()> {
        let mut read = self.with(|copy| Ok(copy.read)).await?;
        self.advanced.notify_waiters();
        let mut items = self.store.read(TASKS_STREAM, Vec::new(), Start { after: read.1, incarnation: Some(read.0) });
        let (mut commits, mut incarnation) = (interval(COMMIT_EVERY), read.0);
        loop {
            let item = tokio::select! {
                item = items.recv() => item,
                _ = commits.tick() => match self.with(move |copy| copy.commit().map(|()| copy.read == read)).await? {
                    true => continue,
                    false => return Ok(()),
                },
            };
            let message = match item {
                Some(Item::Message(message)) => message,
                Some(Item::Opened(extent)) => {
                    incarnation = extent.incarnation;
                    continue;
                }
                Some(Item::Restarted) => return self.with(Copy::clear).await,
                Some(Item::CaughtUp(_)) => continue,
                None => bail!("the reader has stopped"),
            };
            let partition = message.subject.rsplit('.').next().and_then(|last| last.parse::<u8>().ok()).map(u16::from);
            let (store, next) = (self.store.clone(), (incarnation, message.sequence));
            let take = move |copy: &mut Copy| {
                if copy.read != read {
                    return Ok(Ok(false));
                }
                // This admin has taken in its own records already.
                if let Some(partition) = partition.filter(|it| copy.known.lock().end(*it).0 < message.sequence) {
                    match store.decode::<Record>(&message) {
                        Ok(record) => copy.take(partition, message.sequence, record.as_ref())?,
                        Err(unreadable) => return Ok(Err(unreadable)),
                    }
                }
                copy.read = next;
                Ok(Ok(true))
            };
            if !self.with(take).await?? {
                return Ok(());
            }
            read = next;
            self.advanced.notify_waiters();
        }
    }
}
