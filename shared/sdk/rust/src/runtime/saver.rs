//! Writes and removes result files in order, off the driver's thread.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use tokio::task::JoinHandle;
use tracing::{error, warn};

use super::store::Store;
use crate::Error;
use crate::core::SavedResult;

/// Over half an hour of files, should the disk hang.
const QUEUED_STEPS: usize = 20_000;
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(super) enum Step {
    Save(u64, Vec<SavedResult>),
    Forget(u64),
    ForgetPredecessors,
}

pub(super) struct Saver {
    steps: SyncSender<Step>,
    worker: JoinHandle<Result<(), Error>>,
}

impl Saver {
    pub fn start(store: Store) -> Self {
        let (steps, queued) = sync_channel(QUEUED_STEPS);
        Self { steps, worker: tokio::task::spawn_blocking(move || work(store, queued)) }
    }

    pub fn queue(&self, step: Step) {
        if self.steps.try_send(step).is_err() {
            error!("the data directory does not answer: unsent results are kept only in memory");
        }
    }

    /// Fails if a result is neither in NATS nor on the disk.
    pub async fn finish(self) -> Result<(), Error> {
        drop(self.steps);
        self.worker.await.expect("the thread that saves results panicked")
    }
}

fn work(store: Store, steps: Receiver<Step>) -> Result<(), Error> {
    let mut unsaved = BTreeMap::new();
    let mut is_failing = false;
    loop {
        let removed = match steps.recv_timeout(RETRY_EVERY) {
            Err(RecvTimeoutError::Disconnected) => break,
            // While NATS is away, no further step may ever come.
            Err(RecvTimeoutError::Timeout) => Ok(()),
            Ok(Step::Save(file, results)) => {
                unsaved.insert(file, results);
                Ok(())
            }
            Ok(Step::Forget(file)) => {
                unsaved.remove(&file);
                store.forget(file)
            }
            Ok(Step::ForgetPredecessors) => store.forget_predecessors(),
        };
        if let Err(cause) = removed {
            warn!("results that are stored stay on the disk, and will be sent again: {cause}");
        }
        let saved = save(&store, &mut unsaved);
        if let (Err(cause), false) = (&saved, is_failing) {
            error!("unsent results are kept only in memory: {cause}");
        }
        is_failing = saved.is_err();
    }
    save(&store, &mut unsaved)
}

fn save(store: &Store, unsaved: &mut BTreeMap<u64, Vec<SavedResult>>) -> Result<(), Error> {
    while let Some(oldest) = unsaved.first_entry() {
        store.save(*oldest.key(), oldest.get())?;
        oldest.remove();
    }
    Ok(())
}
