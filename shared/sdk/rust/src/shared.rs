//! What handlers share with the driver.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jetjob_protocol::SmolStr;
use tokio::sync::Notify;

use crate::core::{Core, millis};
use crate::requests::Requests;

pub(crate) struct Shared {
    pub name: SmolStr,
    pub wake_driver: Notify,
    pub log_drained: Notify,
    pub requests: Arc<Requests>,
    core: Mutex<Core>,
    origin: Instant,
}

impl Shared {
    pub fn new(name: SmolStr, core: Core, requests: Arc<Requests>) -> Self {
        let (wake_driver, log_drained) = (Notify::new(), Notify::new());
        Self { name, wake_driver, log_drained, requests, core: Mutex::new(core), origin: Instant::now() }
    }

    /// No handler's code may run while this is held.
    pub fn core(&self) -> MutexGuard<'_, Core> {
        self.core.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> i64 {
        millis(self.origin.elapsed())
    }

    pub fn instant(&self, at: i64) -> tokio::time::Instant {
        (self.origin + Duration::from_millis(at.max(0) as u64)).into()
    }
}
