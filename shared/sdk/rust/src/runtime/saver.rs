//! Writes and removes result files in order, off the driver's thread.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::Duration;

use tokio::task::JoinHandle;
use tracing::{error, warn};

use super::lock::DataDir;
use super::store::Store;
use crate::Error;
use crate::core::SavedResult;

/// Over half an hour of files, should the disk hang.
const QUEUED_STEPS: usize = 20_000;
/// How soon a failed write is tried again, and a deleted directory is noticed.
const TEND_EVERY: Duration = Duration::from_secs(1);

pub(super) enum Step {
    Save(u64, Vec<SavedResult>),
    Forget(u64),
    ForgetPredecessors,
}

pub(super) struct Saver {
    steps: SyncSender<Step>,
    worker: JoinHandle<Store>,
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

    /// See [`Store::close`].
    pub async fn finish(self) -> (DataDir, Result<(), Error>) {
        drop(self.steps);
        self.worker.await.expect("the thread that saves results panicked").close()
    }
}

fn work(mut store: Store, steps: Receiver<Step>) -> Store {
    let mut is_failing = false;
    loop {
        let first = match steps.recv_timeout(TEND_EVERY) {
            Err(RecvTimeoutError::Disconnected) => return store,
            received => received.ok(),
        };
        for step in first.into_iter().chain(steps.try_iter().take(QUEUED_STEPS)) {
            let removed = match step {
                Step::Save(file, results) => {
                    store.keep(file, &results);
                    continue;
                }
                Step::Forget(file) => store.forget(file),
                Step::ForgetPredecessors => store.forget_predecessors(),
            };
            if let Err(cause) = removed {
                warn!("results that are stored stay on the disk, and will be sent again: {cause}");
            }
        }
        let saved = store.tend();
        if let (Err(cause), false) = (&saved, is_failing) {
            error!("unsent results are kept only in memory: {cause}");
        }
        is_failing = saved.is_err();
    }
}
